"""The stages of a chain as arrays: which rows each regression is fitted to, and on which features."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.knowns import weights_in
from ctfcalc.estimation.data.samples import Sample, Scale
from ctfcalc.estimation.regression.chains import SUMMED, Chain, Stage, is_summed
from ctfcalc.estimation.regression.learners import Learner
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Pair

MOST_FEATURES = 1000
MOST_DESIGN_CELLS = 100_000_000
CASES_PER_FEATURE = 5  # with fewer in one arm, a single regression serves all arms
OPEN_SHARE = 1e-3  # of a row to predict for, that may lie outside the span of the fitted rows
RANGE_INSTEAD = "Leave out --estimator and --model to get the range that the data leave open."


class Fitting(NamedTuple):
    """A stage, ready to fit. With no design it is a plain mean."""

    source: Distribution
    rows: np.ndarray  # the indexes of those that it is fitted to
    factor: np.ndarray  # what multiplies the earlier stage's prediction, in each of those
    weights: np.ndarray | None  # their sampling weights
    design: np.ndarray | None
    earlier: np.ndarray | None  # the earlier stage's design in these rows, if it has one
    fixed: np.ndarray | None  # the one row to predict for, if no condition is summed


@dataclass
class Designs:
    """Turns stages into arrays, and describes them."""

    samples: Mapping[Distribution, Sample]
    scales: Mapping[str, Scale]
    learner: Learner
    descriptions: dict[str, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    arms: set[str] = field(default_factory=set)

    def fittings(self, chain: Chain) -> list[Fitting]:
        fittings: list[Fitting] = []
        features: list[Pair] = []
        outcome = ""
        for stage in chain:
            sample = self.samples[stage.source]
            rows, own = self._rows_and_features(stage)
            factor = self._matching(sample, stage.events)[rows].astype(float)
            for known in stage.knowns:
                read = {pair: sample.cells[pair[0]] for pair in known.arguments if is_summed(pair)}
                factor *= weights_in(known, read, self.scales, rows)
            for variable in stage.numbers:
                scale, cells = self.scales[variable], sample.cells[variable][rows]
                factor *= cells if scale.averaged else scale.numbers(variable)[cells]
            if self.learner.is_classifier and own and not 0 <= factor.min() <= factor.max() <= 1:
                raise InputError(
                    f"the {self.learner.name} model needs an outcome from 0 to 1, unlike {stage.numbers[0]}",
                    "Use a model of means, such as --model linear, or ask for the probability of one value.",
                )
            design = self._design(sample, rows, [(variable, SUMMED) for variable, _ in own]) if own else None
            earlier = self._design(sample, rows, features) if any(map(is_summed, features)) else None
            fixed = self._design(sample, rows[:1], own) if own and not any(map(is_summed, own)) else None
            if earlier is not None and (fitted := fittings[-1].design) is not None:
                self._require_settled(fitted, earlier[factor != 0], features)
            if design is not None and fixed is not None:
                self._require_settled(design, fixed, own)
            weights = None if sample.weights is None else sample.weights[rows]
            fittings.append(Fitting(stage.source, rows, factor, weights, design, earlier, fixed))
            named = [*stage.numbers, *(f"{pair[0]}={pair[1]}" for pair in sorted(stage.events) if not is_summed(pair))]
            outcome = " and ".join([*filter(None, [outcome and "those predictions"]), *named])
            if own:
                self._describe(stage, outcome, own)
            features = own
        return fittings

    def _describe(self, stage: Stage, outcome: str, features: list[Pair]) -> None:
        names = [f"{name} (categories)" if self._width(name) > 1 else name for name, _ in features]
        arms = sorted(variable for variable, _ in stage.conditions.difference(features))
        within = f", fitted apart for each value of {', '.join(arms)}" if arms else ""
        self.descriptions[f"{outcome} on {', '.join(names)}{within}"] = None
        terms = [pair[0] for pair in features if not is_summed(pair)]
        if terms and len(features) > 1 and self.learner.takes_fractions:
            way = "--interactions fits each value apart, unless it is continuous."
            if self.learner.by_arm:
                way = "It is continuous, or one of its values has too few or too uniform cases for a fit of its own."
            self.notes[
                f"One regression serves all values of {' and '.join(terms)}, which forces the effect"
                f"{' on the log odds' * self.learner.is_classifier} to be alike whatever the other terms are. {way}"
            ] = None

    def _require_settled(self, design: np.ndarray, asked: np.ndarray, features: list[Pair]) -> None:
        """Refuse predictions that depend on coefficients which collinear columns leave undetermined."""
        norms, directions = _open_directions(design)
        if not directions.size:
            return
        rows = asked / norms
        beyond = abs(rows @ directions @ directions.T) > OPEN_SHARE * np.linalg.norm(rows, axis=1, keepdims=True)
        owners = [name for name, _ in features for _ in range(self._width(name))]
        if names := dict.fromkeys(compress(owners, beyond.any(axis=0)[1:])):
            raise InputError(
                f"no regression can tell the effect of {' or '.join(names)}: "
                "the other columns determine it, or no case has a value that is needed",
                RANGE_INSTEAD,
            )

    def _matching(self, sample: Sample, values: Iterable[Pair]) -> np.ndarray:
        matches = np.ones(len(sample), bool)
        for variable, value in (pair for pair in values if not is_summed(pair)):
            scale = self.scales[variable]
            matches &= sample.cells[variable] == (float(value) if scale.averaged else scale.code(value))
        return matches

    def _rows_and_features(self, stage: Stage) -> tuple[np.ndarray, list[Pair]]:
        """The rows to fit and the regressors: one arm's rows without the treatment, or all rows with it."""
        sample, conditions = self.samples[stage.source], sorted(stage.conditions)
        arm = [pair for pair in conditions if not is_summed(pair) and not self.scales[pair[0]].averaged]
        self.arms.update(dict(arm))
        features = [pair for pair in conditions if pair not in arm]
        if arm and features and not (self.learner.by_arm and self._can_fit_each_arm(sample, arm, features)):
            return np.arange(len(sample)), conditions
        if not len(rows := np.flatnonzero(self._matching(sample, arm))):
            listed = ", ".join(f"{variable}={value}" for variable, value in arm)
            raise InputError(f"no case has {listed}, so no regression can speak of such cases", RANGE_INSTEAD)
        return rows, features

    def _can_fit_each_arm(self, sample: Sample, arm: list[Pair], features: list[Pair]) -> bool:
        """Whether every arm can be fitted alone. So the two arms of a contrast are always treated alike."""
        rank = self._rank(sample, np.arange(len(sample)), features)
        arms = sample.strata([variable for variable, _ in arm])
        return len(arms) == math.prod(len(self.scales[variable]) for variable, _ in arm) and all(
            sample.cases[rows].sum() >= CASES_PER_FEATURE * rank and self._rank(sample, rows, features) == rank
            for rows in arms
        )

    def _rank(self, sample: Sample, rows: np.ndarray, features: list[Pair]) -> int:
        design = self._design(sample, rows, [(variable, SUMMED) for variable, _ in features])
        return design.shape[1] - _open_directions(design)[1].shape[1]

    def _width(self, variable: str) -> int:
        return 1 if self.scales[variable].averaged else len(self.scales[variable]) - 1

    def _design(self, sample: Sample, rows: np.ndarray, features: list[Pair]) -> np.ndarray:
        """A column of ones, one for each quantity, and one for each category but the first."""
        width = 1 + sum(self._width(variable) for variable, _ in features)
        if width > MOST_FEATURES or width * len(rows) > MOST_DESIGN_CELLS:
            widest = max(dict(features), key=self._width)
            raise InputError(
                f"the regression would have {width:,} coefficients for {len(rows):,} rows, which is too large",
                f"{widest} has {len(self.scales[widest]):,} values: merge some, or read it as a number with --type.",
            )
        design, column = np.ones((len(rows), width), order="F"), 1
        for variable, value in features:
            scale, step = self.scales[variable], self._width(variable)
            if is_summed((variable, value)):
                cells = sample.cells[variable][rows, None]
            else:
                cells = np.array(float(value) if scale.averaged else scale.code(value))
                if scale.averaged and not float(scale.values[0]) <= float(value) <= float(scale.values[-1]):
                    raise InputError(
                        f"{variable}={value} is outside the data, which run from {' to '.join(scale.values)}",
                        "A regression would only guess there. Ask about a value within that range.",
                    )
            if not scale.averaged:
                cells = cells == np.arange(1, len(scale))
            elif self.learner.takes_fractions:  # the built-in models are better conditioned round zero
                cells = cells - self._centre(variable)
            design[:, column : column + step], column = cells, column + step
        return design

    def _centre(self, variable: str) -> float:
        return next(each.cells[variable].mean() for each in self.samples.values() if variable in each.cells)


def _open_directions(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns' lengths, and the combinations of the columns, scaled by those, that are zero in every row."""
    products = design.T @ design
    norms = np.sqrt(products.diagonal() + (products.diagonal() == 0))
    sizes, directions = np.linalg.eigh(products / np.outer(norms, norms))
    return norms, directions[:, sizes < 1e-9]
