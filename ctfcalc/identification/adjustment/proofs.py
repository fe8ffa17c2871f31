"""The derivation of the adjustment formula for a valid set."""

from collections.abc import Collection

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.adjustment.effects import is_observed
from ctfcalc.identification.prove import proving
from ctfcalc.identification.prove.normalising import Chain
from ctfcalc.terms.events import Event, values_in
from ctfcalc.terms.formula import Term, product, summation, term, terms_in
from ctfcalc.terms.names import Names


def factual(events: tuple[Event, ...]) -> list[Event]:
    return [event._replace(world=()) for event in events]


def conditioned(chain: Chain, summed: list[Event]) -> Chain:
    """The chain of the term given these events too, after the step that sums over them."""
    if not summed:
        return chain
    events, given = chain.term
    within = term(events, [*given, *summed])
    names = [(event.variable, event.value) for event in summed]
    chain.rewrite(Rule.CONDITIONING, summation(names, product([within, term(summed, given)])))
    return Chain(within, chain.steps)


def _steps(subject: Term, covariates: Collection[str], names: Names) -> list[Step]:
    """Condition on the set, then on the exposures by Rule 2, and drop the subscripts by Rule 1."""
    chain = Chain(subject, [])
    if not is_observed(subject):
        world, used = subject.events[0].world, values_in(subject.events + subject.given)
        chain.rewrite(Rule.EXCLUSION, term(subject.events, factual(subject.given)))
        given, summed = chain.term.given, [Event(v, (), names.reusable(v, used)) for v in covariates]
        chain = conditioned(chain, summed)
        others = [event for event in given if all(event.variable != setting.variable for setting in world)]
        chain.rewrite(Rule.INDEPENDENCE, term(subject.events, [*others, *summed, *world]))
    chain.rewrite(Rule.CONSISTENCY, term(*map(factual, chain.term)))
    return chain.steps


def derive(problem: Problem, covariates: Collection[str]) -> Derivation:
    """The checked derivation of the formula for this very set."""
    prover = proving.Prover(problem, 0)
    terms = [each for each in dict.fromkeys(terms_in(problem.query)) if not problem.available.has(each)]
    return proving.conclude(problem, [], [_steps(each, covariates, prover.names) for each in prover.subjects(terms)])
