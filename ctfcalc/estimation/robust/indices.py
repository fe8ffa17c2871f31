"""Curves and steps along an index: a sum of quantities (Friedman & Stuetzle 1981), or the product or radius of two.

Terms in one or two variables only approximate these, and so do trees. Both models of a layer then err alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from ctfcalc.estimation.robust.rows import glance_at
from ctfcalc.estimation.robust.terms import Covariate, Regressor, TermKind, bend_at, jumps_in, jumps_of

MOST_MIXED, MOST_INDICES = 6, 3  # quantities in a sum, and indices in a fit
FEW = 4  # quantities, for which the search starts from more sums
LEAST_ROWS, MOST_ROWS = 200, 5000
BINS, LEVEL = 16, 0.05  # of the test that starts the search
KNOTS, TURNS = 12, 8  # of the curve along which a sum is turned, and the steps in which it is
BENDS = np.linspace(-2.8, 2.8, 15)  # in standard scores. Quantiles would leave the tails straight.
TRIES, SPREADS = 40, (0.1, 0.05, 0.02, 0.01)  # of the random turns that sharpen a step
LEAST_GAIN = 40  # times the noise's variance, for an index to be offered
LEAST_WEIGHT = 0.1  # of a quantity in a sum, beside the largest

Join = Callable[[np.ndarray], np.ndarray]  # an index, from the scores of its quantities
JOINS: tuple[Join, ...] = (  # of two, each with about the mean and the spread of a score
    lambda two: two[0] * two[1],
    lambda two: 1.5 * np.sqrt(two[0] ** 2 + two[1] ** 2) - 2,
)


def index_terms(
    lines: Mapping[Covariate, np.ndarray], target: np.ndarray, residuals: np.ndarray, mass: np.ndarray
) -> Iterator[Regressor]:
    """Terms for the indices that a fit's residuals follow. `lines` has some quantities' scores, the likeliest first."""
    if len(covariates := list(lines)[:MOST_MIXED]) < 2 or len(target) < LEAST_ROWS:
        return
    rows = glance_at(np.arange(len(target)), MOST_ROWS)
    columns = np.column_stack([lines[each][rows] for each in covariates])
    target, residuals, mass = target[rows], residuals[rows], mass[rows]
    pairs, sums = _starts(len(covariates))
    slopes = (target - target.mean()) @ columns
    sums = np.vstack([sums, slopes / (np.linalg.norm(slopes) or 1)])
    starts = np.vstack([sums @ columns.T, *(join(columns.T[pairs]) for join in JOINS)])
    if _chances(starts, residuals * mass).min() * len(starts) > LEVEL:
        return
    root = np.sqrt(mass)
    known = np.column_stack([np.ones(len(rows)), columns, target - residuals])
    for _ in range(MOST_INDICES):
        search = _Pursuit(known, target, root)
        best = int(np.argmin([search.fitted(each)[0] for each in starts]))
        if best < len(sums):
            weights = search.turned(columns, sums[best])
            mixed = np.flatnonzero(weights)
            join: Join = _sharpened(columns[:, mixed], weights[mixed], search.left * root).dot
        else:
            kind, pair = divmod(best - len(sums), pairs.shape[1])
            mixed, join = pairs[:, pair], JOINS[kind]
        loss = search.fitted(index := join(columns.T[mixed]))[0]
        if len(mixed) < 2 or search.left @ search.left - loss <= LEAST_GAIN * loss / len(rows):
            return
        yield from _along([covariates[place] for place in mixed], join, index, search.left / root)
        known = np.column_stack([known, _hinges(index)[0]])


@cache
def _starts(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of so many columns, and the weights of their sums and differences, also with one of them doubled."""
    pairs = np.array(list(combinations(range(count), 2))).T
    first, second = np.eye(count)[pairs]
    sums = np.vstack([first + ratio * second for ratio in (1, -1, 2, -2, 0.5, -0.5)[: 6 if count <= FEW else 2]])
    return pairs, sums / np.linalg.norm(sums, axis=1)[:, None]


def _chances(indices: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each index, that of finding the residuals' means so far from 0 in its bins."""
    from scipy.special import chdtrc

    bins = (indices * (BINS / 5) + BINS / 2).clip(0, BINS - 1).astype(np.intp)
    bins = (bins + BINS * np.arange(len(indices))[:, None]).ravel()
    sums, squares = (
        np.bincount(bins, np.tile(each, len(indices)), BINS * len(indices)).reshape(-1, BINS)
        for each in (residuals, residuals**2)
    )
    return chdtrc(np.count_nonzero(squares, axis=1).clip(1), (sums**2 / squares.clip(1e-300)).sum(1))


def _hinges(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The terms of a broken line in the index, and their slopes."""
    past = index[:, None] - np.sort(index)[np.arange(KNOTS) * len(index) // KNOTS]
    return past.clip(0), past > 0


class _Pursuit:
    """Least squares in what the `known` columns leave of the target. `root` is that of each row's mass."""

    def __init__(self, known: np.ndarray, target: np.ndarray, root: np.ndarray) -> None:
        self.root, self.basis = root[:, None], np.linalg.qr(known * root[:, None])[0]
        self.left = self._beside(target[:, None])[:, 0]

    def _beside(self, columns: np.ndarray) -> np.ndarray:
        columns = columns * self.root
        return columns - self.basis @ (self.basis.T @ columns)

    def _solved(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        design = self._beside(design)
        found = np.linalg.lstsq(design.T @ design, self.left @ design, rcond=1e-10)[0]
        return found, self.left - design @ found

    def fitted(self, index: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss of a broken line in the index, and its slope at each row."""
        hinges, slopes = _hinges(index)
        coefficients, left = self._solved(hinges)
        return left @ left, slopes @ coefficients

    def turned(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weights of the sum that fits best, by Gauss and Newton's steps from these."""
        loss, slopes = self.fitted(columns @ weights)
        for _ in range(TURNS):
            free = np.arange(len(weights)) != abs(weights).argmax()
            design = np.column_stack([_hinges(columns @ weights)[0], slopes[:, None] * columns[:, free]])
            tried = weights.copy()
            tried[free] += self._solved(design)[0][KNOTS:]
            reached, slopes = self.fitted(columns @ tried)
            if not reached < loss:
                break
            weights, loss = tried, reached
        return weights * (abs(weights) > LEAST_WEIGHT * abs(weights).max())


def _sharpened(columns: np.ndarray, weights: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """If the `pulls` jump along the sum, the weights that part them best. A broken line tells these only roughly."""
    if not (jumps := jumps_in(index := columns @ weights, pulls)):
        return weights
    near = np.argsort(abs(index - jumps[0][1]))[: len(index) // 4]
    columns, pulls, generator = columns[near], pulls[near] - pulls[near].mean(), np.random.default_rng(0)
    for spread in SPREADS:
        tried = weights + spread * generator.normal(size=(TRIES, len(weights))) * (np.arange(TRIES) > 0)[:, None]
        weights = tried[abs(pulls[np.argsort(tried @ columns.T)].cumsum(1)).max(1).argmax()]
    return weights


def _along(
    covariates: Sequence[Covariate], join: Join, values: np.ndarray, residuals: np.ndarray
) -> Iterator[Regressor]:
    """The splines and jumps of an index that has these `values`."""
    index = Covariate("", values, covariates[0].scale)

    def inputs(*own: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        cells = join(np.array([line for _, line in own]))
        return cells, index.tamed(cells)

    terms = [bend_at("", knot) for knot in BENDS]
    for term in [*index.lines(False), *terms, *jumps_of([index], np.arange(len(values)), residuals)]:
        yield Regressor(
            TermKind.INDEXED, tuple(each.name for each in covariates), lambda *own, t=term: t.make(inputs(*own))
        )
