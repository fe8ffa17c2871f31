"""Regions that a rule keeps an arm out of, and that a smooth model of its weights would gloss over.

They are sought as a stretch of one covariate, and as a corner of two. A void differs from a tail that thins out in
that the arm is dense right up to its edge.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from ctfcalc.estimation.robust.rows import Rows, glance_at

LEAST_SHARE, LEAST_CASES = 0.01, 15  # of the target. A few odd cases are left to the model, and widen the interval.
LEAST_MISSED = 25  # the arm's rows that a corner would hold, if it were like its rim
FAR_ENDS = 0.3  # of the rim's density, that both its ends must have. A thinning arm is dense only at the corner's tip.
FORESEEN, LARGE = 8, 0.12  # a corner in which the model expects so few cases is only a tail, unless it has this share
CLIFF, NEIGHBOURS = 30, 20  # a stretch holds this many times the target's share between the nearest rows of the arm
GRID, RIM = 16, 2  # bins of each covariate, and those that make a rim
MOST_PAIRED, MOST_GLANCED = 24, 4000  # covariates, and rows


def voids(
    rows: Rows, features: Sequence[str], arm: np.ndarray, target: np.ndarray, ratio: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """The target's rows that lie in one.

    `target` has each row's mass, `ratio` is as the weights' model has it, and each row counts for so many `draws`.
    """
    inside, places = (glance_at(np.flatnonzero(each), MOST_GLANCED) for each in (arm, target))
    shares, found = target[places] / target[places].sum(), np.zeros(len(rows), bool)
    regions = _corners([rows.cells[name] for name in features[:MOST_PAIRED]], inside, places, shares)
    expected, large = rows.cases * (target > 0) / ratio.clip(1e-300), LARGE * target.sum()
    regions = [each for each in regions if expected @ (each <= 0) > FORESEEN or target @ (each <= 0) > large]
    for cells in (rows.cells[name] for name in features if rows.scales[name].averaged):
        regions += [
            2 * ((cells <= low) | (cells >= high)) for low, high in _stretches(cells[inside], cells[places], shares)
        ]
    for steps in regions:  # from the region to each row, in bins; its true edge lies somewhere in the next one
        if draws @ ((steps <= 0) & (target > 0)) < LEAST_CASES:
            continue
        if np.count_nonzero(arm[steps <= 0]) < np.count_nonzero(arm) / len(inside):  # what a glance can overlook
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
        passed = (cuts[column][:, None] < columns[column][among]).sum(0, np.uint8)
        return (passed * (GRID - 1) // len(cuts[column])).astype(np.intp)

    def grids(among: np.ndarray, mass: np.ndarray | None) -> np.ndarray:
        bins = [binned(column, among) for column in range(len(columns))]
        firsts = [each * GRID for each in bins]
        return np.reshape([np.bincount(firsts[a] + bins[b], mass, GRID**2) for a, b in pairs], (-1, GRID, GRID))

    counted, found = (grids(inside, None), grids(places, shares)), []
    for across, up in product((1, -1), repeat=2):
        bare = np.flatnonzero(counted[0][:, ::across, ::up][:, 0, 0] == 0)
        if corner := _largest_corner(*(each[bare, ::across, ::up].cumsum(1).cumsum(2) for each in counted)):
            pair, *limits = corner
            a, b = (
                np.arange(GRID)[::turn][binned(column, slice(None))] - limit
                for column, turn, limit in zip(pairs[bare[pair]], (across, up), limits, strict=True)
            )
            found.append(np.maximum(a, b))
    return found


def _largest_corner(own: np.ndarray, share: np.ndarray) -> tuple[int, int, int] | None:
    """Its grid and last bins, from the arm's rows and the target's share in every corner of some grids."""
    pair, wide, high = np.nonzero((own == 0) & (share > LEAST_SHARE))
    sizes, (wider, higher) = share[pair, wide, high], np.minimum([wide + RIM, high + RIM], GRID - 1)
    density = own[pair, wider, higher] / (share[pair, wider, higher] - sizes).clip(1e-12)
    is_void = density * sizes > LEAST_MISSED
    for inner, outer in (((wide, high // 2), (wider, high // 2)), ((wide // 2, high), (wide // 2, higher))):
        is_void &= own[pair, *outer] + 1 > FAR_ENDS * density * (share[pair, *outer] - share[pair, *inner])
    if not is_void.any():
        return None
    best = (sizes * is_void).argmax()
    return pair[best], wide[best], high[best]
