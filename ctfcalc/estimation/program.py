"""A linear program over a distribution in each stratum, solved by HiGHS for one set of data after another."""

from __future__ import annotations

from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from ctfcalc.estimation.spans import HUGE

PENALTY = 1e4  # for missing the data by 1, where no coefficient of the objective is above 1
TOLERANCE = 1e-9
MOST_ROUNDS = 100


class Form(NamedTuple):
    """The least and the greatest coefficient of each unknown in a linear function."""

    low: np.ndarray
    high: np.ndarray

    def __neg__(self) -> Form:
        return Form(-self.high, -self.low)


class Program:
    """In each stratum, `matrix @ unknowns` is to lie between two vectors, and its first row must.

    Where the other rows cannot, the unknowns miss them by as little as possible in all. So sampling error never
    leaves the program without a solution.
    """

    def __init__(self, matrix: Any, strata: int) -> None:
        rows, columns = matrix.shape
        slack = sparse.eye_array(rows, format="csc")[:, 1:]
        blocks = [sparse.kron(sparse.eye_array(strata), block) for block in (matrix, sparse.hstack([slack, -slack]))]
        whole = sparse.hstack(blocks, format="csc")
        whole.eliminate_zeros()
        self.strata, self.unknowns = strata, strata * columns
        self._rows, self._columns = (np.arange(length, dtype=np.int32) for length in whole.shape)
        self._costs = np.full(whole.shape[1], PENALTY)
        model = highspy.HighsLp()
        model.num_row_, model.num_col_ = whole.shape
        model.col_cost_, model.col_lower_ = self._costs, np.zeros(whole.shape[1])
        model.col_upper_ = np.full(whole.shape[1], highspy.kHighsInf)
        model.row_lower_ = model.row_upper_ = np.zeros(whole.shape[0])
        model.a_matrix_.start_, model.a_matrix_.index_, model.a_matrix_.value_ = whole.indptr, whole.indices, whole.data
        self._model = model
        self._solvers: dict[object, Any] = {}  # one for each objective, so that each starts from its last solution
        self._limits = (np.zeros(0), np.zeros(0))

    def fit_to(self, low: np.ndarray, high: np.ndarray) -> None:
        self._limits = (low.ravel(), high.ravel())

    def _solution(self, key: object, costs: np.ndarray) -> np.ndarray:
        if key not in self._solvers:
            self._solvers[key] = solver = highspy.Highs()
            options = {"output_flag": False, "presolve": "off", "solver": "simplex"}
            options |= {"primal_feasibility_tolerance": TOLERANCE, "dual_feasibility_tolerance": TOLERANCE}
            for option in options.items():
                solver.setOptionValue(*option)
            solver.passModel(self._model)
        solver = self._solvers[key]
        solver.changeRowsBounds(len(self._rows), self._rows, *self._limits)
        solver.changeColsCost(self.unknowns, self._columns[: self.unknowns], costs / (abs(costs).max() or 1))
        solver.run()
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            solver.clearSolver()
            solver.run()
        if (status := solver.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            raise ArithmeticError(f"HiGHS did not solve the linear program: {solver.modelStatusToString(status)}")
        return np.array(solver.getSolution().col_value).clip(min=0)

    def misfit(self) -> np.ndarray:
        """By how much the best unknowns miss the data in each stratum."""
        return self._solution("misfit", np.zeros(self.unknowns))[self.unknowns :].reshape(self.strata, -1).sum(axis=1)

    def lowest(self, key: object, costs: np.ndarray) -> np.ndarray:
        """The unknowns at which the costs are least."""
        return self._solution(key, costs)[: self.unknowns]

    def minimum(self, key: object, form: Form) -> float:
        return float(form.low @ self.lowest(key, form.low))

    def minimum_ratio(self, key: object, numerator: Form, denominator: Form) -> float:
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
