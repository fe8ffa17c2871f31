"""Complete rows that are weighted to stand for all (Robins, Rotnitzky & Zhao 1994).

This serves any estimand, and bounds. A debiased mean then takes in the other rows too: the mean of its influence values
over all rows is one more nested mean, with a layer for each indicator.
"""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.missingness import WITHOUT_STAND_INS
from ctfcalc.estimation.data.samples import Sample, Scale
from ctfcalc.estimation.result import Range
from ctfcalc.estimation.robust.learners import CrossFitter
from ctfcalc.estimation.robust.rows import Rows
from ctfcalc.estimation.robust.stages import LEAST_IN_STRATUM, Debiased, Debiaser, Layer, Residuals
from ctfcalc.terms.available import SEEN, Distribution


class Completion:
    """`complete` is the same rows, with the weight of those with gaps moved to the complete ones that are like them."""

    def __init__(
        self, rows: Rows, samples: Mapping[Distribution, Sample], discrete: frozenset[str], model: str = "flexible"
    ) -> None:
        self.rows, self.debiaser = rows, Debiaser(rows, CrossFitter(rows, model), discrete, LEAST_IN_STRATUM)
        self.layers = [_layers(rows, source, sample) for source, sample in samples.items() if sample.mechanism]
        weights = rows.weights.copy()
        for layers in self.layers:
            if not layers[0].rows.any():
                raise InputError("every row has a gap in a column that is needed, so none can stand for the others")
            table, own = layers[-1].rows, self.debiaser.weights(layers)
            weights[table] = own[table] * (rows.mass @ table)
        for arm in (each for each in self.debiaser.overlaps.values() if each.lacking):
            raise InputError(
                f"{arm.beyond:.0%} of the cases are unlike all those in which {arm.arm}, so none can stand in for them",
                WITHOUT_STAND_INS,
            )
        self.complete = copy(rows)
        self.complete.weights, self.complete.mass = weights, rows.cases * weights

    def augmented_ends(self, low: Debiased, high: Debiased, extent: Range) -> tuple[Debiased, Debiased, Range]:
        least = self._augmented(low, extent)
        return least, least if low is high else self._augmented(high, extent), extent

    def _augmented(self, mean: Debiased, extent: Range) -> Debiased:
        """A mean of the weighted rows, with what the rows with gaps tell of its error."""
        rows, influence = self.rows, np.sum([each.influence for each in mean.residuals], axis=0)
        value, added = mean.value, []
        for layers in self.layers:
            table, is_whole = layers[-1].rows, layers[0].rows
            own = influence * is_whole / self.complete.weights.clip(1e-300) * (rows.mass @ table)
            if np.ptp(own[is_whole]):
                first = layers[0]._replace(factor=own, extent=(own.min(), own.max()))
                better = self.debiaser.ends([first, *layers[1:]])[0]
                value += better.value - rows.cases @ (influence * table)
                change = np.sum([each.influence for each in better.residuals], axis=0) - influence * table
                none = np.zeros(len(rows))
                added.append(Residuals(change, none, sum(each.unseen for each in better.residuals), none))
        return Debiased(float(np.clip(value, *extent)), [*mean.residuals, *added])


def _layers(rows: Rows, source: Distribution, sample: Sample) -> list[Layer]:
    """From the complete rows out to all, each with one indicator fewer."""
    assert sample.mechanism
    ones, features = np.ones(len(rows)), sample.mechanism.complete
    layers = [Layer(rows.having(source), (), ones, (1, 1), "", "")]
    for each in sample.mechanism.indicators:
        seen = layers[-1].rows & rows.having(source, [(each.name, SEEN)])
        arm = f"{', '.join(each.variables)} {'is' if len(each.variables) == 1 else 'are'} seen"
        layers.append(Layer(seen, tuple(sorted(features)), ones, (1, 1), arm, "the influence values"))
        features += each.variables
    return layers[::-1]


def weighted(source: Distribution, whole: Sample, scales: Mapping[str, Scale], discrete: frozenset[str]) -> Sample:
    """The complete rows in some of the columns. A bootstrap takes the weights as known, and so errs wide."""
    rows = Rows({source: whole}, (), whole.seed, discrete.issuperset(whole.scales))
    rows = Completion(rows, {source: whole}, discrete).complete
    kept = rows.weights > 0
    cells = {name: rows.cells[name][kept] for name in scales}
    for name in whole.indicators.keys() & scales.keys():
        cells[name] = scales[name].filled(cells[name])
    counts = None if whole.counts is None else rows.cases[kept].astype(np.int64)
    return replace(
        whole,
        cells=cells,
        scales=scales,
        counts=counts,
        weights=rows.weights[kept] / np.average(rows.weights[kept], weights=counts),
        clusters=None if whole.clusters is None else whole.clusters[kept],
        indicators={name: flag for name, flag in whole.indicators.items() if flag in scales},
    )
