"""The rules of the counterfactual calculus, as tests on an equation, and the table of everything a step may cite.

Rules 1 to 3 are Theorem 3.1 of Correa & Bareinboim (2025), and unnesting is their Corollary 2.2.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, Self

from ctfcalc.calculus.kernel import domain_laws, laws
from ctfcalc.calculus.kernel.consistency import Consequences
from ctfcalc.calculus.kernel.definedness import stays_possible
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.walk import open_walk
from ctfcalc.terms.algebra import is_positive
from ctfcalc.terms.events import Event, Pair, Statement, values_in
from ctfcalc.terms.formula import Formula, Part, Sum, Term, free_values, term


def _equivalent(one: tuple[Event, ...], other: tuple[Event, ...]) -> bool:
    return one == other or all(
        set(b) <= set(a) or Consequences(a, b).implies(b) for a, b in ((one, other), (other, one))
    )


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


def independence(before: Formula, after: Formula, problem: Problem) -> bool:
    """Rule 2: conditions come and go if the AMWN separates them from the events, given those that stay."""
    return (
        isinstance(before, Term)
        and isinstance(after, Term)
        and before.events == after.events
        and stays_possible(problem.diagram, before.given, after.given)
        and not open_walk(Network(problem.diagram), statement_of(before, after))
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


def naming(before: Formula, after: Formula, problem: Problem) -> bool:
    """A positive term gets a name, so that a large estimand stays small. Its arguments are the names that range."""
    ranging = sorted(pair for pair in free_values(before) if not problem.is_fixed(*pair))
    is_part = isinstance(after, Part) and sorted(after.arguments) == ranging
    return is_part and isinstance(before, Term) and is_positive(before)


class Rule(StrEnum):
    """What a step may cite: its name, the heading that a reader sees, and its test. It is equal to its name."""

    CONSISTENCY = "consistency", "Rule 1", consistency
    INDEPENDENCE = "independence", "Rule 2", independence
    EXCLUSION = "exclusion", "Rule 3", exclusion
    UNNESTING = "unnesting", "Unnesting", unnesting
    CONDITIONING = "conditioning", "Conditioning", laws.conditioning
    CHAIN_RULE = "chain rule", "Chain rule", laws.chain_rule
    MARGINALISATION = "marginalisation", "Marginalisation", laws.marginalisation
    CONDITIONAL = "conditional", "Conditional probability", laws.conditional
    EXPECTATION = "expectation", "Expectation", laws.expectation
    EFFECTIVENESS = "effectiveness", "Effectiveness", laws.effectiveness
    REPETITION = "repetition", "Repeated event", laws.repetition
    CONTRADICTION = "contradiction", "Contradiction", laws.contradiction
    MERGING = "merging", "Equal values", laws.merging
    ALGEBRA = "algebra", "Algebra", laws.algebra
    CASE_SPLIT = "case split", "Case split", domain_laws.case_split
    COMPLEMENT = "complement", "Complement", domain_laws.complement
    MONOTONICITY = "monotonicity", "Monotonicity", domain_laws.monotonicity
    NAMING = "naming", "Naming", naming

    heading: str
    holds: Callable[[Formula, Formula, Problem], bool]

    def __new__(cls, name: str, *details: Any) -> Self:
        rule = str.__new__(cls, name)
        rule._value_ = name
        rule.heading, rule.holds = details
        return rule

    def __repr__(self) -> str:
        return repr(self.value)


RULES = tuple(rule for rule in Rule if rule != Rule.NAMING)  # those that a reader sees and a user may cite
