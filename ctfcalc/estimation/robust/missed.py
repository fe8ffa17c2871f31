"""Terms that are too many to offer to every regression, and that a first fit's residuals ask for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from ctfcalc.estimation.robust.terms import MOST_CODES, Covariate, Regressor, TermKind

MOST_TESTED = 10_000  # rows
MANY_STEPS = 6
LEVEL = 1e-4  # of each test
IN_BIN, MOST_BINS, MOST_LEVELS = 16, 150, 600
MOST_CUBED, MOST_TRIPLES, STRONG = 10, 8, 4.5  # lines; products of three; standard errors


def fine_terms(
    covariate: Covariate, kept: Sequence[Regressor], rows: np.ndarray, residuals: np.ndarray
) -> list[Regressor]:
    """A category for each of many codes, or a spline with many knots, if neighbours' residuals are alike.

    Many steps among the terms that the fit has `kept` are a sign of the same.
    """
    from scipy.special import chdtrc

    step, name, levels = -(-len(rows) // MOST_TESTED), (covariate.name,), covariate.levels
    cells, residuals = covariate.cells[rows[::step]], residuals[::step]
    if not covariate.scale.averaged or len(levels) <= MOST_CODES or len(cells) < 10 * IN_BIN:
        return []
    is_coded = len(levels) <= min(MOST_LEVELS, len(covariate.glance) / 3) and not (levels % 1).any()
    count = min(len(cells) // IN_BIN, MOST_BINS)
    knots = levels if is_coded else np.unique(np.sort(cells)[np.arange(count + 1) * (len(cells) - 1) // count])
    bins = np.searchsorted(knots, cells)
    sizes, squares = np.bincount(bins), residuals**2
    noise = np.maximum(np.bincount(bins, squares) * (not is_coded), sizes * squares.mean()).clip(1e-300)
    steps = sum(term.family == TermKind.STEPS and term.variables == name for term in kept)
    if (
        steps < MANY_STEPS
        and chdtrc(np.count_nonzero(sizes), (np.bincount(bins, residuals) ** 2 / noise).sum()) > LEVEL
    ):
        return []
    if is_coded:
        return [Regressor(TermKind.CODES, name, lambda x, v=level: x[0] == v) for level in levels]
    return [Regressor(TermKind.FINE, name, lambda x, h=hat: np.interp(x[0], knots, h)) for hat in np.eye(len(knots))]


def triples(lines: Sequence[Regressor], design: np.ndarray, residuals: np.ndarray) -> Iterator[Regressor]:
    """The products of three lines that the residuals follow. `design` has the columns of the first few."""
    step = -(-len(design) // MOST_TESTED)
    design, residuals = design[::step], residuals[::step]
    pairs = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    sums, squares = ((design * residuals[:, None]).T ** power @ pairs**power for power in (1, 2))
    scores = (abs(sums) / np.sqrt(squares.clip(1e-300))).reshape((design.shape[1],) * 3)
    ranked = sorted(combinations_with_replacement(range(design.shape[1]), 3), key=lambda each: -scores[each])
    for a, b, c in ([lines[place] for place in each] for each in ranked[:MOST_TRIPLES] if scores[each] > STRONG):
        yield Regressor(
            TermKind.PRODUCTS,
            a.variables + b.variables + c.variables,
            lambda x, y, z, a=a, b=b, c=c: a.make(x) * b.make(y) * c.make(z),
        )
