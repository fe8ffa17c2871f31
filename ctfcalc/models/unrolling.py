"""The potential responses that some events need, in all their worlds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.terms.events import Event, World

Slot = Hashable  # a value's index if it is an int, and otherwise the label of an axis that runs over the values
Reader = Callable[[str, str], Slot]  # gives the slot of a (variable, name)


class UnrolledResponse(NamedTuple):
    """A variable's value, when its parents have the values in the given slots."""

    variable: str
    parents: tuple[Slot, ...]
    value: Slot


class Unrolling:
    """Events written as responses, and as equations where an event speaks of a variable that is set."""

    def __init__(self, diagram: Diagram, events: Iterable[Event], read: Reader) -> None:
        self._diagram, self._read = diagram, read
        self._nodes: dict[tuple[str, tuple[Slot, ...]], Slot] = {}
        self._worlds: dict[World, dict[str, Slot]] = {}
        stated = [(variable, self._node(variable, world), read(variable, value)) for variable, world, value in events]
        values: dict[Slot, list[Slot]] = {node: [] for node in self._nodes.values()}
        self.equations = [(variable, node, value) for variable, node, value in stated if node not in values]
        for _, node, value in stated:
            values.get(node, []).append(value)

        slots: dict[Slot, Slot] = {}
        cells: dict[tuple[str, tuple[Slot, ...]], Slot] = {}
        responses = []
        for (variable, inputs), node in self._nodes.items():
            parents = tuple([slots.get(parent, parent) for parent in inputs])
            own = values[node] or [cells.get((variable, parents), node)]
            slots[node] = cells[variable, parents] = own[0]
            responses += [UnrolledResponse(variable, parents, value) for value in own]
        self.responses = list(dict.fromkeys(responses))  # parents come first

    def _node(self, variable: str, world: World) -> Slot:
        if world not in self._worlds:
            self._worlds[world] = {
                held: self._read(held, value) if value else self._node(held, inner) for held, inner, value in world
            }
        known, diagram = self._worlds[world], self._diagram
        if variable not in known:
            for ancestor in diagram.in_order(diagram.ancestors([variable], avoiding=known)):
                key = (ancestor, tuple([known[parent] for parent in diagram.parents[ancestor]]))
                known[ancestor] = self._nodes.setdefault(key, ("node", len(self._nodes)))
        return known[variable]
