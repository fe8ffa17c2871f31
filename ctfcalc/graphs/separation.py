"""d-separation among counterfactuals, on their ancestral multi-world network."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.world_sets import WorldSets
from ctfcalc.terms.events import Event, Statement, is_nested
from ctfcalc.terms.phrase import Latent, Phrase, Symbol, listing, say

Hop = tuple[str, int]  # a node, and how a walk came to it: `->`, `<-`, or `<->` through a latent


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


def _nodes(network: Network, counterfactuals: Iterable[Event]) -> set[int]:
    return {node for node in map(network.node, counterfactuals) if isinstance(node, int)}


def connection(network: Network, left: Collection[int], right: Collection[int], given: Collection[int]) -> list[Hop]:
    """A shortest open walk from `left` to `right`, which is empty if there is none.

    It takes time linear in the network. The walk passes a collider by going down to a given descendant and back.
    """
    variable, sources, siblings = network.variable, network.sources, network.diagram.siblings
    children: list[list[int]] = [[] for _ in variable]
    copies: dict[str, list[int]] = {}
    for node, name in enumerate(variable):
        copies.setdefault(name, []).append(node)
        for source in sources[node]:
            if isinstance(source, int):
                children[source].append(node)
    # A state is 2 * node, plus 1 if the walk came in along an arrowhead.
    previous = {2 * node: -1 for node in sorted(left) if node not in given}
    pending, left_upwards = list(previous), set()
    for state in pending:
        node, by_arrowhead = divmod(state, 2)
        is_given = node in given
        if node in right and not is_given:
            return _trace(network, previous, state, given)
        steps = [] if is_given else [2 * child + 1 for child in children[node]]
        if is_given == by_arrowhead:
            steps += [2 * source for source in sources[node] if isinstance(source, int)]
            if (name := variable[node]) not in left_upwards:
                left_upwards.add(name)
                for other in (name, *sorted(siblings[name])):
                    steps += [2 * copy + 1 for copy in copies.pop(other, ())]
        for step in steps:
            if step not in previous:
                previous[step] = state
                pending.append(step)
    return []


def _trace(network: Network, previous: dict[int, int], state: int, given: Collection[int]) -> list[Hop]:
    walk = []
    while state >= 0:
        node, last = state // 2, previous[state] // 2
        from_parent = last in network.sources[node] and last not in given
        walk.append((("->" if from_parent else "<->") if state % 2 else "<-", node))
        state = previous[state]
    return walk[::-1]


def _walk(network: Network, statement: Statement) -> list[Hop]:
    left, right, given = (_nodes(network, side) for side in (statement.left, statement.right, statement.given))
    return connection(network, left, right, given) if left and right else []


def _is_nested(statement: Statement) -> bool:
    return any(map(is_nested, {event.world for event in statement.left + statement.right + statement.given}))


def is_separated(diagram: Diagram, statement: Statement) -> bool:
    """Whether the diagram implies the statement (Correa & Bareinboim 2025, Theorem 2.5). Values are ignored."""
    if _is_nested(statement):
        return not _walk(Network(diagram), statement)
    return WorldSets(diagram, statement).arrival() is None


def open_path(diagram: Diagram, statement: Statement) -> Path | None:
    """A path in the statement's AMWN that shows it to fail, or None if it holds."""
    if _is_nested(statement):
        return path_in(Network(diagram), statement)
    return _path(WorldSets(diagram, statement).walk())


def path_in(network: Network, statement: Statement) -> Path | None:
    """An open path between the statement's two sides in the network, or None."""
    return _path([(arrow, network.label(node)) for arrow, node in _walk(network, statement)])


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
