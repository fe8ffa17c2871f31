"""Ridge regression, linear or logistic, in which cross-validation gives each family of terms its penalty.

The marginal likelihood, which is cheap, proposes a family's penalty, and cross-validation decides. A logistic fit is
searched in its quadratic approximation, and leaves a fold out by one Newton step.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ctfcalc.estimation.regression.learners import logistic
from ctfcalc.estimation.robust.rows import FOLDS
from ctfcalc.estimation.robust.terms import TermKind

OF_LINES, OF_OTHERS, OF_PICKED = (0.1, 3, 30, 300), (1000, 100, 10, 1, 0.1), (1, 0.03)  # the penalties that are tried
SLIGHT = 1e-6  # a penalty that only settles what the data leave open
MOST_PICKED = 30
MARGIN = 2.0  # times the noise's variance: the least fall in the loss that counts
LEAST_EVIDENCE = 1.0  # twice the log of the likelihood ratio, for a penalty to be proposed
WIDE = 200  # terms, from which a family is looked at only if its terms follow the residuals more than by chance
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
        self.scores, self.total, self.free = np.zeros(len(target)), mass @ self.target**2, mass.sum()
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
        for number, (members, choices) in enumerate(groups):
            if number:
                members = members & ~(picked & np.isfinite(penalties))
            for choice in self._proposed(members, choices, penalties) if members.any() else ():
                tried = np.where(members, choice, penalties)
                if self._left_out(tried)[1] < self._left_out(penalties)[1] - MARGIN * noise:
                    penalties = tried
                    break
        return penalties

    def _proposed(self, members: np.ndarray, choices: Sequence[float], penalties: np.ndarray) -> list[float]:
        """The likeliest penalty for these terms if it beats theirs, and then the next stronger one if that does."""
        own, others = np.flatnonzero(members), np.flatnonzero(np.isfinite(penalties) & ~members)
        swept, moments, left = self._beside(others, penalties[others], own)
        present, size = penalties[own].max(), len(own)
        if len(members) > WIDE and present == np.inf:
            sizes, noise = self.sizes[own] - (swept**2).sum(0), 1 if self.is_logistic else left / self.free
            if moments @ moments < noise * (sizes.sum() + 2 * np.sqrt(sizes @ sizes)):
                return []
        tried = np.array(choices, float)
        bordered = np.empty((len(tried), size + 1, size + 1))
        bordered[:, :size, :size] = self._among(own) - swept.T @ swept
        bordered[:, size, :size] = bordered[:, :size, size] = moments
        diagonal = np.arange(size)
        bordered[:, diagonal, diagonal] += tried[:, None] + 1e-9 * self.sizes[own]
        bordered[:, size, size] = 1e300
        lower = np.linalg.cholesky(bordered)  # its last row is the moments, made independent
        gains = (lower[:, size, :size] ** 2).sum(1)
        if not self.is_logistic:
            gains = -self.free * np.log((1 - gains / left).clip(1e-12))
        evidence = gains - 2 * np.log(lower[:, diagonal, diagonal]).sum(1) + size * np.log(tried)
        is_better = evidence > evidence[tried == present].sum() + LEAST_EVIDENCE
        return sorted(tried[is_better & (tried >= tried[evidence.argmax()])])[:2]

    def _beside(
        self, fitted: np.ndarray, penalties: np.ndarray, others: np.ndarray | slice
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Once some terms are fitted: a root of what they explain of the others, those moments, and the loss."""
        products = self._products(fitted)
        inverse = np.linalg.inv(np.linalg.cholesky(_penalised(products[:, fitted], penalties)))
        swept, explained = inverse @ products[:, others], inverse @ self.moments[fitted]
        left = max(self.total - explained @ explained, 1e-12 * self.total, 1e-300)
        return swept, self.moments[others] - explained @ swept, left

    def _products(self, terms: np.ndarray) -> np.ndarray:
        """Their cross products with every term. In a wide design most are never asked for."""
        if len(new := terms[~self._is_known[terms]]):
            self._known[new], self._is_known[new] = self.scaled[:, new].T @ self.scaled, True
        return self._known[terms]

    def _among(self, terms: np.ndarray) -> np.ndarray:
        if self._is_known[terms].all():
            return self._known[terms][:, terms]
        scaled = self.scaled[:, terms]
        return scaled.T @ scaled

    def _picked(self, kinds: np.ndarray) -> tuple[np.ndarray, float]:
        """The few terms that stand out from chance beside the lines, by forward selection. And the noise's variance.

        One penalty for a whole family would shrink them with the many that do nothing.
        """
        base = np.flatnonzero((kinds == "") | (kinds == TermKind.LINES))
        swept, moments, left = self._beside(base, np.full(len(base), OF_LINES[0]), slice(None))
        sizes = (self.sizes - (swept**2).sum(0)).clip(0) + 1
        picked, free = np.zeros(len(kinds), bool), max(self.free - len(base), 1)
        for _ in range(MOST_PICKED):
            gains = moments**2 / sizes.clip(1) * ~picked
            gains[base] = 0
            noise = 1.0 if self.is_logistic else max(left, 0) / free
            if gains[best := gains.argmax()] <= (2 * np.log(len(kinds)) + 4) * noise:
                break
            column = (self._products(np.array([best]))[0] - swept[:, best] @ swept) / np.sqrt(sizes[best])
            moments, sizes = moments - column * moments[best] / np.sqrt(sizes[best]), sizes - column**2
            swept, picked[best], left = np.vstack([swept, column]), True, left - gains[best]
        return picked, noise

    def _expand_at(self, penalties: np.ndarray) -> None:
        """Make the problem one of least squares, for a logistic fit at its optimum with these penalties."""
        mass, pull = self.mass, self.mass * self.target
        if self.is_logistic:
            self._converge(penalties)
            mass, pull = self._working()
        self.scaled = self.design if (mass == 1).all() else self.design * np.sqrt(mass)[:, None]
        self.response = pull / np.sqrt(mass.clip(1e-300))
        self.moments, self.sizes = pull @ self.design, np.einsum("ij,ij->j", self.scaled, self.scaled)
        size = len(penalties)
        self._known = np.empty((size, size)) if size > WIDE else self.scaled.T @ self.scaled
        self._is_known = np.full(size, size <= WIDE)
        self._solved: dict[bytes, tuple[np.ndarray, float]] = {}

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

    def _left_out(self, penalties: np.ndarray) -> tuple[np.ndarray, float]:
        """The kept terms' coefficients without each fold, and their loss on those folds, but for a constant."""
        if (key := penalties.tobytes()) not in self._solved:
            kept = np.isfinite(penalties)
            scaled = self.scaled[:, kept]
            products = np.array([scaled[fold].T @ scaled[fold] for fold in self.folds])
            moments = np.array([self.response[fold] @ scaled[fold] for fold in self.folds])[..., None]
            found = np.linalg.solve(_penalised(products.sum(0) - products, penalties[kept]), moments.sum(0) - moments)
            self._solved[key] = found[..., 0], float(((products @ found - 2 * moments) * found).sum())
        return self._solved[key]

    def _coefficients(self, penalties: np.ndarray) -> np.ndarray:
        coefficients = np.zeros((FOLDS, len(penalties)))
        coefficients[:, np.isfinite(penalties)] = self._left_out(penalties)[0]
        coefficients[:, 0] += self.mean
        kept = np.flatnonzero(np.isfinite(penalties))
        products = self._among(kept)
        self.freedom = float(np.linalg.solve(_penalised(products.copy(), penalties[kept]), products).trace())
        return coefficients


def _penalised(products: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The share that is added keeps a penalty from being lost in rounding, when the counts are huge."""
    diagonal = np.arange(len(penalties))
    products[..., diagonal, diagonal] = products[..., diagonal, diagonal] * (1 + 1e-10) + penalties
    return products
