"""Whether a statement holds, by the faster of the two walks, and the open path where it does not."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.walk import open_walk
from ctfcalc.graphs.separation.world_sets import WorldSets
from ctfcalc.terms.events import Event, Statement, is_nested
from ctfcalc.terms.phrase import Latent, Phrase, Symbol, listing, say


@dataclass(frozen=True, slots=True)
class Path:
    """`arrows[i]`, which is `->` or `<-`, stands between `nodes[i]` and `nodes[i + 1]`."""

    nodes: tuple[Event | Latent, ...]
    arrows: tuple[str, ...]

    def phrase(self) -> Phrase:
        hops = (say(Symbol(arrow), node) for arrow, node in zip(self.arrows, self.nodes[1:], strict=True))
        return say(self.nodes[0], listing(hops, ""))

    def __str__(self) -> str:
        return str(self.phrase())


def _is_nested(statement: Statement) -> bool:
    return any(map(is_nested, {event.world for event in statement.left + statement.right + statement.given}))


def is_separated(diagram: Diagram, statement: Statement) -> bool:
    """Whether the diagram implies the statement (Correa & Bareinboim 2025, Theorem 2.5). Values are ignored."""
    if _is_nested(statement):
        return not open_walk(Network(diagram), statement)
    return WorldSets(diagram, statement).arrival() is None


def open_path(diagram: Diagram, statement: Statement) -> Path | None:
    """A path in the statement's AMWN that shows it to fail, or None if it holds."""
    if _is_nested(statement):
        return path_in(Network(diagram), statement)
    return _path(WorldSets(diagram, statement).walk())


def path_in(network: Network, statement: Statement) -> Path | None:
    """An open path between the statement's two sides in the network, or None."""
    return _path([(arrow, network.label(node)) for arrow, node in open_walk(network, statement)])


def _path(walk: Iterable[tuple[str, Event]]) -> Path | None:
    path: dict[Event, str] = {}
    for arrow, node in walk:
        path.setdefault(node, arrow)
        while next(reversed(path)) != node:  # cut out each detour to a given descendant
            path.popitem()
    if not path:
        return None
    nodes: list[Event | Latent] = [next(iter(path))]
    arrows = []
    for last, node in pairwise(path):
        if path[node] == "<->":
            nodes.append(Latent(tuple(sorted({last.variable, node.variable}))))
        arrows += ["<-", "->"] if path[node] == "<->" else [path[node]]
        nodes.append(node)
    return Path(tuple(nodes), tuple(arrows))
