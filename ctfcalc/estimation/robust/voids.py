"""Regions that a rule keeps an arm out of, and that a smooth model of its weights would gloss over.

They are sought as a stretch of one covariate, and as a corner of two. A void differs from a tail that thins out in
that the arm is dense right up to its edge.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from ctfcalc.estimation.robust.rows import Rows

LEAST_SHARE, LEAST_CASES = 0.01, 15  # of the target. A few odd cases are left to the model, and widen the interval.
LEAST_MISSED = 25  # the arm's rows that a corner would hold, if it were like its rim
CLIFF, NEIGHBOURS = 30, 20  # a stretch holds this many times the target's share between the nearest rows of the arm
GRID, RIM = 16, 2  # bins of each covariate, and those that make a rim
MOST_PAIRED, MOST_GLANCED = 24, 4000  # covariates, and rows


def voids(rows: Rows, features: Sequence[str], arm: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The target's rows that lie in one. `target` has each row's mass."""
    inside, places = (each[:: -(-len(each) // MOST_GLANCED)] for each in map(np.flatnonzero, (arm, target)))
    shares, found = target[places] / target[places].sum(), np.zeros(len(rows), bool)
    regions = _corners([rows.cells[name] for name in features[:MOST_PAIRED]], inside, places, shares)
    for cells in (rows.cells[name] for name in features if rows.scales[name].averaged):
        regions += [
            2 * ((cells <= low) | (cells >= high)) for low, high in _stretches(cells[inside], cells[places], shares)
        ]
    for steps in regions:  # from the region to each row, in bins; its true edge lies somewhere in the next one
        if rows.cases @ ((steps <= 0) & (target > 0)) < LEAST_CASES:
            continue
        if np.count_nonzero(arm[steps <= 0]) < np.count_nonzero(arm) // len(inside):  # what a glance can overlook
            found |= steps <= 1
    return found & (target > 0) & ~arm


def _stretches(own: np.ndarray, cells: np.ndarray, shares: np.ndarray) -> list[tuple[float, float]]:
    own = np.sort(own)
    slots = np.searchsorted(own, cells)
    between = np.bincount(slots, shares * (own[slots.clip(max=len(own) - 1)] != cells), len(own) + 1)
    held = np.bincount(slots, shares, len(own) + 1)
    return [
        (own[slot - 1], own[slot])
        for slot in np.flatnonzero(between > LEAST_SHARE)
        if NEIGHBOURS < slot < len(own) - NEIGHBOURS
        and between[slot]
        > CLIFF * (held[slot - NEIGHBOURS : slot + NEIGHBOURS + 1].sum() - between[slot]) / (2 * NEIGHBOURS)
    ]


def _corners(
    columns: Sequence[np.ndarray], inside: np.ndarray, places: np.ndarray, shares: np.ndarray
) -> list[np.ndarray]:
    """For each direction, how many bins each row is from the largest empty corner that has a dense rim."""
    if not (pairs := list(combinations(range(len(columns)), 2))):
        return []
    cuts = [np.unique(np.sort(each[places])[np.arange(1, GRID) * len(places) // GRID]) for each in columns]

    def binned(column: int, among: np.ndarray | slice) -> np.ndarray:
        return np.searchsorted(cuts[column], columns[column][among]) * (GRID - 1) // len(cuts[column])

    def grids(among: np.ndarray, mass: np.ndarray | None) -> np.ndarray:
        bins = [binned(column, among) for column in range(len(columns))]
        return np.reshape([np.bincount(bins[a] * GRID + bins[b], mass, GRID**2) for a, b in pairs], (-1, GRID, GRID))

    counted, found, wider = (grids(inside, None), grids(places, shares)), [], (np.arange(GRID) + RIM).clip(max=GRID - 1)
    for across, up in product((1, -1), repeat=2):
        own, share = (each[:, ::across, ::up].cumsum(1).cumsum(2) for each in counted)
        rim_own, rim_share = (each[:, wider[:, None], wider] - each for each in (own, share))
        sizes = share * ((own == 0) & (share > LEAST_SHARE) & (rim_own * share > LEAST_MISSED * rim_share))
        if sizes.any():
            pair, *limits = np.unravel_index(sizes.argmax(), sizes.shape)
            a, b = (
                np.arange(GRID)[::turn][binned(column, slice(None))] - limit
                for column, turn, limit in zip(pairs[pair], (across, up), limits, strict=True)
            )
            found.append(np.maximum(a, b))
    return found
