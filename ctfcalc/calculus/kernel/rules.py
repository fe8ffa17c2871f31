"""The rules of the counterfactual calculus, as tests on an equation, and the table of everything a step may cite.

Rules 1 to 3 are Theorem 3.1 of Correa & Bareinboim (2025), and unnesting is their Corollary 2.2.
"""

from collections.abc import Callable
from typing import NamedTuple

from ctfcalc.calculus.kernel import domain_laws, laws
from ctfcalc.calculus.kernel.consistency import Consequences
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation import is_separated
from ctfcalc.terms.events import Event, Pair, Statement, own_setting, values_in
from ctfcalc.terms.formula import Formula, Sum, Term, term


def _equivalent(one: tuple[Event, ...], other: tuple[Event, ...]) -> bool:
    return all(set(b) <= set(a) or Consequences(a, b).implies(b) for a, b in ((one, other), (other, one)))


def consistency(before: Formula, after: Formula, problem: Problem) -> bool:
    """Rule 1: subscripts change by what the events say. A condition changes only by other conditions."""
    if not isinstance(before, Term) or not isinstance(after, Term):
        return False
    for old, new in zip(before, after, strict=True):
        if {(e.variable, e.value) for e in old} != {(e.variable, e.value) for e in new}:
            return False
    if not _equivalent(before.given, after.given):
        return False
    if before.is_expectation:
        known = Consequences(before.given, before.events + after.events)
        return after.is_expectation and known.same_world(before.events[0].world, after.events[0].world)
    return _equivalent(before.events + before.given, after.events + after.given)


def statement_of(before: Term, after: Term) -> Statement:
    """The separation that Rule 2 needs."""
    old, new = set(before.given), set(after.given)
    sides = (before.events, old ^ new, old & new)
    return Statement(*(tuple(sorted({event.counterfactual for event in side})) for side in sides))


def stays_possible(diagram: Diagram, old: tuple[Event, ...], new: tuple[Event, ...]) -> bool:
    """Whether the `new` condition is sure to be possible, for any values of its names, if the `old` one is.

    Keep the mechanisms of the variables that have several values, and of their ancestors, and make the rest constant.
    """
    added = set(new).difference(old)
    values = {event.variable: event.value for event in new}
    kept = diagram.ancestors({event.variable for event in new if event.value != values[event.variable]})
    return not any(event.variable in kept or own_setting(event) for event in added)


def independence(before: Formula, after: Formula, problem: Problem) -> bool:
    """Rule 2: conditions come and go if the AMWN separates them from the events, given those that stay."""
    return (
        isinstance(before, Term)
        and isinstance(after, Term)
        and before.events == after.events
        and stays_possible(problem.diagram, before.given, after.given)
        and is_separated(problem.diagram, statement_of(before, after))
    )


def exclusion(before: Formula, after: Formula, problem: Problem) -> bool:
    """Rule 3: subscripts change, and each counterfactual stays the same node of the AMWN."""
    if not isinstance(before, Term) or not isinstance(after, Term):
        return False
    node = Network(problem.diagram).node
    return all(
        old == new or {(e.variable, node(e), e.value) for e in old} == {(e.variable, node(e), e.value) for e in new}
        for old, new in zip(before, after, strict=True)
    )


def _nested_again(event: Event, sources: dict[Pair, Event]) -> Event:
    """The event with each summed setting replaced by the counterfactual whose value it is."""
    world = []
    for setting in event.world:
        name = (setting.variable, setting.value)
        others = {pair: source for pair, source in sources.items() if pair != name}
        world.append(_nested_again(sources[name].counterfactual if name in sources else setting, others))
    return Event(event.variable, tuple(world), event.value)


def unnesting(before: Formula, after: Formula, problem: Problem) -> bool:
    """P(y_{T,X_z}, w) = Σ_x P(y_{T,x}, x_z, w), and E(Y_{T,X_z}) = Σ_x E(Y_{T,x} | x_z) P(x_z)."""
    nested, total = (before, after) if isinstance(before, Term) else (after, before)
    if not isinstance(nested, Term) or not isinstance(total, Sum) or not (joint := laws.joint_of(total.body)):
        return False
    sources = laws.summed_events(joint, set(total.names))
    if sources is None or not (nested.is_expectation or isinstance(total.body, Term)):
        return False
    events = [_nested_again(event, sources) for event in joint.events if event not in sources.values()]
    every = [*events, *(_nested_again(source.counterfactual, sources) for source in sources.values())]
    return values_in(every).isdisjoint(sources) and term(events, joint.given) == nested


class Rule(NamedTuple):
    holds: Callable[[Formula, Formula, Problem], bool]
    title: str


RULES = {
    "consistency": Rule(consistency, "Rule 1"),
    "independence": Rule(independence, "Rule 2"),
    "exclusion": Rule(exclusion, "Rule 3"),
    "unnesting": Rule(unnesting, "Unnesting"),
    "conditioning": Rule(laws.conditioning, "Conditioning"),
    "chain rule": Rule(laws.chain_rule, "Chain rule"),
    "marginalisation": Rule(laws.marginalisation, "Marginalisation"),
    "conditional": Rule(laws.conditional, "Conditional probability"),
    "expectation": Rule(laws.expectation, "Expectation"),
    "effectiveness": Rule(laws.effectiveness, "Effectiveness"),
    "repetition": Rule(laws.repetition, "Repeated event"),
    "contradiction": Rule(laws.contradiction, "Contradiction"),
    "merging": Rule(laws.merging, "Equal values"),
    "algebra": Rule(laws.algebra, "Algebra"),
    "case split": Rule(domain_laws.case_split, "Case split"),
    "complement": Rule(domain_laws.complement, "Complement"),
    "monotonicity": Rule(domain_laws.monotonicity, "Monotonicity"),
}
