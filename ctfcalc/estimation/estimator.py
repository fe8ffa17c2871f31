"""The protocol that every estimator follows, and the estimand that most of them are given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.samples import Sample
from ctfcalc.estimation.data.usage import conditions_of, source_of
from ctfcalc.estimation.result import Finding, Interval
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Pair, Root
from ctfcalc.terms.formula import Definition, Formula, free_values, terms_in


class Estimator(Protocol):
    """One way from the tables to a number or a range. Making one does the work for the data as they are.

    It gets its rows from `Data.sample` alone, and must not count on a table to have every value of a variable: a
    trial may have one arm. What no table shows is left open or refused.

    `reporting.report` does the rest for all estimators alike.
    """

    finding: Finding
    samples: Mapping[Distribution, Sample]  # the rows that it used
    precision: float  # its arithmetic cannot tell apart numbers that differ by this share of the query's range

    def interval(self, level: float, bootstrap: Bootstrap) -> Interval | None:
        """A confidence interval for the finding, or None if the data allow none.

        An estimator that resamples hands its draws to `bootstrap`. One with a formula for its variance ignores it.
        """


@dataclass(frozen=True)
class Estimand:
    """A formula, the distributions that it reads, and the values of the query's names."""

    formula: Formula
    parts: tuple[Definition, ...]
    available: Available
    values: Mapping[Pair, str]

    @property
    def formulas(self) -> list[Formula]:
        return [self.formula, *(part.value for part in self.parts)]

    def lone_arm(self, samples: Mapping[Distribution, Sample]) -> str:
        """The values that a term is given, if just one case or cluster has them. Its noise cannot then be seen."""
        for term in terms_in(self.formula):
            sample = samples[source_of(term, self.available)]
            scales = {name: scale for name, scale in sample.scales.items() if not scale.averaged}
            arm = {
                name: value
                for name, _, symbol in conditions_of(term)
                if name in scales and (value := self.values.get((name, symbol), "")) in scales[name]
            }
            rows = np.ones(len(sample), bool)
            for name, value in arm.items():
                rows &= sample.cells[name] == scales[name].code(value)
            size = sample.cases @ rows if sample.clusters is None else len(np.unique(sample.clusters[rows]))
            if size == 1:
                listed = ", ".join(f"{name}={value}" for name, value in arm.items())
                unit = "case" if sample.clusters is None else "cluster"
                return f"only one {unit} has {listed}" if arm else f"there is only one {unit}"
        return ""

    def arbitrary(self, data: Data) -> list[Pair]:
        """The names for which any value will do, such as the `z` in the napkin graph's estimand."""
        inside = (free_values(part.value).difference(part.for_all) for part in self.parts)
        added = free_values(self.formula).union(*inside).difference(self.values)
        added = {pair for pair in added if not isinstance(pair[0], Root)}
        return sorted(pair for pair in added if data.is_continuous(pair[0]) or pair[1] not in data.scale(pair[0]))


def arbitrary_notes(choices: Sequence[Mapping[Pair, str]]) -> tuple[str, ...]:
    first = choices[0]
    if len(choices) > 1:
        use = f"pools {len(choices)} choices, weighted by how often the values occur"
    else:
        use = "uses " + ", ".join(f"{variable}={value}" for (variable, _), value in first.items())
    names = ", ".join(sorted({variable for variable, _ in first}))
    return (f"The estimand holds for any value of {names}. The result {use}.",) if first else ()
