"""Fisher's Z test of partial correlation, for numbers with linear effects."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ctfcalc.discovery.complete_rows import CompleteRows
from ctfcalc.discovery.design_effects import DesignEffects, with_gaps
from ctfcalc.discovery.independence import IndependenceTest, QuestionBlock, Subsets
from ctfcalc.discovery.independence.partials import squared_partials, weak_given_one, weak_given_subsets
from ctfcalc.discovery.moments import (
    CELLS_AT_ONCE,
    case_weights,
    moments,
    row_weights,
    standardised,
)
from ctfcalc.formats.tables.table import Table

RIDGE = 1e-4  # keeps the correlations invertible


class FisherZ(IndependenceTest):
    name, title = "fisherz", "Fisher's Z"

    def __init__(self, table: Table) -> None:
        super().__init__(table.names)
        self.cells, self._weights = table.matrix(), row_weights(table)
        self.cases, self.correlations = moments(self.cells.__getitem__, table.rows, self._weights)
        self.has_gaps = np.isnan(self.correlations.diagonal())
        self.incomplete = tuple(self.names[node] for node in np.flatnonzero(self.has_gaps))
        self._each = case_weights(table)
        if self._weights is not None and self._each is not None:
            self._complete_effects = DesignEffects(self.cells.T.__getitem__, self._weights, self._each)
        self._needs_rows = bool(self.incomplete) or self._each is not None  # else the correlations answer everything
        self.batch, self.allowance = (30, self.allowance) if self.incomplete else (8000, 10_000_000)
        if self._each is not None:
            self.batch, self.allowance = min(self.batch, 500), min(self.allowance, 1_000_000)

    def _squares(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The squared partial correlations of a block, from all rows."""
        nodes = np.concatenate([given, x[None], y])
        return squared_partials(self.correlations.take((nodes[: len(given) + 1] * len(self.names))[:, None] + nodes))

    @cached_property
    def _complete_rows(self) -> CompleteRows:
        return CompleteRows(self.cells, self._weights)

    def _statistics(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The squared partial correlation and the cases of each question, from the rows that have its columns."""
        squares, cases = np.empty(len(x)), np.full(len(x), self.cases, float)
        step = max(1, CELLS_AT_ONCE // (len(given) + 1) ** 2)
        for start in range(0, len(x), step):
            part = slice(start, start + step)
            squares[part] = self._squares(x[part], y[None, part], given[:, part])[0]
            if self.incomplete:
                nodes = np.vstack([given[:, part], x[part], y[part]])
                gappy = self.has_gaps[nodes].any(0).nonzero()[0]
                correlations, cases[start + gappy] = self._complete_rows.correlations(nodes[:, gappy])
                partials = squared_partials(correlations[:-1])[0]
                squares[start + gappy] = np.where(correlations[-1, -1] == 0, np.nan, partials)
        return squares, cases

    def _parts(self, questions: np.ndarray, width: int) -> list[np.ndarray]:
        step = max(1, CELLS_AT_ONCE // (width * len(self.cells)))
        return [questions[start : start + step] for start in range(0, len(questions), step)]

    def _design_effects(self, nodes: np.ndarray) -> np.ndarray:
        """Those of each row `given..., x, y`."""
        assert self._weights is not None and self._each is not None
        effects, is_gappy = np.empty(len(nodes)), self.has_gaps[nodes].any(1)
        effects[~is_gappy] = self._complete_effects(nodes[~is_gappy], self.correlations, (1, 1))
        for chosen in self._parts(np.flatnonzero(is_gappy), nodes.shape[1]):
            weights = ~self._complete_rows.missing[nodes[chosen]].any(1) * self._weights
            effects[chosen] = with_gaps(self._complete_rows.filled[nodes[chosen]], weights, self._each, (1, 1))
        return effects

    def compute(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        squares, cases = self._statistics(x, y, given)
        freedom = cases - len(given) - 3
        if self._each is not None:
            freedom /= self._design_effects(np.vstack([given, x, y]).T)
        z = np.arctanh(np.sqrt(np.minimum(squares, 1 - 1e-15)))
        z *= np.sqrt(np.where(freedom > 0, freedom / 2, np.nan))
        return np.fromiter(map(math.erfc, z.tolist()), float, len(z))  # too few to be worth importing scipy

    def p_values(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        """From the correlations alone, to compute a p-value is quicker than to remember it."""
        return super().p_values(x, y, given) if self._needs_rows else self.compute(x, y, given)

    def _threshold(self, size: int, alpha: float, design_effect: float = 1) -> float:
        """The partial correlation whose p-value is `alpha`."""
        return math.tanh(-NormalDist().inv_cdf(alpha / 2) / math.sqrt((self.cases - size - 3) / design_effect))

    def accepts(self, block: QuestionBlock, alpha: float) -> np.ndarray:
        if self.incomplete:
            return super().accepts(block, alpha)
        if self.cases <= len(block.given) + 3:
            failed, accepted = block.wanted, np.zeros_like(block.wanted)
        else:
            squares = self._squares(block.x, block.y, block.given)
            failed = np.isnan(squares) & block.wanted
            accepted = (squares < self._threshold(len(block.given), alpha) ** 2) & block.wanted
            if self._each is not None:  # a design effect lies between 1 and the largest weight, so few are needed
                near = squares < self._threshold(len(block.given), alpha, self._each.max()) ** 2
                if (near := near & block.wanted & ~accepted).any():
                    accepted[near] = self.p_values(*block.where(near)) > alpha
        if failed.any():
            self.note_untested(*block.where(failed), failed[failed])
        return accepted

    def accepted_singles(self, x: np.ndarray, y: np.ndarray, holds: np.ndarray, alpha: float) -> np.ndarray | None:
        if self._needs_rows or self.cases <= 4:
            return None
        return weak_given_one(self.correlations, x, y, holds, self._threshold(1, alpha))

    def accepted_subsets(self, nodes: np.ndarray, sizes: np.ndarray, smallest: int, alpha: float) -> Subsets | None:
        if self._needs_rows or self.cases <= len(nodes) + 2:
            return None
        limits = [self._threshold(size, alpha) if size >= smallest else np.nan for size in range(len(nodes))]
        return weak_given_subsets(self.correlations, nodes, sizes, np.array(limits))

    def screen(self, alpha: float, shown: Callable[[range], Iterable[int]] = iter) -> tuple[np.ndarray, np.ndarray]:
        if self._needs_rows or self.cases <= 3:
            return super().screen(alpha, shown)
        strengths = np.abs(self.correlations)
        return strengths < self._threshold(0, alpha), strengths

    @cached_property
    def _closeness(self) -> np.ndarray:
        """The partial correlations given all other columns, since two effects of several hubs are close without that.

        A hub's are each small and noisy, so those of a column are weighted by the size of them all.
        """
        ridge = RIDGE + max(len(self.names) / self.cases - 0.5, 0)
        partials = np.linalg.inv(self.correlations + ridge * np.eye(len(self.names)))
        partials = np.abs(standardised(partials, np.zeros(len(partials))))
        np.fill_diagonal(partials, 0)
        partials *= np.linalg.norm(partials, axis=0)
        return partials / partials.max()

    def closeness(self, x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        return None if self.incomplete else self._closeness[x, y]

    def doubt(self, x: int, y: int, given: Sequence[int]) -> str:
        [square], [cases] = self._statistics(np.array([x]), np.array([y]), np.array(given, np.intp)[:, None])
        if cases <= len(given) + 3:
            return f"the test has {cases:.0f} rows and needs {len(given) + 4}"
        return "one of the two has no variation left" if np.isnan(square) else ""
