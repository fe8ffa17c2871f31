"""Clearing an equation of its fractions, as when both sides are put over a common denominator."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.proofs.checking.alignment import differing
from ctfcalc.proofs.checking.links import safe_divisors
from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.formula import (
    Addition,
    Formula,
    Power,
    Product,
    Ratio,
    addition,
    factors_of,
    product,
)

MOST_DENOMINATORS = 12  # factors of a common denominator


class _Fraction(NamedTuple):
    top: Formula
    bottoms: list[Formula]  # none of which can be 0


def _common(fractions: list[_Fraction]) -> tuple[list[Formula], list[Formula]]:
    """The numerators over the least common denominator, and its factors."""
    common: list[Formula] = []
    for _, bottoms in fractions:
        common += differing(common, bottoms)[2]
        if len(common) > MOST_DENOMINATORS:
            raise OverflowError
    return [product([top, *differing(common, bottoms)[1]]) for top, bottoms in fractions], common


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


def cleared(before: Formula, after: Formula, problem: Problem) -> tuple[Formula, Formula] | None:
    """Both formulas times their common denominator, if they have one. It is not 0 where `before` has a value."""
    is_safe = safe_divisors(before, problem)
    try:
        (one, other), common = _common([_fraction(side, is_safe) for side in (before, after)])
    except OverflowError:
        return None
    return (tidy(one), tidy(other)) if common else None
