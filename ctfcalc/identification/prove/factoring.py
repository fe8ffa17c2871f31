"""Laying a formula out as textbooks do, by algebra alone."""

from collections import Counter

from ctfcalc.calculus.kernel.definedness import stays_defined
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.terms.algebra import Monomial, expand, spread
from ctfcalc.terms.explicit import is_negative
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Product,
    Ratio,
    Sum,
    Term,
    addition,
    free_values,
    map_children,
    operands_of,
    product,
    summation,
)
from ctfcalc.terms.keys import key


def lay_out(formula: Formula) -> Formula:
    """An equal formula that is easier to read.

    Shared sums and factors are taken out of differences. A sum over a second value of a variable, as in the front-door
    formula, is moved innermost.
    """
    if type(formula) is Term:
        return formula
    if isinstance(formula, Addition):
        if is_negative(formula.operands[0]):
            formula = Addition(tuple(sorted(formula.operands, key=is_negative)))
        formula = _factored(formula)
    formula = map_children(formula, lay_out)
    if not isinstance(formula, Sum) or len(formula.names) == 1 or not isinstance(formula.body, Product):
        return formula
    mentions = list(map(free_values, formula.body.factors))
    values = set().union(*mentions)
    one_value = dict(values)
    repeated = {variable for variable, _ in values.difference(one_value.items())}
    if not (inner := {name for name in formula.names if name[0] in repeated}):
        return formula
    inside: list[Formula] = []
    outside: list[Formula] = []
    for factor, own in zip(formula.body.factors, mentions, strict=True):
        (outside if inner.isdisjoint(own) else inside).append(factor)
    if not inside or not outside or len(inner) == len(formula.names):
        return formula
    return summation(set(formula.names) - inner, product([*outside, summation(inner, product(inside))]))


def presented(formula: Formula, problem: Problem) -> Formula:
    """`lay_out`, unless that may leave the formula without a value."""
    laid_out = lay_out(formula)
    return laid_out if laid_out != formula and stays_defined(formula, laid_out, problem) else formula


def _without(monomial: Monomial, factors: list[Formula]) -> Monomial:
    return Monomial(monomial.coefficient, [], list((Counter(monomial.tops) - Counter(factors)).elements()), [])


def _bracket(monomials: list[Monomial]) -> Formula:
    return addition(each.formula() for each in monomials)


def _brackets(monomials: list[Monomial]) -> list[Formula]:
    """Factors whose product is the sum of the monomials: ac - ad - bc + bd is (a - b)(c - d)."""
    first = monomials[0]
    for factor in first.tops if len(first.tops) > 1 else ():
        right = [_without(each, [factor]) for each in monomials if factor in each.tops]
        right = [each._replace(coefficient=each.coefficient / first.coefficient) for each in right]
        left = [_without(each, right[0].tops) for each in monomials if Counter(right[0].tops) <= Counter(each.tops)]
        if len(left) * len(right) == len(monomials) and min(len(left), len(right)) > 1:
            both = Product((_bracket(left), _bracket(right)))
            if key(expand(both)) == key(expand(_bracket(monomials))):
                return [*_brackets(left), *_brackets(right)]
    return [_bracket(monomials)]


def _factored(formula: Addition) -> Formula:
    first, *others = monomials = [spread(operand) for operand in formula.operands]
    if any(sorted(m.names) != sorted(first.names) or Counter(m.bottoms) != Counter(first.bottoms) for m in others):
        return formula
    shared = Counter(first.tops)
    for other in others:
        shared &= Counter(other.tops)
    common = list(shared.elements())
    brackets = _brackets([_without(each, common) for each in monomials])
    if len(brackets) == 1 and not common and not first.bottoms:
        return formula
    place = next((index for index, top in enumerate(first.tops) if top not in shared), 0)
    return Monomial(ONE.value, first.names, [*common[:place], *brackets, *common[place:]], first.bottoms).formula()


def _fraction(formula: Formula) -> tuple[Formula, list[Formula]]:
    """The formula's numerator, and the denominators that can stand outside all its sums."""
    if isinstance(formula, Ratio):
        return formula.numerator, [formula.denominator]
    if isinstance(formula, Product):
        tops, bottoms = zip(*map(_fraction, formula.factors), strict=True)
        return product(tops), [each for own in bottoms for each in own]
    if isinstance(formula, Sum):
        top, own = _fraction(formula.body)
        if free_values(product(own)).isdisjoint(formula.names):
            return Sum(formula.names, top), own
    return formula, []


def one_fraction(formula: Formula) -> Ratio | None:
    """The formula over the denominator that all its operands share, if they do, with the numerator multiplied out."""
    fractions = [_fraction(operand) for operand in operands_of(formula)]
    if len({key(product(bottoms)) for _, bottoms in fractions}) != 1 or not fractions[0][1]:
        return None
    return Ratio(expand(addition(top for top, _ in fractions)), product(fractions[0][1]))
