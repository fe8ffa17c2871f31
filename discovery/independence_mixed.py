"""A test for tables that mix numbers and categories.

Where a number takes part it is the degenerate Gaussian test (Andrews, Ramsey & Cooper 2019): a category becomes its
indicator columns, and Wilks's lambda, with Bartlett's correction, tests their partial correlations. Otherwise it is G².
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.independence_discrete import GSquared
from ctfcalc.discovery.moments import Moments, cholesky, moments, row_weights
from ctfcalc.formats.table import Table

FEW_INCOMPLETE = 6  # with no more columns that have gaps, all correlations are kept for each choice of them
DETERMINED = 1e-8  # the share of its variance below which a column adds nothing


class Mixed(IndependenceTest):
    name, title = "mixed", "the mixed test (degenerate Gaussian, and G² among categories)"
    batch = 20

    def __init__(self, table: Table) -> None:
        super().__init__(table.names)
        self._columns, self._rows, self._weights = table.columns, table.rows, row_weights(table)
        self.incomplete = tuple(column.name for column in self._columns if column.has_missing)
        self._is_category = np.array([column.is_categorical for column in self._columns])
        self._category_index = self._is_category.cumsum() - 1
        categories = tuple(column.name for column in self._columns if column.is_categorical)
        self._discrete = GSquared(replace(table, names=categories)) if categories else None
        self._widths = [max(column.size - 1, 1) if column.is_categorical else 1 for column in self._columns]
        self._places = np.split(np.arange(sum(self._widths)), np.cumsum(self._widths[:-1], dtype=int))
        self._kept: dict[frozenset[int], Moments] = {}

    def _moments(self, nodes: Sequence[int], gaps: frozenset[int]) -> Moments:
        """Those of the nodes' columns and indicators, in the rows where no column of `gaps` is missing."""
        rows = np.arange(self._rows)
        if gaps:
            rows = rows[~np.logical_or.reduce([self._columns[node].missing for node in gaps])]

        def cells(part: slice) -> np.ndarray:
            return np.vstack([self._expanded(node, rows[part]) for node in nodes], dtype=float).T

        return moments(cells, len(rows), None if self._weights is None else self._weights[rows])

    def _expanded(self, node: int, rows: np.ndarray) -> np.ndarray:
        column = self._columns[node]
        if column.is_categorical:
            return column.codes[rows] == np.arange(1, self._widths[node] + 1)[:, None]
        return column.numbers[rows]

    def moments_of(self, nodes: Sequence[int]) -> Moments:
        gaps = frozenset(node for node in nodes if self._columns[node].has_missing)
        if gaps and len(self.incomplete) > FEW_INCOMPLETE:
            return self._moments(nodes, gaps)
        if gaps not in self._kept:
            self._kept[gaps] = self._moments(range(len(self.names)), gaps)
        cases, correlations = self._kept[gaps]
        places = np.concatenate([self._places[node] for node in nodes])
        return Moments(cases, correlations.take(places, 0).take(places, 1))

    def _wilks(self, x: int, y: int, given: Sequence[int]) -> tuple[float, int, str]:
        """The statistic and its degrees of freedom, or else why there are none."""
        cases, correlations = self.moments_of([*given, x, y])
        y_start = len(correlations) - self._widths[y]
        x_start = y_start - self._widths[x]
        factor = cholesky(correlations)
        shares = factor.diagonal() ** 2
        tail = factor[y_start:, x_start:]
        y_shares = cholesky(tail @ tail.T).diagonal() ** 2  # given the set, but not x
        is_live, y_is_live = shares > DETERMINED, y_shares > DETERMINED
        given_rank, x_rank, y_rank = map(np.count_nonzero, (is_live[:x_start], is_live[x_start:y_start], y_is_live))
        if cases < given_rank + x_rank + y_rank + 2:
            return np.nan, 1, f"the test has only {cases:.0f} rows"
        if not (x_rank and y_rank):
            fixed = min(self.names[node] for node, rank in ((x, x_rank), (y, y_rank)) if not rank)
            return (
                np.nan,
                1,
                f"{fixed} is {'determined by that set' if given else 'constant in the rows that have both'}",
            )
        log_lambda = np.log(shares[y_start:] / y_shares) @ y_is_live
        return max(0, -log_lambda * (cases - given_rank - (x_rank + y_rank + 3) / 2)), int(x_rank * y_rank), ""

    def compute(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        from scipy.special import chdtrc

        nodes, found = np.vstack([x, y, given]), np.empty(len(x))
        discrete = self._is_category[nodes].all(0)
        if self._discrete and discrete.any():
            inner = self._category_index[nodes[:, discrete]]
            found[discrete] = self._discrete.compute(inner[0], inner[1], inner[2:])
            outer = np.flatnonzero(self._is_category).tolist()
            self.thin.update((outer[a], outer[b]) for a, b in self._discrete.thin)
        tests = [self._wilks(a, b, rest) for a, b, *rest in nodes[:, ~discrete].T.tolist()]
        found[~discrete] = chdtrc([freedom for _, freedom, _ in tests], [statistic for statistic, _, _ in tests])
        return found

    def doubt(self, x: int, y: int, given: Sequence[int]) -> str:
        if self._discrete and self._is_category[[x, y, *given]].all():
            a, b, *rest = self._category_index[[x, y, *given]].tolist()
            return self._discrete.doubt(a, b, rest)
        return self._wilks(x, y, given)[2]
