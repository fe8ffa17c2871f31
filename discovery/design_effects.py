"""By how much sampling weights raise the variance of a partial correlation, past what Kish's size allows for.

That is much if the heavy cases are those far from what the given set predicts. This is Rao & Scott's (1981) correction,
but never below 1, where it is too noisy. A question's columns are those of a set, of x and of y, and `widths` counts
those of x and y.
"""

from collections.abc import Callable

import numpy as np

from ctfcalc.discovery.moments import CELLS_AT_ONCE, VANISHING, cholesky

TINY = np.finfo(float).tiny
CELLS_KEPT = 1 << 24
MOST_AT_ONCE = 16  # questions: each is multiplied by the columns of all of them


def _residual_maps(correlations: np.ndarray, widths: tuple[int, int]) -> np.ndarray:
    """For each question, the sums of its columns that are the standardised residuals of x and of y, given the set."""
    factors, both = cholesky(correlations), sum(widths)
    maps = np.linalg.inv(factors)[:, -both:]  # of x given the set, then of y given both
    tails = factors[:, -widths[1] :, -both:]
    maps[:, widths[0] :] = np.linalg.solve(cholesky(tails @ tails.transpose(0, 2, 1)), tails) @ maps
    return maps


def _products(residuals: np.ndarray, widths: tuple[int, int]) -> np.ndarray:
    """For each question and row, the squared residual of x times that of y. It overwrites the residuals."""
    residuals *= residuals
    ends = residuals[:, : widths[0]], residuals[:, widths[0] :]
    x, y = (each[:, 0] if each.shape[1] == 1 else each.sum(1) for each in ends)
    return x * y


def with_gaps(cells: np.ndarray, weights: np.ndarray, each: np.ndarray, widths: tuple[int, int]) -> np.ndarray:
    """The effects of questions with the columns `cells[i]`, where `weights[i]` is 0 for a row that is left out.

    `each` is from `case_weights`.
    """
    cells = cells - cells @ weights[:, :, None] / weights.sum(1).clip(VANISHING)[:, None, None]
    cells *= np.sqrt(weights)[:, None]
    cells /= np.sqrt(np.vecdot(cells, cells))[:, :, None].clip(TINY)
    shares = _products(_residual_maps(cells @ cells.transpose(0, 2, 1), widths) @ cells, widths)
    shares /= weights.clip(VANISHING)
    return np.maximum(shares @ each / shares.sum(1).clip(TINY), 1)


class DesignEffects:
    """The effects of questions on complete columns. Their correlations are known, so one pass over the rows is left."""

    def __init__(self, column: Callable[[int], np.ndarray], weights: np.ndarray, each: np.ndarray) -> None:
        self._weights, self._column = weights, column
        self._sums = np.array([weights * each, weights]).T
        self._kept: dict[int, np.ndarray] = {}

    def _standard(self, place: int) -> np.ndarray:
        if place not in self._kept:
            if len(self._kept) * len(self._weights) > CELLS_KEPT:
                self._kept.clear()
            cells = self._column(place).astype(float)
            cells -= cells[0]  # a constant becomes exactly zero
            cells -= cells @ self._weights / self._weights.sum()
            self._kept[place] = cells / (np.sqrt(cells**2 @ self._weights) or 1)
        return self._kept[place]

    def __call__(self, places: np.ndarray, correlations: np.ndarray, widths: tuple[int, int]) -> np.ndarray:
        """`places[i]` numbers the columns of a question, and `correlations` are those of all columns."""
        maps = _residual_maps(correlations[places[:, :, None], places[:, None]], widths)
        step = min(MOST_AT_ONCE, max(1, CELLS_AT_ONCE // (sum(widths) * len(self._weights))))
        sums, questions = np.empty((len(places), 2)), np.arange(step)[:, None]
        for start in range(0, len(places), step):
            some, part = places[start : start + step], slice(start, start + step)
            used = sorted(set(some.ravel().tolist()))
            spread = np.zeros((len(some), sum(widths), len(used)))
            spread[questions[: len(some)], :, np.searchsorted(used, some)] = maps[part].transpose(0, 2, 1)
            residuals = spread.reshape(-1, len(used)) @ np.array([*map(self._standard, used)])
            sums[part] = _products(residuals.reshape(len(some), sum(widths), -1), widths) @ self._sums
        return np.maximum(sums[:, 0] / sums[:, 1].clip(TINY), 1)
