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
    columns, residuals, chances = columns[::step], residuals[::step], []
    ranks = [
        np.searchsorted(np.sort(column), column, "right") + np.searchsorted(np.sort(column), column)
        for column in columns.T
    ]
    squares = residuals**2
    for size, bins in BINS.items():
        binned = [rank * bins // (2 * len(residuals)) for rank in ranks[: MOST_CROSSED[size]]]
        for group in combinations(binned, size):
            cells = sum(each * bins**place for place, each in enumerate(group))
            counts = np.bincount(cells)
            noise = np.maximum(np.bincount(cells, squares), counts * squares.mean()).clip(1e-300)
            chances.append(chdtrc(np.count_nonzero(counts), (np.bincount(cells, residuals) ** 2 / noise).sum()))
    return min(chances) * len(chances) < LEVEL


def boosted(columns: np.ndarray, target: np.ndarray, mass: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    model = HistGradientBoostingRegressor(
        learning_rate=0.2, max_iter=40 if len(target) < 5000 else 100, max_leaf_nodes=8, early_stopping=False
    )
    with threadpool_limits(1, "openmp"):  # on so few rows, threads only wait for each other
        model.fit(columns, target, sample_weight=None if np.ptp(mass) == 0 else mass)
    return model.predict
