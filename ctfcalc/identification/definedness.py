"""Queries that condition on an impossible event, or divide by zero."""

from ctfcalc.calculus.problem import Problem
from ctfcalc.identification.decision import Decider
from ctfcalc.terms.algebra import is_single_valued, tidy
from ctfcalc.terms.events import Event, values_in
from ctfcalc.terms.formula import ZERO, Formula, Ratio, Term, map_children, subformulas, terms_in
from ctfcalc.terms.phrase import Phrase, listing, say


def _impossible_condition(problem: Problem, term: Term) -> Phrase | None:
    if is_single_valued(term.given):
        return None
    condition = say("The condition ", listing(term.given), " is impossible")
    if variable := Decider(problem).cells(term.given).impossible:
        return say(condition, ": it gives one response of ", Event(variable), " two different values.")
    if problem.domains or problem.monotonic:
        from ctfcalc.models.possibility import is_possible

        is_closed = all(problem.is_fixed(*pair) for pair in values_in(term.given))
        if is_closed and is_possible(problem, term.given) is False:
            return say(condition, " under the declared assumptions.")
    return None


def why_undefined(problem: Problem) -> Phrase | None:
    """Why the query has no value in any model, or None."""
    for term in terms_in(problem.query):
        if reason := _impossible_condition(problem, term):
            return reason
    denominators = [inner.denominator for inner in subformulas(problem.query) if isinstance(inner, Ratio)]
    if not denominators:
        return None
    decider = Decider(problem)

    def with_constants(formula: Formula) -> Formula:
        if isinstance(formula, Term):
            return decider.reduce(formula)[0].constant or formula
        return map_children(formula, with_constants)

    for denominator in reversed(denominators):  # inner ones first, so that `tidy` never divides by zero
        if tidy(with_constants(denominator)) == ZERO:
            return say("The query divides by ", denominator, ", which is 0 in every model.")
    return None
