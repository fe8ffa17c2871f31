"""A linear program over a distribution in each stratum, solved by HiGHS for one set of data after another."""

from __future__ import annotations

from typing import Any, NamedTuple

import highspy
import numpy as np

from ctfcalc.estimation.spans import HUGE

PENALTY = 1e4  # for missing the data by 1, where no coefficient of the objective is above 1
TOLERANCE = 1e-9
MOST_ROUNDS = 100
WIDE = 8  # a matrix with more columns than this for each row is solved on a few of them at a time


class LinearForm(NamedTuple):
    """The least and the greatest coefficient of each unknown in a linear function."""

    low: np.ndarray
    high: np.ndarray

    def __neg__(self) -> LinearForm:
        return LinearForm(-self.high, -self.low)


class _Solver:
    """HiGHS on some of the unknowns. It brings in others while that lowers the costs (column generation)."""

    def __init__(self, matrix: Any, strata: int) -> None:
        self.matrix, self.strata = matrix, strata
        rows, columns = matrix.shape
        self.highs: Any = highspy.Highs()
        self.highs.setOptionValue("output_flag", False)
        self.highs.setOptionValue("presolve", "off")
        self.highs.setOptionValue("simplex_strategy", 0)  # primal where only columns or costs have changed
        for side in ("primal", "dual"):
            self.highs.setOptionValue(f"{side}_feasibility_tolerance", TOLERANCE)
        self.rows = np.arange(strata * rows, dtype=np.int32)
        zeros = np.zeros(len(self.rows))
        self.highs.addRows(len(zeros), zeros, zeros, 0, 0 * self.rows, self.rows[:0], zeros[:0])
        soft = self.rows[self.rows % rows > 0].repeat(2)
        self.slacks = len(soft)
        self._add(np.full(self.slacks, PENALTY), np.arange(self.slacks), soft, np.resize([1.0, -1.0], self.slacks))
        self.active = np.zeros(0, np.intp)
        first = np.arange(columns if columns <= WIDE * rows else 1)
        self._activate((np.arange(strata)[:, None] * columns + first).ravel(), np.zeros(strata * columns))

    def _add(self, costs: np.ndarray, starts: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
        limits = np.zeros(len(costs)), np.full(len(costs), highspy.kHighsInf)
        self.highs.addCols(
            len(costs), costs, *limits, len(rows), starts.astype(np.int32), rows.astype(np.int32), values
        )

    def _activate(self, unknowns: np.ndarray, costs: np.ndarray) -> None:
        stratum, column = np.divmod(unknowns, self.matrix.shape[1])
        added = self.matrix[:, column]
        rows = added.indices + (stratum * self.matrix.shape[0]).repeat(np.diff(added.indptr))
        self._add(costs[unknowns], added.indptr[:-1], rows, added.data)
        self.active = np.concatenate([self.active, unknowns])

    def _run(self) -> Any:
        self.highs.run()
        if self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            self.highs.clearSolver()
            self.highs.run()
        if (status := self.highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            raise ArithmeticError(f"HiGHS did not solve the linear program: {self.highs.modelStatusToString(status)}")
        return self.highs.getSolution()

    def _improving(self, costs: np.ndarray, solution: Any) -> np.ndarray:
        """In each stratum, some of the unknowns that would lower the costs fastest."""
        if len(self.active) == len(costs):
            return self.active[:0]
        prices = np.array(solution.row_dual).reshape(self.strata, -1)
        reduced = costs.reshape(self.strata, -1) - (self.matrix.T @ prices.T).T
        reduced.flat[self.active] = 0
        best = np.argpartition(reduced, len(prices.T), axis=1)[:, : len(prices.T)]
        unknowns = (best + np.arange(self.strata)[:, None] * reduced.shape[1]).ravel()
        return unknowns[reduced.flat[unknowns] < -10 * TOLERANCE]

    def solve(self, low: np.ndarray, high: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best unknowns, and by how much they miss the rows."""
        costs = costs / (abs(costs).max() or 1)
        self.highs.changeRowsBounds(len(self.rows), self.rows, low, high)
        places = np.arange(self.slacks, self.slacks + len(self.active), dtype=np.int32)
        self.highs.changeColsCost(len(places), places, costs[self.active])
        while len(unknowns := self._improving(costs, solution := self._run())):
            self._activate(unknowns, costs)
        values, point = np.array(solution.col_value).clip(min=0), np.zeros(len(costs))
        point[self.active] = values[self.slacks :]
        return point, values[: self.slacks]


class Program:
    """In each stratum, `matrix @ unknowns` is to lie between two vectors, and its first row must.

    Where the other rows cannot, the unknowns miss them by as little as possible in all. So sampling error never
    leaves the program without a solution.
    """

    def __init__(self, matrix: Any, strata: int) -> None:
        self.matrix, self.strata = matrix, strata
        self._solvers: dict[object, _Solver] = {}  # one for each objective, so that each starts from its last solution
        self._limits = (np.zeros(0), np.zeros(0))

    def fit_to(self, low: np.ndarray, high: np.ndarray) -> None:
        self._limits = (low.ravel(), high.ravel())

    def misfit(self) -> np.ndarray:
        """By how much the best unknowns miss the data in each stratum."""
        _, misses = _Solver(self.matrix, self.strata).solve(*self._limits, np.zeros(self.strata * self.matrix.shape[1]))
        return misses.reshape(self.strata, len(misses) // self.strata).sum(axis=1)

    def lowest(self, key: object, costs: np.ndarray) -> np.ndarray:
        """The unknowns at which the costs are least."""
        if key not in self._solvers:
            self._solvers[key] = _Solver(self.matrix, self.strata)
        return self._solvers[key].solve(*self._limits, costs)[0]

    def minimum(self, key: object, form: LinearForm) -> float:
        return float(form.low @ self.lowest(key, form.low))

    def minimum_ratio(self, key: object, numerator: LinearForm, denominator: LinearForm) -> float:
        """By Dinkelbach's method (1967), which needs only other objectives for the same program."""
        point, ratio = self.lowest((key, "start"), -denominator.high), HUGE
        for _ in range(MOST_ROUNDS):
            above = numerator.low @ point
            below = (denominator.high if above >= 0 else denominator.low) @ point
            if below <= TOLERANCE * denominator.high.max():
                return -HUGE if ratio == HUGE or above < -TOLERANCE else ratio
            if above / below >= ratio - TOLERANCE:
                return float(min(ratio, above / below))
            ratio = above / below
            point = self.lowest(key, numerator.low - ratio * (denominator.high if ratio >= 0 else denominator.low))
        raise ArithmeticError("the bound on a ratio did not settle")
