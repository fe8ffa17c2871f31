"""A query as sums and ratios of the probabilities of conjunctions, which a linear program can bound.

Conditional queries, sums, differences and ratios are each one program. Any function of one such part takes its range
over that part's bounds. In other arithmetic each part is bounded alone, so the result may not be sharp.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from ctfcalc.bounding.linear import CERTAIN, Linear, linear_form, mean_as_sum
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
    free_values,
    map_children,
    power,
    term,
)
from ctfcalc.terms.formula import product as product_of
from ctfcalc.terms.names import unused_name
from ctfcalc.terms.substitution import substitute

MOST_SUMMANDS = 2000
Combination = dict[Conjunction, float]  # the sum of each probability times its coefficient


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
        self._parts: dict[object, tuple[Formula, Fraction, Fraction]] = {}  # by shape, with its slope and offset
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
        offset = reduced.pop(CERTAIN, Fraction(0))
        terms = sorted(each for each, factor in reduced.items() if factor)
        slope = reduced[terms[0]] if terms else Fraction(1)
        shape = tuple((each, reduced[each] / slope) for each in terms)
        if shape not in self._parts:
            self._parts[shape] = self._named(formula, _by_condition(linear)), slope, offset
        part, own_slope, own_offset = self._parts[shape]
        factor = slope / own_slope
        shift = offset - factor * own_offset
        return addition([Number(shift), product_of([Number(factor), part])])

    def _without_first_value(self, each: Term, factor: Fraction) -> list[tuple[Term, Fraction]]:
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

    def _in_numbers(self, formula: Formula) -> Formula:
        """The formula with its sums and means written out over the table's values."""
        match formula:
            case Term((outcome, *_)) if formula.is_expectation:
                total = mean_as_sum(formula, unused_name(outcome.variable, {v for _, v in free_values(formula)}))
                cases = (substitute(total.body, {total.names[0]: v}) for v in self.scale(outcome.variable).values)
                return self._in_numbers(addition(cases))
            case Sum():
                return self._in_numbers(self._written_out(formula))
            case Value(variable, name):
                return Number(Fraction(Scale((name,)).numbers(variable)[0]))
        return map_children(formula, self._in_numbers)

    def _linear(self, formula: Formula) -> Linear | None:
        return linear_form(self._in_numbers(formula))


def _added(pairs: Iterable[tuple[Term, Fraction]]) -> Linear:
    total: Linear = {}
    for key, coefficient in pairs:
        total[key] = total.get(key, 0) + coefficient
    return total


def _by_condition(linear: Linear) -> list[LinearRatio]:
    numerators: dict[Conjunction, Combination] = {}
    for (events, given), coefficient in linear.items():
        numerator, both = numerators.setdefault(given, {}), term(events + given).events
        numerator[both] = numerator.get(both, 0) + float(coefficient)
    return [LinearRatio(numerator, {given: 1} if given else {}) for given, numerator in numerators.items()]
