"""Where a formula may be undefined, and whether one formula is defined wherever another is."""

from typing import NamedTuple

from ctfcalc.terms.algebra import expand, is_positive, is_single_valued, key, tidy
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import (
    Formula,
    Number,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    children,
    factors_of,
    free_values,
    product,
    summation,
)
from ctfcalc.terms.substitution import rename_sums


class Risk(NamedTuple):
    """A formula is undefined if, at some values of its summed `names`, `divisor` is 0 and none of the `guards` is."""

    divisor: Formula  # a factor of a denominator, or the probability of a condition
    guards: tuple[Formula, ...] = ()
    names: tuple[Pair, ...] = ()

    def key(self) -> str:
        quotient = Ratio(product(self.guards), expand(self.divisor))
        return key(summation(free_values(quotient).intersection(self.names), quotient))


def _may_vanish(factor: Formula) -> bool:
    return not factor.value if isinstance(factor, Number) else not is_positive(factor)


def risks(formula: Formula) -> list[Risk]:
    """Every way for the formula to be undefined, where every response is possible."""
    if isinstance(formula, Term):
        return [] if is_single_valued(formula.given) else [Risk(Term(formula.given))]
    found = []
    for index, child in enumerate(inner := children(formula)):
        for risk in risks(child):
            if isinstance(formula, Product):
                guards = filter(_may_vanish, inner[:index] + inner[index + 1 :])
                risk = risk._replace(guards=(*risk.guards, *guards))
            found.append(risk._replace(names=risk.names + formula.names) if isinstance(formula, Sum) else risk)
    if isinstance(formula, Ratio):
        divisors = (each.base if isinstance(each, Power) else each for each in factors_of(formula.denominator))
        found += map(Risk, filter(_may_vanish, divisors))
    return found


def stays_defined(before: Formula, after: Formula) -> bool:
    """Whether `after` is sure to be defined wherever `before` is."""
    if not risks(after) or key(before) == key(after):
        return True
    before = rename_sums(before)
    known = {risk.key() for formula in (before, tidy(before)) for risk in risks(rename_sums(formula))}
    return all(risk.key() in known or risk._replace(guards=()).key() in known for risk in risks(rename_sums(after)))
