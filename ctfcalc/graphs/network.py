"""The ancestral multi-world network, or AMWN (Correa & Bareinboim 2025, Algorithm 1), and the exclusion operator."""

from __future__ import annotations

from collections.abc import Iterable

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.terms.events import Event, World, own_setting

Source = int | str  # a node, or the value of a variable that is set to a constant


class Network:
    """The responses that some counterfactuals depend on, as nodes numbered in a topological order.

    Responses of one variable to the same sources are one node. Latents are implicit: all copies of a
    variable share one, and so do all copies of both ends of a bidirected edge.
    """

    def __init__(self, diagram: Diagram) -> None:
        self.diagram = diagram
        self.variable: list[str] = []
        self.sources: list[tuple[Source, ...]] = []  # one for each of the variable's parents
        self.world: list[World] = []  # the first world in which the node was met
        self._nodes: dict[tuple[str, tuple[Source, ...]], int] = {}
        self._worlds: dict[World, tuple[dict[str, Source], dict[str, Event]]] = {}  # sources, and nested settings

    def __len__(self) -> int:
        return len(self.variable)

    def node(self, counterfactual: Event) -> Source:
        """The counterfactual's node, which is added with its ancestors if it is new."""
        variable, world, _ = counterfactual
        if (entry := self._worlds.get(world)) is None:
            entry = self._worlds[world] = {}, {}
            for setting in world:
                if setting.value:
                    entry[0][setting.variable] = setting.value
                else:
                    entry[1][setting.variable] = setting
        known, nested = entry
        if variable in known:
            return known[variable]
        parents, nodes = self.diagram.parents, self._nodes
        missing, seen = [variable], {variable}
        for current in missing:
            if current not in nested:
                for parent in parents[current]:
                    if parent not in known and parent not in seen:
                        seen.add(parent)
                        missing.append(parent)
        if len(missing) > 1:
            missing.sort(key=self.diagram.rank.__getitem__)
        for current in missing:
            if current in nested:
                known[current] = self.node(nested[current])
                continue
            sources = tuple(map(known.__getitem__, parents[current]))
            known[current] = node = nodes.setdefault((current, sources), count := len(nodes))
            if node == count:
                self.variable.append(current)
                self.sources.append(sources)
                self.world.append(world)
        return known[variable]

    def parents(self, node: int) -> list[int]:
        return [source for source in self.sources[node] if isinstance(source, int)]

    def label(self, node: int) -> Event:
        """The node as a counterfactual with no idle setting."""
        return exclude(self.diagram, Event(self.variable[node], self.world[node]))


def exclude(diagram: Diagram, event: Event) -> Event:
    """The exclusion operator (Lemma 2.3): drop each setting that cannot reach the variable, at every depth."""
    variable, world, value = event
    if not world:
        return event
    if own := own_setting(event):
        return Event(variable, (own,), value) if own.value else exclude(diagram, Event(variable, own.world, value))
    free = diagram.ancestors([variable], avoiding={setting.variable for setting in world})
    reaching = diagram.parents_of(free)
    return Event(variable, tuple([exclude(diagram, s) for s in world if s.variable in reaching]), value)


def counterfactual_ancestors(diagram: Diagram, counterfactuals: Iterable[Event]) -> list[Event]:
    """The counterfactuals and their ancestors (Definition 2.4), in a topological order."""
    network = Network(diagram)
    for counterfactual in counterfactuals:
        network.node(counterfactual)
    return [network.label(node) for node in range(len(network))]
