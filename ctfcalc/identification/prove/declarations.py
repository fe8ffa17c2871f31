"""Proofs that use only some of the declared domains and monotonicities.

Each declaration gives elimination more cases to split into, so it can spend the budget before the useful ones are
reached. Trying every part of the declarations means that one more never loses a proof.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain, combinations, islice

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.proof import InvalidStep, check_step, first_doubt
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.decide.decision import Decider
from ctfcalc.identification.prove.elimination import eliminate_failures
from ctfcalc.identification.refuting import plainly_fails
from ctfcalc.terms.events import variables_in
from ctfcalc.terms.formula import Formula, bound_names, events_in

MOST_PARTS = 256  # all the parts of eight declarations
MOST_TESTED = 8  # declarations; no part is tried that lacks one without which the query is not identifiable


def _parts(problem: Problem) -> Iterator[Problem]:
    """The problem with each part of the declarations about the query's ancestors, the smallest first."""
    asked = variables_in(events_in(problem.query)).union(variable for variable, _ in bound_names(problem.query))
    ancestors = problem.diagram.ancestors(asked)
    pairs = sorted(pair for pair in problem.monotonic if pair[1] in ancestors)
    ordered = set().union(*pairs)
    names = sorted(
        ancestors.union(ordered) & problem.domains.keys(), key=lambda v: (v not in ordered, v not in asked, v)
    )
    declared = [*pairs, *names]
    chosen = chain.from_iterable(combinations(declared, size) for size in range(len(declared) + 1))
    likely = [(*pairs, *(name for name in names if name in kept)) for kept in (ordered, asked | ordered)]

    def assuming(part: Collection[object]) -> Problem:
        domains = {name: problem.domains[name] for name in names if name in part}
        return problem.assuming(domains=domains, monotonic=frozenset(pair for pair in pairs if pair in part))

    needed = {each for each in declared[:MOST_TESTED] if plainly_fails(assuming(set(declared) - {each}))}
    return map(assuming, filter(needed.issubset, dict.fromkeys([*likely, *islice(chosen, MOST_PARTS)])))


def _holds(steps: list[Step], problem: Problem) -> bool:
    try:
        for step in steps:
            check_step(step, problem)
    except InvalidStep:
        return False
    return not first_doubt(steps, problem)


def eliminate_with_fewer(problem: Problem) -> tuple[list[Step], Formula] | None:
    """`eliminate_failures` on parts of the declarations. Its steps hold in the problem itself."""
    decider = Decider(problem)
    for part in (part for part in _parts(problem) if part.premises != problem.premises):
        if (found := eliminate_failures(part, decider=decider)) and _holds(found[0], problem):
            return found
    return None
