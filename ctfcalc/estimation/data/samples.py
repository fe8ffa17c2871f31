"""A table's usable rows, and the weights that the Bayesian bootstrap (Rubin 1981) gives them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.missingness import Missingness
from ctfcalc.formats.tables.table import Table, code_numbers
from ctfcalc.terms.names import is_number

MOST_UNITS = 5000  # more distinct rows than this are dealt at random into as many groups, each with one weight a draw


@dataclass(frozen=True)
class Scale:
    """A variable's values.

    An `averaged` variable has only its two extremes, and a case counts towards each in the proportion that keeps
    its number as the mean. So a continuous outcome costs no more than a binary one.
    """

    values: tuple[str, ...]
    averaged: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}

    def __contains__(self, value: str) -> bool:
        return value in self._codes

    def code(self, value: str) -> int:
        return self._codes[value]

    def filled(self, cells: np.ndarray) -> np.ndarray:
        """The cells, with the first value in each gap."""
        return np.where(np.isnan(cells), float(self.values[0]), cells) if self.averaged else cells.clip(min=0)

    def numbers(self, variable: str) -> np.ndarray:
        for text in (value for value in self.values if not is_number(value)):
            raise InputError(
                f"{variable} has values that are not numbers, such as {text}, so it has no mean",
                f"Ask for the probability of one value, as in {variable}={text}, or code it as numbers.",
            )
        return np.array(self.values, float)


@dataclass(frozen=True, eq=False)
class Sample:
    """A table's rows in some columns. Equal rows are merged where that makes them few.

    A gap in one of the `indicators`' variables holds any value, since an estimand reads it only where it is seen.
    """

    cells: Mapping[str, np.ndarray]
    scales: Mapping[str, Scale]
    counts: np.ndarray | None
    weights: np.ndarray | None  # with a mean of 1 over the cases
    size: int  # cases
    dropped: int  # cases with a gap
    gaps: tuple[str, ...]  # the columns that have one
    seed: int
    grouped: bool  # whether the rows are single cases that share their weights in groups
    clusters: np.ndarray | None = None  # for each row, a number for the cluster that it is in
    indicators: Mapping[str, str] = field(default_factory=dict)  # of the variables whose gaps are kept
    mechanism: Missingness | None = None  # of the gaps that are taken to be at random
    has_sampling_weights: bool = False
    _shares: dict[tuple[str, ...], Any] = field(default_factory=dict, init=False)
    _totals: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    @cached_property
    def cases(self) -> np.ndarray:
        return np.ones(len(self)) if self.counts is None else self.counts.astype(float)

    @cached_property
    def mass(self) -> np.ndarray:
        return self.cases if self.weights is None else self.cases * self.weights

    def strata(self, variables: Sequence[str]) -> list[np.ndarray]:
        """The rows that have each combination of the variables' values, for the combinations that occur."""
        keys = np.zeros(len(self), np.intp)
        for variable in variables:
            keys = keys * len(self.scales[variable]) + self.cells[variable]
        return [np.flatnonzero(keys == key) for key in np.flatnonzero(np.bincount(keys))]

    def multipliers(self, generator: np.random.Generator, draws: int) -> np.ndarray:
        """The weights of the Bayesian bootstrap: a factor with mean 1 for each row, or group of rows, and each draw."""
        if self.clusters is not None:
            return generator.standard_exponential((self.clusters.max() + 1, draws))[self.clusters]
        if self.grouped:
            return generator.standard_exponential((MOST_UNITS, draws))
        return generator.standard_gamma(self.cases[:, None], (len(self), draws)) / self.cases[:, None]

    def redrawn(self, cases: np.ndarray, draw: Callable[[np.ndarray], Any]) -> np.ndarray:
        """One draw of the rows' cases, which rise and fall together in a cluster. `draw` is given their means."""
        return draw(cases) if self.clusters is None else cases * draw(np.ones(self.clusters.max() + 1))[self.clusters]

    def totals(self, variables: tuple[str, ...], multipliers: np.ndarray | None = None) -> np.ndarray:
        """The mass at each combination of the variables' values. The last axis runs over the draws."""
        shape = [len(self.scales[variable]) for variable in variables]
        if multipliers is None:
            if variables not in self._totals:
                places, mass = self._places(variables)
                self._totals[variables] = np.bincount(places, mass, math.prod(shape)).reshape(*shape, 1)
            return self._totals[variables]
        if variables not in self._shares:
            self._shares[variables] = self._share_matrix(variables, math.prod(shape))
        shares = self._shares[variables]
        if isinstance(shares, np.ndarray):  # too small to pay for the threads of a matrix product
            return np.einsum("cu,ud->cd", shares, multipliers).reshape(*shape, -1)
        return (shares @ multipliers).reshape(*shape, -1)

    def _places(self, variables: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's flat index and mass. An averaged variable doubles the rows."""
        places, mass = np.zeros((1, len(self)), np.intp), self.mass[None]
        for variable in variables:
            scale, cells = self.scales[variable], self.cells[variable]
            if not scale.averaged:
                places = places * len(scale) + cells
            elif len(scale) == 2:
                low, high = scale.numbers(variable)
                upper = (cells - low) / (high - low)
                places, mass = np.vstack([2 * places, 2 * places + 1]), np.vstack([mass * (1 - upper), mass * upper])
        return places.ravel(), mass.ravel()

    @cached_property
    def _units(self) -> np.ndarray:
        if self.grouped:
            return np.random.default_rng(self.seed).permutation(len(self)) % MOST_UNITS
        return np.arange(len(self))

    def _share_matrix(self, variables: Sequence[str], cells: int) -> Any:
        """The mass that each unit gives to each combination of values."""
        places, mass = self._places(variables)
        width = MOST_UNITS if self.grouped else len(self)
        units = np.tile(self._units, len(places) // len(self))
        if cells * width <= max(len(places), 1 << 16):
            return np.bincount(places * width + units, mass, cells * width).reshape(cells, width)
        from scipy.sparse import csr_array

        return csr_array((mass, (places, units)), (cells, width))


def sample_of(
    table: Table,
    cells: Mapping[str, np.ndarray],
    scales: Mapping[str, Scale],
    seed: int,
    clusters: np.ndarray | None,
    indicators: Mapping[str, str],
) -> Sample:
    """The sample of a table that holds just the columns in `cells`. A gap with no indicator drops its row."""
    cells = {name: scales[name].filled(each) if name in indicators else each for name, each in cells.items()}
    counts, weights = table.counts, table.weights
    gaps = tuple(column.name for column in table.columns if column.has_missing)
    if (complete := table.select(name for name in table.names if name not in indicators).complete()) is not None:
        if not complete.any():
            raise InputError(f"every row has a gap in {', '.join(gaps)}", source=table.source)
        cells = {name: each[complete] for name, each in cells.items()}
        counts, weights, clusters = (None if each is None else each[complete] for each in (counts, weights, clusters))
    rows = len(next(iter(cells.values())))
    size = rows if counts is None else int(counts.sum())
    if weights is not None:
        weights = weights / np.average(weights, weights=counts)
    elif clusters is None and (merged := _merged(cells, scales, counts)):
        cells, counts = merged
    grouped = counts is None and clusters is None and rows > MOST_UNITS
    return Sample(
        cells,
        scales,
        counts,
        weights,
        size,
        table.size - size,
        gaps,
        seed,
        grouped,
        clusters,
        indicators,
        None,
        weights is not None,
    )


def constants_in(samples: Iterable[Sample]) -> dict[str, str]:
    """The variables that have only one value, each with it."""
    return {name: scale.values[0] for each in samples for name, scale in each.scales.items() if len(scale) == 1}


def distinct_columns(rows: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """In a matrix of whole numbers from -1 up: where each distinct column is first, and which of them each one is."""
    keys, limit = np.zeros(1, np.int64), 1
    for row in rows:
        base = int(row.max()) + 2
        if limit * base >= 1 << 62:
            distinct, keys = np.unique(keys, return_inverse=True)
            limit = len(distinct)
        keys, limit = keys * base + row + 1, limit * base
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _merged(
    cells: Mapping[str, np.ndarray], scales: Mapping[str, Scale], counts: np.ndarray | None
) -> tuple[dict[str, np.ndarray], np.ndarray] | None:
    """The distinct rows and their counts, unless there are too many to gain by."""
    shape = [len(scales[name]) for name in cells]
    if any(scale.averaged for scale in scales.values()) or math.prod(shape) >= 1 << 62:
        return None
    first, *others = cells
    keys = cells[first].copy()
    for name in others:
        keys *= len(scales[name])
        keys += cells[name]
    if math.prod(shape) <= len(keys):
        totals = np.bincount(keys, counts)
        distinct = np.flatnonzero(totals)
        totals = totals[distinct]
    else:
        codes, distinct = code_numbers(keys)
        totals = np.bincount(codes, counts)
    if counts is None and len(distinct) > MOST_UNITS:
        return None
    return dict(zip(cells, np.unravel_index(distinct, shape), strict=True)), totals.astype(np.int64)
