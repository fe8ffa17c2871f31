"""Showing that two estimands are equal in a diagram, by steps that the kernel checks.

Each is rewritten into the diagram's own factors, P(variable | the earlier variables that it depends on). In a DAG these
are free parameters, so equal estimands end as the same formula. With bidirected edges they may not.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from ctfcalc.calculus.kernel import check, check_step
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import replay
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Certificate, Step
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import exclude
from ctfcalc.graphs.separation.paths import is_separated
from ctfcalc.terms.algebra import expand, spread
from ctfcalc.terms.events import Event, Statement, values_in
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Power,
    Ratio,
    Sum,
    Term,
    Value,
    free_values,
    product,
    subformulas,
    summation,
    term,
    terms_in,
)
from ctfcalc.terms.keys import key
from ctfcalc.terms.names import Names


def _needed_conditions(diagram: Diagram, link: Term) -> list[Event]:
    """The conditions that the link's event depends on, if each is dropped in turn."""
    kept = list(link.given)
    for event in link.given:
        others = [other for other in kept if other != event]
        if is_separated(diagram, Statement(link.events, (event,), tuple(others))):
            kept = others
    return kept


def _to_observed(link: Term, problem: Problem) -> list[Step]:
    """Steps that turn a factor of an experiment into an observed one, or as many of them as hold."""
    excluded = term(*([exclude(problem.diagram, event) for event in side] for side in link))
    settings = {setting for event in excluded.events + excluded.given for setting in event.world}
    seen = term(excluded.events, [*excluded.given, *settings])
    observed = term(*([event._replace(world=()) for event in side] for side in seen))
    bare = term(observed.events, _needed_conditions(problem.diagram, observed))
    steps, current = list[Step](), link
    for rule, after in (
        (Rule.EXCLUSION, excluded),
        (Rule.INDEPENDENCE, seen),
        (Rule.CONSISTENCY, observed),
        (Rule.INDEPENDENCE, bare),
    ):
        if after != current:
            try:
                check_step(Step(rule, current, after), problem)
            except InvalidStep:
                return steps[:1] if excluded != link else []
            steps.append(Step(rule, current, after))
            current = after
    return steps


def _factorised(whole: Term, problem: Problem, shape: Diagram) -> Iterator[Step]:
    """The steps that take a term of the available data to the factors of `shape`, a projection of the diagram."""
    events, given = whole
    names = Names(values_in(events + given) | problem.named_values)
    if whole.is_expectation:
        variable, world, _ = events[0]
        name = names.fresh(variable)
        weighted = term([Event(variable, world, name)], given)
        yield Step(Rule.EXPECTATION, whole, Sum(((variable, name),), product([Value(variable, name), weighted])))
        yield from _factorised(weighted, problem, shape)
    elif given:
        joint, condition = term(events + given), term(given)
        yield Step(Rule.CONDITIONAL, whole, Ratio(joint, condition))
        yield from _factorised(joint, problem, shape)
        yield from _factorised(condition, problem, shape)
    elif len(known := {event.variable: event for event in events}) == len(events):
        world = events[0].world
        order = shape.in_order(shape.ancestors(known, avoiding={setting.variable for setting in world}))
        chain = [known.get(variable) or Event(variable, world, names.fresh(variable)) for variable in order]
        summed = [(variable, value) for variable, _, value in chain if variable not in known]
        links = [term([event], chain[:place]) for place, event in enumerate(chain)]
        if summed:
            yield Step(Rule.MARGINALISATION, whole, summation(summed, term(chain)))
        if len(links) > 1:
            yield Step(Rule.CHAIN_RULE, term(chain), product(links))
        for link in links:
            factor = term(link.events, _needed_conditions(problem.diagram, link))
            yield from [Step(Rule.INDEPENDENCE, link, factor)] if factor != link else []
            yield from _to_observed(factor, problem) if world else []


def _idle_sums(formula: Formula) -> Iterator[Step]:
    """Σ_v P(v | w) = 1, for each summed name that no other factor uses."""
    for inner in subformulas(formula):
        _, names, tops, bottoms = spread(inner if isinstance(inner, Sum) else ONE)
        mentions = [(factor, free_values(factor)) for factor in tops + bottoms]
        for name in names:
            match [factor for factor, values in mentions if name in values]:
                case [Term((Event(variable, _, value),), _) as factor] if (variable, value) == name and factor in tops:
                    yield Step(Rule.MARGINALISATION, Sum((name,), factor), ONE)


def normal_form(formula: Formula, problem: Problem, variables: Collection[str]) -> Certificate:
    """The formula rewritten into the factors of the diagram's projection onto the variables. It is not yet checked."""
    problem, shape = replace(problem, query=formula), problem.diagram.project(variables)
    expansion = [step for whole in dict.fromkeys(terms_in(formula)) for step in _factorised(whole, problem, shape)]
    state, steps = replay(expansion, problem)
    while True:
        state = state.settled(problem)
        changes = ((step, state.replaced(step)) for step in _idle_sums(state.formula))
        step, changed = next(((step, changed) for step, changed in changes if changed != state), (None, state))
        if step is None:
            break
        steps.append(step)
        state = changed
    return Certificate(problem, tuple(steps), state.formula)


def is_accepted(derivation: Certificate) -> bool:
    """Whether the kernel finds that the steps prove the equation."""
    try:
        check(derivation, complete=False)
    except InvalidStep:
        return False
    return True


class NormalForm:
    """A normal form. The kernel checks its derivation when it first matches another."""

    def __init__(self, derivation: Certificate) -> None:
        self.derivation, end = derivation, derivation.estimand
        has_brackets = any(isinstance(inner, Addition | Power) for inner in subformulas(end))
        self.text = key(expand(end) if has_brackets else end)

    @cached_property
    def is_valid(self) -> bool:
        return is_accepted(self.derivation)

    def equals(self, other: NormalForm) -> bool:
        return self.text == other.text and self.is_valid and other.is_valid
