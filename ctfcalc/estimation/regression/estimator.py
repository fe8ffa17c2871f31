"""An estimand's value by regression: each stage of a chain is fitted to the predictions of the stage before."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.arithmetic import combine
from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.samples import Sample
from ctfcalc.estimation.regression.designs import Designs, Fitting
from ctfcalc.estimation.regression.learners import Learner, Predictor
from ctfcalc.estimation.regression.nesting import Nesting
from ctfcalc.estimation.result import Finding, Interval
from ctfcalc.estimation.spans import Span, exact
from ctfcalc.terms.available import Distribution

MOST_ROWS_DRAWN = 10_000  # of one arm. Past this the draws use random subsets (Kleiner and others 2014).

Rows = Mapping[Distribution, np.ndarray]  # how many cases each row of each sample stands for


class Regression:
    """The plug-in estimator with fitted means."""

    samples: Mapping[Distribution, Sample]
    precision = 1e-9

    def __init__(self, nesting: Nesting, data: Data, learner: Learner) -> None:
        self.formula, self.learner = nesting.formula, learner
        self.samples = {source: data.sample(source, scales) for source, scales in nesting.columns.items()}
        for name, flag in (pair for sample in self.samples.values() for pair in sample.indicators.items()):
            cause = f'the plug-in regression cannot take "missing {name}: {flag}" into account'
            raise InputError(cause, "Use the robust estimator, which is the default.")
        prepared = Designs(self.samples, nesting.scales, learner)
        self.chains = {key: prepared.fittings(chain) for key, chain in nesting.chains.items()}
        self.arms = sorted(prepared.arms)
        self.means = self._values(self.chains, [{source: sample.cases for source, sample in self.samples.items()}])
        span = combine(self.formula, self._named(self.means))
        if span.low != span.high:
            raise InputError("the estimand divides by a number that is 0 in these data")
        self.finding = Finding(
            method="regression",
            estimate=span.low.item(),
            model=learner.name,
            regressions=tuple(prepared.descriptions),
            notes=(*nesting.notes, *prepared.notes),
        )

    def interval(self, level: float, bootstrap: Bootstrap) -> Interval:
        return bootstrap.interval(self._draw, level, "Bayesian " * self.learner.takes_fractions + "bootstrap")

    def _values(self, chains: Mapping[str, list[Fitting]], draws: Iterable[Rows]) -> np.ndarray:
        return np.array([[self._value(chain, cases) for chain in chains.values()] for cases in draws])

    def _named(self, values: np.ndarray) -> dict[str, Span]:
        return dict(zip(self.chains, map(exact, values.T), strict=True))

    def _value(self, chain: list[Fitting], cases: Rows) -> float:
        value = 1.0
        predictor: Predictor | None = None
        for source, rows, factor, weights, design, earlier, fixed in chain:
            target = factor * (value if predictor is None or earlier is None else predictor(earlier))
            counted = cases[source][rows]
            if design is None:
                value = float(np.average(target, weights=counted if weights is None else counted * weights))
                continue
            predictor = self.learner.fit(design, target, counted, weights)
            if fixed is not None:
                value = float(predictor(fixed)[0])
        return value

    def _draw(self, generator: np.random.Generator, draws: int) -> np.ndarray:
        """Bootstrap draws. On a subset of a large table, they are shifted to centre on the value from all rows."""
        subsets = {source: self._subset(sample, generator) for source, sample in self.samples.items()}
        chains = {key: [_within(each, subsets[each.source]) for each in chain] for key, chain in self.chains.items()}
        subsets = {source: cases[cases > 0] for source, cases in subsets.items()}
        drawn = (self._drawn(chains, subsets, generator) for _ in range(draws))
        values = self._values(chains, drawn) + (self.means - self._values(chains, [subsets]))
        span = combine(self.formula, self._named(values), self._named(self.means))
        return np.array([np.broadcast_to(end, draws) for end in (span.low, span.high)])

    def _subset(self, sample: Sample, generator: np.random.Generator) -> np.ndarray:
        """How many cases each row stands for, when a large arm is represented by a random part of it."""
        cases = sample.cases.copy()
        for rows in sample.strata([variable for variable in self.arms if variable in sample.cells]):
            if len(rows) > MOST_ROWS_DRAWN and self.learner.takes_fractions and sample.clusters is None:
                chosen = generator.choice(rows, MOST_ROWS_DRAWN, replace=False)
                cases[rows], cases[chosen] = 0, cases[chosen] * len(rows) / MOST_ROWS_DRAWN
        return cases

    def _drawn(self, chains: Mapping[str, list[Fitting]], cases: Rows, generator: np.random.Generator) -> Rows:
        """The Bayesian bootstrap or, for a model that needs whole cases, Poisson counts that empty no arm."""
        draw = generator.standard_gamma if self.learner.takes_fractions else generator.poisson
        while True:
            drawn = {source: self.samples[source].redrawn(each, draw) for source, each in cases.items()}
            if all(drawn[each.source][each.rows].any() for chain in chains.values() for each in chain):
                return drawn


def _within(fitting: Fitting, cases: np.ndarray) -> Fitting:
    """The fitting on the rows that stand for some cases, which are numbered anew."""
    kept = np.flatnonzero(cases[fitting.rows])
    rows = np.searchsorted(np.flatnonzero(cases), fitting.rows[kept])
    weights, design, earlier = (
        None if each is None else each[kept] for each in (fitting.weights, fitting.design, fitting.earlier)
    )
    return Fitting(fitting.source, rows, fitting.factor[kept], weights, design, earlier, fitting.fixed)
