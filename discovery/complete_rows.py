"""The correlations of small sets of columns with gaps, each set in the rows that have all its cells."""

import numpy as np

from ctfcalc.discovery.moments import CELLS_AT_ONCE, standardised

FEW_GAPS = 0.3  # per row; with fewer in a set, it is quicker to take its incomplete rows off the sums of all
LEAST_LEFT = 0.01  # of a sum of squares; with less, the subtraction loses too many digits


class CompleteRows:
    def __init__(self, cells: np.ndarray, weights: np.ndarray | None) -> None:
        self.missing = np.ascontiguousarray(np.isnan(cells.T))
        self._gaps = self.missing.sum(1)
        self._scaled = np.zeros((len(self.missing) + 1, len(cells) + 1))  # with a constant, and a case that pads
        self.filled = self._scaled[:-1, :-1]  # a row for each column, centred, with 0 for a missing cell
        np.copyto(self.filled, cells.T, where=~self.missing)
        self.filled -= (self.filled.sum(1) / np.maximum(len(cells) - self._gaps, 1))[:, None]
        self.filled[self.missing], self._scaled[-1, :-1] = 0, 1
        if weights is not None:
            self._scaled = self._scaled * np.sqrt(np.append(weights, 0))
        listed = np.where(self._gaps < FEW_GAPS * len(cells), self._gaps, 0)
        self._rows = np.full((len(listed), listed.max()), len(cells), np.int32)  # of each column's gaps, padded
        self._rows[np.arange(listed.max()) < listed[:, None]] = self.missing[listed > 0].nonzero()[1]
        self._products = self._scaled @ self._scaled.T

    def correlations(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each `nodes[:, i]` the correlations, at `[:, :, i]`, and the cases. A constant has a row of zeros."""
        members = np.sort(nodes, 0)
        order = np.lexsort(members)
        is_new = np.diff(members[:, order], prepend=-1).any(0)
        products = self._sums(members[:, order[is_new]].T)
        sums, cases, products = products[:, -1, :-1], products[:, -1, -1], products[:, :-1, :-1]
        squares = np.einsum("ijj->ij", products).copy()
        products = products - sums[:, None] * sums[:, :, None] / np.where(cases > 0, cases, 1)[:, None, None]
        shared, places = (is_new.cumsum() - 1)[order.argsort()], (nodes[:, None] < nodes).sum(0)
        return standardised(products, squares)[shared, places[:, None], places], cases[shared]

    def _sums(self, sets: np.ndarray) -> np.ndarray:
        """The sums of products among the columns `sets[i]` and, last, the constant."""
        rows, columns = self.missing.shape[1], np.c_[sets, np.full(len(sets), len(self.filled))]
        whole = self._products[columns[:, :, None], columns[:, None]]
        sums, gaps = np.zeros_like(whole), self._gaps[sets].sum(1)
        few = gaps.argsort()[: np.count_nonzero(gaps < FEW_GAPS * rows)]
        step = max(1, CELLS_AT_ONCE // (columns.shape[1] * int(gaps[few].max(initial=1) + 1)))
        for some in (few[start : start + step] for start in range(0, len(few), step)):
            cells = self._scaled.take(columns[some, :, None] * (rows + 1) + self._incomplete(sets[some])[:, None])
            sums[some] = whole[some] - cells @ cells.transpose(0, 2, 1)
        left = (np.einsum("ijj->ij", sums) <= LEAST_LEFT * np.einsum("ijj->ij", whole)).any(1).nonzero()[0]
        step = max(1, CELLS_AT_ONCE // (columns.shape[1] * rows))
        for some in (left[start : start + step] for start in range(0, len(left), step)):
            cells = self._scaled[columns[some], :-1]
            cells *= ~self.missing[sets[some]].any(1)[:, None]
            sums[some] = cells @ cells.transpose(0, 2, 1)
        return sums

    def _incomplete(self, sets: np.ndarray) -> np.ndarray:
        """For each set the rows with a gap, each of them once, among rows that pad."""
        gaps = self._gaps[sets]
        rows = np.sort(self._rows[sets, : gaps.max()].reshape(len(sets), -1))[:, : gaps.sum(1).max()]
        rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = self.missing.shape[1]
        return rows
