"""A query as sums and ratios of the probabilities of conjunctions, which a linear program can bound."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import product
from typing import NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.samples import Scale
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import (
    Addition,
    Formula,
    Number,
    Part,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    map_children,
    term,
)
from ctfcalc.terms.substitution import substitute

MOST_SUMMANDS = 2000
Conjunction = tuple[Event, ...]
Combination = dict[Conjunction, float]  # the sum of each probability times its coefficient
Linear = dict[Term, float]  # the same for terms, where one with no events is 1
CERTAIN = Term(())


class LinearRatio(NamedTuple):
    """The denominator is never negative, and an empty one is 1."""

    numerator: Combination
    denominator: Combination


class Objectives:
    """`formula` is the query with a name for each largest part that a program can bound. `quotients` define them."""

    def __init__(self, query: Formula, scale: Callable[[str], Scale]) -> None:
        self.scale = scale
        self.quotients: dict[str, list[LinearRatio]] = {}  # to be added up
        self.formula = self._divided(query)

    @property
    def conjunctions(self) -> list[Conjunction]:
        sides = (side for quotients in self.quotients.values() for quotient in quotients for side in quotient)
        return list(dict.fromkeys(conjunction for side in sides for conjunction in side))

    def _divided(self, formula: Formula) -> Formula:
        if (linear := self._linear(formula)) is not None:
            return formula if isinstance(formula, Number) else self._keyed(_by_condition(linear))
        if isinstance(formula, Ratio):
            above, below = (
                _by_condition(self._linear(side) or {}) for side in (formula.numerator, formula.denominator)
            )
            alike = len(above) == len(below) == 1 and above[0].denominator == below[0].denominator
            if alike and min(below[0].numerator.values()) >= 0:
                return self._keyed([LinearRatio(above[0].numerator, below[0].numerator)])
        return map_children(self._written_out(formula) if isinstance(formula, Sum) else formula, self._divided)

    def _keyed(self, quotients: list[LinearRatio]) -> Formula:
        key = Part(str(len(self.quotients)), ())
        self.quotients[key.name] = quotients
        return key

    def _written_out(self, formula: Sum) -> Addition:
        domains = [self.scale(variable).values for variable, _ in formula.names]
        if math.prod(map(len, domains)) > MOST_SUMMANDS:
            raise InputError(f"the query is a sum of more than {MOST_SUMMANDS:,} terms, too many to bound")
        cases = (dict(zip(formula.names, values, strict=True)) for values in product(*domains))
        return Addition(tuple(substitute(formula.body, case) for case in cases))

    def _linear(self, formula: Formula) -> Linear | None:
        match formula:
            case Term((outcome, *_), given) if formula.is_expectation:
                scale = self.scale(outcome.variable)
                numbers = zip(scale.values, scale.numbers(outcome.variable), strict=True)
                return {term([outcome._replace(value=value)], given): number for value, number in numbers}
            case Term():
                return {formula: 1}
            case Number(value):
                return {CERTAIN: float(value)}
            case Value(variable, name):
                return {CERTAIN: Scale((name,)).numbers(variable)[0]}
            case Sum():
                return self._linear(self._written_out(formula))
            case Addition(operands):
                forms = list(map(self._linear, operands))
                return None if None in forms else _added(pair for form in forms for pair in (form or {}).items())
            case Product(factors):
                return _multiplied(list(map(self._linear, factors)))
            case Ratio(numerator, Number(value)) if value:
                return _multiplied([self._linear(numerator), {CERTAIN: 1 / float(value)}])
        return None


def _added(pairs: Iterable[tuple[Term, float]]) -> Linear:
    total: Linear = {}
    for key, coefficient in pairs:
        total[key] = total.get(key, 0) + coefficient
    return total


def _multiplied(forms: list[Linear | None]) -> Linear | None:
    varying = [form for form in forms if form is None or set(form) != {CERTAIN}]
    if len(varying) > 1 or None in varying:
        return None
    factor = math.prod(form[CERTAIN] for form in forms if form and set(form) == {CERTAIN})
    return {key: factor * value for key, value in (varying[0] or {} if varying else {CERTAIN: 1}).items()}


def _by_condition(linear: Linear) -> list[LinearRatio]:
    numerators: dict[Conjunction, Combination] = {}
    for (events, given), coefficient in linear.items():
        numerator, both = numerators.setdefault(given, {}), term(events + given).events
        numerator[both] = numerator.get(both, 0) + coefficient
    return [LinearRatio(numerator, {given: 1} if given else {}) for given, numerator in numerators.items()]
