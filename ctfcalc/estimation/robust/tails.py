"""The cases that an arm's weights fall short of, because it thins out before it reaches them.

There the model's means are a guess. The weights are adjusted so that residuals check that guess for a slope and a
bend, which puts its noise into the estimate. The interval allows for what could still be wrong.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ctfcalc.estimation.result import Range
from ctfcalc.estimation.robust.learners import CrossFitter
from ctfcalc.estimation.robust.overlap import LARGE_COMBINED, LARGE_SHARE, SMALL_SHARE
from ctfcalc.estimation.robust.rows import FOLDS, glance_at
from ctfcalc.estimation.robust.terms import Regressor, TermKind, design_of, lines_of, products_of, projected

MOST_GLANCED = 5000  # rows
CASES_FOR_TERM = 10  # of the arm, for each term that its weights balance
MOST_PAIRED = 6  # lines
IRREGULAR = 0.02  # of the noise's variance: a model with this much beyond its simple shapes may do anything further out


class Tail:
    """`guessed` has each row's weight, as far as no residual speaks for it."""

    def __init__(
        self,
        fitter: CrossFitter,
        features: Sequence[str],
        arm: np.ndarray,
        guessed: np.ndarray,
        ratio: np.ndarray,
        is_lacking: bool,
    ) -> None:
        self.fitter, self.rows, self.arm, self.guessed, self.ratio = fitter, fitter.rows, arm, guessed, ratio
        self.covariates, self.share = list(map(fitter.covariate, features)), guessed.sum()
        self.lines = lines_of(self.covariates, False)
        self.glance = glance_at(np.flatnonzero(arm), MOST_GLANCED)
        self.is_checked = (
            not is_lacking
            and self.share > SMALL_SHARE
            and self.rows.cases @ arm > CASES_FOR_TERM * (len(self.lines) + 3)
        )

    def balanced(self, weights: np.ndarray, read: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The nearest weights that give some terms the same totals as `read` does (Deville & Särndal 1992).

        The terms are the lines, the log of the ratio, and a bend in the direction in which that grows. The totals of
        the `held` terms stay as they are.
        """
        if not self.is_checked:
            return weights
        places = np.flatnonzero(self.arm | (read != 0))
        lines, score = self._design(self.lines, places), self._score(places)
        design = np.column_stack([lines, score, projected(score, lines) ** 2])
        gaps = (self.rows.cases * (read - weights))[places] @ design
        design = np.column_stack([design[self.arm[places]], held.T[self.arm]])
        found, room = weights.copy(), abs(weights[self.arm])  # each moves in proportion, so most where the arm is thin
        products = (design.T * self.rows.cases[self.arm] * room) @ design
        shift = np.linalg.lstsq(products, np.append(gaps, np.zeros(len(held))), rcond=1e-8)[0]
        found[self.arm] += room * (design @ shift)
        return found

    def doubt(self, means: np.ndarray, target: np.ndarray, extent: Range) -> float:
        """The squared error to allow for the guess.

        The model may be off by as much as the outcomes vary. At worst the true mean is anywhere in their `extent`.
        That counts in part if the model is curved, since it may bend further, and in full as the share nears that at
        which there is only a range. A share that chance leaves past any arm's last case is let off. So is most of the
        rest, if the guess is checked and the model has a simple shape. But the worst counts in full if the residuals
        drift as the arm thins out.
        """
        share, (least, most), seen = self.share, extent, target[self.arm]
        worst = (share * (most - least)) ** 2 / 12 + (share * (least + most) / 2 - self.guessed @ means) ** 2
        excess = max(share - 2 / len(seen), 0) / LARGE_SHARE
        curvature = self._left_by(self.lines, means) / (seen.var() or 1)
        full = float(max(share**2 * seen.var(), worst * min(1, curvature + excess**2)))
        if not self.is_checked:
            return full
        places, noise = np.flatnonzero(self.guessed), (target - means)[self.arm].var()
        past = np.array([_is_past(each.cells[places], each.cells[self.arm]) for each in self.covariates])
        simple = self._simple(past @ self.guessed[places])
        between_folds = noise * len(simple) / len(seen) / (FOLDS - 1)  # what their fits differ by in any case
        unit = IRREGULAR * noise or 1
        irregularity = max(self._left_by(simple, means) - between_folds, 0) / unit
        nearness = max(share - LARGE_SHARE, 0) / (LARGE_COMBINED - LARGE_SHARE)
        return max(
            full * min(1, irregularity + nearness**2),
            worst * min(1, self._trend(target - means) / unit),
            (past.any(0) @ self.guessed[places]) ** 2 * noise,
        )

    def _simple(self, past: np.ndarray) -> list[Regressor]:
        """A quadratic, and the splines of each covariate that has little of the guess `past` its range in the arm."""
        terms = self.lines + products_of(self.lines[:MOST_PAIRED])
        for covariate, share in zip(self.covariates, past, strict=True):
            families = (TermKind.SQUARES, *[TermKind.BENDS] * int(share < self.share / 4))
            terms += [each for each in covariate.curves(len(past)) if each.family in families]
        return terms

    def _left_by(self, terms: Sequence[Regressor], means: np.ndarray) -> float:
        """The variance of the arm's means that these terms do not explain."""
        means = means[self.glance]
        return float((means - projected(means, self._design(terms, self.glance))).var())

    def _trend(self, residuals: np.ndarray) -> float:
        """The variance of the arm's residuals that follows its thinning out, as far as chance does not explain it."""
        lines, residuals = self._design(self.lines, self.glance), residuals[self.glance]
        score = self._score(self.glance)
        crossed = np.column_stack([lines[:, : MOST_PAIRED + 1], projected(score, lines) ** 2]) * score[:, None]
        explained = projected(residuals, np.column_stack([lines, crossed])).var() - projected(residuals, lines).var()
        return float(max(explained - 3 * crossed.shape[1] * residuals.var() / len(residuals), 0))

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return np.log(self.ratio[rows].clip(1e-3, 1e6))

    def _design(self, terms: Sequence[Regressor], rows: np.ndarray) -> np.ndarray:
        return design_of(terms, self.fitter.covariates, rows)


def _is_past(cells: np.ndarray, own: np.ndarray) -> np.ndarray:
    return (cells < own.min()) | (cells > own.max())
