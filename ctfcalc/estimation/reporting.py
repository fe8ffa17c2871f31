"""What is done with every estimator's finding: its interval, the query's own range, and what the number rests on."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ctfcalc.estimation.answers import is_constant, is_constant_in_every_graph
from ctfcalc.estimation.arithmetic import Ignorance, range_of
from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.missingness import Missingness
from ctfcalc.estimation.data.samples import Scale, constants_in
from ctfcalc.estimation.data.usage import mean_only
from ctfcalc.estimation.estimator import Estimator
from ctfcalc.estimation.result import Estimate, Origin, Range, Usage, hull
from ctfcalc.estimation.spans import UNBOUNDED
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.algebra import expand
from ctfcalc.terms.formula import Formula, Maximum, knowns_in, of_kind

ROUNDING = 1e-9
DIGITS = 12  # the later ones depend on the order of additions, and so on the number of threads


def report(
    asked: Estimate,
    estimator: Estimator,
    data: Data,
    graph: Graph,
    bootstrap: Bootstrap,
    mechanism: Missingness | None = None,
) -> Estimate:
    """`asked`, which has a query and its answer, completed with what the estimator finds.

    `mechanism` is that of the gaps, if it was added to the answer's graph.
    """
    usage = (Usage(key, s.size, s.dropped, s.gaps, s.has_sampling_weights) for key, s in estimator.samples.items())
    result = replace(asked, **vars(estimator.finding), usage=tuple(usage))
    mechanisms = [*filter(None, [mechanism, *(each.mechanism for each in estimator.samples.values())])]
    result = replace(result, notes=(*result.notes, *(each.note for each in mechanisms)))
    if not result.ends:
        return result
    clusters = [len(np.unique(each.clusters)) for each in estimator.samples.values() if each.clusters is not None]
    bootstrap = replace(bootstrap, clusters=min(clusters, default=0))
    if bootstrap.draws and not result.caveat and (interval := estimator.interval(result.level, bootstrap)):
        result = replace(result, interval=hull([result.ends, interval.ends]), interval_method=interval.method)
    least, most = possible = _possible(result.query, data)
    size = most - least if 0 < most - least < UNBOUNDED else 1
    result = _within(result, possible, ROUNDING * size)
    low, high = result.interval or possible
    if high - low <= estimator.precision * size or is_constant(result.answer.formula):
        return _without_interval(result, estimator, graph, estimator.precision * size)
    return replace(result, assuming=(*(each.proviso for each in mechanisms), *_assumed_ranges(result, data)))


def _possible(query: Formula, data: Data) -> Range:
    """The range that the query has whatever the frequencies are."""
    means = mean_only([query])

    def scale(name: str) -> Scale:
        return data.extent(name) if name in means else data.scale(name)

    evaluate = Ignorance(scale, data.extent).evaluate
    span = evaluate(query) if knowns_in(query) else range_of(query, evaluate)  # which would part a subgroup's ratio
    return span.low.item(), span.high.item()


def _rounded(number: float) -> float:
    return math.copysign(math.inf, number) if abs(number) > UNBOUNDED else float(f"{number:z.{DIGITS}g}")


def _within(result: Estimate, possible: Range, tolerance: float) -> Estimate:
    """The result with its ranges cut to what the query can be. One that lies wholly outside is no finding."""
    (least, most), (low, high) = possible, result.ends or possible
    tolerance += ROUNDING * min(abs(low), abs(high))
    if high < least - tolerance or low > most + tolerance:
        found = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
        if result.interval:
            found += f" (interval {result.interval[0]:.4g} to {result.interval[1]:.4g})"
        note = (
            f"The estimand comes to {found}, which lies outside the query's range, {_rounded(least):g} to "
            f"{_rounded(most):g}. Unless that is sampling error, the data contradict the graph, the model or another "
            "assumption."
        )
        caveat = "no estimate, since the estimand falls outside what the query can be"
        result = replace(result, estimate=None, bounds=possible, sharp=False, interval=None, interval_method="")
        result = replace(result, caveat=caveat, notes=(*result.notes, note))

    def cut(end: float) -> float:
        return _rounded(min(max(end, least), most))

    bounds, interval = (ends and (cut(ends[0]), cut(ends[1])) for ends in (result.bounds, result.interval))
    return replace(result, estimate=result.estimate and cut(result.estimate), bounds=bounds, interval=interval)


def _without_interval(result: Estimate, estimator: Estimator, graph: Graph, tolerance: float) -> Estimate:
    """A number that no reweighting of the cases moves. An interval of zero width would claim certainty for it."""
    origin, reason, advice = _origin(result, estimator, graph)
    number = result.ends[0] if result.ends and abs(result.ends[0]) > tolerance else 0.0
    return replace(
        result,
        estimate=None if result.estimate is None else number,
        bounds=result.bounds and (number, number),
        sharp=result.sharp and origin not in (Origin.CONSTANT, Origin.SAMPLE),
        interval=None,
        interval_method="",
        origin=origin,
        origin_detail=reason,
        notes=(*result.notes, *filter(None, [advice])),
    )


def _origin(result: Estimate, estimator: Estimator, graph: Graph) -> tuple[Origin, str, str]:
    """What fixes the number: its kind, the words for the headline, and advice."""
    if is_constant_in_every_graph(result.query):
        return Origin.QUERY, "the query itself, not from the data", ""
    if not is_constant(result.answer.formula and expand(result.answer.formula)):
        if constants := constants_in(estimator.samples.values()):
            listed = " and ".join(f"{name} is always {value}" for name, value in constants.items())
            return Origin.CONSTANT, f"a sample in which {listed}", ""
        if result.regressions:
            reason = f"the {result.model} model, which forces it or fits the sample exactly"
            return Origin.MODEL, reason, ""
        if result.answer.formula and of_kind(result.answer.formula, Maximum):
            return Origin.SAMPLE, "a sample that lies well inside the range where the estimand is flat", ""
        # The draws of counted categories reach every distribution, so only an identity stays put in them.
        scales = (scale for sample in estimator.samples.values() for scale in sample.scales.values())
        if result.method != "frequencies" or any(scale.averaged for scale in scales):
            advice = "The sample shows no noise, as when the outcome never varies in a stratum. The truth may differ."
            return Origin.SAMPLE, "a sample that gives it however its cases are weighted", advice
    origin = Origin.LEARNED if graph.learned else Origin.DRAWN
    premises = result.answer.premises
    besides = (
        " and the declared monotonicity"
        if premises.monotonic
        else " and the variables' values" * bool(premises.domains)
    )
    advice = (
        "The learning may have missed a weak edge or reversed one. To estimate the effect, add the edge with --edge."
    )
    return origin, f"the {origin}{besides}, not from the data", advice * bool(graph.learned)


def _assumed_ranges(result: Estimate, data: Data) -> Iterator[str]:
    """Bounds on a mean need the outcome's extremes. Those of the sample stand in, unless it is declared or binary."""
    for name in sorted(mean_only([result.query]).difference(data.declared)) if result.bounds else ():
        if data.is_continuous(name) or len(data.scale(name)) > 2:
            low, high = data.extent(name).numbers(name)[[0, -1]]
            yield f"{name} stays within its observed range, {low:g} to {high:g}"
