"""The default test on categories. It holds its level however thin the cells are.

The statistic is Pearson's χ², summed over the strata. In a stratum of N rows a margin below √N counts as √N, so that
a chance meeting of two rare values neither decides the test nor drowns the other cells. It is compared with what
shuffling one variable within each stratum would give: a gamma curve with that mean, variance and skew. The mean and the
variance are exact (Haldane 1940; Dawson 1954; for any scale of the margins, Mantel 1967). The skew is an approximation.
"""

from typing import NamedTuple

import numpy as np

from ctfcalc.discovery.counting import CellCounter
from ctfcalc.discovery.independence.discrete import ROWS_PER_FREEDOM, TINY, StratifiedTest
from ctfcalc.discovery.moments import case_weights, row_weights
from ctfcalc.formats.tables.table import Table

NO_VARIANCE = 1e-9  # below this it is rounding error
CELLS_WORTH_A_CALL = 30_000  # fewer are put together with the next
FEW_CASES = 20  # from so few, design effects are poorly known, and the noise is taken to be about twice as large
CONTINUITY = 0.75  # steps to take off the statistic: it moves by one if values are rare, and else by two


class Margin(NamedTuple):
    """One variable in each stratum, as the centred matrix A that says which pairs of rows share a value.

    With B for the other variable, the statistic is N tr(AB). Its moments under shuffling follow from these sums.
    """

    scales: np.ndarray  # for each value, one over its count, or over √N if that is larger
    diagonal: np.ndarray  # of A, for each value
    trace: np.ndarray  # the number of values less one, if none is rare
    of_rows: np.ndarray  # how much the diagonal varies
    of_pairs: np.ndarray  # how much the rest varies
    eigenvalue: np.ndarray  # a typical one: 1 if no value is rare
    step: np.ndarray  # a typical diagonal: the statistic moves by about N times the product of the two


def margin(counts: np.ndarray, cases: np.ndarray) -> Margin:
    """`counts` are values by strata, and `cases` their sums."""
    scales = 1 / np.maximum(counts, np.sqrt(cases))
    shares, first = counts / cases, counts * scales
    second = first * first
    centre, spread = _dot(shares, first), _dot(shares, second)
    diagonal = scales - (2 * first - centre) / cases
    trace = first.sum(0) - centre
    square = second.sum(0) - 2 * spread + centre * centre
    cube = _dot(second, first * (1 - 3 * shares)) + centre * (3 * spread - centre * centre)
    own = counts * diagonal * diagonal
    own_total = own.sum(0)
    of_rows = (cases * own_total - trace * trace) / (cases - 2)
    of_pairs = square - trace * trace / (cases - 1) - of_rows
    return Margin(scales, diagonal, trace, of_rows, of_pairs, cube / square, _dot(own, diagonal) / own_total)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("is,is->s", left, right)


def shuffled(counts: np.ndarray, heavy: float = 0) -> tuple[np.ndarray, ...]:
    """For each stratum of `counts` (x by y by strata): the statistic, its mean and variance under independence, and
    the variance times the scale of its tail and times its step. Each stratum has three cases, and both variables vary.

    With sampling weights the counts are complex: the sums of the weights, and of their squares. Those give each cell
    its own design effect, after Rao & Scott (1981). An empty cell shows none, so its weights are taken to be `heavy`.
    """
    if heavy:  # scale each stratum to its own effective size
        scales = counts.real.sum((0, 1)) / counts.imag.sum((0, 1))
        counts, squares = counts.real * scales, counts.imag * scales**2
    rows, columns = counts.sum(1), counts.sum(0)
    cases = rows.sum(0)
    x, y = margin(rows, cases), margin(columns, cases)
    expected = rows[:, None] * (columns / cases)
    excess = counts - expected
    excess *= excess
    statistic = cases * _dot(np.einsum("ijs,js->is", excess, y.scales), x.scales)
    mean = cases / (cases - 1) * x.trace * y.trace
    variance = 2 * cases * x.of_pairs * y.of_pairs * (cases >= 4) / np.maximum(cases - 3, 1)
    variance += cases * cases / (cases - 1) * x.of_rows * y.of_rows
    step = cases * x.step * y.step
    tail = x.eigenvalue * y.eigenvalue
    tail += step * (0.4 + tail / (tail + step))  # steps add skew, the more so the fuller the cells
    if heavy:
        effects = np.where(counts > 0, squares / np.maximum(counts, TINY), heavy * scales)
        diagonal, lacking = x.diagonal[:, None] * y.diagonal, np.maximum(expected - counts - 1, 0)
        mean = cases * (squares * diagonal / (1 + (1 - 2 * effects * (counts > 0)) / cases)).sum((0, 1))
        mean += cases * (lacking * effects * diagonal * (counts == 0)).sum((0, 1))
        inflation = (diagonal * (counts + lacking) * effects**2).sum((0, 1)) / (diagonal * counts).sum((0, 1))
        variance, tail = variance * inflation, tail * np.sqrt(inflation)
    return statistic, mean, variance, variance * tail, variance * step


def _together(parts: list[np.ndarray]) -> np.ndarray:
    """The strata of tables of several shapes, padded with empty cells."""
    if len(parts) == 1:
        return parts[0]
    shapes = np.array([part.shape for part in parts])
    whole = np.zeros((*shapes[:, :2].max(0), shapes[:, 2].sum()), parts[0].dtype)
    for part, end in zip(parts, shapes[:, 2].cumsum().tolist(), strict=True):
        whole[: part.shape[0], : part.shape[1], end - part.shape[2] : end] = part
    return whole


class Haldane(StratifiedTest):
    name, title = "haldane", "Haldane's form of Pearson's χ²"

    def __init__(self, table: Table) -> None:
        weights, self._heavy = row_weights(table), 0.0
        if weights is not None and (each := case_weights(table)) is not None:
            self._heavy = float(weights @ each**4 / (weights @ each**3))  # a typical large weight
            weights = weights + 1j * weights * each
        super().__init__(table, CellCounter(table.columns, weights))

    def _statistics(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        found = np.zeros((6, len(x)))
        parts: list[np.ndarray] = []
        owners: list[np.ndarray] = []

        def add_up() -> None:
            questions = np.concatenate(owners)
            for place, each in zip((0, 1, 3, 4, 5), shuffled(_together(parts), self._heavy), strict=True):
                found[place] += np.bincount(questions, each, len(x))
            del parts[:], owners[:]

        height = width = held = 0  # of the parts together
        for counts, questions in self.counter.strata(x, y, given):
            rows, columns = counts.real.sum(1), counts.real.sum(0)
            total = cases = rows.sum(0)
            if self._heavy:
                cases = total**2 / np.maximum(counts.imag.sum((0, 1)), TINY)
            found[2] += np.bincount(questions, cases, len(x))
            others = total - np.maximum(rows.max(0), columns.max(0))  # than the commonest value
            live = np.flatnonzero((others * cases > total * 1e-3) & (cases >= 3))
            height, width, held = max(height, len(rows)), max(width, len(columns)), held + len(live)
            if parts and height * width * held > CELLS_WORTH_A_CALL:
                add_up()
                height, width, held = len(rows), len(columns), len(live)
            parts.append(counts.take(live, 2))
            owners.append(questions[live])
        if parts:
            add_up()
        if self._heavy:
            doubt = 1 + FEW_CASES * np.clip(self._heavy - 1, 0, 1.5) / np.maximum(found[2], 1)
            found[3:] *= doubt ** np.array([[2], [3], [3]])
        return found

    def _p_values(self, statistics: np.ndarray) -> np.ndarray:
        from scipy.special import chdtrc

        statistic, mean, _, variance, tail, step = statistics
        variance = np.where(variance > NO_VARIANCE, variance, np.nan)
        scale = tail / variance
        freedom = variance / (2 * scale * scale)
        excess = statistic - mean - CONTINUITY * step / variance
        return chdtrc(freedom, np.maximum(freedom + excess / scale, 0))

    @staticmethod
    def _rows_needed(freedom: np.ndarray) -> np.ndarray:
        """The statistic's noise grows as the root of its degrees of freedom."""
        return ROWS_PER_FREEDOM * np.sqrt(freedom)
