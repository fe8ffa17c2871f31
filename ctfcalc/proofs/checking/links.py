"""The equations between parts of two lines on which a judgement rests, each passed by the kernel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from ctfcalc.calculus import kernel
from ctfcalc.calculus.kernel.derivation import Derivation, InvalidStep, Step
from ctfcalc.calculus.kernel.matching import shape
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State
from ctfcalc.identification.decide.decision import Decider
from ctfcalc.terms.algebra import is_positive, is_single_valued, key
from ctfcalc.terms.events import Event, Pair, values_in, walk
from ctfcalc.terms.formula import (
    MINUS_ONE,
    ONE,
    ZERO,
    Addition,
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
    terms_in,
)
from ctfcalc.terms.phrase import Phrase
from ctfcalc.terms.risks import risks


class Link(NamedTuple):
    """`steps` from a part of one line, and `back` from a part of the next, which meet.

    `title` stands for them where they make up a derived rule, or where they are those of an earlier derivation.
    """

    steps: tuple[Step, ...] = ()
    back: tuple[Step, ...] = ()
    title: Phrase | None = None


def turned(links: Sequence[Link]) -> list[Link]:
    return [Link(link.back, link.steps, link.title) for link in reversed(links)]


@dataclass(frozen=True)
class Subproblem(Problem):
    """A problem about a part of a line. Only the `fixed` names are particular values; its other names range."""

    fixed: frozenset[Pair] = field(kw_only=True)

    @cached_property
    def query_values(self) -> set[Pair]:
        return set(self.fixed)


def about(part: Formula, problem: Problem, fixed: Iterable[Pair] | None = None) -> Subproblem:
    values = frozenset(problem.query_values if fixed is None else fixed)
    return Subproblem(part, problem.diagram, problem.premises, fixed=values)


def is_valid(step: Step, problem: Problem) -> bool:
    try:
        kernel.check_step(step, problem)
    except (InvalidStep, ZeroDivisionError):
        return False
    return True


def proves(before: Formula, steps: Sequence[Step], after: Formula, problem: Problem) -> bool:
    """Whether the kernel accepts the steps as a derivation of `before = after`."""
    try:
        kernel.check(Derivation(about(before, problem), tuple(steps), after), complete=False)
    except InvalidStep:
        return False
    return True


def _degrees(formula: Formula) -> dict[tuple[str, ...], int] | None:
    """How often each kind of term multiplies, less how often it divides, where algebra cannot change that."""
    degrees: Counter[tuple[str, ...]] = Counter()
    pending = [(formula, 1)]
    for inner, degree in pending:
        if isinstance(inner, Term):
            degrees[_variables(inner)] += degree
        elif isinstance(inner, Ratio):
            pending += [(inner.numerator, degree), (inner.denominator, -degree)]
        elif isinstance(inner, Addition | Power) or inner == ZERO:
            return None
        else:
            pending += [(child, degree) for child in children(inner)]
    return {kind: degree for kind, degree in degrees.items() if degree}


def is_respelling(one: Formula, other: Formula) -> bool:
    """Whether they differ only in order and in summed names. The quick tests come first, since `key` is slow."""
    if one == other:
        return True
    ours, theirs = (Counter(map(shape, terms_in(side))) for side in (one, other))
    return ours == theirs and key(one) == key(other)


def is_rearrangement(before: Formula, after: Formula, problem: Problem) -> bool:
    if before == after:
        return True
    if None not in (degrees := [_degrees(before), _degrees(after)]) and degrees[0] != degrees[1]:
        return False
    try:
        if is_respelling(State(before).settled(problem).formula, after):  # as the kernel's replay does before a law
            return True
    except ZeroDivisionError:
        return False
    return is_valid(Step("algebra", before, after), problem)


def _variables(subject: Term) -> tuple[str, ...]:
    return tuple(event.variable for event in subject.events + subject.given)


def are_distinct(values: Collection[Pair], problem: Problem) -> bool:
    """Whether all the values of each variable are known to differ."""
    named: dict[str, list[str]] = {}
    for variable, value in values:
        named.setdefault(variable, []).append(value)
    return all(problem.differ(v, *both) for v, names in named.items() for both in combinations(names, 2))


def _is_possible(events: tuple[Event, ...], problem: Problem) -> bool:
    """Whether the events can happen together, whatever their names stand for."""
    if is_single_valued(events):
        return True
    if not are_distinct(values_in(events), problem):
        return False
    if not (problem.domains or problem.monotonic):
        return not Decider(problem).cells(events).impossible
    from ctfcalc.models.possibility import is_possible

    return bool(is_possible(problem, events))


def _is_nonzero(formula: Formula, problem: Problem) -> bool:
    if isinstance(formula, Number):
        return formula != ZERO
    if isinstance(formula, Term) and not formula.is_expectation:
        return _is_possible(formula.events + formula.given, problem)
    return _is_above_zero(formula, problem)


def _is_above_zero(formula: Formula, problem: Problem) -> bool:
    """As `is_positive`, but it knows that a declared variable has another value, so that `1 - P(x | z)` is."""
    if isinstance(formula, Addition) and len(formula.operands) == 2 and formula.operands[0] == ONE:
        match factors_of(formula.operands[1]):
            case (sign, Term() as subject) if sign == MINUS_ONE and is_positive(subject):
                counts = Counter(event.variable for event in walk(subject.events + subject.given))
                return any(counts[e.variable] == 1 and problem.members(e.variable)[1:] for e in subject.events)
    inner = children(formula)
    return all(_is_above_zero(each, problem) for each in inner) if inner else is_positive(formula)


def safe_divisors(above: Formula, problem: Problem) -> Callable[[Formula], bool]:
    """A test of whether a denominator is sure not to be 0 wherever the formula `above` has a value."""
    unguarded = (risk.divisor for risk in risks(above) if not risk.guards)
    known = [each for each in unguarded if all(problem.is_fixed(*pair) for pair in free_values(each))]

    def is_safe(denominator: Formula) -> bool:
        bases = (each.base if isinstance(each, Power) else each for each in factors_of(denominator))
        return all(each in known or _is_nonzero(each, problem) for each in bases)

    return is_safe


def is_defined(formula: Formula, problem: Problem, above: Formula) -> bool:
    """Whether the formula is sure to have a value wherever the one `above` it has.

    A condition may be impossible if its probability multiplies it, as in the chain rule.
    """
    is_safe = safe_divisors(above, problem)
    pending: list[tuple[Formula, list[Term]]] = [(formula, [])]
    for inner, guards in pending:
        if isinstance(inner, Term):
            given = set(inner.given)
            guarded = any(len(g.given) < len(given) and given <= {*g.events, *g.given} for g in guards)
            if not (guarded or _is_possible(inner.given, problem)):
                return False
        elif isinstance(inner, Ratio):
            if not is_safe(inner.denominator):
                return False
        elif isinstance(inner, Product):
            if ZERO in inner.factors:
                continue
            guards = guards + [each for each in inner.factors if isinstance(each, Term) and not each.is_expectation]
        elif isinstance(inner, Sum):
            guards = [guard for guard in guards if free_values(guard).isdisjoint(inner.names)]
        pending += [(child, guards) for child in children(inner)]
    return True
