"""Zhang's (2008) orientation rules for a PAG, applied in simultaneous rounds.

Rules 1 to 4 and 8 to 10 set marks. Rule 5 detects selection bias, which is not modelled, so it sets no mark;
rules 6 and 7 only spread the marks of rule 5. Below, `*` is any mark.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ctfcalc.graphs.meek import obstacles
from ctfcalc.graphs.pag import circles, discriminated, flaws
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL, Arc, Pattern, Reason, Triple, triple

# For each (a, b, c), whether b is left out of the set that separates a and c, if that is known.
Colliders = Callable[[Collection[Triple]], Mapping[Triple, bool | None]]


class Demand(NamedTuple):
    """The mark `mark` at `b`, on the edge from `a`. A tail at `b` brings an arrowhead at `a` with it."""

    a: int
    b: int
    mark: str
    reason: Reason

    def marks(self) -> list[tuple[Arc, str]]:
        return [((self.a, self.b), self.mark), *([((self.b, self.a), ARROW)] if self.mark == TAIL else [])]


def _local_rules(pattern: Pattern) -> Iterator[Demand]:
    marks = pattern.marks
    for a, b in circles(pattern):
        into_b = [c for c in marks[b] if marks[c][b] == ARROW]
        for c in into_b:
            if pattern.is_unshielded(c, b, a):  # c *-> b o-* a
                yield Demand(a, b, TAIL, Reason("Zhang 1", (c, b, a)))
            elif marks[a].get(c) == ARROW and TAIL in (marks[c][a], marks[b][c]):  # a -> c *-> b or a *-> c -> b
                yield Demand(a, b, ARROW, Reason("Zhang 2", (a, c, b)))
        beside = [c for c in into_b if marks[c].get(a) == CIRCLE]
        for c in beside:
            for d in beside:
                if pattern.is_unshielded(c, a, d):  # c *-> b <-* d and c *-o a o-* d
                    yield Demand(a, b, ARROW, Reason("Zhang 3", (c, a, d, b)))
        if marks[b][a] == ARROW:
            for c, mark in marks[a].items():
                if mark == TAIL and marks[c].get(b) == TAIL:  # b -> c -> a
                    yield Demand(a, b, TAIL, Reason("Zhang 8", (b, c, a)))


def _discriminating_rule(pattern: Pattern, colliders: Colliders) -> Iterator[Demand]:
    paths = list(discriminated(pattern))
    known = colliders({triple(far, b, c) for far, _, b, c in paths})
    for far, a, b, c in paths:
        reason, is_collider = Reason("Zhang 4", (far, a, b, c)), known[triple(far, b, c)]
        if is_collider:
            yield from (Demand(*arc, ARROW, reason) for arc in ((a, b), (c, b), (b, c)))
        elif is_collider is not None:
            yield Demand(c, b, TAIL, reason)


def _consequences(pattern: Pattern, a: int, b: int) -> set[int]:
    """The variables that `a -> b` would make descendants of `a`: those on uncovered, possibly directed walks."""
    marks = pattern.marks
    pending, seen = [(a, b)], {(a, b)}
    for last, node in pending:
        for other in marks[node]:
            if marks[other][node] != ARROW and (node, other) not in seen and pattern.is_unshielded(last, node, other):
                seen.add((node, other))
                pending.append((node, other))
    return {node for _, node in pending}


def _tail_rules(pattern: Pattern) -> Iterator[Demand]:
    marks = pattern.marks
    for a, around in enumerate(marks):
        targets = [c for c, mark in around.items() if mark == ARROW and marks[c][a] == CIRCLE]
        below = {b: _consequences(pattern, a, b) for b in around if marks[b][a] != ARROW} if targets else {}
        for c in targets:
            for b, reached in below.items():
                if c in reached and pattern.is_unshielded(b, a, c):
                    yield Demand(c, a, TAIL, Reason("Zhang 9", (a, b, c)))
            parents = pattern.parents(c)
            leading = [b for b, reached in below.items() if not reached.isdisjoint(parents)]
            for b in leading:
                for d in leading:
                    if pattern.is_unshielded(b, a, d):
                        yield Demand(c, a, TAIL, Reason("Zhang 10", (b, a, d, c)))


def _clashes(pattern: Pattern, demands: list[Demand], new_colliders: bool) -> dict[Demand, str]:
    """The demands that contradict a mark, another demand, or an unshielded non-collider."""
    marks, wanted = pattern.marks, {each for demand in demands for each in demand.marks()}
    refused = {}
    for demand in demands:
        for (a, b), mark in demand.marks():
            opposite = TAIL if mark == ARROW else ARROW
            if marks[a][b] == mark:
                continue
            if marks[a][b] == opposite or ((a, b), opposite) in wanted:
                refused[demand] = "opposite"
            elif mark == ARROW and not new_colliders:
                heads = (c for c in marks[b] if marks[c][b] == ARROW or ((c, b), ARROW) in wanted)
                if any(pattern.is_unshielded(a, b, c) for c in heads):
                    refused.setdefault(demand, "collider")
    return refused


def draw(pattern: Pattern, demands: Iterable[Demand]) -> None:
    """Put the marks in place of circles, with no check."""
    for demand in demands:
        for (a, b), mark in demand.marks():
            if pattern.marks[a][b] == CIRCLE:
                pattern.mark(a, b, mark, demand.reason)


def _open(pattern: Pattern, demands: Iterable[Demand]) -> list[Demand]:
    """Those that are not yet met, in an order that does not depend on that of the variables."""
    names, marks = pattern.names, pattern.marks
    unmet = (demand for demand in demands if marks[demand.a][demand.b] != demand.mark)
    return sorted(unmet, key=lambda demand: (demand.reason.rule, [names[node] for node in demand.reason.nodes]))


def meet(pattern: Pattern, demands: Iterable[Demand], new_colliders: bool = True) -> dict[Demand, str]:
    """Set the marks all at once, and return the demands that conflict, each with its `Conflict.kind`.

    It never makes a cycle, an almost directed cycle, or an inducing path between non-adjacent variables.
    """
    left = _open(pattern, demands)
    refused = _clashes(pattern, left, new_colliders)
    while left := [demand for demand in left if demand not in refused]:
        trial = pattern.copy()
        draw(trial, left)
        found = list(flaws(trial))
        guilty = [demand for demand in left if any(demand.a in flaw and demand.b in flaw for flaw in found)]
        if not guilty:
            break
        refused.update(dict.fromkeys(guilty, "cycle"))
    draw(pattern, left)
    return refused


def close(pattern: Pattern, colliders: Colliders) -> dict[Demand, str]:
    """Apply the rules until none sets another mark. A mark in conflict stays a circle; those demands are returned."""
    refused: dict[Demand, str] = {}

    def undisputed(*rules: Iterable[Demand]) -> list[Demand]:
        disputed = {(demand.a, demand.b) for demand in refused}
        return _open(pattern, (demand for rule in rules for demand in rule if (demand.a, demand.b) not in disputed))

    while demands := (
        undisputed(_local_rules(pattern), _discriminating_rule(pattern, colliders)) or undisputed(_tail_rules(pattern))
    ):
        refused |= meet(pattern, demands, new_colliders=False)
    return refused


def propagate(pattern: Pattern, demands: Iterable[Demand] = ()) -> bool:
    """Meet the demands and apply the rules that need no path search. False means that no MAG fits."""
    pending = list(demands) or list(_local_rules(pattern))
    while pending:
        if _clashes(pattern, pending, new_colliders=False):
            return False
        draw(pattern, pending)
        pending = list(_local_rules(pattern))
    return True


def selection_triples(pattern: Pattern) -> set[Triple]:
    """Rule 5: the triples on chordless cycles of `o-o` edges, and between them. Only selection bias explains one."""
    undirected = Pattern(pattern.names, (pair for pair in pattern.pairs() if pattern.is_undirected(*pair)))
    undirected.unsure = {each for each in undirected.unshielded_triples() if not pattern.is_unshielded(*each)}
    return obstacles(undirected)
