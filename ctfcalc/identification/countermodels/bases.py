"""The simple models that the search for counter-models starts from."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.countermodels.subgraphs import Subgraph
from ctfcalc.identification.countermodels.views import data_values
from ctfcalc.models.discrete import HiddenCause, Mechanism, Model
from ctfcalc.models.naming import by_variable, filled, ordered_variables, readings
from ctfcalc.models.policies import numeric_inputs, some_functions, widened
from ctfcalc.models.random import one_way
from ctfcalc.models.tables import require_room, whole_numbers
from ctfcalc.models.units import Cells, SearchSpent, Unit, UnitSearch, edge_ways
from ctfcalc.models.unrolling import Unrolling
from ctfcalc.terms.events import Event, Root
from ctfcalc.terms.formula import Term, Value, knowns_in, subformulas, terms_in
from ctfcalc.terms.names import is_number

MOST_READINGS = 24
ENTRY_COST = 64  # a mechanism's table may have only the limit on exact tables, divided by this


class Richness(NamedTuple):
    """How many values and response functions a model has. The search tries the simplest first."""

    spare: int  # values that an undeclared variable has beyond those that the query needs; it has at least two
    near: int  # values of the latents of the variable that is to change
    far: int  # values of the other latents
    randomness: int  # how many random response functions get most of the weight; at 0 they are parity functions


def _onward(index: int, way: int | None) -> slice:
    """The places along one axis at which a response is at least what it is at the index."""
    return slice(index if way in (1, None) else 0, index + 1 if way in (-1, None) else None)


class ResponseShape(NamedTuple):
    """The form of one variable's response functions, each of which is an array with an axis for each parent."""

    size: int
    parents: tuple[int, ...]
    ways: tuple[int | None, ...]  # see `edge_ways`

    def constant(self, value: int) -> np.ndarray:
        return np.full(self.parents, value)

    def constants(self) -> list[np.ndarray]:
        return [self.constant(value) for value in range(self.size)]

    def sorted(self, table: np.ndarray) -> np.ndarray:
        for axis, way in enumerate(self.ways):
            table = one_way(table, axis, way)
        return np.asarray(table)

    def random(self, generator: np.random.Generator) -> np.ndarray:
        return self.sorted(generator.integers(self.size, size=self.parents))

    def parity(self, offset: int, counted: Sequence[bool]) -> np.ndarray:
        return self.sorted((np.indices(self.parents)[np.array(counted, bool)].sum(0) + offset) % min(2, self.size))

    def with_cells(self, table: np.ndarray, cells: Cells) -> np.ndarray:
        """The table with values in some cells, and the least other changes that keep it to its ways."""
        table = table.copy()
        for cell, value in cells.items():
            above, below = (
                tuple(_onward(i, way and way * turn) for i, way in zip(cell, self.ways, strict=True))
                for turn in (1, -1)
            )
            table[above] = np.maximum(table[above], value)
            table[below] = np.minimum(table[below], value)
        return table


Mixture = list[tuple[np.ndarray, Any]]  # responses, each with one weight, or one for each value of the latents


def mechanism_of(parents: Sequence[str], latents: Sequence[int], hidden: Sequence[int], mixture: Mixture) -> Mechanism:
    """Equal responses are merged, and weights are in their lowest terms. `hidden` has the sizes of the latents."""
    tables = {tuple(table.ravel().tolist()): table for table, _ in mixture}
    columns = {key: index for index, key in enumerate(sorted(tables))}
    weights = np.zeros((math.prod(hidden), len(tables)), object)
    for table, weight in mixture:
        weights[:, columns[tuple(table.ravel().tolist())]] += weight
    used = (weights != 0).any(0)
    weights = weights[:, used] // np.gcd.reduce(weights.ravel())
    responses = np.array([tables[key] for key in columns])[used]
    return Mechanism(tuple(parents), tuple(latents), responses, whole_numbers(weights).reshape(*hidden, -1))


def _averaged(problem: Problem) -> set[str]:
    return numeric_inputs(problem.query) | {
        part.variable if isinstance(part, Value) else part.events[0].variable
        for part in subformulas(problem.query)
        if isinstance(part, Value) or (isinstance(part, Term) and part.is_expectation)
    }


def domains_for(
    problem: Problem, variables: Collection[str], spare: int = 0, doubled: Collection[str] = ()
) -> dict[str, tuple[str, ...]]:
    """A domain that is not declared holds the values of the query and the data. If it is averaged, only numbers."""
    named = by_variable(problem.query_values | data_values(problem.available))
    averaged = _averaged(problem)
    domains = {}
    for variable in variables:
        values = named.get(variable, [])
        held = list(filter(is_number, values)) if variable in averaged else values
        needed = max(len(values), 2 if variable in doubled else 1)
        domains[variable] = problem.domains.get(variable) or filled(held, max(2, needed + spare))
        if isinstance(variable, Root):
            domains[variable] = ("0", "1")
    return widened(domains, problem.query, problem.domains)


class Bases:
    """Random models of a diagram that share their domains, and in which the query's events can happen."""

    def __init__(
        self, problem: Problem, subgraph: Subgraph, richness: Richness, generator: np.random.Generator
    ) -> None:
        diagram, self._blamed, doubled = subgraph
        self.problem, self.diagram, self.generator, self._richness = problem, diagram, generator, richness
        self.domains = domains_for(problem, diagram.variables, richness.spare, doubled)
        distinguished = ordered_variables(problem).union(
            _averaged(problem), by_variable(data_values(problem.available))
        )
        ways = readings(problem.query_values, self.domains, distinguished, MOST_READINGS)
        self.names = ways[generator.integers(len(ways)) if richness.randomness else 0]
        if knowns_in(problem.query):
            self.names |= some_functions(problem.query, self.domains, int(generator.integers(2**32)))
        self._ways = edge_ways(diagram, problem.monotonic)
        self.shapes = {variable: self._shape(variable) for variable in diagram.variables}
        conjunctions = (side for events, given in terms_in(problem.query) for side in (events + given, given))
        self.units = [unit for events in dict.fromkeys(conjunctions) if (unit := self._unit(events))]

    def _shape(self, variable: str) -> ResponseShape:
        parents = self.diagram.parents[variable]
        size, *sizes = (len(self.domains[name]) for name in (variable, *parents))
        require_room([ENTRY_COST, size, *sizes])
        return ResponseShape(size, tuple(sizes), tuple(map(self._ways[variable].get, parents)))

    def _unit(self, events: tuple[Event, ...]) -> Unit | None:
        """A unit for which the events happen, with random values for summed names and for what is averaged."""
        drawn: dict[tuple[str, str], int] = {}

        def read(variable: str, name: str) -> int:
            domain, value = self.domains[variable], self.names.get((variable, name), name)
            if value in domain:
                return domain.index(value)
            return drawn.setdefault((variable, name), int(self.generator.integers(len(domain))))

        def candidates(variable: str, taken: list[int]) -> list[int]:
            return sorted(self.generator.permutation(len(self.domains[variable])).tolist(), key=taken.count)

        with suppress(SearchSpent):
            return UnitSearch(self.diagram, Unrolling(self.diagram, events, read), candidates, self._ways).find()
        return None

    def cells(self, variable: str) -> list[Cells]:
        return [unit[variable] for unit in self.units if variable in unit]

    def positive_responses(self, variable: str) -> Mixture:
        """The response functions that make each value, and the query's events, possible."""
        shape = self.shapes[variable]
        tables = shape.constants() + [
            shape.with_cells(shape.constant(min(cells.values())), cells) for cells in self.cells(variable)
        ]
        return [(table, 1) for table in {table.tobytes(): table for table in tables}.values()]

    def model(self, changing: str) -> Model:
        richness = self._richness
        latents: list[HiddenCause] = []
        attached: dict[str, list[int]] = {variable: [] for variable in self.domains}
        for ends in self.diagram.bidirected_edges():
            for end in ends:
                attached[end].append(len(latents))
            size = richness.near if changing in ends else richness.far
            latents.append(HiddenCause(ends, self.generator.integers(1, max(2, richness.randomness + 1), size=size)))
        mechanisms = {}
        for variable, own in attached.items():
            hidden = [len(latents[index].weights) for index in own]
            require_room([ENTRY_COST, ENTRY_COST, *hidden])
            random = richness.randomness > 1 or (
                richness.randomness and (own or len(self.diagram.parents[variable]) != 1)
            )
            mixture = self.positive_responses(variable) + (
                self._random(variable, hidden)
                if random
                else self._parities(variable, [latents[index] for index in own])
            )
            mechanisms[variable] = mechanism_of(self.diagram.parents[variable], own, hidden, mixture)
        return Model(self.domains, tuple(latents), mechanisms)

    def _random(self, variable: str, hidden: Sequence[int]) -> Mixture:
        shape, randomness = self.shapes[variable], self._richness.randomness
        pool = [shape.random(self.generator) for _ in range(3 * randomness)] + [
            shape.parity(0, [True] * len(shape.parents))
        ]
        shares = self.generator.dirichlet(np.full(len(pool), 0.3), size=math.prod(hidden))
        return list(zip(pool, self.generator.multinomial(randomness**2, shares).T * shape.size, strict=True))

    def _parities(self, variable: str, latents: Sequence[HiddenCause]) -> Mixture:
        """Response functions that give the parity of all inputs, as in the proof for a hedge (Shpitser & Pearl 2006).

        If the latents have four values, a variable of the failing district gives half its weight to a second parity:
        that of the latents' second bits, without the inputs from the rest of the hedge.
        """
        shape, parents = self.shapes[variable], self.diagram.parents[variable]
        values = np.indices([len(latent.weights) for latent in latents])
        channels = [(values, [True] * len(parents))]
        if self._richness.far > 2 and latents and variable in self._blamed:
            outer = self.diagram.district([variable]) - self._blamed
            inner = np.array([outer.isdisjoint(latent.between) for latent in latents])
            channels.append((values[inner] // 2, [parent not in outer for parent in parents]))
        return [
            (shape.parity(offset, counted), shape.size * (bits.sum(0).ravel() % 2 == offset))
            for bits, counted in channels
            for offset in (0, 1)
        ]
