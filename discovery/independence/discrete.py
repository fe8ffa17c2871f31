"""The G² and Pearson's χ² tests, for categories.

In each stratum only the values that occur there add degrees of freedom (Spirtes, Glymour & Scheines 2000, 5.5.1).
"""

from collections.abc import Sequence

import numpy as np

from ctfcalc.discovery.counting import Counter
from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.moments import row_weights
from ctfcalc.formats.tables.table import Table

ROWS_PER_FREEDOM = 10  # with fewer rows for each degree of freedom, a test has too little to go on
TINY = 1e-300


def no_variation(fixed: list[str], given: Sequence[int]) -> str:
    """A clause on the first of the variables that do not vary in a test, or nothing if there is none."""
    if not fixed:
        return ""
    return f"{min(fixed)} is {'determined by that set' if given else 'constant in the rows that have both'}"


class GSquared(IndependenceTest):
    name, title = "g2", "G²"
    batch = 200

    def __init__(self, table: Table, textbook: bool = True) -> None:
        """A set that determines x or y leaves no degree of freedom. The textbook's test calls that independence,
        and so loses every other edge of a column that was computed from others. The alternative gives no answer."""
        super().__init__(table.names)
        self._without_freedom = 1.0 if textbook else np.nan
        self.counter = Counter(table.columns, row_weights(table))
        self.incomplete = tuple(column.name for column in table.columns if column.has_missing)

    @staticmethod
    def _terms(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return 2 * counts * np.log(np.where(counts > 0, counts / expected, 1))

    def _statistics(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Three rows: each question's statistic, degrees of freedom and cases."""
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

    def _judge(self, x: np.ndarray, y: np.ndarray, statistics: np.ndarray) -> np.ndarray:
        from scipy.special import chdtrc

        statistic, freedom, cases = statistics
        thin = (freedom == 0) | (cases < ROWS_PER_FREEDOM * freedom)
        self.thin.update(zip(x[thin].tolist(), y[thin].tolist(), strict=True))
        p_values = np.where(
            freedom > 0, chdtrc(np.maximum(freedom, 1), np.maximum(statistic, 0)), self._without_freedom
        )
        return np.where(cases > 0, p_values, np.nan)

    def compute(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        return self._judge(x, y, self._statistics(x, y, given))

    def associations(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nothing = np.empty((0, len(x)), np.intp)
        statistics = self._statistics(x, y, nothing)
        p_values = self._judge(x, y, statistics)
        self.note_untested(x, y, nothing, np.isnan(p_values))
        return p_values, statistics[0] / (statistics[0] + statistics[2] + 1)

    def doubt(self, x: int, y: int, given: Sequence[int]) -> str:
        counts = self.counter.table([*given, x, y])
        if not counts.any():
            return "no row has all these columns"
        values = {x: counts.any(2).sum(1), y: counts.any(1).sum(1)}
        if clause := no_variation([self.names[node] for node in values if values[node].max() == 1], given):
            return clause
        freedom, cases = int((values[x] - 1) @ (values[y] - 1)), counts.sum()
        if not freedom:
            return "no stratum has two values of both"
        if cases < ROWS_PER_FREEDOM * freedom:
            return f"the test has {cases:.0f} rows and needs about {ROWS_PER_FREEDOM * freedom}"
        return ""


class ChiSquared(GSquared):
    name, title = "chi2", "Pearson's χ²"

    @staticmethod
    def _terms(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return (counts - expected) ** 2 / expected
