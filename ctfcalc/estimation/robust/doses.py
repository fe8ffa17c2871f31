"""A continuous treatment at a given dose, which hardly any case has.

The regression takes the treatment as a feature, and is read at the dose. The cases in a window round the dose serve as
the arm whose residuals correct it (compare Kennedy, Ma, McHugh & Small 2017). Only the residuals are smoothed, so a
curve that the regression has caught brings no smoothing bias. What it has missed is followed by a local parabola, in a
window that shrinks so fast that the bias fades before the noise does. The interval also allows for a corner.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.result import Overlap
from ctfcalc.estimation.robust.learners import CrossFitter
from ctfcalc.estimation.robust.overlap import BINS
from ctfcalc.estimation.robust.rows import Rows
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Pair

Doses = tuple[tuple[str, float], ...]

REACH = 2.2  # half a window's width in standard deviations, before it shrinks with the cases
CORNER = 5 / 7  # the parabola's bias at a corner, over its distance from the line there
LEAST_IN_WINDOW, LEAST_ON_SIDE = 15, 20  # cases
WIDEST_HOLE = 0.3  # round the dose, as a share of the window
HEAP_SHARE, LEAST_HEAP = 0.05, 20  # so many cases with just one dose, as often with 0, are an arm like any other


def doses_in(arm: Iterable[Pair], rows: Rows, source: Distribution) -> Doses:
    """The values that are of continuous variables, but for those that many cases have exactly."""
    found, table = [], rows.having(source)
    for name, value in arm:
        if rows.scales[name].averaged:
            known = table & ~np.isnan(rows.cells[name])
            cells, cases = rows.cells[name][known], rows.cases[known]
            if not cells.min() <= float(value) <= cells.max():
                raise InputError(
                    f"{name}={value} is outside the data, in which {name} runs from {cells.min():g} to {cells.max():g}",
                    "Ask about doses in that range. A named effect uses 0 and 1 unless it is given others, as in "
                    "ATE(X: 10 -> 20, Y).",
                )
            if cases @ (cells == float(value)) < max(LEAST_HEAP, HEAP_SHARE * cases.sum()):
                found.append((name, float(value)))
    return tuple(found)


class Window:
    """The `rows` near some doses, and the `sides` of each dose that have enough of them to be judged."""

    def __init__(self, fitter: CrossFitter, among: np.ndarray, doses: Doses) -> None:
        self.cases, places = fitter.rows.cases, np.flatnonzero(among)
        self.label = ", ".join(f"{name} near {dose:g}" for name, dose in doses)
        self.offsets = np.full((len(doses), len(among)), np.inf)  # from -1 to 1 within the window
        shrinkage = (self.cases @ among) ** (-1 / (3 + len(doses)))
        for offsets, (name, dose) in zip(self.offsets, doses, strict=True):
            covariate = fitter.covariate(name)
            covariate.is_dose = True
            scores, centre = covariate.inputs(places)[1], covariate.held_at(dose).inputs(places[:1])[1]
            offsets[places] = (scores - centre) / (REACH * shrinkage * (scores.std() or 1))
        self.rows: np.ndarray = abs(self.offsets).max(0) < 1
        halves = (self.rows & (sign * each >= 0) for each in self.offsets for sign in (-1, 1))
        self.sides = tuple(each for each in halves if self.cases @ each >= LEAST_ON_SIDE)
        self.is_thin = self.cases @ self.rows < LEAST_IN_WINDOW * len(doses) or any(
            _has_hole(fitter.rows.cells[name], among, self.rows, dose) for name, dose in doses
        )

    @property
    def powers(self) -> np.ndarray:
        """The offsets and their squares, which the focused weights average to 0."""
        return np.vstack([self.offsets, self.offsets**2])

    def focused(self, weights: np.ndarray) -> np.ndarray:
        """The arm's weights, times those that read a local parabola at the doses.

        Inner layers take them `unfocused`: they differ little in what they stand for, and have one sign.
        """
        line, parabola = (self._reading(weights, degree) for degree in (1, 2))
        self.unfocused, self._bend = weights, self.cases * (parabola - line)
        return parabola

    def smoothing_error(self, weights: np.ndarray, target: np.ndarray, own: np.ndarray, held: np.ndarray) -> float:
        """The squared error to allow for what is finer than the window, given the means at `own` and `held` doses.

        No residual checks the model's own detail. And the bend that the parabola finds may really be a corner.
        """
        return float(((self.cases * weights) @ (held - own)) ** 2 + (CORNER * self._bend @ (target - held)) ** 2)

    def _reading(self, weights: np.ndarray, degree: int) -> np.ndarray:
        offsets, found = self.offsets[:, self.rows], np.zeros(len(weights))
        design = np.vstack([np.ones(offsets.shape[1]), *(offsets ** (power + 1) for power in range(degree))])
        mass, kernel = (self.cases * abs(weights))[self.rows], (1 - offsets**2).prod(0)
        reading = np.linalg.pinv((design * mass * kernel) @ design.T)[0] @ design
        found[self.rows] = weights[self.rows] * kernel * reading * mass.sum()
        return found

    def no_overlap(self, arm: str) -> Overlap:
        cases = int(self.cases @ self.rows)
        return Overlap(arm, cases, 0.0, 1.0, True, ((0,) * BINS, (0,) * BINS), ())


def _has_hole(cells: np.ndarray, among: np.ndarray, near: np.ndarray, dose: float) -> bool:
    """Whether the dose lies past the cases, or in a wide gap between them."""
    below, above = cells[among & (cells <= dose)], cells[among & (cells >= dose)]
    return not (len(below) and len(above)) or above.min() - below.max() > WIDEST_HOLE * np.ptp(cells[near])
