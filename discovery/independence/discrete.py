"""What tests on categories share, and the textbook's G² and Pearson's χ², which need well-filled cells.

In each stratum only the values that occur there add degrees of freedom (Spirtes, Glymour & Scheines 2000, 5.5.1).
"""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from ctfcalc.discovery.counting import CellCounter
from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.moments import row_weights
from ctfcalc.formats.tables.table import Table

ROWS_PER_FREEDOM = 10  # with fewer rows for each degree of freedom, a test has too little to go on
LEAST_KEPT = 1e-3  # a smaller p-value seldom separates
TINY = 1e-300


def no_variation(fixed: list[str], given: Sequence[int]) -> str:
    """A clause on the first of the variables that do not vary in a test, or nothing if there is none."""
    if not fixed:
        return ""
    return f"{min(fixed)} is {'determined by that set' if given else 'constant in the rows that have both'}"


class StratifiedTest(IndependenceTest):
    """A test that adds up a statistic over the two-way tables of x and y, one for each stratum of the given set."""

    batch = 700

    def __init__(self, table: Table, counter: CellCounter) -> None:
        super().__init__(table.names)
        self.counter = counter
        self.incomplete = tuple(column.name for column in table.columns if column.has_missing)

    def _statistics(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        """A column for each question: its statistic, degrees of freedom, cases, and what else `_p_values` needs."""
        raise NotImplementedError

    def _p_values(self, statistics: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @staticmethod
    def _rows_needed(freedom: np.ndarray) -> np.ndarray:
        return ROWS_PER_FREEDOM * freedom

    def _judge(self, x: np.ndarray, y: np.ndarray, size: int, statistics: np.ndarray) -> np.ndarray:
        _, freedom, cases = statistics[:3]
        thin = (freedom == 0) | (cases < self._rows_needed(freedom))
        self.thin.update(zip(x[thin].tolist(), y[thin].tolist(), strict=True))
        p_values = self._p_values(statistics)
        if size:
            firm = (~thin & (p_values > LEAST_KEPT)).nonzero()[0]
            firm = firm[p_values[firm].argsort()]
            self.firm.update(
                zip(zip(x[firm].tolist(), y[firm].tolist(), repeat(size)), p_values[firm].tolist(), strict=True)
            )
        return p_values

    def compute(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        return self._judge(x, y, len(given), self._statistics(x, y, given))

    def associations(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nothing = np.empty((0, len(x)), np.intp)
        statistics = self._statistics(x, y, nothing)
        p_values = self._judge(x, y, 0, statistics)
        self.note_untested(x, y, nothing, np.isnan(p_values))
        return p_values, statistics[0] / (statistics[0] + statistics[2] + 1)

    def doubt(self, x: int, y: int, given: Sequence[int]) -> str:
        counts = self.counter.table([*given, x, y])
        if not counts.any():
            return "no row has all these columns"
        values = {x: counts.any(2).sum(1), y: counts.any(1).sum(1)}
        if clause := no_variation([self.names[node] for node in values if values[node].max() == 1], given):
            return clause
        if not (values[x] - 1) @ (values[y] - 1):
            return "no stratum has two values of both"
        statistics = self._statistics(np.array([x]), np.array([y]), np.array(given, np.intp)[:, None])
        if np.isnan(self._p_values(statistics)[0]):
            return "too few rows share their values"
        cases, needed = statistics[2, 0], self._rows_needed(statistics[1])[0]
        return f"the test has {cases:.0f} rows and needs about {np.ceil(needed):.0f}" if cases < needed else ""


class GSquared(StratifiedTest):
    """A set that determines x or y leaves no degree of freedom. As in other tools, that counts as independence."""

    name, title = "g2", "G²"

    def __init__(self, table: Table) -> None:
        super().__init__(table, CellCounter(table.columns, row_weights(table)))

    @staticmethod
    def _terms(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return 2 * counts * np.log(np.where(counts > 0, counts / expected, 1))

    def _statistics(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        found = np.zeros((3, len(x)))
        for counts, questions in self.counter.strata(x, y, given):
            rows, columns = counts.sum(1), counts.sum(0)
            cases = rows.sum(0)
            expected = rows[:, None] * (columns / np.maximum(cases, TINY))
            statistics = self._terms(counts, np.maximum(expected, TINY, out=expected)).sum((0, 1))
            freedom = ((rows > 0).sum(0) - 1) * ((columns > 0).sum(0) - 1) * (cases > 0)
            for total, each in zip(found, (statistics, freedom, cases), strict=True):
                total += np.bincount(questions, each, len(x))
        return found

    def _p_values(self, statistics: np.ndarray) -> np.ndarray:
        from scipy.special import chdtrc

        statistic, freedom, cases = statistics
        p_values = np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), np.maximum(statistic, 0)), 1.0)
        return np.where(cases > 0, p_values, np.nan)


class ChiSquared(GSquared):
    name, title = "chi2", "Pearson's χ²"

    @staticmethod
    def _terms(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return (counts - expected) ** 2 / expected
