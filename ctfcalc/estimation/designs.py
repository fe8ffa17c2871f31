"""The stages of a chain as arrays: which rows each regression is fitted to, and on which features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.chains import Chain, Stage, is_summed
from ctfcalc.estimation.learners import Learner
from ctfcalc.estimation.samples import Sample, Scale
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Pair

MOST_FEATURES = 1000
MOST_DESIGN_CELLS = 100_000_000
CASES_PER_FEATURE = 5  # with fewer in one arm, a single regression serves all arms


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
    arms: set[str] = field(default_factory=set)

    def fittings(self, chain: Chain) -> list[Fitting]:
        fittings: list[Fitting] = []
        features: list[Pair] = []
        outcome = ""
        for stage in chain:
            sample = self.samples[stage.source]
            rows, own = self._rows_and_features(stage)
            factor = self._matching(sample, stage.events)[rows].astype(float)
            for variable in stage.numbers:
                scale, cells = self.scales[variable], sample.cells[variable][rows]
                factor *= cells if scale.averaged else scale.numbers(variable)[cells]
            if self.learner.is_classifier and own and not 0 <= factor.min() <= factor.max() <= 1:
                raise InputError(
                    f"the {self.learner.name} model needs an outcome from 0 to 1, unlike {stage.numbers[0]}",
                    "Use a model of means, such as --model linear, or ask for the probability of one value.",
                )
            design = self._design(sample, rows, [(variable, "\0") for variable, _ in own]) if own else None
            earlier = self._design(sample, rows, features) if any(map(is_summed, features)) else None
            fixed = self._design(sample, rows[:1], own) if own and not any(map(is_summed, own)) else None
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

    def _matching(self, sample: Sample, values: Iterable[Pair]) -> np.ndarray:
        matches = np.ones(len(sample), bool)
        for variable, value in (pair for pair in values if not is_summed(pair)):
            scale = self.scales[variable]
            matches &= sample.cells[variable] == (float(value) if scale.averaged else scale.code(value))
        return matches

    def _rows_and_features(self, stage: Stage) -> tuple[np.ndarray, list[Pair]]:
        """The cases that have the fixed categories or, if they cannot carry a regression of their own, all cases."""
        sample, conditions = self.samples[stage.source], sorted(stage.conditions)
        arm = [pair for pair in conditions if not is_summed(pair) and not self.scales[pair[0]].averaged]
        self.arms.update(dict(arm))
        features = [pair for pair in conditions if pair not in arm]
        rows, every = np.flatnonzero(self._matching(sample, arm)), np.arange(len(sample))
        if not features and len(rows):
            return rows, []
        if not arm:
            return rows, features
        rank = self._rank(sample, every, features)
        if self.learner.by_arm and self._carries_all_arms(sample, arm, features, rank):
            return rows, features
        if not features or self._rank(sample, every, conditions) < rank + sum(self._width(name) for name, _ in arm):
            listed = ", ".join(f"{variable}={value}" for variable, value in arm)
            raise InputError(
                f"no regression can tell the effect of {', '.join(dict(arm))}, which the other columns determine"
                if len(rows)
                else f"no case has {listed}, so no regression can speak of such cases",
                "Leave out --model to get the range that the data leave open.",
            )
        return every, conditions

    def _carries_all_arms(self, sample: Sample, arm: list[Pair], features: list[Pair], rank: int) -> bool:
        """Whether every arm can be fitted alone. So the two arms of a contrast are always treated alike."""
        sizes = [len(self.scales[variable]) for variable, _ in arm]
        keys = np.ravel_multi_index([sample.cells[variable] for variable, _ in arm], sizes)
        cases = np.bincount(keys, sample.cases, int(np.prod(sizes)))
        return cases.min() >= CASES_PER_FEATURE * rank and all(
            self._rank(sample, np.flatnonzero(keys == key), features) == rank for key in range(len(cases))
        )

    def _rank(self, sample: Sample, rows: np.ndarray, features: list[Pair]) -> int:
        design = self._design(sample, rows, [(variable, "\0") for variable, _ in features])
        products = design.T @ design
        norms = np.sqrt(products.diagonal().clip(min=1e-300))
        return int(np.linalg.matrix_rank(products / np.outer(norms, norms), tol=1e-9, hermitian=True))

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
            if not scale.averaged:
                cells = cells == np.arange(1, len(scale))
            elif self.learner.takes_fractions:  # the built-in models are better conditioned round zero
                cells = cells - self._centre(variable)
            design[:, column : column + step], column = cells, column + step
        return design

    def _centre(self, variable: str) -> float:
        return next(each.cells[variable].mean() for each in self.samples.values() if variable in each.cells)
