"""Inequalities, and the only functions that make one. Their one new law is that a probability is not negative."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from typing import Any

from ctfcalc.calculus.kernel.definedness import Definedness
from ctfcalc.calculus.kernel.domain_laws import monotonicity, never_negative, weighted_term
from ctfcalc.calculus.kernel.form import InvalidStep, check_form
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.proof import Proof
from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.formula import (
    ZERO,
    Addition,
    Formula,
    Maximum,
    Minimum,
    Number,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    addition,
    children,
    negative,
)

_KERNEL = object()


@dataclass(frozen=True, repr=False, eq=False)
class Inequality:
    """The theorem `larger >= smaller`, in every model of the problem in which both sides have a value."""

    maker: InitVar[object]
    larger: Formula
    smaller: Formula
    proof: Proof  # the equation that it rests on
    premises: tuple[Inequality, ...] = ()
    uses_monotonicity: bool = False

    def __post_init__(self, maker: object) -> None:
        if maker is not _KERNEL:
            raise TypeError("only the kernel makes an Inequality")


class _Order:
    """What the form of formulas shows of their order, given some inequalities between their parts."""

    def __init__(self, facts: Sequence[Inequality] = ()) -> None:
        self.facts = {(fact.larger, fact.smaller) for fact in facts}
        self.floors = [(fact.larger, fact.smaller) for fact in facts if not fact.uses_monotonicity]

    def is_nonnegative(self, formula: Formula) -> bool:
        if any(larger == formula and _Order().is_nonnegative(smaller) for larger, smaller in self.floors):
            return True
        match formula:
            case Term():
                return not formula.is_expectation
            case Number(value):
                return value >= 0
            case Power(_, exponent) if exponent % 2 == 0:
                return True
            case Maximum(operands):
                return any(map(self.is_nonnegative, operands))
        return bool(children(formula)) and all(map(self.is_nonnegative, children(formula)))

    def at_least(self, a: Any, b: Any) -> bool:
        if a == b or (a, b) in self.facts or (b == ZERO and self.is_nonnegative(a)):
            return True
        match a, b:
            case (_, Maximum(operands)) if all(self.at_least(a, each) for each in operands):
                return True
            case (Minimum(operands), _) if all(self.at_least(each, b) for each in operands):
                return True
            case (_, Minimum(operands)) if any(self.at_least(a, each) for each in operands):
                return True
            case (Maximum(operands), _):
                return any(self.at_least(each, b) for each in operands)
            case Sum(), Sum():
                return a.names == b.names and self.at_least(a.body, b.body)
            case Power(), Power():
                return a.exponent == b.exponent and self.is_nonnegative(b.base) and self.at_least(a.base, b.base)
            case Addition(ours), Addition(theirs) if len(ours) == len(theirs):
                return all(map(self.at_least, ours, theirs))
            case Product((Number(k), *ours)), Product((Number(same), *theirs)) if k == same < 0:
                return self.at_least(Product(tuple(theirs)), Product(tuple(ours)))
            case Product(ours), Product(theirs) if len(ours) == len(theirs):
                unsure = [index for index, factor in enumerate(theirs) if not self.is_nonnegative(factor)]
                changed = [index for index, factor in enumerate(theirs) if factor != ours[index]]
                is_safe = (
                    set(unsure) <= set(changed) if len(changed) == 1 else all(map(self.is_nonnegative, ours + theirs))
                )
                return is_safe and all(map(self.at_least, ours, theirs))
            case Ratio(top, bottom), Ratio(less, more) if self.is_nonnegative(bottom):
                is_safe = bottom == more or self.is_nonnegative(top) or self.is_nonnegative(less)
                return is_safe and self.at_least(top, less) and self.at_least(more, bottom)
        return False


def _admit(proof: Proof, sides: Sequence[Formula], between: Sequence[Formula], monotone: bool) -> None:
    """Under monotonicity, the formulas `between` the sides must have a value wherever the sides have one."""
    if not isinstance(proof, Proof) or proof.parts or proof.uses_monotonicity:
        raise InvalidStep("an inequality rests on a proof with no named part and no use of monotonicity")
    for formula in (*sides, *between):
        check_form(formula, proof.problem)
    sure = Definedness(proof.problem, monotone=True)
    if monotone and not sure.stays_defined(Addition(tuple(sides)), Addition(tuple(between))):
        raise InvalidStep("monotonicity may leave a step of the inequality without a value")


def gap(larger: Formula, smaller: Formula, reversals: Sequence[Formula] = ()) -> Formula:
    """Where the proof of an inequality starts."""
    return addition([larger, *([] if smaller == ZERO else [negative(smaller)]), *reversals])


def by_slack(proof: Proof, larger: Formula, smaller: Formula, reversals: Sequence[Formula] = ()) -> Inequality:
    """If `larger - smaller` equals a sum of probabilities with positive coefficients, it is not negative.

    Multiples of probabilities that monotonicity makes 0, the `reversals`, may be added to it first.
    """
    _admit(proof, (larger, smaller), (ZERO, *reversals), bool(reversals))
    for reversal in reversals:
        weighted = weighted_term(reversal)
        if not (weighted and weighted[1] and monotonicity(weighted[1], ZERO, proof.problem)):
            raise InvalidStep("monotonicity does not rule out ", reversal)
    if proof.start != gap(larger, smaller, reversals):
        raise InvalidStep("the proof does not start at the difference of the two sides")
    if not (_Order().is_nonnegative(proof.estimand) or never_negative(proof.estimand, proof.problem)):
        raise InvalidStep(proof.estimand, " may be negative")
    return Inequality(_KERNEL, larger, smaller, proof, (), bool(reversals))


def by_parts(proof: Proof, facts: Sequence[Inequality], bound: Formula, is_lower: bool, tidied: bool) -> Inequality:
    """A bound on the proof's left side: its right side, with parts replaced by bounds on them that `facts` give."""
    try:
        shown = tidy(bound) if tidied else bound
    except ZeroDivisionError:
        raise InvalidStep("the bound divides by zero") from None
    problem: Problem = proof.problem
    if not all(isinstance(fact, Inequality) and fact.proof.problem == problem for fact in facts):
        raise InvalidStep("a premise is no inequality in this problem")
    if any(Definedness(problem).risks(gap(fact.larger, fact.smaller)) for fact in facts):
        raise InvalidStep("a premise may have no value")
    monotone = any(fact.uses_monotonicity for fact in facts)
    _admit(proof, (proof.start, shown), (proof.estimand, bound), monotone)
    if not _Order(facts).at_least(*((proof.estimand, bound) if is_lower else (bound, proof.estimand))):
        raise InvalidStep(bound, " is not shown to bound ", proof.estimand)
    sides = (proof.start, shown) if is_lower else (shown, proof.start)
    return Inequality(_KERNEL, *sides, proof, tuple(facts), monotone)
