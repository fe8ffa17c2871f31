"""The potential responses that some events need in a model, as factors of their joint probability."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.models.tables import Table, contract, require_room
from ctfcalc.terms.events import Event, World

if TYPE_CHECKING:
    from ctfcalc.models.discrete import Model

Slot = Hashable  # a value's index if it is an int, and otherwise the label of an axis that runs over the values
Reader = Callable[[str, str], Slot]  # gives the slot of a (variable, name)


class Response(NamedTuple):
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
            responses += [Response(variable, parents, value) for value in own]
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


def response_label(variable: str) -> Hashable:
    """The axis that runs over a variable's response functions."""
    return ("response", variable, None)


def latent_label(index: int) -> Hashable:
    return ("latent", index)


def _matches(labels: Sequence[Hashable], values: np.ndarray, slot: Slot, size: int) -> Table:
    """1 where `values` equals the value in the slot, and 0 elsewhere."""
    if isinstance(slot, int):
        return Table(tuple(labels), np.asarray(values == slot, dtype=np.int64))
    require_room([values.size, size])
    return Table((*labels, slot), (values[..., None] == np.arange(size)).astype(np.int64))


def constraints(model: Model, unrolling: Unrolling) -> list[Table]:
    """Factors whose product is 1 for the response functions that make the events happen, and 0 for the others."""
    tables = []
    for variable, one, other in unrolling.equations:
        size = len(model.domains[variable])
        labels, values = ([], np.array(one)) if isinstance(one, int) else ([one], np.arange(size))
        if one != other:
            tables.append(_matches(labels, values, other, size))
    for variable, parents, value in unrolling.responses:
        place = [parent if isinstance(parent, int) else slice(None) for parent in parents]
        labels = [response_label(variable), *(parent for parent in parents if not isinstance(parent, int))]
        values = model.mechanisms[variable].responses[:, *place]
        tables.append(_matches(labels, values, value, len(model.domains[variable])))
    return tables


def joint(model: Model, unrolling: Unrolling, kept: Collection[Hashable] = ()) -> tuple[Table, int]:
    """The events' probability for each value of the kept labels: whole numbers, and their common denominator."""
    tables, total, latents = constraints(model, unrolling), 1, set()
    for variable in dict.fromkeys(response.variable for response in unrolling.responses):
        mechanism = model.mechanisms[variable]
        tables.append(Table((*map(latent_label, mechanism.latents), response_label(variable)), mechanism.weights))
        total *= mechanism.total
        latents.update(mechanism.latents)
    for index in sorted(latents):
        tables.append(Table((latent_label(index),), model.latents[index].weights))
        total *= int(model.latents[index].weights.sum())
    return contract(tables, kept), total
