"""What a picture shows, before anything has a place: nodes, links and their marks."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.pag import visible_edges
from ctfcalc.terms.available import SEEN
from ctfcalc.terms.events import Event
from ctfcalc.terms.phrase import Latent, Phrase, abridged, say

# Colours as (line, fill). They stay distinct for the common kinds of colour blindness.
TONES = {
    "plain": ("24292F", "FFFFFF"),
    "latent": ("6E7781", "FFFFFF"),
    "population": ("24292F", "8C959F"),
    "given": ("24292F", "D0D7DE"),
    "blue": ("0B5CAD", "DCEBFA"),
    "gold": ("8A6100", "FBEFC6"),
    "red": ("C4281C", "FCE3E0"),
}
ENDS = {
    "->": ("", "arrow"),
    "<->": ("arrow", "arrow"),
    "--": ("", ""),
    "o->": ("circle", "arrow"),
    "o-o": ("circle", "circle"),
}
POPULATIONS = "Dark square: a population, which points to the mechanisms that may differ there."
MOST_GAPS_NAMED = 6


class Node(NamedTuple):
    label: Event | Latent
    tone: str = "plain"
    is_fixed: bool = False  # a constant or a population, drawn square
    note: str = ""  # written under the node
    position: tuple[float, float] | None = None
    right_of: int | None = None  # the other half of a split node
    is_selected: bool = False  # drawn with a double ring


class Connector(NamedTuple):
    """An edge between the nodes with these indexes. `kind` is as in `Edge`."""

    tail: int
    kind: str
    head: int
    tone: str = "plain"
    is_dashed: bool = False
    note: str = ""


@dataclass(frozen=True)
class Scene:
    nodes: tuple[Node, ...]
    links: tuple[Connector, ...]
    caption: Phrase
    unsure: tuple[tuple[int, int, int], ...] = ()


def key(*entries: tuple[object, str]) -> str:
    """The sentences that explain marks, for those marks that are present."""
    return "".join(f" {sentence}" for is_present, sentence in entries if is_present)


def population_node(name: str) -> Node:
    """The selection variable of a selection diagram (Pearl & Bareinboim 2014)."""
    return Node(Event(name), "population", is_fixed=True)


def _gaps(graph: Graph) -> Phrase:
    pairs = [say(Event(name), " only when ", Event(flag, (), SEEN)) for name, flag in sorted(graph.missing.items())]
    return say(" Gaps: the data show ", abridged(pairs, MOST_GAPS_NAMED), ".") if pairs else say()


def graph_scene(graph: Graph, obstacle: Collection[str] = (), district: Collection[str] = ()) -> Scene:
    """The graph with all its marks. `obstacle` and `district` are as `variables` and `district` in `Witness`.

    Nodes and links are in the order of the variables and edges. Those of populations come after them.
    """
    notes = dict.fromkeys(graph.adjusted, "adjusted")
    notes |= dict.fromkeys(graph.exposures, "exposure") | dict.fromkeys(graph.outcomes, "outcome")
    for variables, mark in ((graph.missing, "gaps"), (set(graph.missing.values()), "indicator")):
        notes |= {name: f"{notes[name]}, {mark}" if name in notes else mark for name in variables}
    tones = dict.fromkeys(graph.adjusted, "given") | dict.fromkeys(graph.exposures + graph.outcomes, "blue")
    tones |= dict.fromkeys(obstacle, "red") | dict.fromkeys(district, "gold") | dict.fromkeys(graph.latent, "latent")
    if not set(obstacle).difference(district):
        tones |= dict.fromkeys(obstacle, "red")
    nodes = [
        Node(Event(name), tones.get(name, "plain"), note=notes.get(name, ""), position=graph.positions.get(name))
        for name in graph.variables
    ]
    index = {name: number for number, name in enumerate(graph.variables)}
    for name in graph.selected:
        nodes[index[name]] = nodes[index[name]]._replace(is_selected=True)
    involved, visible = {*obstacle, *district}, visible_edges(graph)
    links = []
    for each in graph.edges:
        left, kind, right = each
        is_hidden = left in graph.latent or (kind == "<->" and graph.learned != "pag")
        tone = "red" if left in involved and right in involved else "latent" if is_hidden else "plain"
        links.append(Connector(index[left], kind, index[right], tone, is_hidden, "v" if each in visible else ""))
    for population, differing in sorted(graph.differs.items()):
        links += [Connector(len(nodes), "->", index[name]) for name in sorted(differing)]
        nodes.append(population_node(population))
    kinds, used = {each.kind for each in graph.edges}, set(tones.values())
    title = {"cpdag": "Class of diagrams (CPDAG).", "pag": "Class of diagrams (PAG)."}
    caption = title.get(graph.learned, "Class of diagrams." if graph.is_class else "Causal diagram.") + key(
        (any(link.is_dashed for link in links) or graph.latent, "Dashed: unmeasured causes."),
        ("--" in kinds, "No arrowhead: direction unknown."),
        (kinds & {"o->", "o-o"}, "Circle: mark unknown."),
        (visible, "v: a visible edge, with no hidden common cause."),
        (graph.unsure, "Dotted arc: the two edges may or may not form a collider."),
        (graph.differs, POPULATIONS),
        (graph.selected, "Double ring: the data hold only units that have it at 1."),
        ("red" in used, "Red: the obstacle."),
        ("gold" in used, "Gold: the variables whose joint factor is not identified."),
    )
    unsure = tuple((index[a], index[b], index[c]) for a, b, c in sorted(graph.unsure))
    return Scene(tuple(nodes), tuple(links), say(caption, _gaps(graph)), unsure)
