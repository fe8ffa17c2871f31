"""The estimand that suits the data. The shortest one leans on every missing edge, and ignores what adds precision."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel import proof as kernel
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.errors import InputError
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.usage import columns_used
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.identification.adjustment.effects import effect_of
from ctfcalc.identification.adjustment.proofs import derive
from ctfcalc.identification.answer import Answer
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.solve import Options, solve
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import variables_in, walk
from ctfcalc.terms.formula import Formula, events_in, terms_in

MOST_JOINED = 40  # covariates
CASES_FOR_EACH = 10  # in the smallest arm, for each covariate that is there only for precision


def suited(answer: Answer, data: Data) -> Answer:
    """The answer with another checked derivation, if one is found whose estimand assumes less or varies less."""
    if not answer.derivation or answer.formula is None or answer.parts or answer.graph.is_class:
        return answer
    problem, used = answer.derivation.problem, columns_used([answer.formula], answer.available)
    variables, is_observed = set[str]().union(*used.values()), list(used) == [Distribution()]
    affected = problem.diagram.descendants(set_variables(problem.query))
    covariates = variables - affected - answer.available.indicators
    leans = _leans_on_covariates(answer.formula, covariates)
    precise = _for_precision(answer.derivation, data, variables) if is_observed else set()
    if not (leans or precise):
        return answer
    for derivation in _derivations(answer, answer.derivation, covariates, precise, leans, is_observed):
        needed = columns_used([derivation.estimand], answer.available)
        is_recorded = all(data.holds(data.table_for(source), names) for source, names in needed.items())
        if not derivation.parts and is_recorded and set().union(*needed.values()) <= variables | precise:
            better = replace(answer, formula=derivation.estimand, derivation=derivation)
            return replace(better, assumptions=assumptions(problem, better))
    return answer


def set_variables(query: Formula) -> set[str]:
    return {setting.variable for event in walk(events_in(query)) for setting in event.world}


def holds_in(derivation: Derivation, diagram: Diagram) -> Derivation | None:
    """The same steps in another diagram, if the kernel accepts them there."""
    problem = replace(derivation.problem, diagram=diagram)
    with suppress(InvalidStep):
        return Derivation(
            kernel.check(kernel.Certificate(problem, derivation.steps, derivation.estimand, derivation.parts))
        )
    return None


def _leans_on_covariates(formula: Formula, covariates: set[str]) -> bool:
    """Whether some term leaves out a covariate, as it may for an independence."""
    return any(not covariates <= variables_in(each.events + each.given) for each in terms_in(formula))


def _for_precision(derivation: Derivation, data: Data, used: set[str]) -> set[str]:
    """The other causes of the outcome and its mediators (Henckel, Perković & Maathuis 2022) that have no gaps.

    A discrete table gets none: they would thin its strata, and change its counted value.
    """
    diagram, table = derivation.problem.diagram, data.tables[Distribution()]
    try:
        exposures, outcomes, _ = effect_of(derivation.problem.query)
    except InputError:
        return set()
    affected = diagram.descendants(exposures)
    causal = (affected & diagram.ancestors(outcomes, avoiding=exposures)) - exposures
    found = set()
    for name in diagram.parents_of(causal) - affected - used:
        with suppress(InputError):
            if name in table and not table[name].has_missing and (data.is_numeric(name) or _has_few_values(name, data)):
                found.add(name)
    if not found or not any(map(data.is_continuous, found | used)) or any(map(data.is_continuous, exposures)):
        return set()
    arms = data.totals(Distribution(), exposures)
    return found if arms[arms > 0].min() >= CASES_FOR_EACH * (1 + len(found)) else set()


def _has_few_values(name: str, data: Data) -> bool:
    return len(data.scale(name)) * CASES_FOR_EACH <= min(data.tables[Distribution()].size / 4, 1000)


def _derivations(
    answer: Answer, shortest: Derivation, covariates: set[str], precise: Collection[str], leans: bool, is_observed: bool
) -> Iterable[Derivation]:
    """An adjustment formula if the query has one. Else a proof for covariates that all share hidden causes."""
    problem = shortest.problem
    for more in dict.fromkeys([frozenset(precise), *[frozenset[str]()] * leans] if is_observed else ()):
        with suppress(InputError, InvalidStep):
            yield derive(problem, sorted((covariates | more) - effect_of(problem.query).conditions))
    if leans and 1 < len(covariates) <= MOST_JOINED:
        siblings = {name: set(own) for name, own in problem.diagram.siblings.items()}
        for a, b in combinations(covariates, 2):
            siblings[a].add(b)
            siblings[b].add(a)
        wider = replace(problem, diagram=Diagram(problem.diagram.parents, siblings))
        found = solve(wider, answer.graph, Options(try_binary=False)).derivation
        if found and (checked := holds_in(found, problem.diagram)):
            yield checked
