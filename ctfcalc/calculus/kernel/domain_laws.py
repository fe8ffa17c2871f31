"""The laws that rest on declared domains or on monotonicity, as tests on an equation."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations
from itertools import product as combinations
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.walk import open_walk
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import (
    ZERO,
    Formula,
    Maximum,
    Number,
    Sum,
    Term,
    addition,
    difference,
    factors_of,
    operands_of,
    summation,
    term,
)
from ctfcalc.terms.premises import Falling
from ctfcalc.terms.substitution import substitute

MOST_CASES = 100_000  # of one truth table


def weighted_term(operand: Formula) -> tuple[Fraction, Term | None] | None:
    """The operand as a number, other than 0, times one probability or none."""
    weight = math.prod((f.value for f in factors_of(operand) if isinstance(f, Number)), start=Fraction(1))
    match [factor for factor in factors_of(operand) if not isinstance(factor, Number)]:
        case [] if weight:
            return weight, None
        case [Term() as only] if weight and not only.is_expectation:
            return weight, only
    return None


def _truth_table(before: Formula, after: Formula, problem: Problem) -> set[Fraction | int] | None:
    """How much more `before` may count a unit than `after`, if what changes is probabilities under one condition."""
    old, new = Counter(operands_of(before)), Counter(operands_of(after))
    weights: defaultdict[tuple[Event, ...], Fraction] = defaultdict(Fraction)
    conditions: list[set[tuple[Event, ...]]] = [set(), set()]
    for sign, changed, given in zip((1, -1), (old - new, new - old), conditions, strict=True):
        for operand in changed.elements():
            if not (weighted := weighted_term(operand)):
                return None
            weight, only = weighted
            weights[only.events if only else ()] += sign * weight
            given.update([only.given] if only else [])
    if len(conditions[0]) != 1 or not conditions[1] <= conditions[0]:
        return None
    # In each case, one event of each list happens. An event outside any domain may happen or not.
    alternatives: dict[Event, list[Event | None]] = {}
    for event in {event for events in weights for event in events}:
        if event.value in (members := problem.members(event.variable)):
            alternatives[event.counterfactual] = [event._replace(value=member) for member in members]
        else:
            alternatives[event] = [event, None]
    if math.prod(map(len, alternatives.values())) > MOST_CASES:
        return None
    cases = map(set, combinations(*alternatives.values()))
    return {sum(weight for events, weight in weights.items() if case.issuperset(events)) for case in cases}


def _counts_alike(before: Formula, after: Formula, problem: Problem) -> bool:
    return _truth_table(before, after, problem) == {0}


def never_negative(formula: Formula, problem: Problem) -> bool:
    """Whether the formula adds up probabilities under one condition, and counts no unit negatively."""
    return min(_truth_table(formula, ZERO, problem) or [-1]) >= 0


def cases_of(total: Sum, name: tuple[str, str], problem: Problem) -> Formula:
    """The sum, with one of its names replaced by each value of its declared domain in turn."""
    inner = summation(set(total.names) - {name}, total.body)
    return addition(substitute(inner, {name: value}, problem.named_values) for value in problem.members(name[0]))


def case_split(before: Formula, after: Formula, problem: Problem) -> bool:
    """Σ_z f(z) = f(0) + f(1), and P(a | w) = P(a, Z=0 | w) + P(a, Z=1 | w), where Z has these values alone."""
    if isinstance(before, Sum):
        return any(problem.members(name[0]) and cases_of(before, name, problem) == after for name in before.names)
    return all(isinstance(case, Term) for case in operands_of(after)) and _counts_alike(before, after, problem)


def complement(before: Formula, after: Formula, problem: Problem) -> bool:
    """P(a, Z=1 | w) = P(a | w) - P(a, Z=0 | w), for one declared variable or for several at once."""
    return _counts_alike(before, after, problem)


def reversal(before: Term, problem: Problem) -> tuple[Event, Event] | None:
    """Two events that go against a declared monotonicity. The first has the higher outcome, and must not."""
    responses = [event for event in before.events + before.given if len(event.world) == 1]
    for one, other in combinations(responses, responses):
        pair = cause, outcome = one.world[0].variable, one.variable
        doses = one.world[0].value, other.world[0].value
        if (
            problem.monotonic
            and pair == (other.world[0].variable, other.variable)
            and problem.is_below(outcome, other.value, one.value)
        ):
            if pair in problem.monotonic and problem.is_below(cause, *doses):
                return one, other
            if Falling(pair) in problem.monotonic and problem.is_below(cause, *reversed(doses)):
                return one, other
    return None


def relays(before: Term, problem: Problem) -> Iterator[tuple[Event, Event, Event, Event]]:
    """Events M_x = m, M_x' = m', Y_m = y and Y_m' = y', where M and Y are binary and X acts on Y only through M."""
    responses = [event for event in before.events if len(event.world) == 1]
    changes = [
        (one, other)
        for one, other in permutations(responses, 2)
        if (one.variable, one.world[0].variable) == (other.variable, other.world[0].variable)
        and sorted(problem.members(one.variable)) == sorted([one.value, other.value])
    ]
    for (m, m_other), (y, y_other) in permutations(changes, 2):
        is_relayed = (y.world, y_other.world) == ((m._replace(world=()),), (m_other._replace(world=()),))
        if is_relayed and m.world[0].variable not in problem.diagram.ancestors([y.variable], avoiding=[m.variable]):
            yield m, m_other, y, y_other


class OneWay(NamedTuple):
    """What a relayed change equals, the reversal that is ruled out, and the independence of the two responses."""

    result: Formula
    opposite: tuple[Event, Event]
    statement: Statement


def one_way(before: Term, problem: Problem) -> Iterator[OneWay]:
    """If M and Y respond independently, X moves M the same way in every unit, or else Y ignores M."""
    for relay in relays(before, problem):
        m, m_other, y, y_other = relay
        opposite = reversal(Term((y_other._replace(world=m.world), y._replace(world=m_other.world))), problem)
        rest, given = tuple(event for event in before.events if event not in relay), before.given
        for stratum in (given, given + rest):
            sides = (relay[:2], relay[2:], stratum)
            statement = Statement(*(tuple(sorted({event.counterfactual for event in side})) for side in sides))
            if opposite and not open_walk(Network(problem.diagram), statement):
                net = []
                for outcome in (y_other, y._replace(value=y_other.value)):
                    ends = (term([*rest, outcome, each._replace(value=m_other.value)], given) for each in (m_other, m))
                    net.append(Maximum((difference(*ends), ZERO)))
                yield OneWay(difference(*net), opposite, statement)


def one_way_to(before: Formula, after: Formula, problem: Problem) -> OneWay | None:
    found = one_way(before, problem) if isinstance(before, Term) else ()
    return next((each for each in found if each.result == after), None)


def monotonicity(before: Formula, after: Formula, problem: Problem) -> bool:
    """No unit has Y_x > Y_x' where x < x', or where x > x' if Y falls (Tian & Pearl 2000). `one_way` follows."""
    if after == ZERO and isinstance(before, Term):
        return reversal(before, problem) is not None
    return one_way_to(before, after, problem) is not None
