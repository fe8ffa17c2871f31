"""Terms that are too many to offer to every regression, and that a first fit's residuals ask for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from ctfcalc.estimation.robust.terms import MOST_CODES, Covariate, Regressor, TermKind

MOST_TESTED = 10_000  # rows
MANY_STEPS = 6
LEVEL = 1e-4  # of each test
IN_BIN, MOST_BINS, MOST_LEVELS = 16, 150, 600
MOST_CUBED, MOST_TRIPLES, STRONG = 10, 8, 4.5  # lines; products of three; standard errors
FORMS = (np.positive, np.sign, np.abs)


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
    is_coded = len(levels) <= min(MOST_LEVELS, len(covariate.glance) / 3) and covariate.is_whole
    count, order = min(len(cells) // IN_BIN, MOST_BINS), np.argsort(cells)
    cells, residuals = cells[order], residuals[order]  # in order, they are binned much faster
    knots = levels if is_coded else np.unique(cells[np.arange(count + 1) * (len(cells) - 1) // count])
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
    near = (slice(max(place - 1, 0), place + 2) for place in range(len(knots)))
    hats = [(knots[own], knots[own] == knot) for own, knot in zip(near, knots, strict=True)]
    return [Regressor(TermKind.FINE, name, lambda x, hat=hat: np.interp(x[0], *hat)) for hat in hats]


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


def bent_products(lines: Sequence[Regressor], design: np.ndarray, residuals: np.ndarray) -> Iterator[Regressor]:
    """The products that the residuals follow, of two lines of which one or both are cut, or folded in the middle."""
    step, count = -(-len(design) // MOST_TESTED), design.shape[1]
    if count < 2:
        return
    design, residuals = design[::step].astype(np.float32), residuals[::step]
    residuals = (residuals / (abs(residuals).max() or 1)).astype(np.float32)
    parts = [design - design.mean(0)]
    for form in FORMS[1:]:  # only what each adds to the line
        part = (own := form(design)) - own.mean(0)
        part -= parts[0] * (part * parts[0]).sum(0) / (parts[0] ** 2).sum(0).clip(1e-30)
        parts.append(part)
    columns = np.hstack(parts)
    sums, squares = ((columns * residuals[:, None]).T ** power @ columns**power for power in (1, 2))
    scores = np.triu(abs(sums) / np.sqrt(squares + 1e-6 * squares.max() + 1e-30))
    scores[:count, :count] = 0
    strong = sorted(map(tuple, np.argwhere(scores > STRONG)), key=lambda each: -scores[each])
    for first, second in strong[:MOST_TRIPLES]:
        a, b = lines[first % count], lines[second % count]
        if a.variables != b.variables:
            (f, u), (g, v) = ((FORMS[each // count], design[:, each % count]) for each in (first, second))
            bends = _placed(f, u, residuals * g(v)), _placed(g, v, residuals * f(u))
            yield Regressor(
                TermKind.BENT,
                a.variables + b.variables,
                lambda x, y, a=a, b=b, f=bends: f[0](a.make(x)) * f[1](b.make(y)),
            )


def _placed(form: np.ufunc, line: np.ndarray, pull: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A cut is moved to where the `pull` jumps."""
    if form is not np.sign:
        return form
    order = np.argsort(line)
    line, sums = line[order], abs(np.cumsum(pull[order] - pull.mean()))[:-1]
    place = (sums * (line[:-1] < line[1:])).argmax()
    return lambda x: np.sign(x - line[place : place + 2].mean())
