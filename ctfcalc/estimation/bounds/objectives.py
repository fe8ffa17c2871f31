"""A query as sums and ratios of the probabilities of conjunctions, which a linear program can bound."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from ctfcalc.bounding.splitting import Conjunction
from ctfcalc.errors import InputError
from ctfcalc.estimation.arithmetic import Ignorance
from ctfcalc.estimation.data.samples import Scale
from ctfcalc.estimation.spans import Span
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
    addition,
    map_children,
    power,
    term,
)
from ctfcalc.terms.formula import product as product_of
from ctfcalc.terms.substitution import substitute

MOST_SUMMANDS = 2000
Combination = dict[Conjunction, float]  # the sum of each probability times its coefficient
Linear = dict[Term, float]  # the same for terms, where one with no events is 1
CERTAIN = Term(())


class LinearRatio(NamedTuple):
    """The denominator is never negative, and an empty one is 1."""

    numerator: Combination
    denominator: Combination


class Objectives:
    """`formula` is the query with a name for each largest part that a program can bound. `ratios` define them."""

    def __init__(self, query: Formula, scale: Callable[[str], Scale]) -> None:
        self.scale = scale
        self.ratios: dict[str, list[LinearRatio]] = {}  # to be added up
        self.possible: dict[str, Span] = {}  # for each part, its range whatever the data
        self._parts: dict[object, tuple[Formula, float, float]] = {}  # by shape, with its slope and offset
        self.formula = self._divided(query)

    @property
    def conjunctions(self) -> list[Conjunction]:
        sides = (side for ratios in self.ratios.values() for ratio in ratios for side in ratio)
        return list(dict.fromkeys(conjunction for side in sides for conjunction in side))

    def _divided(self, formula: Formula) -> Formula:
        if (linear := self._linear(formula)) is not None:
            return formula if isinstance(formula, Number) else self._shared(formula, linear)
        if isinstance(formula, Ratio):
            above, below = (
                _by_condition(self._linear(side) or {}) for side in (formula.numerator, formula.denominator)
            )
            alike = len(above) == len(below) == 1 and above[0].denominator == below[0].denominator
            if alike and min(below[0].numerator.values()) >= 0:
                return self._named(formula, [LinearRatio(above[0].numerator, below[0].numerator)])
        divided = map_children(self._written_out(formula) if isinstance(formula, Sum) else formula, self._divided)
        if isinstance(divided, Product):
            return product_of(power(factor, count) for factor, count in Counter(divided.factors).items())
        return divided

    def _named(self, formula: Formula, ratios: list[LinearRatio]) -> Formula:
        name = next((name for name, known in self.ratios.items() if known == ratios), str(len(self.ratios)))
        self.ratios[name], self.possible[name] = ratios, Ignorance(self.scale, self.scale).evaluate(formula)
        return Part(name, ())

    def _shared(self, formula: Formula, linear: Linear) -> Formula:
        """A part for the linear form. Forms that determine each other, such as `p` and `1 - p`, use the same part."""
        reduced = _added(pair for each, factor in linear.items() for pair in self._without_first_value(each, factor))
        offset = reduced.pop(CERTAIN, 0)
        terms = sorted(each for each, factor in reduced.items() if factor)
        slope = reduced[terms[0]] if terms else 1
        shape = tuple((each, reduced[each] / slope) for each in terms)
        if shape not in self._parts:
            self._parts[shape] = self._named(formula, _by_condition(linear)), slope, offset
        part, own_slope, own_offset = self._parts[shape]
        factor = Fraction(slope) / Fraction(own_slope)
        shift = Fraction(offset) - factor * Fraction(own_offset)
        return addition([Number(shift), product_of([Number(factor), part])])

    def _without_first_value(self, each: Term, factor: float) -> list[tuple[Term, float]]:
        """The multiple of a term, with the probability of a variable's first value written as 1 less the others'."""
        if len(each.events) != 1 or (event := each.events[0]).value != self.scale(event.variable).values[0]:
            return [(each, factor)]
        others = (term([event._replace(value=value)], each.given) for value in self.scale(event.variable).values[1:])
        return [(CERTAIN, factor), *((other, -factor) for other in others)]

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
