"""Cross-fitted means: each row's prediction comes from a fit to the other folds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.estimation.regression.learners import Learner, learner_for, logistic
from ctfcalc.estimation.robust.indices import index_terms
from ctfcalc.estimation.robust.makeup import Makeup, makeup_of
from ctfcalc.estimation.robust.missed import MOST_CUBED, bent_products, fine_terms, triples
from ctfcalc.estimation.robust.ridge import Ridge
from ctfcalc.estimation.robust.rows import FOLDS, Rows
from ctfcalc.estimation.robust.terms import (
    MOST_PAIRED,
    Covariate,
    Regressor,
    TermKind,
    design_of,
    flexible_terms,
    jumps_of,
    lines_of,
    projected,
)
from ctfcalc.estimation.robust.trees import boosted, has_pattern

MODELS = ("flexible", "linear", "logistic", "splines", "boosting")
MOST_FITTED = 40_000  # rows. The error of a fit to more would not show, since it enters only in a product of two.
CHUNK = 20_000  # rows that are predicted at once
MOST_MISSED = 600  # terms
LEAST_FOR_TREES = 100
LEAST_CURVATURE = 0.03  # of the logistic loss, so that one surprising case does not rule a leaf

Predict = Callable[[Mapping[str, Covariate]], np.ndarray]  # from the covariates, a value for each of some places


class Fitted(NamedTuple):
    """`values` has a prediction for each row that was asked for, and 0 elsewhere.

    `at` gives the same with some features held at these numbers.
    """

    values: np.ndarray
    makeup: Makeup
    at: Callable[[Iterable[tuple[str, float]]], np.ndarray] | None = None


class _Solved(NamedTuple):
    terms: list[Regressor]
    coefficients: np.ndarray  # without each fold
    scores: np.ndarray
    residuals: np.ndarray
    freedom: float


def require_model(model: Any) -> None:
    if not isinstance(model, str):
        learner_for(model, False)
    elif model.lower() not in MODELS:
        raise InputError(f"there is no model {model!r}", suggestion(model, MODELS))


class CrossFitter:
    """`model` is one of `MODELS`, or an object with `fit` and `predict`."""

    def __init__(self, rows: Rows, model: Any) -> None:
        self.rows, self.own = rows, None if isinstance(model, str) else learner_for(model, False)
        self.name = self.own.name if self.own else model.lower()
        self.is_classifier = self.name == "logistic" or bool(self.own and self.own.is_classifier)
        self.covariates: dict[str, Covariate] = {}
        self._chances: dict[object, Fitted] = {}

    def chance(self, features: tuple[str, ...], among: np.ndarray, event: np.ndarray) -> Fitted:
        """The probability of the event among some rows. Two arms share one fit."""
        flipped = event[among.argmax()]
        event = (event != flipped) & among
        key = (features, np.packbits(among).tobytes(), np.packbits(event).tobytes())
        if key not in self._chances:
            self._chances[key] = self.mean(features, among, event.astype(float), among, is_weight=True)
        fitted = self._chances[key]
        return fitted._replace(values=among - fitted.values, at=None) if flipped else fitted

    def mean(
        self,
        features: tuple[str, ...],
        among: np.ndarray,
        target: np.ndarray,
        asked: np.ndarray,
        is_weight: bool = False,
    ) -> Fitted:
        """The target's mean given the features, fitted `among` some rows, at those that are `asked` for."""
        covariates, places = {name: self.covariate(name) for name in features}, np.flatnonzero(among | asked)
        predict, makeup = self._fit(features, among, target, places, is_weight)

        def at(held: Iterable[tuple[str, float]]) -> np.ndarray:
            values = np.zeros(len(self.rows))
            values[places] = predict(covariates | {name: covariates[name].held_at(value) for name, value in held})
            return values

        return Fitted(at(()), makeup, at)

    def covariate(self, name: str) -> Covariate:
        if name not in self.covariates:
            self.covariates[name] = Covariate(name, self.rows.cells[name], self.rows.scales[name])
        return self.covariates[name]

    def _fit(
        self, features: tuple[str, ...], among: np.ndarray, target: np.ndarray, places: np.ndarray, is_weight: bool
    ) -> tuple[Predict, Makeup]:
        seen = target[among]
        if np.ptp(seen) == 0 or np.ptp(self.rows.folds[among]) == 0:
            mean = np.average(seen, weights=self.rows.mass[among])
            return lambda _: np.full(len(places), mean), Makeup("a constant")
        is_binary = bool(((seen == 0) | (seen == 1)).all())
        fitted, mass = self._subset(among, target if is_binary else None)
        if self.own and (not is_weight or (is_binary and self.own.is_classifier)):
            return self._by_own(self.own, features, fitted, target, places), Makeup(self.own.name)
        is_logistic = is_binary and (is_weight or self.name != "linear")
        ridge, best = self._by_ridge(features, fitted, target[fitted], mass, places, is_logistic)
        trees = None
        if self.name not in ("linear", "logistic", "splines") and len(fitted) >= LEAST_FOR_TREES:
            trees = self._boost(features, fitted, target[fitted], mass, places, best.scores, is_logistic)

        def predict(covariates: Mapping[str, Covariate]) -> np.ndarray:
            scores = ridge(covariates) + (trees(covariates) if trees else 0)
            return logistic(scores) if is_logistic else scores

        kind = "logistic" if is_logistic else "linear"
        if self.name in ("linear", "logistic"):
            return predict, Makeup(kind, best.freedom)
        return predict, makeup_of(kind, features, best.terms, best.coefficients[0, 1:], best.freedom, bool(trees))

    def _subset(self, among: np.ndarray, classes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The rows to fit, by fold, and their mass. Of too many a random part serves, which spares a rare class."""
        rows, mass = np.flatnonzero(among), self.rows.mass[among]
        if len(rows) > MOST_FITTED:
            kinds = np.zeros(len(rows), np.intp) if classes is None else classes[rows].astype(np.intp)
            sizes = np.bincount(kinds)
            chances = np.minimum(1, MOST_FITTED / len(sizes) / sizes)[kinds]
            kept = self.rows.generator.random(len(rows)) < chances
            rows, mass = rows[kept], (mass / chances)[kept]
            mass *= self.rows.cases[rows].sum() / mass.sum()
        order = np.argsort(self.rows.folds[rows], kind="stable")
        return rows[order], mass[order]

    def _by_ridge(
        self,
        features: tuple[str, ...],
        fitted: np.ndarray,
        target: np.ndarray,
        mass: np.ndarray,
        places: np.ndarray,
        is_logistic: bool,
    ) -> tuple[Predict, _Solved]:
        """The scores (log odds, if logistic) at the places, and the fit with only the terms that it uses."""
        covariates, is_plain = [self.covariates[name] for name in features], self.name in ("linear", "logistic")
        folds = self.rows.folds[fitted]

        def solved(terms: list[Regressor]) -> _Solved:
            ridge = Ridge(design_of(terms, self.covariates, fitted), target, mass, folds, is_logistic)
            coefficients = ridge.plain() if is_plain else ridge.tuned([term.family for term in terms])
            own = (ridge.design @ coefficients.T)[np.arange(len(fitted)), folds]
            return _Solved(terms, coefficients, own, target - (logistic(own) if is_logistic else own), ridge.freedom)

        terms = lines_of(covariates, is_plain)
        if is_plain:
            best = solved(terms)
        else:
            design = design_of(terms, self.covariates, fitted)
            residuals = target - projected(target, design)
            if any(map(self.rows.is_shared, features)):  # else chance in a few clusters would pass for a pattern
                mass = mass / self.rows.design_effect(fitted, mass * residuals)
            order = np.argsort(-abs((target - target.mean()) @ design[:, 1:]) / (design[:, 1:].std(0) + 1e-9))
            lines = [terms[place] for place in order]
            best = solved(terms + flexible_terms(covariates, lines) + jumps_of(covariates, fitted, residuals))
            residuals = best.residuals * mass / np.sqrt(self.rows.cases[fitted])
            kept = [] if is_logistic else [best.terms[place] for place in np.flatnonzero(best.coefficients[0, 1:])]
            missed = [term for each in covariates for term in fine_terms(each, kept, fitted, residuals)][:MOST_MISSED]
            missed += triples(lines, design[:, 1 + order[:MOST_CUBED]], residuals)
            missed += bent_products(lines, design[:, 1 + order[:MOST_PAIRED]], residuals)
            owners = {1 + place: self.covariates[terms[place].variables[0]] for place in order}
            mixed = {each: design[:, column] for column, each in owners.items() if each.is_mixable}
            missed += index_terms(mixed, target, best.residuals, mass / np.sqrt(self.rows.cases[fitted]))
            if missed:
                finer = {term.variables for term in missed if term.family == TermKind.FINE}
                others = [term for term in best.terms if term.family != TermKind.STEPS or term.variables not in finer]
                best = min(best, solved(others + missed), key=lambda each: mass @ each.residuals**2)
        terms, coefficients = best[:2]
        used = np.flatnonzero(coefficients[:, 1:].any(0))
        terms, coefficients = [terms[place] for place in used], coefficients[:, [0, *used + 1]]

        def predict(columns: Mapping[str, Covariate]) -> np.ndarray:
            scores = [
                (design_of(terms, columns, rows) @ coefficients.T)[np.arange(len(rows)), self.rows.folds[rows]]
                for rows in np.split(places, range(CHUNK, len(places), CHUNK))
            ]
            return np.concatenate(scores)

        return predict, best._replace(terms=terms, coefficients=coefficients)

    def _boost(
        self,
        features: tuple[str, ...],
        fitted: np.ndarray,
        target: np.ndarray,
        mass: np.ndarray,
        places: np.ndarray,
        own: np.ndarray,
        is_logistic: bool,
    ) -> Predict | None:
        """What trees add to the scores, if the residuals show a pattern and cross-validation finds that they help."""

        def columns_at(covariates: Mapping[str, Covariate], rows: np.ndarray) -> np.ndarray:
            return np.column_stack([covariates[name].cells[rows] for name in features])

        def added_at(covariates: Mapping[str, Covariate], rows: np.ndarray) -> np.ndarray:
            added = np.zeros(len(rows))
            for fold in np.unique(folds[rows]):
                added[folds[rows] == fold] = trees[fold](columns_at(covariates, rows[folds[rows] == fold]))
            return added

        def loss(at: np.ndarray) -> float:
            return mass @ (np.logaddexp(0, at) - target * at if is_logistic else (target - at) ** 2)

        columns, folds, trees = columns_at(self.covariates, fitted), self.rows.folds, {}
        means = logistic(own) if is_logistic else own
        if self.name != "boosting" and not has_pattern(
            columns, (target - means) * mass / np.sqrt(self.rows.cases[fitted])
        ):
            return None
        curvature = (means * (1 - means)).clip(LEAST_CURVATURE) if is_logistic else np.ones(len(own))
        for fold in np.unique(folds[places]):
            others = folds[fitted] != fold
            trees[fold] = boosted(columns[others], ((target - means) / curvature)[others], (mass * curvature)[others])
        added = added_at(self.covariates, fitted)
        share = min((0, 0.5, 1)[self.name == "boosting" :], key=lambda share: loss(own + share * added))
        return (lambda covariates: share * added_at(covariates, places)) if share else None

    def _by_own(
        self, own: Learner, features: tuple[str, ...], fitted: np.ndarray, target: np.ndarray, places: np.ndarray
    ) -> Predict:
        lines = lines_of([self.covariates[name] for name in features], True)
        models, folds, weights = [], self.rows.folds, self.rows.weights
        for fold in range(FOLDS):
            rows, here = fitted[folds[fitted] != fold], folds[places] == fold
            if here.any():
                design, cases = design_of(lines, self.covariates, rows), self.rows.cases[rows]
                models.append((here, own.fit(design, target[rows], cases, weights[rows] if np.ptp(weights) else None)))

        def predict(covariates: Mapping[str, Covariate]) -> np.ndarray:
            values = np.zeros(len(places))
            for here, model in models:
                values[here] = model(design_of(lines, covariates, places[here]))
            return values

        return predict
