"""Meek's (1995) four rules for directing the edges of a pattern, applied in simultaneous rounds.

No result depends on the order of the variables. The nodes of a rule's `Reason` for `a -> b` are:

- "Meek 1", `(c, a, b)`: `c -> a`, and `b -> a` would make a new collider.
- "Meek 2", `(a, c, b)`: `a -> c -> b`, and `b -> a` would make a cycle.
- "Meek 3", `(c, a, d, b)`: `c -> b <- d`, and `b -> a` would make a cycle or the new collider `c -> a <- d`.
- "Meek 4", `(d, a, b, c)`: `d -> c -> b`, and `b -> a` would make a cycle or the new collider `d -> a <- b`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL, Arc, Pattern, Reason, Triple, triple


class Conflict(NamedTuple):
    """A direction that was asked for and not given."""

    kind: str  # "opposite" (the other direction is set or asked for), "cycle" or "collider" (it would make a new one)
    arc: Arc
    reason: Reason  # why it was asked for


def _reasons(pattern: Pattern, a: int, b: int) -> list[Reason]:
    """Each way in which a rule directs the undirected edge as `a -> b`."""
    marks, around, found = pattern.marks, pattern.marks[a], []
    for c, mark in around.items():
        if mark == TAIL and pattern.is_unshielded(c, a, b):
            found.append(Reason("Meek 1", (c, a, b)))
        elif marks[b].get(c) == TAIL:
            if mark == ARROW:
                found.append(Reason("Meek 2", (a, c, b)))
            for d, other in around.items():
                if other != CIRCLE:
                    continue
                if mark == CIRCLE and marks[b].get(d) == TAIL and pattern.is_unshielded(c, a, d):
                    found.append(Reason("Meek 3", (c, a, d, b)))
                if marks[c].get(d) == TAIL and pattern.is_unshielded(d, a, b):
                    found.append(Reason("Meek 4", (d, a, b, c)))
    return found


def first_reason(pattern: Pattern, reasons: Iterable[Reason]) -> Reason | None:
    """The same one of the reasons, whatever the order of the variables."""
    return min(reasons, key=lambda reason: (reason.rule, [pattern.names[node] for node in reason.nodes]), default=None)


def on_cycles(pattern: Pattern, arcs: Collection[Arc]) -> set[Arc]:
    """Those of the arcs that lie on a directed cycle once all of them are added to the pattern."""
    marks = pattern.marks
    added: dict[int, list[int]] = {}
    for a, b in arcs:
        added.setdefault(a, []).append(b)
    entering = {b: 0 for _, b in arcs}  # the nodes below the arcs, and how many parents each has among those
    below, children = list(entering), {}
    for node in below:
        children[node] = own = added.get(node) or []
        for other, mark in marks[node].items():
            if mark == ARROW and marks[other][node] == TAIL:
                own.append(other)
        for child in own:
            if child in entering:
                entering[child] += 1
            else:
                entering[child] = 1
                below.append(child)
    sources = [node for node in below if not entering[node]]
    for node in sources:
        for child in children[node]:
            entering[child] -= 1
            if not entering[child]:
                sources.append(child)
    return {(a, b) for a, b in arcs if entering.get(a) and a in reach([b], children)}


def orient(pattern: Pattern, wanted: Mapping[Arc, Reason], new_colliders: bool = True) -> list[Conflict]:
    """Direct the edges as `wanted`, all at once, except where that conflicts. It never makes a cycle."""
    marks = pattern.marks
    arcs = {(a, b) for a, b in wanted if marks[a][b] != ARROW}
    refused = {(a, b): "opposite" for a, b in arcs if marks[a][b] == TAIL or (b, a) in arcs}
    arcs.difference_update(refused)
    if not new_colliders:
        for a, b in arcs:
            for c, mark in marks[b].items():
                if (mark == TAIL or (c, b) in arcs) and pattern.is_unshielded(a, b, c):
                    refused[a, b] = "collider"
        arcs.difference_update(refused)
    refused.update(dict.fromkeys(on_cycles(pattern, arcs), "cycle"))
    for arc in arcs.difference(refused):
        pattern.direct(*arc, wanted[arc])
    return [Conflict(kind, arc, wanted[arc]) for arc, kind in sorted(refused.items())]


def close(pattern: Pattern, changed: Iterable[Arc] | None = None) -> list[Conflict]:
    """Apply the rules until none directs another edge. An edge in conflict stays undirected.

    A conflict shows that no DAG fits the pattern. If the pattern was closed before, name the `changed` edges.
    """
    marks = pattern.marks
    conflicts: list[Conflict] = []
    disputed: set[Arc] = set()
    while changed is None or (changed := list(changed)):
        if changed is None:  # each rule needs a parent of one end
            ends = {node for node, around in enumerate(marks) if TAIL in around.values()}
        else:
            ends = {end for arc in changed for end in arc}
        near = {(a, b) for a in ends for b, mark in marks[a].items() if mark == CIRCLE}
        near |= {(b, a) for a, b in near}
        for d, c in changed or ():  # rule 4 reaches an edge that does not touch d -> c
            for b in pattern.children(c):
                near.update([(a, b) for a in marks[d] if marks[a].get(b) == CIRCLE])
        wanted = {}
        for arc in near - disputed:
            if reasons := _reasons(pattern, *arc):
                wanted[arc] = (len(reasons) > 1 and first_reason(pattern, reasons)) or reasons[0]
        for conflict in orient(pattern, wanted, new_colliders=False):
            conflicts.append(conflict)
            disputed.update((conflict.arc, conflict.arc[::-1]))
        changed = wanted.keys() - disputed
    return conflicts


def _new_colliders(pattern: Pattern, node: int, left: Collection[int]) -> Iterator[Triple]:
    """The colliders that would be new if all the node's edges to `left` pointed at it."""
    around = pattern.marks[node]
    for a, mark in around.items():
        if mark == CIRCLE and a in left:
            for c in around:
                if c in left and pattern.is_unshielded(a, node, c):
                    yield triple(a, node, c)


def _is_childless(pattern: Pattern, node: int, left: Collection[int]) -> bool:
    return not [other for other, mark in pattern.marks[node].items() if mark == ARROW and other in left]


def sinks_first(pattern: Pattern) -> list[int]:
    """The variables in the reverse causal order of one DAG that fits the pattern (Dor & Tarsi 1992).

    A DAG fits if it keeps the directed edges and has no new unshielded collider, except at unsure triples.
    If none does, the variables that stand in the way are missing.
    """
    return _take_sinks(pattern, set(range(len(pattern))))


def _take_sinks(pattern: Pattern, left: set[int]) -> list[int]:
    """Remove from `left`, one by one, the variables that can come last among those left."""
    order, pending = [], dict.fromkeys(sorted(left))
    while pending:
        node, _ = pending.popitem()
        around, is_open = [], False
        for other, mark in pattern.marks[node].items():
            if other in left:
                if mark == ARROW:
                    break
                around.append(other)
                is_open |= mark == CIRCLE
        else:
            if not (is_open and len(around) > 1 and any(_new_colliders(pattern, node, left))):
                left.remove(node)
                order.append(node)
                for other in around:
                    pending[other] = None
    return order


def direct_into(pattern: Pattern, order: Iterable[int]) -> None:
    """Direct each undirected edge into the end that comes first in `order`."""
    for node in order:
        for other, mark in pattern.marks[node].items():
            if mark == CIRCLE:
                pattern.direct(other, node)


def obstacles(pattern: Pattern) -> set[Triple]:
    """Triples of which a DAG would have to make at least one a new collider. There are none if a DAG fits."""
    return _obstacles_among(pattern, set(range(len(pattern))))


def _obstacles_among(pattern: Pattern, left: set[int]) -> set[Triple]:
    _take_sinks(pattern, left)
    stuck = [node for node in left if _is_childless(pattern, node, left)]
    return {each for node in stuck for each in _new_colliders(pattern, node, left)}


def admit_member(pattern: Pattern) -> set[Triple]:
    """Mark triples as unsure until some DAG fits the pattern, and return them. Use it after `close`."""
    added: set[Triple] = set()
    left = set(range(len(pattern)))  # a variable that could come last still can with more unsure triples
    while found := _obstacles_among(pattern, left):
        pattern.unsure |= found
        added |= found
    return added
