"""Paths in partial and maximal ancestral graphs (PAGs and MAGs): visible edges, and what no MAG may contain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL, Arc, Pattern, is_pag


def far_ends(pattern: Pattern, a: int, b: int, possibly: bool = False) -> Iterator[int]:
    """The variables not adjacent to `b` with a path into `a` whose inner variables are colliders and parents of `b`.

    With `possibly`, each circle counts as the mark that such a path needs.
    """
    marks = pattern.marks
    heads, tails = ((ARROW, CIRCLE), (TAIL, CIRCLE)) if possibly else ((ARROW,), (TAIL,))
    pending, seen = [a], {a, b}
    for node in pending:
        for other, mark in marks[node].items():
            if other in seen or marks[other][node] not in heads:
                continue
            if other not in marks[b]:
                seen.add(other)
                yield other
            elif mark in heads and marks[b][other] in tails:
                seen.add(other)
                pending.append(other)


def is_visible(pattern: Pattern, a: int, b: int, possibly: bool = False) -> bool:
    """Whether `a -> b` is an edge whose ends can have no hidden common cause (Zhang 2008)."""
    return pattern.is_directed(a, b) and next(far_ends(pattern, a, b, possibly), None) is not None


def visible_arcs(pattern: Pattern) -> list[Arc]:
    return [(a, b) for a, around in enumerate(pattern.marks) for b in around if is_visible(pattern, a, b)]


def visible_edges(graph: Graph) -> frozenset[Edge]:
    """The directed edges of a PAG whose ends can have no hidden common cause. Other graphs have none."""
    if not is_pag(graph):
        return frozenset()
    pattern = Pattern.of(graph)
    return frozenset(pattern.edge(a, b) for a, b in visible_arcs(pattern))


def circles(pattern: Pattern) -> list[Arc]:
    """Each `(a, b)` with a circle at `b`."""
    return [(a, b) for a, around in enumerate(pattern.marks) for b, mark in around.items() if mark == CIRCLE]


def discriminated(pattern: Pattern) -> Iterator[tuple[int, int, int, int]]:
    """Each `(far, a, b, c)` such that `far, ..., a, b, c` is a discriminating path for `b`, and `b o-* c`."""
    marks = pattern.marks
    for c, b in circles(pattern):
        for a, mark in marks[b].items():
            if mark == ARROW and marks[c].get(a) == TAIL:
                yield from ((far, a, b, c) for far in far_ends(pattern, a, c))


class Ancestry:
    """Which variables are ancestors of which, by the pattern's directed edges. Each is its own ancestor."""

    def __init__(self, pattern: Pattern) -> None:
        self.parents = {
            node: [p for p, mark in near.items() if mark == TAIL] for node, near in enumerate(pattern.marks)
        }
        self.children: dict[int, list[int]] = {node: [] for node in self.parents}
        for node, parents in self.parents.items():
            for parent in parents:
                self.children[parent].append(node)
        self.bits = [1 << node for node in self.parents]  # each node's ancestors
        pending = [node for node, children in self.children.items() if children]
        for node in pending:
            for child in self.children[node]:
                if self.bits[node] & ~self.bits[child]:
                    self.bits[child] |= self.bits[node]
                    pending.append(child)

    def holds(self, ancestor: int, node: int) -> bool:
        return bool(self.bits[node] >> ancestor & 1)

    def between(self, sources: Collection[int], targets: Collection[int]) -> set[int]:
        """The sources, the targets, and the variables on directed paths from the first to the second."""
        return reach(sources, self.children, within=reach(targets, self.parents)).union(targets)


def _collider_paths(start: int, into: Mapping[int, Collection[int]], allowed: int) -> dict[int, int]:
    """Each `allowed` variable that a path from `start` enters by an arrowhead, through allowed colliders."""
    previous, pending = {start: start}, [start]
    for node in pending:
        for other in into[node]:
            if allowed >> other & 1 and other not in previous and (node == start or node in into[other]):
                previous[other] = node
                pending.append(other)
    return previous


def inducing_paths(pattern: Pattern, ancestry: Ancestry, confounded: Collection[Arc] = ()) -> Iterator[list[int]]:
    """Paths between non-adjacent variables whose inner variables are colliders and ancestors of an end.

    No set separates the ends of such a path. Each `confounded` pair counts as a further bidirected edge.
    """
    into = {node: {b for b, mark in around.items() if mark == ARROW} for node, around in enumerate(pattern.marks)}
    for a, b in confounded:
        into[a].add(b)
        into[b].add(a)
    siblings = {node: [other for other in heads if node in into[other]] for node, heads in into.items()}
    entered: dict[int, int] = defaultdict(int)
    for node, heads in into.items():
        for head in heads:
            entered[node] |= 1 << head
    done: set[int] = set()
    for first in siblings:
        if first in done or not siblings[first]:
            continue
        district = reach([first], siblings)
        done |= district
        starts = {other for node in district for other in pattern.marks[node] if node in into[other]}
        for end in district:  # the end that comes last in a causal order is entered by a bidirected edge
            for start in starts.difference(pattern.marks[end], [end]):
                allowed = (ancestry.bits[start] | ancestry.bits[end]) & ~(1 << start | 1 << end)
                if entered[start] & allowed and entered[end] & allowed:
                    previous = _collider_paths(start, into, allowed)
                    for last in previous.keys() & into[end]:
                        path = [end, last]
                        while path[-1] != start:
                            path.append(previous[path[-1]])
                        yield path


def flaws(pattern: Pattern) -> Iterator[set[int]]:
    """The variables of each cycle, almost directed cycle and inducing path that the settled marks make."""
    ancestry = Ancestry(pattern)
    backward = [
        (a, b) for a, around in enumerate(pattern.marks) for b in around if around[b] == ARROW and ancestry.holds(b, a)
    ]
    yield from (ancestry.between([b], [a]) for a, b in backward)
    if not backward:
        yield from (ancestry.between(path[1:-1], [path[0], path[-1]]) for path in inducing_paths(pattern, ancestry))
