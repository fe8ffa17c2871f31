"""The laws of probability, as tests on an equation. None of them looks at the graph."""

from collections import Counter
from collections.abc import Collection

from ctfcalc.calculus.kernel.definedness import is_certain, stays_defined
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.terms.algebra import equal
from ctfcalc.terms.events import Event, Pair, own_setting, values_in
from ctfcalc.terms.formula import (
    ONE,
    ZERO,
    Formula,
    Known,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    factors_of,
    probability,
    term,
    value_of,
)
from ctfcalc.terms.substitution import substitute


def joint_of(formula: Formula) -> Term | None:
    """The term that the chain rule makes of a product. Only the last link can be an expectation."""
    links = [factor for factor in factors_of(formula) if isinstance(factor, Term)]
    if not links or len(links) < len(factors_of(formula)):
        return None
    links.sort(key=lambda link: len(link.given))
    known, events = set(links[0].given), list[Event]()
    for link in links:
        if set(link.given) != known:
            return None
        known.update(link.events)
        events += link.events
    return term(events, links[0].given)


def summed_events(joint: Term, names: Collection[Pair]) -> dict[Pair, Event] | None:
    """The one event that each name is the value of, if there is one and no condition mentions the name."""
    summed = [event for event in joint.events if (event.variable, event.value) in names]
    by_name = {(event.variable, event.value): event for event in summed}
    return by_name if len(summed) == len(by_name) == len(names) and values_in(joint.given).isdisjoint(names) else None


def marginal(formula: Formula) -> Formula | None:
    """What is left of a sum over a chain whose names are each the value of one event."""
    if not isinstance(formula, Sum) or not (joint := joint_of(formula.body)):
        return None
    names = set(formula.names)
    summed = summed_events(joint, names)
    if summed is None or not names.isdisjoint(values_in(s for event in joint.events for s in event.world)):
        return None
    left = set(joint.events).difference(summed.values())
    if len(left) > 1 and not all(event.value for event in left):  # E(Y | z) P(z) is no term
        return None
    return probability(left, joint.given)


def _sums_to(before: Formula, after: Formula, body: type) -> bool:
    total, other = (after, before) if isinstance(before, Term) else (before, after)
    return isinstance(total, Sum) and isinstance(total.body, body) and marginal(total) == other


def marginalisation(before: Formula, after: Formula, problem: Problem) -> bool:
    """P(a | w) = Σ_z P(a, z | w), and Σ_z P(z | w) = 1. A policy's sum over what it chooses is 1 too."""
    match before:
        case Sum((name,), Known(function, (chosen, *inputs))):
            return after == ONE and function.is_policy and name == chosen and name not in inputs
    return _sums_to(before, after, Term)


def conditioning(before: Formula, after: Formula, problem: Problem) -> bool:
    """P(a | w) = Σ_z P(a | z, w) P(z | w), with the joint of a and z in any chain."""
    return _sums_to(before, after, Product)


def chain_rule(before: Formula, after: Formula, problem: Problem) -> bool:
    """P(a, b | w) = P(a | b, w) P(b | w), with any number of links."""
    return joint_of(after) == before if isinstance(before, Term) else joint_of(before) == after


def conditional(before: Formula, after: Formula, problem: Problem) -> bool:
    """P(a | b, w) = P(a, b | w) / P(b | w), and P(b | w) = P(a, b | w) / P(a | b, w) if that surely has a value."""
    if isinstance(before, Ratio) and isinstance(after, Term) and isinstance(top := before.numerator, Term):
        return isinstance(before.denominator, Term) and joint_of(Product((after, before.denominator))) == top
    match before, after:
        case Term(events, given), Ratio(Term() as top, Term() as bottom) if not before.is_expectation:
            if set(given) == {*bottom.events, *bottom.given}:
                return top == term(events + bottom.events, bottom.given)
            return joint_of(Product((before, bottom))) == top and stays_defined(before, after, problem)
    return False


def expectation(before: Formula, after: Formula, problem: Problem) -> bool:
    """E(Y | w) = Σ_y y P(y | w)."""
    mean, total = (before, after) if isinstance(before, Term) else (after, before)
    match mean, total:
        case Term((Event(variable, world, ""),), given), Sum(((summed, name),), body) if summed == variable:
            expected = [Value(variable, name), Term((Event(variable, world, name),), given)]
            is_fresh = (variable, name) not in values_in(mean.events + given)
            return is_fresh and Counter(factors_of(body)) == Counter(expected)
    return False


def without_certain(before: Term) -> Formula:
    """The term without its events of the form X_x = x. The mean of X_x is x."""
    if before.is_expectation and (setting := own_setting(before.events[0])) and setting.value:
        return value_of(setting.variable, setting.value)
    events, given = ([event for event in side if not is_certain(event)] for side in before)
    return probability(events, given)


def without_repeats(before: Term) -> Formula:
    """The term without the events that its condition repeats. The mean of Y given Y = y is y."""
    for event in before.given:
        if event.counterfactual == before.events[0]:
            return value_of(event.variable, event.value)
    return probability(set(before.events).difference(before.given), before.given)


def effectiveness(before: Formula, after: Formula, problem: Problem) -> bool:
    """X_x = x is certain."""
    if not isinstance(before, Term) or not isinstance(after, Term):
        return isinstance(before, Term) and without_certain(before) == after
    return all(map(is_certain, set(after.given) - set(before.given))) and without_certain(before) == without_certain(
        after
    )


def repetition(before: Formula, after: Formula, problem: Problem) -> bool:
    """P(a, w | w) = P(a | w)."""
    return isinstance(before, Term) and without_repeats(before) == (
        without_repeats(after) if isinstance(after, Term) and after.given == before.given else after
    )


def clash(before: Term, problem: Problem) -> tuple[Event, Event] | None:
    """Two events that give one counterfactual different values. X_x = x counts as an event."""
    events = [event for event in before.events + before.given if event.value]
    events += [Event(e.variable, e.world, s.value) for e in events if (s := own_setting(e)) and s.value]
    seen: dict[Event, list[Event]] = {}
    for event in events:
        for other in seen.setdefault(event.counterfactual, []):
            if problem.differ(event.variable, event.value, other.value):
                return other, event
        seen[event.counterfactual].append(event)
    return None


def contradiction(before: Formula, after: Formula, problem: Problem) -> bool:
    """A counterfactual has one value."""
    return after == ZERO and isinstance(before, Term) and clash(before, problem) is not None


def merging(before: Formula, after: Formula, problem: Problem) -> bool:
    """Σ_z f(z) P(Z=z, Z=1, ...) = f(1) P(Z=1, ...), where either value may be a condition or a setting."""
    if not isinstance(before, Sum) or len(before.names) != 1:
        return False
    return any(
        after == substitute(before.body, {before.names[0]: value}, problem.named_values)
        for factor in factors_of(before.body)
        for value in forced_values(factor, before.names[0])
    )


def forced_values(factor: Formula, name: Pair) -> list[str]:
    """Other values that the name must equal, or else the factor is 0."""
    if not isinstance(factor, Term):
        return []
    variable, value = name
    forced = []
    for subject in factor.events:
        if subject.variable == variable and subject.value:
            rivals = [event for event in factor.events + factor.given if event[:2] == subject[:2]]
            values = [event.value for event in (*rivals, own_setting(subject)) if event and event.value]
            forced += [other for other in values if other != value] if value in values else []
    return forced


def algebra(before: Formula, after: Formula, problem: Problem) -> bool:
    """Rearranging sums, products and fractions, with no new way to divide by zero."""
    return equal(before, after) and stays_defined(before, after, problem)
