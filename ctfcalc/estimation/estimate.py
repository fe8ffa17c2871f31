"""Numbers from data: an estimate where the query is identified, and bounds where it is not."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.estimation.answers import Identifier
from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.counting.estimator import Counting, Estimand
from ctfcalc.estimation.data.binning import Bins
from ctfcalc.estimation.data.choices import value_choices
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.samples import Scale
from ctfcalc.estimation.data.sources import tables_of
from ctfcalc.estimation.data.usage import mean_only, used_as_numbers
from ctfcalc.estimation.evaluation import Ignorance
from ctfcalc.estimation.regression.estimator import Regression
from ctfcalc.estimation.regression.learners import Learner, learner_for
from ctfcalc.estimation.result import Estimate, Range, hull, usage_of
from ctfcalc.estimation.spans import UNBOUNDED
from ctfcalc.graphs.editing import with_edges
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.answer import IDENTIFIED, UNDEFINED
from ctfcalc.identification.request import separated
from ctfcalc.inputs import as_domains, as_graph, as_monotonic, as_query, unknown_order
from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import Formula
from ctfcalc.terms.substitution import substitute

DRAWS, DRAWS_OF_FOREIGN_MODEL = 1000, 200
ROUNDING = 1e-9


def estimate(
    query: Any,
    graph: Any,
    data: Any,
    *,
    model: Any = None,
    interactions: bool = False,
    bins: Mapping[str, Bins] | None = None,
    domains: Any = None,
    monotonic: Any = (),
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    derive: bool = True,
    **reading: Any,
) -> Estimate:
    """Estimate the query from a table of observations, or from tables such as `{"obs": a, "do(X)": b}`.

    `model` is "linear", "logistic" or an object with `fit` and `predict`; without one, strata are counted. The
    treatment is one of its terms or, with `interactions`, each value of it gets a fit of its own. `bins` maps a column
    to a number of bins or a list of cut points. `draws=0` leaves out the interval, and `derive=False` the proof. Other
    keywords, such as `counts` and `weights`, go to `read_table`.

    >>> table = {"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [30, 10, 15, 45]}
    >>> estimate("ATE(X, Y)", "X -> Y", table, counts="n").estimate
    0.5
    >>> [round(end, 3) for end in estimate("PNS(X, Y)", "X -> Y", table, counts="n", draws=0).bounds]
    [0.5, 0.75]
    """
    graph = as_graph(graph)
    asked, learner = as_query(query, graph), None if model is None else learner_for(model, interactions)
    if interactions and not learner:
        raise InputError("interactions belong to a model, and counting already allows them all", "Add --model linear.")
    usual = DRAWS_OF_FOREIGN_MODEL if learner and not learner.takes_fractions else DRAWS
    bootstrap = Bootstrap(usual if draws is None else draws, level, seed, jobs, scheduler)
    graph.require(bins or ())
    declared, rising = as_domains(domains, graph), as_monotonic(monotonic, graph)
    listed = {name: values for name, values in graph.domains.items() if len(values) > 1 and name not in (bins or ())}
    graph, every_domain = replace(graph, domains={}), as_domains(listed, graph) | declared
    tables = Data(tables_of(data, graph, reading), every_domain, bins or {}, seed, used_as_numbers(asked.formula))
    _require_order(rising, tables, declared)
    choices = value_choices(asked, tables)
    identifier = Identifier(graph, tables, rising, learner is None, derive)
    estimator = _Estimator(tables, rising, learner, bootstrap)
    rows, shared = [], None if rising else identifier.answer(asked)  # monotonicity needs to know which value is higher
    for values in choices:
        formula = substitute(asked.formula, {pair: value for pair, value in values.items() if pair[1] != value})
        answer = shared or identifier.answer(asked._replace(formula=formula))
        known = values if shared else {(variable, value): value for (variable, _), value in values.items()}
        symbols = tuple((Event(pair[0], (), pair[1]), value) for pair, value in values.items() if pair[1] != value)
        blank = Estimate(formula, answer, values=symbols, level=level, draws=bootstrap.draws, seed=seed)
        rows.append(estimator.result(blank, known))
    whole = rows[0]
    if whole.values:
        whole = Estimate(asked.formula, whole.answer, rows=tuple(rows), level=level, draws=bootstrap.draws, seed=seed)
    remarks = tables.notes()
    if whole.draws and (graph.learned or graph.is_class):
        remarks.append("The interval takes the graph as known: it leaves out the error of learning it.")
    return replace(whole, notes=(*whole.notes, *remarks))


def _require_order(monotonic: frozenset[tuple[str, str]], data: Data, declared: Collection[str]) -> None:
    for name in sorted({name for pair in monotonic for name in pair}.difference(declared)):
        if not data.is_numeric(name):
            raise unknown_order(name, data.scale(name).values)


def _rounded(number: float) -> float:
    """Without the last digits, which depend on the order of additions and so on the number of threads."""
    return float(f"{number:z.12g}")


@dataclass(frozen=True)
class _Estimator:
    data: Data
    monotonic: frozenset[tuple[str, str]]
    learner: Learner | None
    bootstrap: Bootstrap

    def result(self, blank: Estimate, values: Mapping[Pair, str]) -> Estimate:
        answer = blank.answer
        if answer.verdict == IDENTIFIED or len(answer.cases) < 2:
            return self._single(blank, values, [answer.graph])
        cases, errors = [], []
        for case in answer.cases:
            own = replace(blank, answer=case.answer, orientations=case.orientations)
            try:
                cases.append(
                    self._single(own, values, [with_edges(answer.graph, edges) for edges in case.orientations])
                )
            except InputError as error:
                errors.append(error)
                cases.append(replace(own, notes=(f"One case has no number: {error.cause}. {error.fix}".strip(),)))
        if len(errors) == len(cases):
            raise errors[0]
        standing = [case for case in cases if not case.contradicted and case.verdict != UNDEFINED]
        spanned = [case.ends for case in standing]
        return replace(
            blank, cases=tuple(cases), bounds=hull(spanned), interval=hull(case.interval for case in standing)
        )

    def _single(self, blank: Estimate, values: Mapping[Pair, str], graphs: list[Graph]) -> Estimate:
        answer = blank.answer
        if answer.verdict == UNDEFINED:
            return blank
        if answer.verdict == IDENTIFIED and answer.formula is not None:
            estimand = Estimand(answer.formula, answer.parts, answer.available, values)
            result = self._fitted(blank, estimand, self.learner) if self.learner else self._counted(blank, estimand)
        else:
            from ctfcalc.estimation.bounds.estimator import bounded  # HiGHS and scipy take a while to load
            from ctfcalc.estimation.bounds.planning import Planner

            result = bounded(blank, graphs, Planner(blank.query, self.data, self.monotonic), self.bootstrap)
            if self.learner:
                result = replace(result, notes=("Bounds use no regression, so the model plays no part.", *result.notes))
        return self._within_range(result)

    def _counted(self, blank: Estimate, estimand: Estimand) -> Estimate:
        counting = Counting(estimand, self.data)
        low, high = counting.span.low.item(), counting.span.high.item()
        result = replace(blank, method="frequencies", usage=usage_of(counting.samples), notes=counting.notes)
        result = replace(result, interval=self.bootstrap.interval(counting.draw))
        if high - low <= ROUNDING * max(abs(low), abs(high), ROUNDING):
            return replace(result, estimate=(low + high) / 2)
        empty = counting.empty_strata()
        notes = () if empty else ("The estimand divides by a number that is 0 in these data.",)
        result = replace(result, empty_strata=empty.heaviest(), empty_count=len(empty), notes=result.notes + notes)
        return replace(result, bounds=(low, high))

    def _fitted(self, blank: Estimate, estimand: Estimand, learner: Learner) -> Estimate:
        graph = blank.answer.graph
        regression = Regression(estimand, self.data, learner, lambda statement: bool(separated(statement, graph)))
        low, high = regression.span.low.item(), regression.span.high.item()
        if low != high:
            raise InputError("the estimand divides by a number that is 0 in these data")
        return replace(
            blank,
            method="regression",
            estimate=low,
            interval=self.bootstrap.interval(regression.draw),
            notes=regression.notes,
            model=learner.name,
            regressions=regression.descriptions,
            usage=usage_of(regression.samples),
        )

    def _within_range(self, result: Estimate) -> Estimate:
        """Bounds and intervals are cut to what the query can be. An estimate outside that is pointed out."""
        least, most = self._possible(result.query)

        def cut(ends: Range | None) -> Range | None:
            if ends is None:
                return None
            low, high = (_rounded(min(max(end, least), most)) for end in ends)
            return (-math.inf if low < -UNBOUNDED else low, math.inf if high > UNBOUNDED else high)

        number = None if result.estimate is None else _rounded(result.estimate)
        result = replace(result, estimate=number)
        if number is not None and not least - ROUNDING <= number <= most + ROUNDING:
            note = (
                f"The estimate lies outside the query's range, {least:g} to {most:g}. Unless that is sampling error, "
                "the data contradict the graph, the model or another assumption."
            )
            return replace(result, notes=(*result.notes, note))
        return replace(result, bounds=cut(result.bounds), interval=cut(hull([result.ends, result.interval])))

    def _possible(self, query: Formula) -> Range:
        means = mean_only([query])

        def scale(name: str) -> Scale:
            return self.data.extent(name) if name in means else self.data.scale(name)

        span = Ignorance(scale, self.data.extent).evaluate(query)
        return span.low.item(), span.high.item()
