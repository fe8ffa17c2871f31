"""Regression models: least squares, logistic regression, and any object with `fit` and `predict`."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ctfcalc.errors import InputError, suggestion

Predictor = Callable[[np.ndarray], np.ndarray]
RIDGE = 1e-10  # as a share of each column's own size: it settles coefficients that the data leave open, and no others
NEWTON_STEPS = 50
MOST_REPEATS = 10_000_000  # more cases than this are passed as weights


class Learner:
    """A design's first column is all ones. `cases` is how often each row counts, and `weights` its sampling weight."""

    name: str
    takes_fractions = True  # of a case
    is_classifier = False  # which needs an outcome from 0 to 1
    by_arm = False  # whether each value of a treatment gets a fit of its own, where it can carry one

    def fit(self, design: np.ndarray, target: np.ndarray, cases: np.ndarray, weights: np.ndarray | None) -> Predictor:
        raise NotImplementedError


def _solve(design: np.ndarray, mass: np.ndarray, moments: np.ndarray) -> np.ndarray:
    products = (design.T * mass) @ design
    diagonal = products.diagonal()
    return np.linalg.solve(products + np.diag(RIDGE * diagonal + (diagonal == 0)), moments)


class Linear(Learner):
    name = "linear"

    def fit(self, design: np.ndarray, target: np.ndarray, cases: np.ndarray, weights: np.ndarray | None) -> Predictor:
        mass = cases if weights is None else cases * weights
        mean = np.average(target, weights=mass)
        coefficients = _solve(design, mass, (mass * (target - mean)) @ design)
        return lambda rows: mean + rows @ coefficients


def logistic(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-scores.clip(-30, 30)))


class Logistic(Learner):
    """The target may be a probability, as in the later stages of a chain."""

    name, is_classifier = "logistic", True

    def fit(self, design: np.ndarray, target: np.ndarray, cases: np.ndarray, weights: np.ndarray | None) -> Predictor:
        mass = cases if weights is None else cases * weights
        mass = mass / mass.sum()
        coefficients, fitted, loss = np.zeros(design.shape[1]), np.full(len(target), 0.5), np.log(2)
        for _ in range(NEWTON_STEPS):
            gradient = (mass * (target - fitted)) @ design
            step = _solve(design, mass * fitted * (1 - fitted), gradient)
            if gradient @ step < 1e-11:  # the gain that is left, which also ends the search where classes separate
                break
            for _ in range(NEWTON_STEPS):  # halve a step that overshoots
                scores = design @ (coefficients + step)
                if (reached := mass @ (np.logaddexp(0, scores) - target * scores)) <= loss:
                    break
                step /= 2
            coefficients, fitted, loss = coefficients + step, logistic(scores), reached
        return lambda rows: logistic(rows @ coefficients)


class Foreign(Learner):
    """A copy of the user's object is fitted each time, on rows that are repeated as often as they count."""

    takes_fractions = False

    def __init__(self, model: Any) -> None:
        self.model, self.name = model, type(model).__name__
        self.is_classifier = hasattr(model, "predict_proba")

    def fit(self, design: np.ndarray, target: np.ndarray, cases: np.ndarray, weights: np.ndarray | None) -> Predictor:
        if self.is_classifier and not np.isin(target, (0, 1)).all():
            return Logistic().fit(design, target, cases, weights)
        if cases.sum() > MOST_REPEATS:
            cases, weights = cases > 0, cases if weights is None else cases * weights
        rows = np.repeat(np.arange(len(target)), cases.astype(np.intp))
        if np.ptp(target[rows]) == 0:
            return lambda others: np.full(len(others), target[rows[0]])
        model = copy.deepcopy(self.model)
        if weights is None:
            model.fit(design[rows, 1:], target[rows])
        elif "sample_weight" in inspect.signature(model.fit).parameters:
            model.fit(design[rows, 1:], target[rows], sample_weight=weights[rows])
        else:
            raise InputError(
                f"the table has weights or very large counts, and {self.name}.fit takes no sample_weight",
                "Use another model.",
            )
        if self.is_classifier:
            return lambda others: np.asarray(model.predict_proba(others[:, 1:]))[:, 1]
        return lambda others: np.asarray(model.predict(others[:, 1:]), float).ravel()


def learner_for(model: Any, by_arm: bool) -> Learner:
    learner = _learner(model)
    learner.by_arm = by_arm
    return learner


def _learner(model: Any) -> Learner:
    built_in = {learner.name: learner for learner in (Linear(), Logistic())}
    if isinstance(model, str):
        if model.lower() not in built_in:
            raise InputError(f"there is no model {model!r}", suggestion(model, built_in))
        return built_in[model.lower()]
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(
            f"cannot use {model!r} as a model", 'Give "linear", "logistic", or an object with fit and predict.'
        )
    return Foreign(model)
