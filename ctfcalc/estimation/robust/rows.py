"""The rows of all tables, one below the other, dealt into folds. A stage picks its own with a mask."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from ctfcalc.estimation.data.samples import Sample, Scale, distinct_columns
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Pair

FOLDS = 5
BETWEEN = 0.6  # of its variance, for a quantity to belong to the clusters


class Rows:
    """A cell is a number for an averaged scale, and else a code. It is NaN or -1 in a gap or an absent column.

    The folds share out each of the `arms` evenly, and never part a cluster.
    If the table `is_discrete`, a row with a count stands for separate cases, and is split among them.
    """

    def __init__(
        self, samples: Mapping[Distribution, Sample], arms: Iterable[str], seed: int, is_discrete: bool
    ) -> None:
        self.sources, listed = list(samples), list(samples.values())
        self.scales: dict[str, Scale] = {name: scale for each in listed for name, scale in each.scales.items()}
        self.cells = {name: _joined([self._cells(each, name) for each in listed]) for name in self.scales}
        self.indicated: dict[str, list[str]] = {}  # the variables whose gaps each indicator marks
        for name, flag in dict(pair for each in listed for pair in each.indicators.items()).items():
            self.indicated.setdefault(flag, []).append(name)
        self.table = np.repeat(np.arange(len(listed)), [len(each) for each in listed])
        self.cases = _joined([each.cases for each in listed])
        self.weights = _joined([each.mass / each.cases for each in listed])
        self.generator = np.random.default_rng(seed)
        self.clusters: np.ndarray | None = None
        if any(each.clusters is not None for each in listed):
            self.clusters = np.unique(
                _joined([_clusters(each, n) for n, each in enumerate(listed)]), return_inverse=True
            )[1]
        self.folds = self._dealt([self.table, *(self.cells[name] for name in sorted(arms))])
        if is_discrete and self.clusters is None and self.cases.max() > 1:
            self._split_counts()
        self.mass = self.cases * self.weights
        self.strata, self.is_shared = cache(self._strata), cache(self._is_shared)

    def __len__(self) -> int:
        return len(self.table)

    def having(self, source: Distribution, values: Iterable[Pair] = ()) -> np.ndarray:
        """The mask of a table's rows with these values."""
        mask = (self.table == self.sources.index(source)) & (self.weights > 0)
        for variable, value in values:
            mask &= self.cells[variable] == self.cell(variable, value)
        return mask

    def cell(self, variable: str, value: str) -> float:
        scale = self.scales[variable]
        return float(value) if scale.averaged else scale.code(value)

    def showing(self, variables: Iterable[str]) -> np.ndarray:
        """The mask of the rows with no gap in these."""
        mask = np.ones(len(self), bool)
        for name in variables:
            mask &= ~np.isnan(self.cells[name]) if self.scales[name].averaged else self.cells[name] >= 0
        return mask

    def numbers(self, variable: str) -> np.ndarray:
        scale, cells = self.scales[variable], self.cells[variable]
        return cells if scale.averaged else np.append(scale.numbers(variable), np.nan)[cells]

    def by_unit(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a value for each case of a row: the totals of independent units, and how many units have each."""
        if self.clusters is None:
            return values, self.cases
        totals = np.bincount(self.clusters, values * self.cases)
        return totals, np.ones(len(totals))

    def design_effect(self, rows: np.ndarray, errors: np.ndarray) -> float:
        """How many times the clusters raise the variance of a sum of errors, one for each of these rows."""
        if self.clusters is None or not errors.any():
            return 1.0
        totals = np.bincount(self.clusters[rows], errors)
        return max(1.0, totals @ totals / (errors**2 / self.cases[rows]).sum())

    def _is_shared(self, variable: str) -> bool:
        """Whether it is a quantity that varies mostly between clusters."""
        if self.clusters is None or not self.scales[variable].averaged:
            return False
        is_seen = self.showing([variable])
        cells, clusters = self.cells[variable][is_seen], self.clusters[is_seen]
        means = np.bincount(clusters, cells)[clusters] / np.bincount(clusters)[clusters]
        return bool(means.var() > BETWEEN * cells.var())

    def _strata(self, variables: tuple[str, ...]) -> np.ndarray:
        """A number from 0 up for each combination of discrete variables' values."""
        if not variables:
            return np.zeros(len(self), np.intp)
        codes = (np.unique(self.cells[name], return_inverse=True)[1] for name in variables)
        return distinct_columns(codes)[1]

    def _cells(self, sample: Sample, name: str) -> np.ndarray:
        gap = np.nan if self.scales[name].averaged else -1
        if name in sample.indicators:
            return np.where(sample.cells[sample.indicators[name]] == 1, sample.cells[name], gap)
        return sample.cells[name] if name in sample.cells else np.full(len(sample), gap)

    def _dealt(self, arms: list[np.ndarray]) -> np.ndarray:
        if self.clusters is not None:
            first = np.unique(self.clusters, return_index=True)[1]
            arms = [each[first] for each in arms]
        order = self.generator.permutation(len(arms[0]))
        order = order[np.lexsort([each[order] for each in arms])]
        folds = np.empty(len(order), np.intp)
        folds[order] = np.arange(len(order)) % FOLDS
        return folds if self.clusters is None else folds[self.clusters]

    def _split_counts(self) -> None:
        shares = (self.cases[:, None] + np.arange(FOLDS)[::-1]) // FOLDS
        rows, turns = np.nonzero(shares)
        self.cells = {name: cells[rows] for name, cells in self.cells.items()}
        self.table, self.weights, self.cases = self.table[rows], self.weights[rows], shares[rows, turns]
        self.folds = (self.folds[rows] + turns) % FOLDS


def glance_at(values: np.ndarray, most: int) -> np.ndarray:
    """At most so many, in their order. Every k-th one would see only one visit, or one arm, of a table that cycles."""
    if len(values) <= most:
        return values
    edges = np.arange(most + 1) * len(values) // most
    return values[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _clusters(sample: Sample, table: int) -> np.ndarray:
    """In a table without the clusters' column, each row is a cluster."""
    return -1 - np.arange(len(sample)) - (table << 40) if sample.clusters is None else sample.clusters
