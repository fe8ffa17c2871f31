"""The multi-world graphs of Correa & Bareinboim 2025, Table 1. Each is a `Network`, so one test separates on all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctfcalc.errors import InputError, suggestion
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network, Source, exclude
from ctfcalc.terms.events import Event, Statement, World, walk


class PlainWorlds(Network):
    """A whole copy of the diagram for each world. Copies that must be equal are left apart."""

    def __init__(self, diagram: Diagram) -> None:
        super().__init__(diagram)
        self.copies: dict[World, dict[str, Source]] = {}

    def node(self, counterfactual: Event) -> Source:
        variable, world, _ = counterfactual
        if world not in self.copies:
            known = {setting.variable: setting.value or self.node(setting) for setting in world}
            for current, parents in self.diagram.parents.items():
                if current not in known:
                    known[current] = len(self)
                    self.variable.append(current)
                    self.sources.append(tuple([known[parent] for parent in parents]))
                    self.world.append(world)
            self.copies[world] = known
        return self.copies[world][variable]

    def label(self, node: int) -> Event:
        return Event(self.variable[node], self.world[node])


class CounterfactualGraph(Network):
    """The network in which copies are one node if the `observed` events make them equal (Shpitser & Pearl 2007)."""

    def __init__(self, diagram: Diagram, counterfactuals: Sequence[Event], observed: Sequence[Event]) -> None:
        super().__init__(diagram)
        self.values: dict[Source, str] = {}
        self._apart = apart = _filled(Network(diagram), sorted(counterfactuals, key=lambda event: len(event.world)))
        self._merged: dict[Source, Source] = {}
        seen: dict[Source, list[Event]] = {}
        for event in observed:
            if event.value:
                seen.setdefault(apart.node(event), []).append(event)
        cells: dict[tuple[str, tuple[Source, ...]], int] = {}
        for old in sorted(range(len(apart)), key=lambda node: diagram.rank[apart.variable[node]]):
            variable = apart.variable[old]
            sources = tuple([self._merged.get(source, source) for source in apart.sources[old]])
            cell = (variable, tuple([self.values.get(source, source) for source in sources]))
            self._merged[old] = node = cells.setdefault(cell, len(self))
            if node == len(self):
                self.variable.append(variable)
                self.sources.append(sources)
                self.world.append(apart.world[old])
            for event in seen.pop(old, ()):
                _require_possible(event, self.values.setdefault(node, event.value))
        for constant, events in seen.items():
            for event in events:
                _require_possible(event, constant)

    def node(self, counterfactual: Event) -> Source:
        """The node of one of the counterfactuals from which the graph was built."""
        source = self._apart.node(counterfactual)
        return self._merged.get(source, source)


def _require_possible(event: Event, value: Source) -> None:
    if event.value != value:
        raise InputError(
            f"the event is impossible: it needs {event} and {event._replace(value=str(value))}",
            "An impossible event has no counterfactual graph. Change one of these values.",
        )


def _filled(network: Network, counterfactuals: Sequence[Event]) -> Network:
    for counterfactual in counterfactuals:
        network.node(counterfactual)
    return network


def _counterfactuals(statement: Statement) -> tuple[Event, ...]:
    return statement.left + statement.right + statement.given


def _worlds(statement: Statement) -> list[World]:
    """The factual world, and then each one that the statement mentions."""
    return sorted({(), *(event.world for event in walk(_counterfactuals(statement)))}, key=lambda w: (len(w), w))


def _amwn(diagram: Diagram, statement: Statement) -> Network:
    return _filled(Network(diagram), _counterfactuals(statement))


def _kplet(diagram: Diagram, statement: Statement) -> Network:
    return _filled(PlainWorlds(diagram), [Event(diagram.variables[0], world) for world in _worlds(statement)])


def _kplet_excluded(diagram: Diagram, statement: Statement) -> Network:
    return _filled(Network(diagram), [Event(name, world) for world in _worlds(statement) for name in diagram.variables])


def _twin(diagram: Diagram, statement: Statement) -> Network:
    if (count := len(_worlds(statement)) - 1) > 1:
        raise InputError(
            f"the twin network does not apply: it holds one intervention, and the statement has {count}",
            "Use the network kplet or amwn.",
        )
    return _kplet(diagram, statement)


def swig_settings(diagram: Diagram, statement: Statement) -> World:
    """The one intervention whose SWIG holds all the statement's counterfactuals."""
    written = _counterfactuals(statement)
    needed = [exclude(diagram, event.counterfactual) for event in written]
    for events in (written, needed):
        world = tuple(sorted({setting for event in events for setting in event.world}))
        settings = {setting.variable: setting for setting in world if setting.value}
        if len(settings) == len(world) and all(
            event.world == (settings.get(event.variable),)  # the fixed half of a split variable
            or event == exclude(diagram, _random_half(event.variable, world))
            for event in needed
        ):
            return world
    raise InputError(
        "the SWIG does not apply: the statement's counterfactuals do not belong to a single world",
        "Use the network amwn.",
    )


def _random_half(variable: str, world: World) -> Event:
    return Event(variable, tuple([setting for setting in world if setting.variable != variable]))


def _swig(diagram: Diagram, statement: Statement) -> Network:
    world = swig_settings(diagram, statement)
    return _filled(Network(diagram), [_random_half(variable, world) for variable in diagram.variables])


def _counterfactual(diagram: Diagram, statement: Statement) -> Network:
    # The values on the two sides merge nothing: the condition's probability is taken without them.
    return CounterfactualGraph(diagram, _counterfactuals(statement), statement.given)


class NetworkKind(NamedTuple):
    title: str
    build: Callable[[Diagram, Statement], Network]
    caveat: str = ""  # why it may miss an independence


_UNMERGED = "it keeps apart copies of a variable that are always equal"
CONSTRUCTIONS = {
    "amwn": NetworkKind("ancestral multi-world network", _amwn),
    "twin": NetworkKind("twin network", _twin, _UNMERGED),
    "swig": NetworkKind("single-world intervention graph", _swig),
    "kplet": NetworkKind("k-plet network", _kplet, _UNMERGED),
    "kplet-excluded": NetworkKind("k-plet network with exclusion", _kplet_excluded),
    "counterfactual": NetworkKind(
        "counterfactual graph", _counterfactual, "it is not known to be complete for conditions with values"
    ),
}


def construction(name: str) -> NetworkKind:
    if name.lower() not in CONSTRUCTIONS:
        raise InputError(f"there is no network {name!r}", suggestion(name, CONSTRUCTIONS))
    return CONSTRUCTIONS[name.lower()]
