"""Inequalities, and the only functions that make one. Their one new law is that a probability is not negative."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass, replace
from itertools import pairwise
from typing import Any

from ctfcalc.calculus.kernel.definedness import Definedness, stays_defined
from ctfcalc.calculus.kernel.domain_laws import monotonicity, never_negative, weighted_term
from ctfcalc.calculus.kernel.form import InvalidStep, check_form
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.proof import Proof, by_steps
from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.formula import (
    ZERO,
    Addition,
    Formula,
    Known,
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
    free_values,
    negative,
)
from ctfcalc.terms.keys import key
from ctfcalc.terms.known import Kind

_KERNEL = object()


@dataclass(frozen=True, repr=False, eq=False)
class Inequality:
    """The theorem `larger >= smaller`, in every model of the problem in which they and the query have a value."""

    maker: InitVar[object]
    larger: Formula
    smaller: Formula
    proof: Proof  # the equation that it rests on, which may be a = a
    premises: tuple[Inequality, ...] = ()
    uses_monotonicity: bool = False

    def __post_init__(self, maker: object) -> None:
        if maker is not _KERNEL:
            raise TypeError("only the kernel makes an Inequality")


def _by_operands(a: Formula, b: Formula, at_least: Callable[[Formula, Formula], bool]) -> bool:
    """Whether `a >= b` follows from the order of the operands of a maximum or minimum."""
    return (
        (isinstance(b, Maximum) and all(at_least(a, each) for each in b.operands))
        or (isinstance(a, Minimum) and all(at_least(each, b) for each in a.operands))
        or (isinstance(b, Minimum) and any(at_least(a, each) for each in b.operands))
        or (isinstance(a, Maximum) and any(at_least(each, b) for each in a.operands))
    )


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
            case Known(function):
                return function.kind != Kind.COEFFICIENT
            case Power(_, exponent) if exponent % 2 == 0:
                return True
            case Maximum(operands):
                return any(map(self.is_nonnegative, operands))
        return bool(children(formula)) and all(map(self.is_nonnegative, children(formula)))

    def at_least(self, a: Any, b: Any) -> bool:
        if a == b or (a, b) in self.facts or (b == ZERO and self.is_nonnegative(a)):
            return True
        match a, b:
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
        return _by_operands(a, b, self.at_least)


def _admit(proof: Proof, sides: Sequence[Formula], between: Sequence[Formula], monotone: bool) -> None:
    """The formulas `between` the sides must have a value wherever the sides have one."""
    if not isinstance(proof, Proof) or proof.parts or proof.uses_monotonicity:
        raise InvalidStep("an inequality rests on a proof with no named part and no use of monotonicity")
    for formula in (*sides, *between):
        check_form(formula, proof.problem)
    sure = Definedness(proof.problem, monotone)
    if not all(sure.stays_defined(Addition(tuple(sides)), each) for each in between):
        raise InvalidStep("a step of the inequality may have no value")


def gap(larger: Formula, smaller: Formula, reversals: Sequence[Formula] = ()) -> Formula:
    """Where the proof of an inequality starts."""
    return addition([larger, *([] if smaller == ZERO else [negative(smaller)]), *reversals])


def by_slack(proof: Proof, larger: Formula, smaller: Formula, reversals: Sequence[Formula] = ()) -> Inequality:
    """If `larger - smaller` equals a sum of probabilities with positive coefficients, it is not negative.

    Multiples of probabilities that monotonicity makes 0, the `reversals`, may be added to it first.
    """
    _admit(proof, (larger, smaller), reversals, bool(reversals))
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
    problem = proof.problem
    if not all(isinstance(fact, Inequality) and fact.proof.problem == problem for fact in facts):
        raise InvalidStep("a premise is no inequality in this problem")
    if any(Definedness(problem).risks(gap(fact.larger, fact.smaller)) for fact in facts):
        raise InvalidStep("a premise may have no value")
    monotone = any(fact.uses_monotonicity for fact in facts)
    _admit(proof, (proof.start, shown), (proof.estimand, bound) if monotone else (bound,), monotone)
    if not _Order(facts).at_least(*((proof.estimand, bound) if is_lower else (bound, proof.estimand))):
        raise InvalidStep(bound, " is not shown to bound ", proof.estimand)
    sides = (proof.start, shown) if is_lower else (shown, proof.start)
    return Inequality(_KERNEL, *sides, proof, tuple(facts), monotone)


def _carries_over(fact: Inequality, problem: Problem) -> bool:
    """Whether its own problem at most asks about one of its sides, names spare values, and drops monotonicity."""
    own = fact.proof.problem
    counts, mentioned = Counter(name for name, _ in own.query_values), free_values(gap(fact.larger, fact.smaller))
    return (
        replace(own, query=problem.query, fixed=problem.fixed) in (problem, problem.assuming(monotonic=frozenset()))
        and own.query in (problem.query, fact.larger, fact.smaller)
        and own.query_values >= problem.query_values
        and all(
            pair not in mentioned
            and not problem.is_fixed(*pair)
            and counts[pair[0]] <= len(own.domains.get(pair[0], ()))
            for pair in own.query_values - problem.query_values
        )
    )


def by_lines(
    problem: Problem, lines: Sequence[Formula], facts: Sequence[Inequality | Proof], is_lower: bool
) -> Inequality:
    """The last line bounds the first, if the facts order each line and the next, or their operands in a max or min."""
    orders = tuple(fact for fact in facts if isinstance(fact, Inequality) and _carries_over(fact, problem))
    proofs = [fact for fact in facts if isinstance(fact, Proof) and fact.problem == problem and not fact.parts]
    if len(orders) + len(proofs) < len(facts):
        raise InvalidStep("a premise is no theorem in this problem")
    known = {(key(fact.larger), key(fact.smaller)) for fact in orders}
    equations = {(proof.start, proof.estimand) for proof in proofs}

    def at_least(a: Formula, b: Formula) -> bool:
        is_known = (key(a), key(b)) in known or (key(gap(a, b)), key(ZERO)) in known
        return a == b or is_known or _by_operands(a, b, at_least)

    same, ends = by_steps(problem, lines[0], (), lines[0]), (lines[0], lines[-1])
    monotone = any(fact.uses_monotonicity for fact in facts)
    _admit(same, ends, lines if monotone else (), monotone)
    for above, line in (pair for pair in pairwise(lines) if pair not in equations):
        check_form(line, problem)
        if not stays_defined(above, line, problem):
            raise InvalidStep(line, " may have no value")
        if not (at_least(above, line) if is_lower else at_least(line, above)):
            raise InvalidStep(line, " is not shown to bound ", above)
    return Inequality(_KERNEL, *(ends if is_lower else (ends[1], ends[0])), same, orders, monotone)
