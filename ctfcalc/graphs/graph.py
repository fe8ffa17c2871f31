"""A graph as the user drew it or as it was learned, with all its marks."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ctfcalc.errors import InputError, suggestion
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.terms.events import Event
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.phrase import Phrase, Symbol, say

SYMMETRIC = ("<->", "--", "o-o")
REVERSED = {"<-": "->", "<-o": "o->"}
UNSETTLED = ("--", "o->", "o-o")


class Edge(NamedTuple):
    """`kind` is `->`, `<->`, `--`, `o->` or `o-o`. Build it with `edge`."""

    left: str
    kind: str
    right: str

    def phrase(self) -> Phrase:
        return say(Event(self.left), Symbol(self.kind), Event(self.right))

    def __str__(self) -> str:
        return f"{variable_text(self.left)} {self.kind} {variable_text(self.right)}"


def edge(left: str, kind: str, right: str) -> Edge:
    """The edge in its one spelling: arrows point right, and a symmetric edge has its ends sorted."""
    if kind in REVERSED or (kind in SYMMETRIC and right < left):
        return Edge(right, REVERSED.get(kind, kind), left)
    return Edge(left, kind, right)


class CycleError(InputError):
    def __init__(self, cycle: list[str]) -> None:
        """`cycle` starts and ends with the same variable."""
        names = list(map(variable_text, cycle))
        shown = names if len(names) <= 20 else [*names[:10], "...", *names[-9:]]
        super().__init__(f"the graph has a cycle: {' -> '.join(shown)}", "Remove or reverse one of these edges.")
        self.cycle = cycle


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Variables and edges. Change one with `dataclasses.replace`, which checks the result again.

    Graphs are equal when they have the same variables, edges, latent variables and learned marks.
    """

    variables: tuple[str, ...] = ()  # the ends of the edges are added
    edges: tuple[Edge, ...] = ()
    latent: frozenset[str] = frozenset()
    learned: str = ""  # "cpdag" or "pag"; in a PAG, -> and <-> speak of ancestry
    unsure: frozenset[tuple[str, str, str]] = frozenset()  # (a, b, c), a < c: b may or may not be a collider
    exposures: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    adjusted: tuple[str, ...] = ()
    positions: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # y grows downwards
    domains: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        edges = tuple(dict.fromkeys(edge(*each) for each in self.edges))
        ends = (end for left, _, right in edges for end in (left, right))
        object.__setattr__(self, "edges", edges)
        object.__setattr__(self, "variables", tuple(dict.fromkeys([*self.variables, *ends])))
        for each in edges:
            if each.left == each.right and each.kind != "->":
                raise InputError(f"the edge {each} joins a variable to itself", "Remove it.")
        self.require([*self.latent, *(variable for triple in self.unsure for variable in triple)])
        _ = self.settled_part  # refuses a cycle

    def require(self, variables: Iterable[str]) -> None:
        """Refuse a name that is no variable of the graph."""
        for unknown in sorted(set(variables).difference(self.variables)):
            raise InputError(f"the graph has no variable {variable_text(unknown)}", suggestion(unknown, self.variables))

    @cached_property
    def measured(self) -> tuple[str, ...]:
        return tuple(variable for variable in self.variables if variable not in self.latent)

    @cached_property
    def is_class(self) -> bool:
        """Whether the graph stands for several diagrams."""
        return self.learned == "pag" or any(each.kind in UNSETTLED for each in self.edges)

    @cached_property
    def settled_part(self) -> Diagram:
        """The `->` and `<->` edges alone, with the latent variables still in place."""
        parents: dict[str, list[str]] = {variable: [] for variable in sorted(self.variables)}
        siblings: dict[str, set[str]] = {variable: set() for variable in parents}
        for left, kind, right in sorted(self.edges):
            if kind == "->":
                parents[right].append(left)
            elif kind == "<->":
                siblings[left].add(right)
                siblings[right].add(left)
        try:
            order = list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            raise CycleError(error.args[1]) from None
        return Diagram({variable: parents[variable] for variable in order}, siblings)

    @cached_property
    def diagram(self) -> Diagram:
        """The diagram over the measured variables."""
        if self.is_class:
            raise InputError(
                "this needs one diagram, and the graph has edges whose direction is unknown",
                'Settle them first, as with --edge "A -> B".',
            )
        return self.settled_part.project(self.measured) if self.latent else self.settled_part

    @cached_property
    def _meaning(self) -> tuple[object, ...]:
        return (frozenset(self.variables), frozenset(self.edges), self.latent, self.learned, self.unsure)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._meaning == other._meaning

    def __hash__(self) -> int:
        return hash(self._meaning)

    def __str__(self) -> str:
        """Graph text, a statement on each line."""
        joined = {end for left, _, right in self.edges for end in (left, right)} | self.latent
        return "\n".join(
            [
                *([f"learned {self.learned}"] if self.learned else []),
                *map(str, self.edges),
                *(variable_text(variable) for variable in self.variables if variable not in joined),
                *(f"latent {variable_text(variable)}" for variable in sorted(self.latent)),
                *(f"unsure {', '.join(map(variable_text, triple))}" for triple in sorted(self.unsure)),
            ]
        )

    def __repr__(self) -> str:
        return f"<Graph {'; '.join(str(self).splitlines())}>"

    def svg(self, **style: Any) -> str:
        from ctfcalc.render.pictures.drawing import draw

        return draw(self, **style).svg()

    def tikz(self, **style: Any) -> str:
        from ctfcalc.render.pictures.drawing import draw

        return draw(self, **style).tikz()

    def _repr_svg_(self) -> str | None:
        """Nothing, for a graph too large to draw: the notebook then shows its text."""
        from ctfcalc.render.pictures.drawing import PictureTooLarge

        try:
            return self.svg()
        except PictureTooLarge:
            return None


def graph_of(diagram: Diagram) -> Graph:
    directed = [Edge(a, "->", b) for a, b in diagram.directed_edges()]
    return Graph(diagram.variables, (*directed, *(Edge(a, "<->", b) for a, b in diagram.bidirected_edges())))
