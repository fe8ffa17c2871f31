"""Variables that an estimand only ever sums over together, taken as one with just the combinations that occur.

Thirty covariates have a billion combinations, and a table has no more of them than rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ctfcalc.estimation.data.samples import Sample, Scale, distinct_columns
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Event, variables_in
from ctfcalc.terms.formula import (
    Formula,
    Sum,
    Term,
    Value,
    children,
    factors_of,
    free_values,
    knowns_in,
    map_children,
    of_kind,
    summation,
    term,
    terms_in,
)

LEAST_COMBINATIONS = 256


@dataclass(frozen=True)
class Bundle:
    """Its first variable stands for all. The last of its values is any combination that no table has."""

    scales: Mapping[str, Scale]
    combinations: np.ndarray  # a row of codes for each variable

    def spelled_out(self, events: Iterable[Event]) -> tuple[Event, ...]:
        """The events, with the bundle's value as one for each of its variables."""
        spelled = []
        for event in events:
            if event.variable not in self.scales:
                spelled.append(event)
            elif int(event.value) < self.combinations.shape[1]:
                codes = zip(self.scales.items(), self.combinations[:, int(event.value)], strict=True)
                spelled += [Event(name, (), scale.values[code]) for (name, scale), code in codes]
        return tuple(sorted(spelled))


def companions(formula: Formula, scales: Mapping[str, Scale]) -> list[list[str]]:
    """The sets of variables to bundle: they have many combinations, and occur together in every term and sum."""
    terms = terms_in(formula)
    sums = of_kind(formula, Sum)
    barred = {variable for variable, _ in free_values(formula)} | {name for name in scales if scales[name].averaged}
    barred |= {each.variable for each in of_kind(formula, Value)}
    barred |= {variable for each in knowns_in(formula) for variable, _ in each.arguments}
    barred |= variables_in(e for each in terms for e in (*each.events[0].world, *each.events[: each.is_expectation]))
    places: dict[str, list[object]] = {name: [] for name in sorted(scales.keys() - barred)}
    for place, variable in _occurrences(formula):
        places.get(variable, []).append(place)
    for each in sums:
        drawn = [(e.variable, e.value) for f in factors_of(each.body) if isinstance(f, Term) for e in f.events]
        for pair in (pair for pair in each.names if drawn.count(pair) != 1):
            places.pop(pair[0], None)
    groups: dict[tuple[object, ...], list[str]] = {}
    for variable, own in places.items():
        if len(set(own)) == len(own):
            groups.setdefault(tuple(own), []).append(variable)
    sized = ((group, math.prod(len(scales[name]) for name in group)) for group in groups.values())
    return [group for group, size in sized if len(group) > 1 and size >= LEAST_COMBINATIONS]


def _occurrences(formula: Formula) -> Iterable[tuple[object, str]]:
    """Each mention of a variable, with its place: the sum that binds it, or its term, its side, and that sum."""
    pending: list[tuple[Formula, dict[tuple[str, str], int]]] = [(formula, {})]
    for number, (current, binders) in enumerate(pending):
        if isinstance(current, Sum):
            binders = binders | dict.fromkeys(current.names, number)
            yield from ((number, variable) for variable, _ in current.names)
        elif isinstance(current, Term):
            for side, events in enumerate(current):
                yield from (((number, side, binders.get((name, value))), name) for name, _, value in events)
        pending += [(child, binders) for child in children(current)]


def without(formula: Formula, variables: set[str]) -> Formula:
    if isinstance(formula, Term):
        return term(*([event for event in side if event.variable not in variables] for side in formula))
    if isinstance(formula, Sum):
        return summation([pair for pair in formula.names if pair[0] not in variables], without(formula.body, variables))
    return map_children(formula, lambda child: without(child, variables))


def bundled(group: list[str], samples: Mapping[Distribution, Sample]) -> tuple[Bundle, dict[Distribution, Sample]]:
    """The bundle of these variables, and the samples with it in their place."""
    holders = {source: sample for source, sample in samples.items() if group[0] in sample.cells}

    def column(name: str) -> np.ndarray:
        return np.concatenate([sample.cells[name] for sample in holders.values()])

    first, codes = distinct_columns(map(column, group))
    scale, changed = Scale(tuple(map(str, range(len(first) + 1)))), dict(samples)
    for source, sample in holders.items():
        own, codes = np.split(codes, [len(sample)])
        cells = {name: each for name, each in sample.cells.items() if name not in group} | {group[0]: own}
        scales = {name: sample.scales[name] for name in cells} | {group[0]: scale}
        changed[source] = replace(sample, cells=cells, scales=scales)
    scales = {name: next(iter(holders.values())).scales[name] for name in group}
    return Bundle(scales, np.array([column(name)[first] for name in group])), changed
