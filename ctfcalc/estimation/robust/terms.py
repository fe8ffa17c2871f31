"""The terms that a regression may use, in families: lines, curves, steps, codes and products."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from enum import StrEnum
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.samples import Scale
from ctfcalc.estimation.robust.rows import glance_at

MOST_LINES = 1000
MOST_PAIRED = 24  # lines whose products are offered
MOST_BENDS, MOST_STEPS, MOST_CODES = 11, 31, 120  # of one variable
BENDS_OF_DOSE = 15
ROOM = 100  # for the bends of all variables together, and again for their steps
WINDOWS, LEAST_WINDOW = 10, 20  # a jump is sought between neighbouring tenths of the rows, of at least so many
JUMP, MOST_JUMPS = 4, 8  # in standard errors
GLANCE = 20_000  # rows from which a variable's shape is read


class TermKind(StrEnum):
    LINES = "lines"
    UNRANKED = "skewed columns as they are"
    SQUARES = "squares"
    CODES = "codes as categories"
    INDEXED = "curves along combined columns"
    PRODUCTS = "products"
    BENT = "bent products"
    BENDS = "splines"
    STEPS = "steps"
    FINE = "fine splines"


class Regressor(NamedTuple):
    """`make` gives its column, from the values that `Covariate.inputs` has for some rows."""

    family: TermKind
    variables: tuple[str, ...]
    make: Callable[..., np.ndarray]


class Covariate:
    """A column as regressions see it."""

    def __init__(self, name: str, cells: np.ndarray, scale: Scale) -> None:
        self.name, self.cells, self.scale = name, cells, scale
        self.is_dose = False  # a dose's curve is read at single points, where steps that stand in for a slope mislead
        is_seen = ~np.isnan(cells) if scale.averaged else cells >= 0
        self.glance = glance_at(cells if is_seen.all() else cells[is_seen], GLANCE)
        self.levels, self.repeats = np.unique(self.glance, return_counts=True)
        self.centre, self.spread = self.glance.mean(), self.glance.std() or 1.0
        self._offered: dict[tuple[int, bool], list[Regressor]] = {}

    @cached_property
    def is_skewed(self) -> bool:
        """Whether a few far values would rule its products and curves, which then use its ranks."""
        standard = self._standard(self.glance)
        squares, size = standard * standard, len(standard)
        return len(self.levels) > 2 and bool(abs(squares @ standard) > size or squares @ squares > 6 * size)

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.levels.round() == self.levels).all())

    @property
    def is_mixable(self) -> bool:
        """Whether it may be part of an index."""
        return self.scale.averaged and len(self.levels) > 2 and not self.is_dose

    def _standard(self, cells: np.ndarray) -> np.ndarray:
        return (cells - self.centre) / self.spread

    @cached_property
    def _scores(self) -> np.ndarray:
        from scipy.special import ndtri

        return ndtri((np.cumsum(self.repeats) - self.repeats / 2) / len(self.glance))

    def tamed(self, cells: np.ndarray) -> np.ndarray:
        return np.interp(cells, self.levels, self._scores) if self.is_skewed else self._standard(cells)

    def inputs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells of these rows, and for a quantity their standard or normal scores."""
        cells = self.cells[rows]
        return cells, self.tamed(cells) if self.scale.averaged else cells

    def held_at(self, value: float) -> Covariate:
        """The same column, as if every row had this value."""
        held = copy(self)
        held.cells = np.broadcast_to(value, len(self.cells))
        return held

    def lines(self, plain: bool) -> list[Regressor]:
        own = partial(Regressor, TermKind.LINES, (self.name,))
        if self.scale.averaged:
            return [own(lambda x: self._standard(x[0]) if plain else x[1])]
        codes = range(len(self.scale) == 2, len(self.scale))
        return [own(lambda x, code=code: (x[0] == code) - 1 / len(self.scale)) for code in codes]

    def curves(self, quantities: int) -> list[Regressor]:
        """There are fewer for each variable, the more `quantities` share the room."""
        if (key := (quantities, self.is_dose)) not in self._offered:
            self._offered[key] = list(self._curves(quantities))
        return self._offered[key]

    def _curves(self, quantities: int) -> Iterator[Regressor]:
        if not self.scale.averaged or len(self.levels) < 3:
            return
        name = (self.name,)
        if self.is_skewed:
            yield Regressor(TermKind.UNRANKED, name, lambda x: self._standard(x[0]))
        yield Regressor(TermKind.SQUARES, name, lambda x: x[1] ** 2)
        bends = BENDS_OF_DOSE if self.is_dose else min(MOST_BENDS, max(3, ROOM // quantities) - 1 | 1)
        yield from (bend_at(self.name, knot) for knot in self._knots(bends))
        for knot in self._knots(0 if self.is_dose else min(MOST_STEPS, max(1, ROOM // quantities) - 1 | 1)):
            yield Regressor(TermKind.STEPS, name, lambda x, k=knot: x[1] > k)
        if len(self.levels) <= min(MOST_CODES, len(self.glance) / 5) and self.is_whole:
            yield from (Regressor(TermKind.CODES, name, lambda x, v=level: x[0] == v) for level in self.levels)

    def _knots(self, count: int) -> np.ndarray:
        places = np.searchsorted(np.cumsum(self.repeats), np.arange(1, count + 1) / (count + 1) * len(self.glance))
        return self.tamed(self.levels[np.unique(places.clip(max=len(self.levels) - 2))])


def bend_at(name: str, knot: float) -> Regressor:
    side = 1 if knot > 0 else -1
    return Regressor(TermKind.BENDS, (name,), lambda x: np.maximum(side * (x[1] - knot), 0))


def lines_of(covariates: Sequence[Covariate], plain: bool) -> list[Regressor]:
    lines = [line for each in covariates for line in each.lines(plain)]
    if len(lines) > MOST_LINES:
        widest = max(covariates, key=lambda each: len(each.scale))
        raise InputError(
            f"the regression would have {len(lines):,} coefficients, and the limit is {MOST_LINES:,}",
            f"{widest.name} has {len(widest.scale):,} values: merge some, or read it as a number with --type.",
        )
    return lines


def flexible_terms(covariates: Sequence[Covariate], lines: Sequence[Regressor]) -> list[Regressor]:
    """The curves of each quantity, and the products of the first `lines`."""
    quantities = sum(each.scale.averaged for each in covariates)
    curves = [curve for each in covariates for curve in each.curves(quantities)]
    codes = [each for each in curves if each.family == TermKind.CODES][: 3 * MOST_CODES]
    return [*(each for each in curves if each.family != TermKind.CODES), *codes, *products_of(lines[:MOST_PAIRED])]


def jumps_of(covariates: Sequence[Covariate], rows: np.ndarray, residuals: np.ndarray) -> list[Regressor]:
    """Steps just where the residuals jump, and their products. A step at a fixed knot would miss by some cases."""
    found = [
        (size, each.name, cut)
        for each in covariates
        if each.scale.averaged
        for size, cut in jumps_in(each.cells[rows], residuals)
    ]
    steps = [
        Regressor(TermKind.STEPS, (name,), lambda x, cut=cut: x[0] > cut)
        for _, name, cut in sorted(found, reverse=True)[:MOST_JUMPS]
    ]
    return steps + products_of(steps)


def jumps_in(cells: np.ndarray, residuals: np.ndarray) -> list[tuple[float, float]]:
    """The size and the place of each, from the largest down."""
    if len(cells) <= 2 * (window := max(LEAST_WINDOW, len(cells) // WINDOWS)):
        return []
    order, least, found = np.argsort(cells), JUMP * residuals.std() * np.sqrt(2 * window), []
    cells, sums = cells[order], np.append(0, np.cumsum(residuals[order]))
    below, above = cells[window - 1 : -window], cells[window : 1 - window]
    sizes = abs(sums[2 * window :] - 2 * sums[window:-window] + sums[: -2 * window]) * (below < above)
    while sizes[place := sizes.argmax()] > least:
        found.append((sizes[place], (below[place] + above[place]) / 2))
        sizes[max(place - window, 0) : place + window] = 0
    return found


def products_of(terms: Sequence[Regressor]) -> list[Regressor]:
    return [
        Regressor(TermKind.PRODUCTS, a.variables + b.variables, lambda x, y, a=a, b=b: a.make(x) * b.make(y))
        for a, b in combinations(terms, 2)
        if a.variables != b.variables
    ]


def design_of(terms: Sequence[Regressor], covariates: Mapping[str, Covariate], rows: np.ndarray) -> np.ndarray:
    """A column of ones, and one for each term."""
    inputs = {name: covariates[name].inputs(rows) for name in {name for each in terms for name in each.variables}}
    design = np.empty((len(rows), 1 + len(terms)), order="F")
    design[:, 0] = 1
    for column, (_, variables, make) in enumerate(terms, 1):
        design[:, column] = make(*map(inputs.get, variables))
    return design


def projected(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The values as least squares fits them from the design's columns."""
    return design @ np.linalg.lstsq(design.T @ design, values @ design, rcond=1e-10)[0]
