"""School algebra on formulas, with probabilities as unknowns. It never makes a defined formula undefined."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from ctfcalc.terms.events import Event, Pair, own_setting
from ctfcalc.terms.formula import (
    ONE,
    ZERO,
    Addition,
    Extreme,
    Formula,
    Number,
    Part,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    addition,
    children,
    factors_of,
    free_values,
    operands_of,
    product,
    ratio,
    summation,
)
from ctfcalc.terms.keys import Key, key
from ctfcalc.terms.names import linked_groups
from ctfcalc.terms.substitution import substitute

MOST_MONOMIALS = 4096  # `equal` multiplies out no further


class Monomial(NamedTuple):
    """`coefficient * sum[names](tops / bottoms)`."""

    coefficient: Fraction
    names: list[Pair]
    tops: list[Formula]
    bottoms: list[Formula]

    def formula(self) -> Formula:
        coefficient, names, tops, bottoms = self
        body = ratio(product(tops), product(bottoms)) if bottoms else product(tops)
        body = summation(names, body) if names else body
        if coefficient is ONE.value or coefficient == 1:  # arithmetic on fractions is slow
            return body
        return product([Number(coefficient), body]) if coefficient else ZERO


def is_single_valued(events: Iterable[Event]) -> bool:
    """Whether each variable has one value. Constant mechanisms then show that the events are possible."""
    values: dict[str, str] = {}
    for event in events:
        if values.setdefault(event.variable, event.value) != event.value or (event.world and own_setting(event)):
            return False
    return True


def is_positive(formula: Formula) -> bool:
    """Whether the formula is above 0, for all values of its names, wherever every response is possible."""
    if isinstance(formula, Term):
        return not formula.is_expectation and is_single_valued(formula.events + formula.given)
    if isinstance(formula, Number):
        return formula.value > 0
    inner = children(formula)
    return all(map(is_positive, inner)) if inner else isinstance(formula, Part)


def _split(factors: Iterable[Formula]) -> Monomial:
    """A product's numbers, numerators and denominators. A ratio stays whole if its denominator may be 0."""
    coefficient = ONE.value
    tops: list[Formula] = []
    bottoms: list[Formula] = []
    pending = list(factors)[::-1]
    while pending:
        factor = pending.pop()
        if isinstance(factor, Term):
            tops.append(factor)
        elif isinstance(factor, Number):
            coefficient *= factor.value
        elif isinstance(factor, Product):
            pending += reversed(factor.factors)
        elif isinstance(factor, Ratio) and is_positive(factor.denominator):
            pending.append(factor.numerator)
            bottoms += factors_of(factor.denominator)
        else:
            tops.append(factor)
    return Monomial(coefficient, [], tops, bottoms)


def spread(formula: Formula) -> Monomial:
    """The formula as one sum over one fraction. An inner sum stays in place if its names are in use outside it."""
    coefficient, names, pending, bottoms = _split([formula])
    tops, taken = [], None
    pending.reverse()
    while pending:
        factor = pending.pop()
        if isinstance(factor, Sum):
            taken = free_values(formula) if taken is None else taken
            if taken.isdisjoint(factor.names):
                taken.update(factor.names)
                inner = _split([factor.body])
                coefficient = coefficient if inner.coefficient is ONE.value else coefficient * inner.coefficient
                names += factor.names
                pending += reversed(inner.tops)
                bottoms += inner.bottoms
                continue
        tops.append(factor)
    return Monomial(coefficient, names, tops, bottoms)


def cancel(monomial: Monomial) -> Monomial:
    """The monomial without the factors that stand both above and below the line."""
    if not monomial.bottoms:
        return monomial
    tops, bottoms = list(monomial.tops), []
    for bottom in monomial.bottoms:
        for index, top in enumerate(tops):
            if top == bottom or (type(top) is not Term and _are_alike(top, bottom)):
                del tops[index]
                break
        else:
            bottoms.append(bottom)
    return Monomial(monomial.coefficient, monomial.names, tops, bottoms)


def _are_alike(one: Formula, other: Formula) -> bool:
    if type(one) is not type(other) or free_values(one) != free_values(other):
        return False
    return key(one) == key(other)


def separate_sums(monomial: Monomial) -> Formula:
    """A sum for each group of factors that share names. The other factors stand outside."""
    coefficient, names, tops, bottoms = monomial
    summed, factors, count = set(names), tops + bottoms, len(names)
    mentions = [summed & free_values(factor) for factor in factors]
    if coefficient is ONE.value and all(mentions) and summed in mentions:  # one factor ties all together
        return monomial.formula()
    outside, sums = Monomial(coefficient, [], [], []), []
    for group in linked_groups([*zip(names), *mentions]):
        inner = Monomial(ONE.value, [], [], []) if group[0] < count else outside
        for index in group:
            if index < count:
                inner.names.append(names[index])
            else:
                (inner.tops if index - count < len(tops) else inner.bottoms).append(factors[index - count])
        if inner.names:
            sums.append(inner.formula())
    outside.tops.extend(sums)
    return cancel(outside).formula()


def tidy(formula: Formula) -> Formula:
    """The formula with numbers gathered, equal factors and operands cancelled, and constants taken out of sums.

    Raises ZeroDivisionError for a denominator that is 0.
    """
    if isinstance(formula, Term):
        return formula
    match formula:
        case Product(factors):
            return ZERO if ZERO in factors else cancel(_split(map(tidy, factors))).formula()
        case Ratio(numerator, denominator):
            top, bottom = _split([tidy(numerator)]), _split([tidy(denominator)])
            coefficient = top.coefficient if bottom.coefficient is ONE.value else top.coefficient / bottom.coefficient
            return cancel(Monomial(coefficient, [], top.tops + bottom.bottoms, top.bottoms + bottom.tops)).formula()
        case Sum(names, body):
            return separate_sums(cancel(spread(Sum(names, tidy(body)))))
        case Extreme(operands):
            return type(formula)(tuple(map(tidy, operands)))
        case Power(base, exponent):
            base = tidy(base)
            return Number(base.value**exponent) if isinstance(base, Number) else Power(base, exponent)
        case Addition(operands):
            alike: dict[Key, Monomial] = {}
            for operand in operands:
                for each in (_split([inner]) for inner in operands_of(tidy(operand))):
                    name = key(each._replace(coefficient=ONE.value).formula())
                    known = alike.get(name)
                    alike[name] = known._replace(coefficient=known.coefficient + each.coefficient) if known else each
            return addition(each.formula() for each in alike.values())
    return formula


def _multiplied_out(formula: Formula, unused: Iterator[str]) -> list[tuple[list[Pair], list[Formula]]]:
    """The summed names and the factors of each monomial. Every sum gets names of its own."""
    match formula:
        case Addition(operands):
            return [each for operand in operands for each in _multiplied_out(operand, unused)]
        case Sum(names, body):
            fresh = {name: next(unused) for name in names}
            bound = [(variable, value) for (variable, _), value in fresh.items()]
            return [(bound + inner, factors) for inner, factors in _multiplied_out(substitute(body, fresh), unused)]
        case Ratio(numerator, denominator):
            inverse = Ratio(ONE, _expanded(denominator, unused))
            return [(names, [*factors, inverse]) for names, factors in _multiplied_out(numerator, unused)]
        case Extreme(operands):
            return [([], [type(formula)(tuple(_expanded(operand, unused) for operand in operands))])]
        case Product() | Power():
            monomials: list[tuple[list[Pair], list[Formula]]] = [([], [])]
            for factor in [formula.base] * formula.exponent if isinstance(formula, Power) else formula.factors:
                choices = _multiplied_out(factor, unused)
                if len(monomials) * len(choices) > MOST_MONOMIALS:
                    return [([], [formula])]
                monomials = [(a + b, f + g) for a, f in monomials for b, g in choices]
            return monomials
    return [([], [formula])]


def _expanded(formula: Formula, unused: Iterator[str] | None = None) -> Formula:
    if unused is None:
        taken = {name for _, name in free_values(formula)}
        unused = (name for index in itertools.count() if (name := f"_{index}") not in taken)
    monomials = _multiplied_out(formula, unused)
    return tidy(Addition(tuple(summation(names, product(factors)) for names, factors in monomials)))


def expand(formula: Formula) -> Formula:
    """The formula multiplied out and tidied, so that operands cancel across brackets and sums.

    Its summed names are not fit to print: see `rename_sums`.
    """
    return _expanded(tidy(formula))


def equal(one: Formula, other: Formula) -> bool:
    """Whether algebra alone shows the formulas to be equal."""
    if one == other:
        return True
    first, second = tidy(one), tidy(other)
    if first == second or key(first) == key(second):
        return True
    return key(expand(first)) in (key(_expanded(each)) for each in (second, other))
