"""The effect that a query asks about: its exposures, outcomes and conditions."""

from __future__ import annotations

from typing import NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.terms.events import experiment_of
from ctfcalc.terms.formula import Formula, Term, terms_in
from ctfcalc.terms.populations import split_place

FORMS = (
    "Ask for P(y | do(x)), E(Y[X=x]), ATE(X, Y) or ETT(X, Y), perhaps given covariates. "
    "Other queries are answered by identify, without an adjustment set."
)


class EffectVariables(NamedTuple):
    exposures: frozenset[str]
    outcomes: frozenset[str]
    conditions: frozenset[str]  # other than an exposure's natural value


def is_observed(term: Term) -> bool:
    """Whether the term sets nothing, or only what it also conditions on, as E(Y[X=1] | X=1) does."""
    return all(set(event.world) <= set(term.given) for event in term.events + term.given)


def _effect_of(term: Term) -> EffectVariables:
    if (world := experiment_of(term.events, term.given)) is None:
        raise InputError(f"{term} speaks of several interventions at once, so no set adjusts for it", FORMS)
    exposures, outcomes = (frozenset(event.variable for event in side) for side in (world, term.events))
    natural = [event for event in term.given if event.variable in exposures and not event.world]
    if natural and len(exposures) > 1:
        raise InputError(f"{term} is an effect on the treated of several exposures, which is not supported", FORMS)
    conditions = frozenset(event.variable for event in term.given if event not in natural)
    mentions = len(world) + len(term.events) + len(term.given) - bool(natural)
    if len(exposures | outcomes | conditions) < mentions:
        raise InputError(f"{term} gives a variable two roles or two values, so no set adjusts for it", FORMS)
    return EffectVariables(exposures, outcomes, conditions)


def effect_of(query: Formula) -> EffectVariables:
    """The one effect that all the query's interventions are about."""
    effects = {_effect_of(split_place(term)[0]) for term in terms_in(query) if not is_observed(term)}
    if not effects:
        raise InputError("the query can be read from observational data, so there is nothing to adjust for", FORMS)
    if len(effects) > 1:
        raise InputError("the query's terms differ in their exposures, outcomes or conditions", "Ask about each alone.")
    return effects.pop()
