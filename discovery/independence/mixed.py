"""A test for tables that mix numbers and categories.

Where a number takes part it is the degenerate Gaussian test (Andrews, Ramsey & Cooper 2019): a category becomes its
indicator columns, and Wilks's lambda, with Bartlett's correction, tests their partial correlations. Otherwise it is
the default test on categories. Either way, a variable that the given set determines gets no answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ctfcalc.discovery.design_effects import DesignEffects, with_gaps
from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.independence.discrete import no_variation
from ctfcalc.discovery.independence.haldane import Haldane
from ctfcalc.discovery.moments import (
    CELLS_AT_ONCE,
    Moments,
    case_weights,
    cholesky,
    moments,
    row_weights,
)
from ctfcalc.formats.tables.table import Table

FEW_INCOMPLETE = 6  # with no more columns that have gaps, all correlations are kept for each choice of them
NO_DOUBT = 1e-6  # a p-value
DETERMINED = 1e-8  # the share of its variance below which a column adds nothing


def wilks(cases: np.ndarray, correlations: np.ndarray, x_width: int, y_width: int) -> tuple[np.ndarray, ...]:
    """For each matrix of a set's, x's and y's columns: the statistic, the ranks that the set leaves to x and to y,
    the cases, and the cases that the test needs."""
    factors = cholesky(correlations)
    shares = np.einsum("mii->mi", factors) ** 2
    tails = factors[:, -y_width:, -y_width - x_width :]
    y_shares = np.einsum("mii->mi", cholesky(tails @ tails.transpose(0, 2, 1))) ** 2  # given the set, but not x
    is_live, y_is_live = shares[:, :-y_width] > DETERMINED, y_shares > DETERMINED
    given_rank, x_rank, y_rank = is_live[:, :-x_width].sum(1), is_live[:, -x_width:].sum(1), y_is_live.sum(1)
    log_lambda = (np.log(shares[:, -y_width:] / y_shares) * y_is_live).sum(1)
    statistic = np.maximum(0, -log_lambda * (cases - given_rank - (x_rank + y_rank + 3) / 2))
    return statistic, x_rank, y_rank, cases, given_rank + x_rank + y_rank + 2


class Mixed(IndependenceTest):
    name, title = "mixed", "the degenerate Gaussian test, or haldane among categories alone"
    batch = 200

    def __init__(self, table: Table) -> None:
        super().__init__(table.names)
        self._table, self._each = table, case_weights(table)
        self._columns, self._rows, self._weights = table.columns, table.rows, row_weights(table)
        self.incomplete = tuple(column.name for column in self._columns if column.has_missing)
        self._is_category = np.array([column.is_categorical for column in self._columns])
        self._category_index = self._is_category.cumsum() - 1
        categories = tuple(column.name for column in self._columns if column.is_categorical)
        self._discrete = Haldane(replace(table, names=categories)) if categories else None
        self._widths = np.array([max(column.size - 1, 1) if column.is_categorical else 1 for column in self._columns])
        self._starts = self._widths.cumsum() - self._widths  # among the columns that all the nodes expand to
        self._gappy = frozenset(node for node, column in enumerate(self._columns) if column.has_missing)
        self._kept: dict[frozenset[int], Moments] = {}
        if self._weights is not None and self._each is not None:
            self._complete_effects = DesignEffects(self._indicator, self._weights, self._each)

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

    def _indicator(self, place: int) -> np.ndarray:
        """One of the columns that all the nodes expand to."""
        node = int(self._starts.searchsorted(place, "right")) - 1
        column = self._columns[node]
        return column.codes == place - self._starts[node] + 1 if column.is_categorical else column.numbers

    def _expansions(self, questions: np.ndarray) -> np.ndarray:
        widths = self._widths[questions].ravel()
        shifts = (self._starts[questions].ravel() - (widths.cumsum() - widths)).repeat(widths)
        return (np.arange(len(shifts)) + shifts).reshape(len(questions), -1)

    def _stacked(self, questions: np.ndarray, gaps: frozenset[int]) -> tuple[np.ndarray, np.ndarray]:
        """The cases and the correlations of each row of nodes. The rows expand to equally many columns."""
        if gaps and len(self._gappy) > FEW_INCOMPLETE:
            each = [self._moments(nodes, gaps) for nodes in questions.tolist()]
            return np.array([one.cases for one in each]), np.array([one.correlations for one in each])
        if gaps not in self._kept:
            self._kept[gaps] = self._moments(range(len(self.names)), gaps)
        cases, correlations = self._kept[gaps]
        places = self._expansions(questions)
        return np.full(len(places), cases), correlations.take(places[:, :, None] * len(correlations) + places[:, None])

    def _alike(self, questions: np.ndarray) -> Iterator[tuple[np.ndarray, frozenset[int], tuple[int, int]]]:
        """Groups of questions with equally many columns: their numbers, nodes with gaps, and widths of x and y."""
        widths = self._widths[questions]
        gappy = np.sort(np.where(np.isin(questions, list(self._gappy)), questions, -1)).T if self._gappy else ()
        keys = np.vstack([widths.sum(1), widths[:, -2:].T, *gappy])
        order = np.lexsort(keys)
        for numbers in np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(0)) + 1) if len(order) else ():
            width, x_width, y_width, *rest = keys[:, numbers[0]].tolist()
            gaps = self._gappy.intersection(rest)
            step = max(1, CELLS_AT_ONCE // width**2)
            for start in range(0, len(numbers), step):
                yield numbers[start : start + step], gaps, (x_width, y_width)

    def _statistics(self, questions: np.ndarray) -> np.ndarray:
        """`wilks` for each row `given..., x, y`."""
        found = np.empty((5, len(questions)))
        for chosen, gaps, widths in self._alike(questions):
            found[:, chosen] = wilks(*self._stacked(questions[chosen], gaps), *widths)
        return found

    def compute(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        nodes, found = np.vstack([given, x, y]), np.empty(len(x))
        discrete = self._is_category[nodes].all(0)
        if self._discrete and discrete.any():
            inner = self._category_index[nodes[:, discrete]]
            found[discrete] = self._discrete.compute(inner[-2], inner[-1], inner[:-2])
            outer = np.flatnonzero(self._is_category).tolist()
            self.thin.update((outer[a], outer[b]) for a, b in self._discrete.thin)
        found[~discrete] = self._with_numbers(nodes[:, ~discrete].T)
        return found

    def associations(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p_values = self.p_values(x, y, np.empty((0, len(x)), np.intp))
        strengths, dependent = np.zeros(len(x)), p_values < 0.5
        statistic, _, _, cases, _ = self._statistics(np.c_[x, y][dependent])
        strengths[dependent] = statistic / (statistic + cases + 1)
        return p_values, strengths

    def _with_numbers(self, questions: np.ndarray) -> np.ndarray:
        """The p-value of each row `given..., x, y`, in which some column is a number."""
        from scipy.special import chdtrc

        statistic, x_rank, y_rank, cases, needed = self._statistics(questions)
        freedom = x_rank * y_rank
        if self._each is not None:  # no design effect passes the largest weight, which serves where it leaves no doubt
            effects = np.full(len(questions), max(self._each.max(), 1))
            near = np.flatnonzero(chdtrc(freedom, statistic / effects) > NO_DOUBT)
            effects[near] = self._design_effects(questions[near])
            statistic /= effects
        p_values = chdtrc(np.maximum(freedom, 1), statistic)
        return np.where((freedom > 0) & (cases >= needed), p_values, np.nan)

    def _design_effects(self, questions: np.ndarray) -> np.ndarray:
        assert self._weights is not None and self._each is not None
        effects = np.empty(len(questions))
        for chosen, gaps, widths in self._alike(questions):
            if not gaps:
                places = self._expansions(questions[chosen])
                effects[chosen] = self._complete_effects(places, self._kept[gaps].correlations, widths)
                continue
            rows = np.flatnonzero(~np.logical_or.reduce([self._columns[node].missing for node in gaps]))
            for each in chosen:
                cells = np.vstack([self._expanded(node, rows) for node in questions[each]], dtype=float)
                [effects[each]] = with_gaps(cells[None], self._weights[None, rows], self._each[rows], widths)
        return effects

    def doubt(self, x: int, y: int, given: Sequence[int]) -> str:
        if self._discrete and self._is_category[[x, y, *given]].all():
            a, b, *rest = self._category_index[[x, y, *given]].tolist()
            return self._discrete.doubt(a, b, rest)
        return self._doubt_with_numbers(x, y, given)

    def _doubt_with_numbers(self, x: int, y: int, given: Sequence[int]) -> str:
        _, x_rank, y_rank, cases, needed = self._statistics(np.array([[*given, x, y]]))[:, 0]
        if cases < needed:
            return f"the test has only {cases:.0f} rows"
        return no_variation([self.names[node] for node, rank in ((x, x_rank), (y, y_rank)) if not rank], given)
