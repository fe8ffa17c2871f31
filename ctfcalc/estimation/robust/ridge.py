"""Ridge regression, linear or logistic, in which cross-validation gives each family of terms its penalty.

All of the search works on each fold's cross products, so its cost does not grow with the rows. A logistic fit is
searched in its quadratic approximation, and leaves a fold out by one Newton step.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ctfcalc.estimation.regression.learners import logistic
from ctfcalc.estimation.robust.rows import FOLDS
from ctfcalc.estimation.robust.terms import TermKind

OF_LINES, OF_OTHERS, OF_PICKED = (0.1, 3, 30, 300), (1000, 100, 10, 1), (1, 0.03)  # the penalties that are tried
SLIGHT = 1e-6  # a penalty that only settles what the data leave open
MOST_PICKED = 30
MARGIN = 2.0  # times the noise's variance: the least fall in the loss that counts
NEWTON_STEPS = 25


class Ridge:
    """`design` starts with a column of ones, and its rows are sorted by fold. An infinite penalty drops a term."""

    def __init__(
        self, design: np.ndarray, target: np.ndarray, mass: np.ndarray, folds: np.ndarray, is_logistic: bool
    ) -> None:
        self.design, self.mass, self.is_logistic = design, mass, is_logistic
        self.mean = 0.0 if is_logistic else np.average(target, weights=mass)
        self.target = target - self.mean
        self.folds = [slice(*ends) for ends in pairwise(np.searchsorted(folds, range(FOLDS + 1)))]
        self.scores = np.zeros(len(target))
        self.freedom = 0.0  # the effective number of coefficients, once they are found

    def plain(self) -> np.ndarray:
        """The coefficients without each fold, with next to no penalty."""
        penalties = np.full(self.design.shape[1], OF_LINES[0] if self.is_logistic else SLIGHT)
        penalties[0] = SLIGHT
        self._expand_at(penalties)
        return self._coefficients(penalties)

    def tuned(self, families: Sequence[TermKind]) -> np.ndarray:
        """The coefficients without each fold, for the penalties that predict best."""
        kinds = np.array(["", *families])
        penalties = np.where(kinds == TermKind.LINES, OF_LINES[0], np.inf)
        penalties[0] = SLIGHT
        self._expand_at(penalties)
        for _ in range(1 + self.is_logistic):
            before, penalties = penalties, self._searched(kinds, penalties)
            if not self.is_logistic or (before == penalties).all():
                break
            self._expand_at(penalties)
        return self._coefficients(penalties)

    def _searched(self, kinds: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        picked, noise = self._picked(kinds)
        groups = [(picked, OF_PICKED), (kinds == TermKind.LINES, OF_LINES)]
        groups += [(kinds == family, OF_OTHERS) for family in list(TermKind)[1:]]
        loss = self._loss(penalties)
        for number, (members, choices) in enumerate(groups):
            if number:
                members = members & ~(picked & np.isfinite(penalties))
            last = np.inf
            for choice in choices if members.any() else ():
                tried = np.where(members, choice, penalties)
                if (reached := self._loss(tried)) < loss - MARGIN * noise:
                    penalties, loss = tried, reached
                if reached > last + MARGIN * noise:
                    break
                last = reached
        return penalties

    def _picked(self, kinds: np.ndarray) -> tuple[np.ndarray, float]:
        """The few terms that stand out from chance beside the lines, by forward selection. And the noise's variance.

        One penalty for a whole family would shrink them with the many that do nothing.
        """
        products, moments = self.products.sum(0), self.moments.sum(0)
        base = np.flatnonzero((kinds == "") | (kinds == TermKind.LINES))
        lower = np.linalg.cholesky(
            products[np.ix_(base, base)] * (1 + 1e-9 * np.eye(len(base))) + 0.1 * np.eye(len(base))
        )
        swept, explained = np.linalg.solve(lower, products[base]), np.linalg.solve(lower, moments[base])
        sizes, moments = (products.diagonal() - (swept**2).sum(0)).clip(0) + 1, moments - explained @ swept
        left = self.mass @ self.target**2 - explained @ explained
        picked, free = np.zeros(len(kinds), bool), max(self.mass.sum() - len(base), 1)
        for _ in range(MOST_PICKED):
            gains = moments**2 / sizes.clip(1) * ~picked
            gains[base] = 0
            noise = 1.0 if self.is_logistic else max(left, 0) / free
            if gains[best := gains.argmax()] <= (2 * np.log(len(kinds)) + 4) * noise:
                break
            column = (products[best] - swept[:, best] @ swept) / np.sqrt(sizes[best])
            moments, sizes = moments - column * moments[best] / np.sqrt(sizes[best]), sizes - column**2
            swept, picked[best], left = np.vstack([swept, column]), True, left - gains[best]
        return picked, noise

    def _expand_at(self, penalties: np.ndarray) -> None:
        """Find each fold's cross products, for a logistic fit at its optimum with these penalties."""
        mass, pull = self.mass, self.mass * self.target
        if self.is_logistic:
            self._converge(penalties)
            mass, pull = self._working()
        scaled = self.design * np.sqrt(mass)[:, None]
        self.products = np.array([scaled[fold].T @ scaled[fold] for fold in self.folds])
        self.moments = np.array([pull[fold] @ self.design[fold] for fold in self.folds])

    def _working(self) -> tuple[np.ndarray, np.ndarray]:
        fitted = logistic(self.scores)
        mass = self.mass * (fitted * (1 - fitted)).clip(1e-6)
        return mass, mass * self.scores + self.mass * (self.target - fitted)

    def _converge(self, penalties: np.ndarray) -> None:
        kept = np.isfinite(penalties)
        design, penalty = self.design[:, kept], penalties[kept]
        coefficients, loss = np.zeros(len(penalty)), np.inf
        for _ in range(NEWTON_STEPS):
            mass, pull = self._working()
            scaled = design * np.sqrt(mass)[:, None]
            step = np.linalg.solve(_penalised(scaled.T @ scaled, penalty), pull @ design) - coefficients
            for _ in range(NEWTON_STEPS):  # halve a step that overshoots
                self.scores = design @ (tried := coefficients + step)
                reached = (
                    self.mass @ (np.logaddexp(0, self.scores) - self.target * self.scores) + penalty @ tried**2 / 2
                )
                if reached <= loss:
                    break
                step /= 2
            gain, coefficients, loss = loss - reached, tried, reached
            if gain < 0.05:
                break

    def _left_out(self, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the terms that are kept: the coefficients without each fold, and that fold's cross products."""
        kept = np.flatnonzero(np.isfinite(penalties))
        products, moments = self.products[:, kept[:, None], kept], self.moments[:, kept]
        others = _penalised(products.sum(0) - products, penalties[kept])
        return np.linalg.solve(others, (moments.sum(0) - moments)[..., None])[..., 0], products, moments

    def _loss(self, penalties: np.ndarray) -> float:
        coefficients, products, moments = self._left_out(penalties)
        return float((((products @ coefficients[..., None])[..., 0] - 2 * moments) * coefficients).sum())

    def _coefficients(self, penalties: np.ndarray) -> np.ndarray:
        coefficients = np.zeros((FOLDS, len(penalties)))
        coefficients[:, np.isfinite(penalties)] = self._left_out(penalties)[0]
        coefficients[:, 0] += self.mean
        kept = np.flatnonzero(np.isfinite(penalties))
        products = self.products.sum(0)[np.ix_(kept, kept)]
        self.freedom = float(np.linalg.solve(_penalised(products.copy(), penalties[kept]), products).trace())
        return coefficients


def _penalised(products: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The share that is added keeps a penalty from being lost in rounding, when the counts are huge."""
    diagonal = np.arange(len(penalties))
    products[..., diagonal, diagonal] = products[..., diagonal, diagonal] * (1 + 1e-11) + penalties
    return products
