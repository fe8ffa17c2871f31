"""Clearing an equation of its fractions, as when both sides are put over a common denominator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ctfcalc.calculus.kernel.definedness import Definedness
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.formula import Addition, Formula, Power, Product, Ratio, addition, factors_of, product
from ctfcalc.terms.keys import key

MOST_DENOMINATORS = 12  # factors of a common denominator


class _Fraction(NamedTuple):
    top: Formula
    bottoms: list[Formula]  # none of which is 0


def _beyond(factors: list[Formula], others: list[Formula]) -> list[Formula]:
    """The factors that are left when each of the others has cancelled one."""
    spelling = {key(factor): factor for factor in factors}
    return [spelling[each] for each in (Counter(map(key, factors)) - Counter(map(key, others))).elements()]


def _common(fractions: list[_Fraction]) -> tuple[list[Formula], list[Formula]]:
    """The numerators over the least common denominator, and its factors."""
    common: list[Formula] = []
    for _, bottoms in fractions:
        common += _beyond(bottoms, common)
        if len(common) > MOST_DENOMINATORS:
            raise OverflowError
    return [product([top, *_beyond(common, bottoms)]) for top, bottoms in fractions], common


def _fraction(formula: Formula, is_safe: Callable[[Formula], bool]) -> _Fraction:
    match formula:
        case Ratio(numerator, denominator) if is_safe(denominator):
            above, below = (_fraction(side, is_safe) for side in (numerator, denominator))
            return _Fraction(product([above.top, *below.bottoms]), [*above.bottoms, *factors_of(below.top)])
        case Product(factors):
            parts = [_fraction(factor, is_safe) for factor in factors]
            return _Fraction(product(top for top, _ in parts), [each for _, bottoms in parts for each in bottoms])
        case Power(base, exponent) if exponent <= MOST_DENOMINATORS:
            return _fraction(Product((base,) * exponent), is_safe)
        case Addition(operands):
            tops, common = _common([_fraction(operand, is_safe) for operand in operands])
            return _Fraction(addition(tops), common)
    return _Fraction(formula, [])


def cleared(one: Formula, other: Formula, problem: Problem) -> tuple[Formula, Formula] | None:
    """Both formulas times their common denominator, if they have one. It is not 0 where both have a value."""
    definedness = Definedness(problem)
    known = [risk.divisor for side in (one, other) for risk in definedness.risks(side) if not risk.guards + risk.names]

    def is_safe(denominator: Formula) -> bool:
        bases = (each.base if isinstance(each, Power) else each for each in factors_of(denominator))
        return all(each in known or definedness.is_nonzero(each) for each in bases)

    try:
        (left, right), common = _common([_fraction(side, is_safe) for side in (one, other)])
    except OverflowError:
        return None
    return (tidy(left), tidy(right)) if common else None
