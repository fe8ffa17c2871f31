"""Choosing the variables that an estimand will mention. What is identified in a projection is identified."""

from collections.abc import Collection, Iterator

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.decide.decision import Decider, Decision, variables_of
from ctfcalc.identification.minimal import smallest_subset
from ctfcalc.terms.events import walk
from ctfcalc.terms.formula import Term

MANY_FACTORS = 24
WORK = 60_000  # variables and edges of the projections that are tried for one term; then the rest are kept

Deciders = dict[frozenset[str], Decider]  # the projections that were tried for one term, by their variables


def _set_variables(term: Term) -> list[str]:
    return sorted({setting.variable for event in walk(term.events + term.given) for setting in event.world})


def _decider(problem: Problem, kept: Collection[str], known: Deciders) -> Decider:
    if (name := frozenset(kept)) not in known:
        known[name] = Decider(problem, kept if len(kept) < len(problem.diagram.variables) else None)
    return known[name]


def quick_projection(
    problem: Problem, term: Term, for_estimand: bool = True, known: Deciders | None = None
) -> tuple[Decider, Decision]:
    """The decision on the first projection that identifies the term, and otherwise on the whole diagram.

    It tries the term's own variables, and then those with the parents of the ones that it sets. It looks for a minimal
    projection only if an estimand will be read off the decision, and the whole diagram would give a long one.
    """
    own, known = variables_of(term), {} if known is None else known
    if (decider := _decider(problem, own, known)).identifies(term):
        return decider, decider.decide(term)
    causes = problem.diagram.parents_of(_set_variables(term)) - own
    if causes and (decider := _decider(problem, own | causes, known)).identifies(term):
        return decider, decider.decide(term)
    decider = _decider(problem, problem.diagram.variables, known)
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


def projections(
    problem: Problem, term: Term, avoid: Collection[str] = (), known: Deciders | None = None
) -> Iterator[Decider]:
    """Minimal latent projections in which the term is identified. Each lacks a variable of an earlier one."""
    own, work, deciders = variables_of(term), 0, {} if known is None else known

    def identifies(kept: list[str]) -> bool:
        nonlocal work
        decider = _decider(problem, own.union(kept), deciders)
        work += sum(
            1 + len(decider.diagram.parents[v]) + len(decider.diagram.siblings[v]) for v in decider.diagram.parents
        )
        return decider.identifies(term)

    if identifies([]):
        yield _decider(problem, own, deciders)
        return
    candidates = [variable for variable in _candidates(problem, term) if variable not in avoid]
    pending, found = [frozenset[str]()], set()
    for banned in pending:
        allowed = [variable for variable in candidates if variable not in banned]
        if (banned or avoid) and (work > WORK or not identifies(allowed)):
            continue
        kept = frozenset(smallest_subset(allowed, lambda kept: work <= WORK and identifies(kept)))
        if kept not in found:
            found.add(kept)
            yield _decider(problem, own | kept, deciders)
            pending += [banned | {variable} for variable in sorted(kept)]
