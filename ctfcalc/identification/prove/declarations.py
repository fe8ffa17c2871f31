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


def parts_of(problem: Problem) -> Iterator[Problem]:
    """The problem with parts of the declarations about the query's ancestors: the likeliest, then the smallest."""
    asked = variables_in(events_in(problem.query)).union(variable for variable, _ in bound_names(problem.query))
    ancestors = problem.diagram.ancestors(asked)
    pairs = sorted(pair for pair in problem.monotonic if pair[1] in ancestors)
    ordered = set().union(*pairs)
    names = sorted(
        ancestors.union(ordered) & problem.domains.keys(), key=lambda v: (v not in ordered, v not in asked, v)
    )
    declared = [*pairs, *names]
    likely = [
        frozenset([*some, *more.union(*some).intersection(names)])
        for some in (pairs, *([pair] for pair in pairs), [])
        for more in (set(), asked, ancestors)
    ]

    def assuming(part: Collection[object]) -> Problem:
        kept = problem.available.indicators.union(part)
        domains = {name: values for name, values in problem.domains.items() if name in kept}
        return problem.assuming(domains=domains, monotonic=frozenset(pair for pair in pairs if pair in part))

    needed = {each for each in declared[:MOST_TESTED] if plainly_fails(assuming(set(declared) - {each}))}
    others = [each for each in declared if each not in needed]
    chosen = chain.from_iterable(combinations(others, size) for size in range(len(others) + 1))
    parts = dict.fromkeys(frozenset(needed.union(part)) for part in chain(likely, islice(chosen, MOST_PARTS)))
    return (part for part in map(assuming, parts) if part.premises != problem.premises)


def holds_in(steps: list[Step], problem: Problem) -> bool:
    try:
        for step in steps:
            check_step(step, problem)
    except InvalidStep:
        return False
    return not first_doubt(steps, problem)


def eliminate_with_fewer(problem: Problem) -> tuple[list[Step], Formula] | None:
    """`eliminate_failures` on parts of the declarations. Its steps hold in the problem itself."""
    decider = Decider(problem)
    for part in parts_of(problem):
        if (found := eliminate_failures(part, decider=decider)) and holds_in(found[0], problem):
            return found
    return None
