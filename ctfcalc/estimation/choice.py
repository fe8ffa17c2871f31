"""Which estimator an identified query gets."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ctfcalc.errors import InputError, suggestion
from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.counting.estimator import Counting
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.usage import columns_used, mean_only
from ctfcalc.estimation.estimator import Estimand, Estimator
from ctfcalc.estimation.regression.chains import NotNested
from ctfcalc.estimation.regression.estimator import Regression
from ctfcalc.estimation.regression.learners import learner_for
from ctfcalc.estimation.regression.nesting import Nesting
from ctfcalc.estimation.result import Interval
from ctfcalc.estimation.robust.estimator import DoublyRobust
from ctfcalc.estimation.robust.learners import require_model
from ctfcalc.estimation.spans import UNBOUNDED, TooManyStrata
from ctfcalc.terms.events import Statement
from ctfcalc.terms.formula import terms_in

ESTIMATORS = ("auto", "robust", "regression", "counting")
DRAWS, DRAWS_OF_FOREIGN_MODEL = 1000, 200
MOST_CELLS_DRAWN = 50_000  # in the tables of one bootstrap draw


@dataclass(frozen=True)
class EstimatorChoice:
    """The user's `estimator`, `model` and `interactions`."""

    estimator: str
    model: Any
    interactions: bool

    def __post_init__(self) -> None:
        if self.estimator not in ESTIMATORS:
            raise InputError(f"there is no estimator {self.estimator!r}", suggestion(str(self.estimator), ESTIMATORS))
        if self.estimator == "counting" and (self.model is not None or self.interactions):
            raise InputError("counting uses no model, and allows all interactions", "Leave out one of the options.")
        if self.model is not None:
            require_model(self.model)
        if self.estimator == "regression" and not self._suits_plug_in:
            raise InputError(f"the {self.model} model is for the robust estimator", "Use --model linear or logistic.")

    @property
    def _suits_plug_in(self) -> bool:
        return not isinstance(self.model, str) or self.model.lower() in ("linear", "logistic")

    @property
    def may_count(self) -> bool:
        return self.estimator == "counting" or (self.estimator == "auto" and self.model is None)

    @property
    def draws(self) -> int:
        return DRAWS if isinstance(self.model, str | None) else DRAWS_OF_FOREIGN_MODEL

    def estimator_for(self, estimand: Estimand, data: Data, separated: Callable[[Statement], bool]) -> Estimator:
        if self.estimator == "counting" or not any(map(terms_in, estimand.formulas)):
            return Counting(estimand, data)
        if self.estimator == "regression":
            return self._plug_in(estimand, data, separated)
        used = columns_used(estimand.formulas, estimand.available)
        variables = set[str]().union(*used.values())
        if estimand.arbitrary(data):  # counting pools the choices of such values
            variables -= mean_only(estimand.formulas)
        if self.may_count and not any(map(data.is_continuous, variables)):
            if not estimand.arbitrary(data) and any(data.mechanism(*pair) for pair in used.items()):
                with suppress(NotNested):  # unlike counting, this takes in the rows with gaps
                    return DoublyRobust(Nesting(estimand, data, separated), data, only_counts=True)
            with suppress(TooManyStrata):
                return _on_discrete(Counting(estimand, data), estimand, data, separated)
        try:
            nesting = Nesting(estimand, data, separated)
        except NotNested:
            if self.may_count:
                return Counting(estimand, data)
            raise
        return DoublyRobust(nesting, data, self.model)

    def _plug_in(self, estimand: Estimand, data: Data, separated: Callable[[Statement], bool]) -> Estimator:
        learner = learner_for("linear" if self.model is None else self.model, self.interactions)
        return Regression(Nesting(estimand, data, separated, with_slopes=True), data, learner)


def _on_discrete(
    counted: Counting, estimand: Estimand, data: Data, separated: Callable[[Statement], bool]
) -> Estimator:
    """The counted value. Its interval is from influence values where the bootstrap would be too narrow, or too slow."""
    has_means = any(scale.averaged for scale in counted.scales.values())
    is_large = counted.observed.cells > MOST_CELLS_DRAWN
    if counted.arbitrary or not (has_means or is_large or data.cluster):
        return counted
    try:
        return _Counted(counted, DoublyRobust(Nesting(estimand, data, separated), data, only_counts=True))
    except NotNested:
        return counted


class _Counted:
    """A counted finding, with the interval of the same estimand as nested means."""

    def __init__(self, counted: Counting, nested: DoublyRobust) -> None:
        self.finding = replace(counted.finding, overlap=nested.finding.overlap)
        self.samples, self.precision, self.counted, self.nested = counted.samples, nested.precision, counted, nested

    def interval(self, level: float, bootstrap: Bootstrap) -> Interval:
        ends, method = self.nested.interval(level, bootstrap)
        own, other = self.finding.ends, self.nested.finding.ends
        if own and other and max(map(abs, other)) < UNBOUNDED:  # the nested means may condition on more
            ends = (ends[0] + own[0] - other[0], ends[1] + own[1] - other[1])
        return Interval(ends, method)
