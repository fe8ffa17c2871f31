"""Choosing the variables that an estimand will mention. What is identified in a projection is identified."""

from collections.abc import Collection, Iterator

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.answer import IDENTIFIED
from ctfcalc.identification.decide.decision import Decider, Decision, variables_of
from ctfcalc.identification.minimal import smallest_subset
from ctfcalc.terms.events import walk
from ctfcalc.terms.formula import Term

MANY_FACTORS = 24
WORK = 60_000  # variables and edges of the projections that are tried for one term; then the rest are kept


def _set_variables(term: Term) -> list[str]:
    return sorted({setting.variable for event in walk(term.events + term.given) for setting in event.world})


def quick_projection(problem: Problem, term: Term, for_estimand: bool = True) -> tuple[Decider, Decision]:
    """The decision on the first projection that identifies the term, and otherwise on the whole diagram.

    It tries the term's own variables, and then those with the parents of the ones that it sets. It looks for a minimal
    projection only if an estimand will be read off the decision, and the whole diagram would give a long one.
    """
    own = variables_of(term)
    causes = problem.diagram.parents_of(_set_variables(term)) - own
    for kept in (own, own | causes) if causes else (own,):
        decider = Decider(problem, kept)
        if (decision := decider.decide(term)).verdict == IDENTIFIED:
            return decider, decision
    decider = Decider(problem)
    decision = decider.decide(term)
    if for_estimand and len(decision.numerator) > MANY_FACTORS:
        decider = next(projections(problem, term))
        decision = decider.decide(term)
    return decider, decision


def _candidates(problem: Problem, term: Term) -> list[str]:
    """The term's other ancestors: first the causes of what it sets, nearest first, and mediators last."""
    diagram, own, settings = problem.diagram, variables_of(term), _set_variables(term)
    nearest, seen = list(settings), set(settings)
    for variable in nearest:
        nearest += [parent for parent in diagram.parents[variable] if parent not in seen]
        seen.update(diagram.parents[variable])
    ancestors = diagram.ancestors(own)
    affected = diagram.descendants(settings, within=ancestors)
    ordered = dict.fromkeys([*nearest, *diagram.in_order(ancestors)])
    return sorted((variable for variable in ordered if variable not in own), key=affected.__contains__)


def projections(problem: Problem, term: Term, avoid: Collection[str] = ()) -> Iterator[Decider]:
    """Minimal latent projections in which the term is identified. Each lacks a variable of an earlier one."""
    own, work = variables_of(term), 0

    def identifies(kept: list[str]) -> bool:
        nonlocal work
        decider = Decider(problem, own.union(kept))
        work += sum(
            1 + len(decider.diagram.parents[v]) + len(decider.diagram.siblings[v]) for v in decider.diagram.parents
        )
        return decider.decide(term).verdict == IDENTIFIED

    candidates = [variable for variable in _candidates(problem, term) if variable not in avoid]
    pending, found = [frozenset[str]()], set()
    for banned in pending:
        allowed = [variable for variable in candidates if variable not in banned]
        if (banned or avoid) and (work > WORK or not identifies(allowed)):
            continue
        kept = frozenset(smallest_subset(allowed, lambda kept: work <= WORK and identifies(kept)))
        if kept not in found:
            found.add(kept)
            yield Decider(problem, own | kept)
            pending += [banned | {variable} for variable in sorted(kept)]
