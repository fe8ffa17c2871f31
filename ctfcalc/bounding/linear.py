"""A query as linear forms in probabilities: the objectives of the program, for the formulas and for `estimate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Number,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    product,
    ratio,
    summation,
    term,
    terms_in,
)

CERTAIN = Term(())
Linear = dict[Term, Fraction]  # the sum of each term times its coefficient, where CERTAIN is 1


class Weight(NamedTuple):
    """What stands round a part: `sum[names](tops * part) / bottoms`. Inside a sum, a divisor is among the tops."""

    names: tuple[Pair, ...] = ()
    tops: tuple[Formula, ...] = ()
    bottoms: tuple[Formula, ...] = ()

    def around(self, part: Formula) -> Formula:
        """The part stays a node of its own, so that a bound can take its place."""
        body = summation(self.names, Product((*self.tops, part)) if self.tops else part)
        return ratio(body, product(self.bottoms))


Share = tuple[Fraction, Weight, Formula]  # a multiple of one term, or of a formula that is not linear


def mean_as_sum(mean: Term, name: str) -> Sum:
    """Σ_y y P(y | w), from E(Y | w)."""
    variable, world, _ = mean.events[0]
    return Sum(((variable, name),), product([Value(variable, name), term([Event(variable, world, name)], mean.given)]))


def _worked_out(formula: Formula) -> Formula:
    """The number that a formula with no term comes to."""
    try:
        return formula if terms_in(formula) else tidy(formula)
    except ZeroDivisionError:
        return formula


def shares(formula: Formula, varies: Callable[[Formula], object]) -> Iterator[Share]:
    """What the formula adds up. A factor or a divisor that does not vary goes into the weight."""
    match formula := _worked_out(formula):
        case Number(value):
            yield value, Weight(), CERTAIN
        case Product((Number(value), *others)):
            yield from ((k * value, weight, each) for k, weight, each in shares(product(others), varies))
        case Addition(operands):
            yield from (share for operand in operands for share in shares(operand, varies))
        case Ratio(top, bottom) if not varies(bottom):
            divisor = _worked_out(bottom)
            for k, weight, each in shares(top, varies):
                if isinstance(divisor, Number) and divisor.value:
                    yield k / divisor.value, weight, each
                else:
                    yield k, weight._replace(bottoms=(*weight.bottoms, bottom)), each
        case Sum(names, body) if varies(formula):
            for k, (own, tops, bottoms), each in shares(body, varies):
                inside = [Ratio(ONE, bottom) for bottom in bottoms]
                yield k, Weight(tuple(sorted({*own, *names})), (*tops, *inside)), each
        case Product(factors) if len(varying := list(filter(varies, factors))) == 1:
            steady = [_worked_out(each) for each in factors if each not in varying]
            numbers = tidy(product(each for each in steady if isinstance(each, Number)))
            others = [each for each in steady if not isinstance(each, Number)]
            assert isinstance(numbers, Number)
            for k, weight, each in shares(varying[0], varies):
                yield k * numbers.value, weight._replace(tops=(*others, *weight.tops)), each
        case _:
            yield Fraction(1), Weight(), formula


def linear_form(formula: Formula) -> Linear | None:
    """The formula as a combination of its terms, if it is one."""
    linear = Linear()
    for k, weight, each in shares(formula, terms_in):
        if weight != Weight() or not isinstance(each, Term):
            return None
        linear[each] = linear.get(each, 0) + k
    return linear
