"""Boosted trees for what a ridge regression has missed, and a quick test of whether it has missed anything."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

import numpy as np

MOST_TESTED = 20_000  # rows
MOST_CROSSED = {1: 200, 2: 24, 3: 8}  # how many columns are tested alone, in pairs and in threes
BINS = {1: 16, 2: 4, 3: 3}
LEVEL = 1e-3


def has_pattern(columns: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether the residuals' mean differs from 0 on a coarse grid of some one, two or three columns."""
    from scipy.special import chdtrc

    step = -(-len(residuals) // MOST_TESTED)
    columns, residuals = np.ascontiguousarray(columns[::step].T), residuals[::step]
    ordered, squares, found = np.sort(columns), residuals**2, []
    for size, bins in BINS.items():
        binned = _binned(columns[: MOST_CROSSED[size]], ordered[: MOST_CROSSED[size]], bins)
        if len(binned) >= size:
            counts, sums, noise = _grids(binned, size, bins, residuals)
            noise = np.maximum(noise, counts * squares.mean()).clip(1e-300)
            found.append(chdtrc(np.count_nonzero(counts, axis=1), (sums**2 / noise).sum(1)))
    chances = np.concatenate(found)
    return bool(chances.min() * len(chances) < LEVEL)


def _binned(columns: np.ndarray, ordered: np.ndarray, bins: int) -> np.ndarray:
    """By quantiles. A value that is tied across several goes to their middle, and so stays apart from the others."""
    cuts = ordered[:, np.arange(1, bins) * ordered.shape[1] // bins].T[..., None]
    return ((cuts < columns).sum(0, np.uint8) + (cuts <= columns).sum(0, np.uint8)) // 2


def _grids(binned: np.ndarray, size: int, bins: int, residuals: np.ndarray) -> np.ndarray:
    """For each group of so many columns and each of its cells: the sums of the residuals' powers 0, 1 and 2."""
    groups = np.array(list(combinations(range(len(binned)), size)))
    if size == 2:  # the pairs are many, and one product of matrices serves them all
        marks = (binned[:, None] == np.arange(bins)[:, None]).reshape(-1, len(residuals)).astype(np.float32)
        unit = abs(residuals).max() or 1.0
        sums = np.array([(marks * ((residuals / unit) ** power).astype(np.float32)) @ marks.T for power in range(3)])
        sums = sums.reshape(3, len(binned), bins, len(binned), bins).swapaxes(2, 3)[:, *groups.T]
        return sums.reshape(3, len(groups), -1) * unit ** np.arange(3.0)[:, None, None]
    cells = sum(binned[each] * bins**place for place, each in enumerate(groups.T))
    cells = (cells + bins**size * np.arange(len(groups))[:, None]).ravel()
    sums = np.array(
        [np.bincount(cells, np.tile(residuals**power, len(groups)), len(groups) * bins**size) for power in range(3)]
    )
    return sums.reshape(3, len(groups), -1)


def boosted(columns: np.ndarray, target: np.ndarray, mass: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    model = HistGradientBoostingRegressor(
        learning_rate=0.2, max_iter=40 if len(target) < 5000 else 100, max_leaf_nodes=8, early_stopping=False
    )
    with threadpool_limits(1, "openmp"):  # on so few rows, threads only wait for each other
        model.fit(columns, target, sample_weight=None if np.ptp(mass) == 0 else mass)
    return model.predict
