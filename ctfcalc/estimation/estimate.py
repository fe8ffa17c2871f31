"""Numbers from data: an estimate where the query is identified, and bounds where it is not."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from ctfcalc.errors import InputError, suggestion
from ctfcalc.estimation.answers import Identifier, without_proof
from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.choice import EstimatorChoice
from ctfcalc.estimation.data.binning import Bins
from ctfcalc.estimation.data.choices import value_choices
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.knowns import require_computable, written_out
from ctfcalc.estimation.data.missingness import Missingness
from ctfcalc.estimation.data.sources import tables_of, whole_tables
from ctfcalc.estimation.data.usage import used_as_numbers
from ctfcalc.estimation.estimator import Estimand
from ctfcalc.estimation.gaps.proofs import Indicated, on_what_is_seen
from ctfcalc.estimation.gaps.stated import as_gaps_at_random
from ctfcalc.estimation.regression.nesting import Nesting
from ctfcalc.estimation.reliance import rejected_premises
from ctfcalc.estimation.reporting import report
from ctfcalc.estimation.result import Estimate, Origin, hull
from ctfcalc.estimation.robust.completion import weighted
from ctfcalc.estimation.robust.sensitivity import Strength, strengths_of, with_sensitivity
from ctfcalc.grammar.expressions import Query
from ctfcalc.graphs.editing import with_edges
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.answer import IDENTIFIED, UNDEFINED, Answer
from ctfcalc.identification.request import answer_statement
from ctfcalc.inputs import (
    BINARY,
    as_domains,
    as_graph,
    as_premises,
    as_query,
    unknown_order,
    with_binary,
)
from ctfcalc.terms.events import Event, Pair, Statement
from ctfcalc.terms.populations import TARGET, place_of, without_place
from ctfcalc.terms.premises import Premises
from ctfcalc.terms.substitution import substitute

GAPS = ("random", "drop")


def estimate(
    query: Any,
    graph: Any,
    data: Any,
    *,
    estimator: str = "auto",
    model: Any = None,
    interactions: bool = False,
    cluster: str | None = None,
    gaps: str = "random",
    sensitivity: bool | tuple[float, float] = False,
    bins: Mapping[str, Bins] | None = None,
    domains: Any = None,
    monotonic: Any = None,
    define: Any = None,
    premises: Premises | None = None,
    draws: int | None = None,
    level: float = 0.95,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    derive: bool = True,
    **reading: Any,
) -> Estimate:
    """The query's value in the population that the data were drawn from, or bounds on it, with a confidence interval.

    If the graph identifies the query, a discrete table is counted: each probability of the estimand is a frequency
    (Robins 1986). With continuous columns the estimand is read as nested means, and each is fitted and debiased
    (Chernozhukov, Newey, Singh & Syrgkanis 2022). Here Z confounds X and Y. The risk is 0.4 higher among the treated,
    but only 0.25 higher at each value of Z:

    >>> counts = [60, 20, 10, 10, 10, 10, 20, 60]
    >>> table = {"Z": [0] * 4 + [1] * 4, "X": [0, 0, 1, 1] * 2, "Y": [0, 1] * 4, "n": counts}
    >>> result = estimate("ATE(X, Y)", "Z -> X -> Y; Z -> Y", table, counts="n")
    >>> result.estimate, [round(end, 1) for end in result.interval]
    (0.25, [0.1, 0.4])

    Otherwise the bounds are the least and the greatest value in the models that fit the graph and the data, found by a
    linear program (Balke & Pearl 1997). Take the share of people who would have Y=1 if and only if they were treated:

    >>> result = estimate("PNS(X, Y)", "Z -> X -> Y; Z -> Y", table, counts="n", draws=0)
    >>> result.bounds, result.sharp
    ((0.25, 0.5), True)

    `data` is a table of observations, or a table for each distribution, as in `{"obs": study, "do(X)": trial}`. Other
    keywords, such as `counts` and `weights`, go to `read_table`. `bins` maps a column to a number of bins or a list of
    cut points. `domains`, `monotonic` and `define` are as for `identify`, and `derive=False` leaves out the proof.

    `estimator` is "robust", "regression" (the plug-in, where `interactions` gives each arm its own fit) or "counting".
    `model` is "flexible", "linear", "logistic", "splines", "boosting" or an object with `fit` and `predict`. `cluster`
    names a column whose values mark the rows that are not independent of each other. Gaps that the graph does not
    explain are taken to be at random, and `gaps="drop"` drops their rows instead. `sensitivity=True` adds how strong a
    hidden confounder would have to be to explain the effect away, and a pair of shares what one so strong could do.

    The interval at `level` comes from influence values, or from so many `draws` of a Bayesian bootstrap (Rubin 1981).
    `draws=0` leaves it out. `jobs` or a Dask `scheduler` spread the draws, and the result depends only on the `seed`.
    """
    graph = as_graph(graph)
    premises = as_premises(graph, None, domains, monotonic, premises, define)
    asked, method = as_query(query, graph, premises), EstimatorChoice(estimator, model, interactions)
    premises = with_binary(premises, asked, graph)
    bootstrap = Bootstrap(method.draws if draws is None else draws, seed, jobs, scheduler, is_default=draws is None)
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"the level {level} is not between 0 and 1", "Write 95% as 0.95.")
    strengths = strengths_of(sensitivity)
    graph.require(bins or ())
    declared, rising = dict(premises.domains), premises.monotonic
    listed = {
        name: values
        for name, values in graph.domains.items()
        if len(values) > 1 and name not in {*(bins or ()), *graph.latent}
    }
    graph, every_domain = replace(graph, domains={}), as_domains(listed, graph) | declared
    every_domain |= dict.fromkeys(graph.indicators, BINARY)
    if gaps not in GAPS:
        raise InputError(f"there is no way with gaps called {gaps!r}", suggestion(str(gaps), GAPS))
    order = graph.settled_part.variables if gaps == "random" else ()
    at_random, numeric = [name for name in order if name not in graph.latent], used_as_numbers(asked.formula)
    tables = Data(
        tables_of(data, graph, reading), every_domain, bins or {}, seed, numeric, cluster, at_random, weighted
    )
    _require_order(rising, tables, declared)
    require_computable(asked.formula, tables)
    choices = value_choices(asked, tables)
    analysis = _Analysis(graph, tables, premises, method, bootstrap, derive, len(choices), strengths)
    try:
        rows = analysis.rows(asked, choices, level)
    except InputError:
        if not (plain := as_gaps_at_random(asked.formula, graph, tables)):
            raise
        rows = replace(analysis, graph=plain[0], data=plain[1]).rows(asked, choices, level)
    whole = rows[0]
    if whole.values:
        whole = Estimate(
            asked.formula, whole.answer, rows=tuple(rows), level=level, draws=min(row.draws for row in rows), seed=seed
        )
    learned = ("the learned graph is right",) * bool(graph.learned and whole.origin is None)
    return replace(whole, notes=(*whole.notes, *tables.notes()), assuming=whole.assuming + learned)


def _require_order(monotonic: frozenset[tuple[str, str]], data: Data, declared: Collection[str]) -> None:
    for name in sorted({name for pair in monotonic for name in pair}.difference(declared)):
        if not data.is_numeric(name):
            raise unknown_order(name, data.scale(name).values)


@dataclass(frozen=True)
class _Analysis:
    """Chooses an estimator for each answer, and has it report."""

    graph: Graph
    data: Data
    premises: Premises
    method: EstimatorChoice
    bootstrap: Bootstrap
    shows_proof: bool  # it is found in any case, since the estimand found without one can be another
    row_count: int
    strengths: list[Strength]  # of the hidden confounders to report on
    _prepared: dict[int, tuple[Answer, Answer, tuple[Statement, ...], Indicated | None]] = field(default_factory=dict)

    def rows(self, asked: Query, choices: list[dict[Pair, str]], level: float) -> list[Estimate]:
        """A result for each choice of the query's values."""
        identifier, rows = Identifier(self.graph, self.data, self.premises, self.method), []
        shared = None if self.premises.monotonic else identifier.answer(asked)  # that needs to know the higher value
        for values in choices:
            formula = substitute(asked.formula, {pair: value for pair, value in values.items() if pair[1] != value})
            answer = shared or identifier.answer(asked._replace(formula=formula))
            known = values if shared else {(variable, value): value for (variable, _), value in values.items()}
            symbols = tuple((Event(pair[0], (), pair[1]), value) for pair, value in values.items() if pair[1] != value)
            row = Estimate(
                formula, answer, values=symbols, level=level, draws=self.bootstrap.draws, seed=self.bootstrap.seed
            )
            rows.append(self.result(row, known))
        return rows

    def result(self, asked: Estimate, values: Mapping[Pair, str]) -> Estimate:
        """`asked` with its numbers: one set of them or, if the diagrams of a class disagree, one for each case."""
        if (key := id(asked.answer)) not in self._prepared:
            shown, rejected = self._shown(asked.answer), rejected_premises(asked.answer, self.data)
            self._prepared[key] = (asked.answer, shown, rejected, self._indicated(asked.answer))
        _, answer, rejected, indicated = self._prepared[key]
        asked = replace(asked, answer=answer, rejected=rejected)
        if indicated and (result := self._with_indicators(asked, values, indicated)):
            return result
        if answer.verdict == IDENTIFIED or len(answer.cases) < 2:
            return self._single(asked, values, [answer.graph])
        cases, errors = [], []
        for case in answer.cases:
            own = replace(asked, answer=case.answer, orientations=case.orientations)
            try:
                cases.append(self._single(own, values, [with_edges(answer.graph, each) for each in case.orientations]))
            except InputError as error:
                errors.append(error)
                cases.append(replace(own, notes=(f"One case has no number: {error.cause}. {error.fix}".strip(),)))
        if len(errors) == len(cases):
            raise errors[0]
        return _spanning(replace(asked, cases=tuple(cases), draws=min(case.draws for case in cases)))

    def _single(self, asked: Estimate, values: Mapping[Pair, str], graphs: list[Graph]) -> Estimate:
        if asked.verdict == UNDEFINED:
            return asked
        answer = asked.answer
        if answer.verdict != IDENTIFIED or answer.formula is None:
            notes = ("There is no sensitivity analysis: the effect is not identified.",) * bool(self.strengths)
            bounded = self._bounded(asked, graphs)
            return replace(bounded, notes=bounded.notes + notes)
        return self._reported(asked, values, self.data)

    def _shown(self, answer: Answer) -> Answer:
        return answer if self.shows_proof else without_proof(answer)

    def _indicated(self, answer: Answer) -> Indicated | None:
        found = on_what_is_seen(answer, self.data)
        return found and found._replace(answer=self._shown(found.answer))

    def _with_indicators(self, asked: Estimate, values: Mapping[Pair, str], indicated: Indicated) -> Estimate | None:
        """None if that estimand cannot be evaluated. Weights also serve if the gaps' causes leave strata empty."""
        try:
            result = self._reported(replace(asked, answer=indicated.answer), values, *indicated[1:])
        except InputError:
            return None
        if result.empty_count and self.method.estimator == "auto":
            with suppress(InputError):
                if (weighted := self._reported(asked, values, self.data)).estimate is not None:
                    return weighted
        return result

    def _reported(
        self, asked: Estimate, values: Mapping[Pair, str], data: Data, mechanism: Missingness | None = None
    ) -> Estimate:
        answer = asked.answer
        assert answer.formula is not None
        estimand = Estimand(answer.formula, answer.parts, answer.available, values)

        def separated(statement: Statement) -> bool:
            return bool(answer_statement(statement, answer.graph))

        found = self.method.estimator_for(estimand, data, separated)
        if self.bootstrap.draws and found.finding.estimate is not None and (lone := estimand.lone_arm(found.samples)):
            asked = replace(asked, caveat=f"no interval, since {lone}")
        asked = replace(asked, is_dose=any(data.is_continuous(name.variable) for name, _ in asked.values))
        result = report(asked, found, data, self.graph, self.bootstrap, mechanism)
        if result.interval and result.is_dose:  # by Šidák's rule, which holds for any correlations
            stricter = replace(asked, level=asked.level ** (1 / self.row_count))
            result = replace(result, band=report(stricter, found, data, self.graph, self.bootstrap).interval)
        if self.strengths:
            return with_sensitivity(result, found, lambda: Nesting(estimand, data, separated), data, self.strengths)
        return result

    def _bounded(self, asked: Estimate, graphs: list[Graph]) -> Estimate:
        from ctfcalc.estimation.bounds.estimator import Bounding  # HiGHS and scipy take a while to load
        from ctfcalc.estimation.bounds.relaxations import Relaxer

        data, unused = whole_tables(asked.query, self.data, self.graph)
        found = Bounding(
            Relaxer(
                without_place(written_out(asked.query, data), place_of(TARGET, self.graph.differs)),
                data,
                self.premises.monotonic,
            ),
            graphs,
            self.bootstrap.seed,
        )
        if unused and found.finding.bounds:
            note = f"The bounds are valid, but may not be sharp: they make no use of {', '.join(unused)}."
            found.finding = replace(found.finding, sharp=False, notes=(*found.finding.notes, note))
        bootstrap = self.bootstrap.within_budget(found.affordable_draws, asked.level)
        result = report(replace(asked, draws=bootstrap.draws), found, data, self.graph, bootstrap)
        if self.method.model is None:
            return result
        return replace(result, notes=("Bounds use no regression, so the model plays no part.", *result.notes))


def _spanning(whole: Estimate) -> Estimate:
    """The result for a class, with ranges that hold those of all its cases that the data allow."""
    standing = [case for case in whole.cases if not case.contradicted and case.verdict != UNDEFINED]
    bounds = hull(case.ends for case in standing)
    certain = (Origin.QUERY, Origin.DRAWN, Origin.LEARNED)  # within a case, sampling error cannot touch these
    interval = hull(case.ends if case.origin in certain else case.interval for case in standing)
    if bounds and bounds[0] == bounds[1] and all(case.origin for case in standing):
        return replace(whole, bounds=bounds, origin=standing[0].origin, origin_detail=standing[0].origin_detail)
    assuming = tuple(dict.fromkeys(each for case in standing for each in case.assuming))
    return replace(whole, bounds=bounds, interval=interval if whole.draws else None, assuming=assuming)
