"""Queries that condition on an impossible event, or divide by zero."""

from collections import Counter
from dataclasses import replace

from ctfcalc.calculus.kernel.definedness import Definedness
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.answer import IDENTIFIED
from ctfcalc.identification.decide.decision import Decider
from ctfcalc.identification.decide.projection import quick_projection
from ctfcalc.identification.prove import proving
from ctfcalc.terms.algebra import expand, is_positive, is_single_valued
from ctfcalc.terms.available import Available
from ctfcalc.terms.events import Event, values_in
from ctfcalc.terms.formula import ZERO, Formula, Ratio, Term, map_children, of_kind, terms_in
from ctfcalc.terms.phrase import Phrase, listing, say

EVERY_EXPERIMENT = Available((), every_experiment=True)


def _impossible_condition(problem: Problem, given: tuple[Event, ...]) -> Phrase | None:
    if is_single_valued(given):
        return None
    condition = say("The condition ", listing(given), " is impossible")
    if variable := Decider(problem).cells(given).impossible:
        return say(condition, ": it gives one response of ", Event(variable), " two different values.")
    if problem.premises.restricts_models:
        from ctfcalc.models.possibility import is_possible

        is_closed = all(problem.is_fixed(*pair) for pair in values_in(given))
        if is_closed and is_possible(problem, given) is False:
            return say(condition, " under the declared assumptions.")
    return None


def _impossible_in_sum(problem: Problem) -> Phrase | None:
    """A condition or divisor that is impossible once its summed names differ, and that no factor can make up for."""
    for divisor, _, guards, names in Definedness(problem, trusts_query=False).risks(problem.query):
        if names and not guards and isinstance(divisor, Term) and not divisor.given:
            counts = Counter(variable for variable, _ in values_in(divisor.events))
            fits = all(count <= len(problem.domains.get(v, range(count))) for v, count in counts.items())
            if fits and Decider(replace(problem, query=divisor)).cells(divisor.events).impossible:
                return say(
                    "At some values of its sum, the query needs ", listing(divisor.events), ", which is impossible."
                )
    return None


def _is_zero(problem: Problem, denominator: Formula) -> bool:
    """Whether it cancels once equal terms are spelled alike, or once each term is replaced by its estimand."""
    decider, spelling = Decider(problem), dict[object, Term]()

    def spelled(formula: Formula) -> Formula:
        if not isinstance(formula, Term):
            return map_children(formula, spelled)
        if not formula.is_expectation and _impossible_condition(problem, formula.events + formula.given):
            return ZERO
        decision = decider.reduce(formula)[0]
        return decision.constant or spelling.setdefault(decision.pieces or formula, formula)

    if expand(alike := spelled(denominator)) == ZERO:
        return True
    for available in () if isinstance(alike, Term) else dict.fromkeys([EVERY_EXPERIMENT, problem.available]):
        inner = problem.assuming(available=available)
        decisions = {term: quick_projection(inner, term) for term in terms_in(alike)}
        is_identified = all(made.verdict == IDENTIFIED for _, made in decisions.values())
        if is_identified and expand(proving.estimand(inner, decisions, alike).formula) == ZERO:
            return True
    return False


def why_undefined(problem: Problem) -> Phrase | None:
    """Why the query has no value in any model, or None."""
    for term in terms_in(problem.query):
        if term.given and (reason := _impossible_condition(problem, term.given)):
            return reason
    if isinstance(problem.query, Term):
        return None
    denominators = [inner.denominator for inner in of_kind(problem.query, Ratio)]
    for denominator in reversed(denominators):  # inner ones first, so that algebra never divides by zero
        if not is_positive(denominator) and _is_zero(problem, denominator):
            return say("The query divides by ", denominator, ", which is 0 in every model.")
    return _impossible_in_sum(problem)
