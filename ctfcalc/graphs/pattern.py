"""A sparse, mutable graph of edge marks on integer indexes, which the orientation rules work on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.graphs.graph import Edge, Graph, edge

CIRCLE, TAIL, ARROW = "o", "-", ">"
ENDS = {
    "->": (TAIL, ARROW),
    "<->": (ARROW, ARROW),
    "o->": (CIRCLE, ARROW),
    "o-o": (CIRCLE, CIRCLE),
    "--": (CIRCLE, CIRCLE),
}

Arc = tuple[int, int]  # (a, b): the direction a -> b, or the mark at b on the edge between them
Triple = tuple[int, int, int]


class Reason(NamedTuple):
    """Why a mark was set: a rule's name, and the variables that it was applied to."""

    rule: str
    nodes: tuple[int, ...] = ()


def triple(a: int, b: int, c: int) -> Triple:
    """The one spelling of the triple with `b` in the middle."""
    return (a, b, c) if a < c else (c, b, a)


class Pattern:
    """`marks[a][b]` is the mark at `b` on the edge between `a` and `b`. An unknown mark is a circle.

    So an undirected edge of a CPDAG has two circles, and `a -> b` has an arrow at `b` and a tail at `a`.
    """

    def __init__(self, names: Sequence[str], pairs: Iterable[Arc] = ()) -> None:
        self.names = tuple(names)
        self.index = {name: node for node, name in enumerate(self.names)}
        self.marks: list[dict[int, str]] = [{} for _ in self.names]
        self.unsure: set[Triple] = set()  # spelled by `triple`
        self.reasons: dict[Arc, Reason] = {}  # for the mark `marks[a][b]`
        for a, b in pairs:
            self.marks[a][b] = self.marks[b][a] = CIRCLE

    @classmethod
    def of(cls, graph: Graph) -> Pattern:
        """The graph's marks, with its variables in sorted order.

        Outside a PAG a bidirected edge is a hidden cause beside the marks, and is left out.
        """
        pattern, ancestral = cls(sorted(graph.variables)), is_pag(graph)
        index, marks = pattern.index, pattern.marks
        seen: dict[frozenset[int], Edge] = {}
        for each in sorted(graph.edges):
            if each.kind == "<->" and not ancestral:
                continue
            a, b = index[each.left], index[each.right]
            first = seen.setdefault(frozenset((a, b)), each)
            for (near, far), mark in zip(((b, a), (a, b)), ENDS[each.kind], strict=True):
                if marks[near].get(far, CIRCLE) == CIRCLE:
                    marks[near][far] = mark
                elif mark not in (CIRCLE, marks[near][far]):
                    raise InputError(f"the edges {first} and {each} contradict each other", "Keep one of them.")
        triples = (triple(index[a], index[b], index[c]) for a, b, c in graph.unsure)
        pattern.unsure = {(a, b, c) for a, b, c in triples if a in marks[b] and c in marks[b] and c not in marks[a]}
        return pattern

    def __len__(self) -> int:
        return len(self.names)

    def copy(self) -> Pattern:
        other = object.__new__(Pattern)
        other.names, other.index = self.names, self.index
        other.marks = [dict(marks) for marks in self.marks]
        other.unsure, other.reasons = set(self.unsure), dict(self.reasons)
        return other

    def pairs(self) -> Iterator[Arc]:
        """Each adjacent pair once, the smaller index first."""
        return ((a, b) for a, marks in enumerate(self.marks) for b in marks if a < b)

    def is_directed(self, a: int, b: int) -> bool:
        """Whether the pattern has `a -> b`."""
        return self.marks[a].get(b) == ARROW and self.marks[b][a] == TAIL

    def is_undirected(self, a: int, b: int) -> bool:
        return self.marks[a].get(b) == CIRCLE and self.marks[b][a] == CIRCLE

    def parents(self, node: int) -> list[int]:
        return [other for other, mark in self.marks[node].items() if mark == TAIL and self.marks[other][node] == ARROW]

    def children(self, node: int) -> list[int]:
        return [other for other, mark in self.marks[node].items() if mark == ARROW and self.marks[other][node] == TAIL]

    def is_unshielded(self, a: int, b: int, c: int) -> bool:
        """Whether the neighbours `a` and `c` of `b` are two non-adjacent variables, in a triple that is not unsure."""
        return a != c and c not in self.marks[a] and not (self.unsure and triple(a, b, c) in self.unsure)

    def unshielded_triples(self) -> Iterator[Triple]:
        """Each `(a, b, c)` with `a < c` in which only `a` and `c` are not adjacent, unsure or not."""
        marks = self.marks
        return (
            (a, b, c) for b, around in enumerate(marks) for a, c in combinations(sorted(around), 2) if c not in marks[a]
        )

    def mark(self, a: int, b: int, mark: str, reason: Reason | None = None) -> None:
        """Set the mark at `b` on the edge between `a` and `b`."""
        self.marks[a][b] = mark
        if reason:
            self.reasons[a, b] = reason

    def direct(self, a: int, b: int, reason: Reason | None = None) -> None:
        """Make the edge `a -> b`, with no check."""
        self.mark(a, b, ARROW, reason)
        self.mark(b, a, TAIL, reason)

    def edge(self, a: int, b: int, unknown: str = "--") -> Edge:
        """The edge between `a` and `b`. `unknown` is the kind of one with two circles."""
        if self.marks[a][b] != ARROW:
            a, b = b, a
        kind = {TAIL: "->", ARROW: "<->", CIRCLE: "o->"}[self.marks[b][a]] if self.marks[a][b] == ARROW else unknown
        return edge(self.names[a], kind, self.names[b])

    def graph(self, learned: str = "") -> Graph:
        """The pattern as a graph with sorted edges. `learned` is "cpdag", "pag" or ""."""
        names = self.names
        edges = sorted(self.edge(a, b, "o-o" if learned == "pag" else "--") for a, b in self.pairs())
        unsure = ((min(names[a], names[c]), names[b], max(names[a], names[c])) for a, b, c in self.unsure)
        return Graph(names, tuple(edges), learned=learned, unsure=frozenset(unsure))


def is_pag(graph: Graph) -> bool:
    """Whether the graph's marks speak of ancestry: it says so, or it has a circle."""
    return graph.learned == "pag" or any(each.kind in ("o->", "o-o") for each in graph.edges)
