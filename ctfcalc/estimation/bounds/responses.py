"""What each joint response function says of the data and the query, as tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ctfcalc.bounding.responses import ResponseFunctions
from ctfcalc.bounding.splitting import Conjunction, Split, network_of
from ctfcalc.errors import InputError
from ctfcalc.estimation.counting.frequencies import Lookup
from ctfcalc.estimation.data.samples import Scale
from ctfcalc.estimation.spans import Slot
from ctfcalc.graphs.network import Network, Source
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Event

MOST_FUNCTIONS = 1 << 20
MOST_ENTRIES = 1 << 25  # of one `ResponseTensor.places`


class ProgramTooLarge(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the linear program for the bounds is too large: {cause}",
            "Merge values with --bins, or leave variables out with --latent, which keeps the bounds valid.",
        )


class ResponseTensor(NamedTuple):
    """A tensor of the data, and the entries of it that each response function bears on.

    The tensor is the product of `factors` at the values that `pinned` gives some axes, summed over all axes but
    the strata and `axes`. `places[:, r]` holds the flat indexes along `axes` for the function r, or -1.
    """

    factors: tuple[Lookup, ...]
    pinned: tuple[tuple[tuple[str], int], ...]
    axes: tuple[tuple[str, ...], ...]
    places: np.ndarray
    outcomes: int = 1  # each row of `places` stays within one block of so many entries, which add up to 1


class Responses(ResponseFunctions):
    """All of a program's functions at once, as an array."""

    def __init__(self, split: Split, scale: Callable[[str], Scale], met: Mapping[str, Collection[str]]) -> None:
        """An argument in `met` takes only the values that it has there."""
        values = {name: scale(name).values for name in split.diagram.variables}
        super().__init__(split, values, {name: sorted(map(scale(name).code, met[name])) for name in met})
        self.scale = scale
        if self.digits > math.log10(MOST_FUNCTIONS) + 1e-9:
            raise ProgramTooLarge(
                f"{', '.join(split.inner)} can respond to their causes in about 10^{self.digits:.0f} ways, "
                f"and the limit is {MOST_FUNCTIONS:,}"
            )
        self.functions = np.arange(self.count, dtype=np.int32)

    def _grid(self, variables: Sequence[str]) -> list[np.ndarray]:
        """A column for each variable, which together run through all combinations of values."""
        sizes = [len(self.codes(variable)) for variable in variables]
        if math.prod(sizes) * len(self.functions) > MOST_ENTRIES:
            raise ProgramTooLarge(
                f"{len(self.functions):,} response functions meet {math.prod(sizes):,} combinations of causes"
            )
        ranks = np.indices(sizes).reshape(len(sizes), math.prod(sizes), 1)
        return [np.array(self.codes(name), np.int32)[rank] for name, rank in zip(variables, ranks, strict=True)]

    def _flat(self, values: Iterable[tuple[str, np.ndarray | int]]) -> np.ndarray:
        places = np.zeros((1, len(self.functions)), np.int32)
        for variable, value in values:
            places = places * self.size(variable) + value
        return places

    def _run(self, network: Network, fixed: Mapping[int, int]) -> dict[int, np.ndarray | int]:
        """The values of the inputs and the inner nodes, for each combination of the inputs and each function."""
        inputs = self.inputs(network)
        free = [node for node in inputs if node not in fixed]
        values: dict[int, np.ndarray | int] = {node: fixed[node] for node in inputs if node in fixed}
        values.update(zip(free, self._grid([network.variable[node] for node in free]), strict=True))
        return self.run(self.functions, network, values)

    def keep_monotonic(self, cause: str, effect: str, way: int) -> bool:
        """Drop the functions in which the effect can go against the way (1 or -1), if the inner variables tell."""
        if not (found := self.dose_response(cause, effect)):
            return False
        network, nodes = found
        values = self._run(network, {})
        rising = np.ones(len(self.functions), bool)
        for lower, higher in pairwise(values[node] for node in nodes[::way]):
            rising &= np.atleast_2d(np.less_equal(lower, higher)).all(axis=0)
        self.functions = self.functions[rising]
        return True

    def constraint(self, district: Collection[str], source: Distribution) -> ResponseTensor:
        """The c-factor of the district's inner variables in one table, which each function agrees with or not."""
        split = self.split
        observed = [variable for variable in split.inner if variable in district and variable not in source.held]
        inputs = sorted({parent for variable in observed for parent in split.arguments(variable)} - set(observed))
        values: dict[str, np.ndarray | int] = dict(zip(inputs, self._grid(inputs), strict=True))
        factors, outcomes = [], math.prod(map(self.size, observed))
        for variable in observed:
            values[variable] = self.respond(self.functions, variable, values)
            given = split.blanket(variable, split.diagram.variables, source.held)
            factors.append(Lookup(source, ((variable, (variable,)),), tuple((name, (name,)) for name in given)))
        return ResponseTensor(
            tuple(factors), (), tuple((name,) for name in values), self._flat(values.items()), outcomes
        )

    def probability(self, conjunction: Conjunction, sources: Sequence[Distribution]) -> ResponseTensor:
        """The probability of the conjunction given each function, which only the other variables leave uncertain."""
        split = self.split
        network = network_of(split.diagram, (*conjunction, *map(Event, split.strata)))
        fixed: dict[int, int] = {}
        for event in conjunction:
            node, code = network.node(event), self.scale(event.variable).code(event.value)
            if (node != event.value) if isinstance(node, str) else (fixed.setdefault(node, code) != code):
                return ResponseTensor((), (), (), np.full((1, len(self.functions)), -1, np.int32))

        def slot(variable: str, source: Source) -> Slot:
            if variable in split.strata:
                return (variable,)
            return (
                self.scale(variable).code(source)
                if isinstance(source, str)
                else fixed.get(source, (variable, str(source)))
            )

        factors = _outer_factors(split, network, slot, sources)
        values = self._run(network, fixed)
        read = {each for factor in factors for _, each in factor.events + factor.given}
        shared = [node for node in values if node not in fixed and (network.variable[node], str(node)) in read]
        places = self._flat((network.variable[node], values[node]) for node in shared)
        for node in fixed.keys() & values.keys():
            places = np.where(values[node] == fixed[node], places, -1)
        pinned = tuple(
            ((network.variable[node],), fixed[node]) for node in fixed if network.variable[node] in split.strata
        )
        return ResponseTensor(
            tuple(factors), pinned, tuple((network.variable[node], str(node)) for node in shared), places
        )


def _outer_factors(
    split: Split, network: Network, slot: Callable[[str, Source], Slot], sources: Sequence[Distribution]
) -> list[Lookup]:
    """The c-factors of the nodes that are not inner, as products of conditional probabilities (Tian & Pearl 2002)."""
    diagram, factors = split.diagram, []
    nodes = {name: node for node, name in enumerate(network.variable) if name not in split.inner}
    whole = [source for source in sources if source.held.isdisjoint(split.baseline)][:1] if split.baseline else []
    for source in whole:
        factors.append(Lookup(source, tuple((name, (name,)) for name in split.baseline), ()))
        nodes = {name: node for name, node in nodes.items() if name not in split.baseline}
    for number, district in enumerate(diagram.districts(diagram.variables)):
        present = district.intersection(nodes)
        if not present:
            continue
        slots = {name: slot(name, nodes[name]) for name in present}
        for name in present:
            slots.update(
                {p: slot(p, s) for p, s in zip(diagram.parents[name], network.sources[nodes[name]], strict=True)}
            )
        among = diagram.ancestors(present)
        needed = diagram.in_order(diagram.district(present, among))
        source = next(each for each in sources if each.held.isdisjoint(needed))
        for name in needed:
            given = split.blanket(name, among, source.held)
            for other in [*given, name]:
                if other not in slots:
                    slots[other] = (other, "summed", number)
                    if other not in needed:  # the factor is the same for each of its values, so they are pooled
                        factors.append(Lookup(source, ((other, slots[other]),), ()))
            factors.append(Lookup(source, ((name, slots[name]),), tuple((other, slots[other]) for other in given)))
    return factors
