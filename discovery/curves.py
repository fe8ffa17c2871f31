"""Regression on smooth curves of numbers, within the strata of categories. Arrays are columns by cases."""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ctfcalc.formats.tables.table import Column, Table

REDUNDANT = 1e-11  # a direction with a smaller share of the largest variance is rounding error
POWERS = 3
MOST_CURVES = 60  # of one number
INTERACTION = 1.4  # a product costs so much more than its factors
LEAST_UNEXPLAINED = 1e-3
USEFUL = 5.0  # the least squared t-statistic of a term that is added
WINDOWS = (3, 12, 48, 192)  # rows on either side of a jump
CLEAR_JUMP = 4.0  # standard errors


class Cases:
    """Some rows of a table, sorted into the strata of some categories, with what each weighs."""

    def __init__(self, table: Table, rows: np.ndarray, categories: Sequence[Column]) -> None:
        strata = np.zeros(len(rows), np.intp)
        for column in categories:
            strata = np.unique(strata * column.size + column.codes[rows], return_inverse=True)[1]
        order = strata.argsort(kind="stable")
        self.rows, self.strata = rows[order], strata[order]
        self._starts = np.flatnonzero(np.diff(self.strata, prepend=-1))
        counts = np.ones(len(rows)) if table.counts is None else table.counts[self.rows]
        self.weights = np.ones(len(rows)) if table.weights is None else table.weights[self.rows] / table.weights.max()
        self.mass = counts * self.weights  # of a row, where `weights` are those of each of its cases
        self.stratum_mass = np.add.reduceat(self.mass, self._starts)
        self.size = self.mass.sum() ** 2 / (self.mass @ self.weights)  # Kish's
        self.spare = self.size * (1 - len(self._starts) / counts.sum())

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less the mean of each stratum."""
        if len(self._starts) == 1:
            return values - (values @ self.mass)[..., None] / self.stratum_mass
        return values - (np.add.reduceat(values * self.mass, self._starts, -1) / self.stratum_mass)[..., self.strata]

    def standardised(self, values: np.ndarray) -> np.ndarray:
        shares = self.mass / self.mass.sum()
        values = values - values[..., :1]  # a constant becomes exactly zero
        values = values - (values @ shares)[..., None]
        spreads = np.sqrt(values**2 @ shares)[..., None]
        return values / np.where(spreads > 0, spreads, 1)

    def ranks(self, values: np.ndarray) -> np.ndarray:
        """From -1 to 1. Ties share their mean rank."""
        inverse = np.unique(values, return_inverse=True)[1]
        masses = np.bincount(inverse, self.mass)
        return ((2 * masses.cumsum() - masses) / masses.sum() - 1)[inverse]


def curves(numbers: np.ndarray, cases: Cases, count: int) -> np.ndarray:
    """So many functions of a number, the smoothest first: its powers, then waves.

    The waves run on a scale halfway between the number and its rank, so that they follow both its bulk and its tails.
    """
    numbers = cases.standardised(numbers)
    powers = np.cumprod(np.broadcast_to(numbers, (min(count, POWERS), len(numbers))), 0)
    if count <= POWERS:
        return powers
    scale = (cases.ranks(numbers.round(9)) + 1) / 4 + (numbers - numbers.min()) / (2 * np.ptp(numbers) or 1)
    return np.vstack([powers, chebvander(np.cos(np.pi * scale), count - POWERS).T[1:]])


def jumps(numbers: np.ndarray, order: np.ndarray, residuals: np.ndarray, cases: Cases) -> list[np.ndarray]:
    """The step at the threshold of a number where the residuals jump most, if they clearly do. No curve fits that.

    `order` sorts the numbers.
    """
    scaled = (residuals * np.sqrt(cases.mass))[order]
    sums = np.concatenate([[0], scaled.cumsum()]) / (scaled.std() or 1)
    best, found = min(CLEAR_JUMP, np.log(len(order)) / 2), []
    for width in (width for width in WINDOWS if 2 * width < len(order)):
        sizes = np.abs(sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width])
        if (size := sizes[place := sizes.argmax()] / math.sqrt(2 * width)) > best:
            best, found = size, [(numbers >= numbers[order[width + place]]).astype(float)]
    return found


def _simplest_products(costs: list[list[float]]) -> Iterator[tuple[tuple[int, int], ...]]:
    """Products of functions of different variables, as pairs (variable, function), by the product of their costs."""
    pending: list[tuple[float, tuple[tuple[int, int], ...]]]
    pending = sorted((each[0], ((variable, 0),)) for variable, each in enumerate(costs))
    while pending:
        cost, product = heapq.heappop(pending)
        yield product
        last, function = product[-1]
        if function + 1 < len(costs[last]):
            dearer = cost / costs[last][function] * costs[last][function + 1]
            heapq.heappush(pending, (dearer, (*product[:-1], (last, function + 1))))
        for variable in range(last + 1, len(costs)):
            heapq.heappush(pending, (cost * costs[variable][0] * INTERACTION, (*product, (variable, 0))))


def terms(numbers: list[np.ndarray], factors: list[np.ndarray], cases: Cases, count: int) -> np.ndarray:
    """The `count` simplest curves of the numbers and products of them, also with the indicators of each factor.

    Each number is there at least as a straight line.
    """
    costs = [[degree + 2.0 for degree in range(MOST_CURVES)] for _ in numbers] + [[2.0] * len(each) for each in factors]
    curved = (product for product in _simplest_products(costs) if product[0][0] < len(numbers))
    chosen = list(islice(curved, max(count, len(numbers))))
    highest = dict(sorted(pair for product in chosen for pair in product))
    functions = [curves(each, cases, highest[variable] + 1) for variable, each in enumerate(numbers)] + factors
    found = np.empty((len(chosen), len(cases.rows)))
    for row, ((variable, function), *others) in zip(found, chosen, strict=True):
        row[:] = functions[variable][function]
        for variable, function in others:
            row *= functions[variable][function]
    return found


class CurveFit:
    """Weighted least squares on some terms, with a constant for each stratum."""

    def __init__(self, cases: Cases, terms: np.ndarray) -> None:
        self.cases, self.terms = cases, terms
        roots = np.sqrt(cases.mass)
        sizes = np.sqrt(np.square(terms) @ cases.mass)
        terms = cases.centred(terms)
        terms *= roots
        terms /= np.where(sizes > 0, sizes, 1)[:, None]
        variances, axes = np.linalg.eigh(terms @ terms.T)
        kept = variances > REDUNDANT * variances.max(initial=1)
        self._basis, self._roots = (axes[:, kept] / np.sqrt(variances[kept])).T @ terms, roots
        leverage = np.einsum("ij,ij->j", self._basis, self._basis) / cases.mass + 1 / cases.stratum_mass[cases.strata]
        self.unexplained = np.maximum(1 - leverage * cases.weights, LEAST_UNEXPLAINED)  # the share of a case's noise
        self.spare = cases.size * (self.unexplained @ cases.mass) / cases.mass.sum()

    def residuals(self, values: np.ndarray) -> np.ndarray:
        values = self.cases.centred(values)
        return values - (values * self._roots) @ self._basis.T @ self._basis / self._roots

    def useful(self, offered: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Those of the offered terms that help to predict some target, by forward selection. Targets are residuals."""
        left, count = self.cases.centred(np.vstack([offered, targets])), len(offered)
        left *= self._roots
        left -= left @ self._basis.T @ self._basis
        with_targets, sizes = left[count:] @ left.T, np.vecdot(left, left)
        floors = np.square(offered) @ self.cases.mass * REDUNDANT * 1e3
        steps = np.empty((0, len(left)))  # each chosen term's new direction, times every row; few are ever needed
        chosen: list[int] = []
        while len(chosen) < self.spare / 4:
            is_new = sizes[:count] > floors
            gains = (with_targets[:, :count] ** 2 / np.maximum(sizes[count:, None], REDUNDANT)).max(0)
            gains = gains / np.where(is_new, sizes[:count], np.inf)
            if gains[best := int(gains.argmax())] * (self.spare - len(chosen)) < USEFUL:
                break
            chosen.append(best)
            step = (left @ left[best] - steps[:, best] @ steps) / np.sqrt(sizes[best])
            steps, sizes, with_targets = (
                np.vstack([steps, step]),
                sizes - step**2,
                with_targets - np.outer(step[count:], step),
            )
        return offered[chosen]
