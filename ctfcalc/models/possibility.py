"""Whether some events can happen together, inside the declared domains and under monotonicity."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.models.naming import by_variable, filled, ordered_variables, readings
from ctfcalc.models.units import Order, SearchSpent, UnitSearch
from ctfcalc.models.unrolling import Slot, Unrolling
from ctfcalc.terms.events import Event, values_in, world_of
from ctfcalc.terms.names import is_number
from ctfcalc.terms.premises import way_of
from ctfcalc.terms.substitution import substitute_events

MOST_READINGS = 24


def is_possible(problem: Problem, events: Iterable[Event]) -> bool | None:
    """Whether some model of the problem gives the conjunction a positive probability.

    Different names stand for different values. The answer is None when it depends on which members of a declared
    domain the names stand for, or on values that nobody declared, or when the search is too long.
    """
    events = [event for event in events if event.value]
    ways = readings(values_in(events), problem.domains, ordered_variables(problem), MOST_READINGS + 1)
    if len(ways) > MOST_READINGS:
        return None
    try:
        answers = {_is_possible(problem, substitute_events(events, names)) for names in ways}
    except SearchSpent:
        return None
    return answers.pop() if len(answers) == 1 else None


def _is_possible(problem: Problem, events: Sequence[Event]) -> bool | None:
    named = by_variable(values_in(events))
    if not _has_unit(problem, events, named, problem.domains):
        return False
    unbounded = ordered_variables(problem).difference(problem.domains)
    if not unbounded:
        return True
    smallest = {variable: filled(named.get(variable, ()), 2) for variable in unbounded}
    return _has_unit(problem, events, named, {**problem.domains, **smallest}) or None


def _has_unit(
    problem: Problem, events: Sequence[Event], named: Mapping[str, list[str]], closed: Mapping[str, tuple[str, ...]]
) -> bool:
    """Whether some unit makes the events happen.

    A variable that is not `closed` may have any number of values, of which only the numbers have a known order.
    """

    def values(variable: str) -> tuple[str, ...]:
        return closed.get(variable) or filled(named.get(variable, ()), 0)

    def ranked(variable: str) -> Sequence[str]:
        return closed.get(variable) or list(filter(is_number, values(variable)))

    def candidates(variable: str, taken: list[int]) -> list[int]:
        if variable in closed:  # an unused value is the least likely to make two cells meet
            return sorted(range(len(closed[variable])), key=taken.count)
        return [max([len(values(variable)), *taken]) + 1, *dict.fromkeys(taken)]

    compared: list[Event] = []
    orders = []
    for pair in sorted(problem.monotonic):
        cause, effect = pair
        outcomes = [Event(effect, world_of({cause: value}), f"\0{cause}\0{value}") for value in ranked(cause)]
        compared += outcomes
        pairs = itertools.combinations([(effect, outcome.value) for outcome in outcomes[:: way_of(pair)]], 2)
        orders += [Order(low, high, len(ranked(effect))) for low, high in pairs]
    unknown = {(event.variable, event.value) for event in compared}

    def read(variable: str, value: str) -> Slot:
        return (variable, value) if (variable, value) in unknown else values(variable).index(value)

    unrolling = Unrolling(problem.diagram, [*events, *compared], read)
    return UnitSearch(problem.diagram, unrolling, candidates, orders=orders).find() is not None
