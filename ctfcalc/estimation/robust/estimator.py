"""The doubly robust estimator of arithmetic on nested means."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from ctfcalc.estimation.arithmetic import image
from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.knowns import weights_in
from ctfcalc.estimation.data.samples import Sample
from ctfcalc.estimation.regression.chains import Chain, Stage, is_summed
from ctfcalc.estimation.regression.nesting import Nesting
from ctfcalc.estimation.result import Finding, Interval
from ctfcalc.estimation.robust.completion import Completion
from ctfcalc.estimation.robust.doses import doses_in
from ctfcalc.estimation.robust.influence import Means
from ctfcalc.estimation.robust.learners import CrossFitter
from ctfcalc.estimation.robust.rows import Rows
from ctfcalc.estimation.robust.stages import LEAST_IN_STRATUM, Debiaser, Layer, Pool
from ctfcalc.estimation.robust.twins import with_twins
from ctfcalc.terms.available import SEEN, Distribution
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Known


class DoublyRobust:
    """With no `model`, a stage is counted if its strata allow it, and else fitted by the flexible learners.

    With `only_counts` every stage is counted, and an empty stratum is left open.
    """

    samples: Mapping[Distribution, Sample]
    precision = 1e-9

    def __init__(self, nesting: Nesting, data: Data, model: Any = None, only_counts: bool = False) -> None:
        self.samples = {source: data.whole_sample(source, scales) for source, scales in nesting.columns.items()}
        variables = {name for sample in self.samples.values() for name in sample.scales}
        discrete = data.discrete(variables)
        chains, samples, labels = with_twins(nesting.chains, self.samples)
        rows, completion = Rows(samples, nesting.fixed & discrete, data.seed, discrete == variables), None
        if any(sample.mechanism for sample in self.samples.values()):
            learners = model.lower() if isinstance(model, str) else "flexible"
            completion = Completion(rows, self.samples, discrete, "linear" if learners == "logistic" else learners)
            rows = completion.complete
        fitter = CrossFitter(rows, "flexible" if model is None else model)
        countable = discrete if model is None else frozenset()
        debiaser = Debiaser(rows, fitter, countable, 0 if only_counts else LEAST_IN_STRATUM)
        self.debiaser = debiaser
        self.layers = {name: list(_layers(chain, rows, labels)) for name, chain in chains.items()}
        ends = {name: debiaser.ends(layers) for name, layers in self.layers.items()}
        if completion:
            ends = {name: completion.augmented_ends(*each) for name, each in ends.items()}
            debiaser.descriptions |= completion.debiaser.descriptions
            debiaser.overlaps |= completion.debiaser.overlaps
        self.means = Means(nesting.formula, ends, rows)
        span = image(nesting.formula, self.means.spans(self.means.values[:, None])).span
        low, high, notes = span.low.item(), span.high.item(), nesting.notes
        if low != high and all(low is high for low, high, _ in ends.values()):
            notes += ("The estimand divides by a number that is 0 in these data.",)
        self.finding = Finding(
            method="doubly robust" if debiaser.descriptions else "frequencies",
            estimate=low if low == high else None,
            bounds=None if low == high else (low, high),
            model=fitter.name if debiaser.descriptions or model is not None else "",
            regressions=tuple(debiaser.descriptions),
            overlap=tuple(debiaser.overlaps.values()),
            notes=notes,
        )

    def interval(self, level: float, bootstrap: Bootstrap) -> Interval:
        clusters = self.means.rows.clusters
        units = "cases" if clusters is None else f"{clusters.max() + 1:,} clusters"
        return Interval(self.means.interval(level), f"the influence values of the {units}")


def _known_factor(rows: Rows, known: Known) -> np.ndarray:
    """The function in each row, or 0 where the row lacks one of its values."""
    cells = {pair: rows.cells[pair[0]] for pair in known.arguments if is_summed(pair)}
    factor, own = np.zeros(len(rows)), np.flatnonzero(rows.showing(name for name, _ in cells))
    factor[own] = weights_in(known, cells, rows.scales, own)
    return factor


def _pool(rows: Rows, stage: Stage, arm: list[Pair], shown: list[Pair]) -> Pool:
    read = [*stage.conditions, *stage.events, *(pair for known in stage.knowns for pair in known.arguments)]
    names = {name for name, _ in read if name in rows.cells}.union(stage.numbers)
    among = rows.having(stage.source, shown) & rows.showing(names)
    return Pool(among, tuple((pair[0], rows.cell(*pair)) for pair in arm))


def _layers(chain: Chain, rows: Rows, labels: Mapping[Distribution, str]) -> Iterator[Layer]:
    weigh = cache(partial(_known_factor, rows))
    for number, stage in enumerate(chain):
        arm, events = (
            sorted(pair for pair in side if not is_summed(pair)) for side in (stage.conditions, stage.events)
        )
        factor, extent = rows.having(stage.source, events).astype(float), np.array([not (events or stage.knowns), 1.0])
        factor *= math.prod(map(weigh, stage.knowns))
        outer = (each for other in chain[number + 1 :] for each in other.knowns)
        tilts = [weigh(each) for each in outer if {*filter(is_summed, each.arguments)} <= stage.conditions]
        for variable in stage.numbers:
            factor *= np.nan_to_num(rows.numbers(variable))
            extent = np.outer(extent, rows.scales[variable].numbers(variable))
        named = [*["those predictions"] * bool(number), *stage.numbers, *map("=".join, events)]
        table = filter(None, [labels[stage.source]])
        named += [f"the {each.function.kind} of {', '.join(dict(each.inputs))}" for each in stage.knowns]
        doses = doses_in(arm, rows, stage.source)
        shown = [pair for pair in arm if pair[0] in rows.indicated and pair[1] == SEEN]
        arm = [pair for pair in arm if pair[0] not in dict(doses) and pair not in shown]
        seen = [name for flag, _ in shown for name in rows.indicated[flag]]
        yield Layer(
            rows.having(stage.source, arm + shown),
            tuple(sorted(pair[0] for pair in stage.conditions if is_summed(pair))),
            factor,
            (extent.min(), extent.max()),
            ", ".join([*map("=".join, arm), *(f"{name} is seen" for name in seen), *table]),
            " and ".join(named),
            doses,
            tilt=np.prod(tilts, axis=0) if tilts else None,
            pool=partial(_pool, rows, stage, arm, shown) if arm and not (number or doses) else None,
        )
