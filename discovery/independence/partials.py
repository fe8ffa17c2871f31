"""Partial correlations from a matrix of correlations, many at a time.

The functions that answer whole rounds give None where a set nearly determines a variable, so that a test might fail.
"""

import numpy as np

from ctfcalc.discovery.independence import Subsets
from ctfcalc.discovery.moments import VANISHING

WELL_POSED = 1e-5  # with a smaller share of a variance left, the ratios are not trusted
CELLS_IN_CACHE = 3 << 13


def squared_partials(matrices: np.ndarray) -> np.ndarray:
    """Squared partial correlations, with NaN where a set determines x or y. It overwrites its argument.

    The rows of `matrices[:, :, i]` are a set and, last, its x. Its columns are the same, and then each y, all of which
    one elimination of the set serves.
    """
    size = len(matrices) - 1
    left: np.ndarray | float = 1.0  # the variance of y
    for step in range(size):
        pivots, row = matrices[step, step], matrices[step, step + 1 :]
        scaled = row / np.where(pivots > VANISHING, pivots, np.inf)
        matrices[step + 1 :, step + 1 :] -= scaled[: size - step, None] * row
        explained = scaled[size - step :]
        explained *= row[size - step :]
        left = np.subtract(left, explained, out=explained)
    if isinstance(left, np.ndarray):
        left[left <= VANISHING] = np.nan
    variances, squares = matrices[size, size], matrices[size, size + 1 :]
    squares *= squares
    left *= np.where(variances > VANISHING, variances, np.nan)
    squares /= left
    return squares


def weak_given_one(
    correlations: np.ndarray, x: np.ndarray, y: np.ndarray, holds: np.ndarray, limit: float
) -> np.ndarray | None:
    """As `accepted_singles`, for partial correlations below the limit."""
    left = 1 - correlations**2
    if np.count_nonzero(left > WELL_POSED) < left.size - len(left):
        return None
    np.fill_diagonal(left, 0)
    left *= limit
    found, step = [x[:0]], max(1, CELLS_IN_CACHE // len(left))
    own = correlations[x, y, None]
    for part in (slice(start, start + step) for start in range(0, len(x), step)):
        covariances, variances = correlations.take(x[part], 0), left.take(x[part], 0)
        covariances *= correlations.take(y[part], 0)
        covariances -= own[part]
        variances *= left.take(y[part], 0)
        weak = np.square(covariances, out=covariances) < variances
        weak &= holds.take(x[part], 0) | holds.take(y[part], 0)
        found.append(weak.ravel().nonzero()[0] + part.start * len(left))
    return np.concatenate(found)


def _unexplained(matrices: np.ndarray, sizes: np.ndarray, offsets: np.ndarray) -> np.ndarray | None:
    """The share of a variance that each subset of the i-th pool leaves, at `offsets[i]` plus the subset's bits.

    `matrices[:, :, i]` has the correlations among a variable and then its pool. `sizes` fall, and are not 0.
    Each regression is one step of elimination away from another (Furnival 1971).
    """
    larger = (-sizes).searchsorted(-np.arange(len(matrices))).tolist()  # how many pools have more than so many members
    left, places = matrices[:, :, :0], offsets[:0]
    for size in range(len(matrices) - 1, 0, -1):  # the last member is left out, and is eliminated
        joining = slice(larger[size], larger[size - 1])
        left = np.concatenate([left, matrices[: size + 1, : size + 1, joining]], 2)
        places = np.concatenate([places, offsets[joining]])
        row, pivots, rest = left[size, :size], left[size, size], left[:size, :size]
        if not pivots.min() > WELL_POSED:
            return None
        left = np.concatenate([rest, rest - (row / pivots)[:, None] * row], 2)
        places = np.concatenate([places, places + (1 << size - 1)])
    shares = np.empty(len(places))
    shares[places] = left[0, 0]
    return shares if shares.min() > WELL_POSED else None


def weak_given_subsets(
    correlations: np.ndarray, nodes: np.ndarray, sizes: np.ndarray, limits: np.ndarray
) -> Subsets | None:
    """The tests in which the partial correlation is smaller than `limits[size of the set]`.

    `nodes[:, i]` is a variable and then the `sizes[i]` members of its pool. The sizes fall.
    If R(S) is the share of x's variance that S leaves unexplained, the squared partial correlation of x and y given S
    is 1 - R(S + y) / R(S). So one regression for each subset answers all tests.
    """
    counts = 1 << sizes
    ends = counts.cumsum()
    offsets = ends - counts  # each is a multiple of its count, so the low bits of a place are those of its subset
    shares = _unexplained(correlations.take(nodes[:, None] * len(correlations) + nodes), sizes, offsets)
    if shares is None:
        return None
    subsets = np.arange(len(shares), dtype=np.int32) - offsets.astype(np.int32).repeat(counts)
    floors = shares * (1 - limits**2).take(np.bitwise_count(subsets))
    found = []
    for member, end in enumerate(ends[(-sizes).searchsorted(-np.arange(sizes[0])) - 1].tolist()):
        bit = 1 << member
        found.append(((shares[bit:end] > floors[: end - bit]) & (subsets[: end - bit] & bit == 0)).nonzero()[0])
    places = np.concatenate(found)
    members = np.arange(len(found)).repeat(list(map(len, found)))
    return Subsets(nodes[0, ends.searchsorted(places, "right")], members, subsets[places])
