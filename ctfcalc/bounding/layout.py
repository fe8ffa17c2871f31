"""The split on which a program is linear in the data's own probabilities, so that its bounds are formulas.

The inner variables hold all their own descendants and siblings. The other variables are then independent of their
response functions: the strata are summed over, and the rest, the *inputs*, index the tables (Sachs et al. 2023).
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

from ctfcalc.bounding.splitting import Conjunction, Split, open_districts, reduced, set_variables, splits
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import exclude
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import variables_in

MOST_SET = 8  # variables whose every subset is an experiment


def _closed(diagram: Diagram, variables: Collection[str]) -> set[str]:
    members = set(variables)
    while (wider := diagram.district(diagram.descendants(members))) != members:
        members = wider
    return members


def sources_for(problem: Problem, members: Collection[str]) -> list[Distribution]:
    """The distributions, without the experiments that tell of these variables only what a smaller one tells."""
    sources = list(problem.available.distributions)
    if problem.available.every_experiment:
        causes = [name for name in problem.diagram.in_order(members) if problem.diagram.children[name]][:MOST_SET]
        return [Distribution(frozenset(held)) for size in range(len(causes) + 1) for held in combinations(causes, size)]
    whole = [each.held for each in sources if each.is_whole]
    return [
        each
        for each in sources
        if not any(held < each.held and (each.held - held).isdisjoint(members) for held in whole)
    ]


def split_around(diagram: Diagram, variables: Collection[str], causes: Collection[str], problem: Problem) -> Split:
    """The split in which the variables are inner or strata. No stratum is affected by the `causes` or an input."""
    members = _closed(diagram, variables)
    for source in sources_for(problem, members):  # an input has the same value in every experiment that leaves it free
        members = _closed(
            diagram, members | diagram.descendants(source.held.intersection(diagram.variables)) - source.held
        )
    sources = sources_for(problem, members)
    held = {name for source in sources for name in source.held}
    fixed = {*causes, *held, *(cause for cause, _ in problem.monotonic)}.intersection(diagram.variables)
    whole = Split(diagram, tuple(map(frozenset, diagram.districts(members))))
    strata = set(next(splits(whole, fixed, held, any(not source.held for source in sources))).strata)
    outcomes = [name for name in members if not diagram.children[name]]
    strata |= diagram.parents_of(outcomes) - members - diagram.descendants(fixed)  # or each value needs its own bound
    while True:
        inner = members - strata
        if not (tied := strata & diagram.descendants(inner | diagram.parents_of(members) - strata)):
            return replace(whole, strata=tuple(diagram.in_order(strata)))
        strata -= tied


def split_for(problem: Problem, conjunctions: Sequence[Conjunction], hidden: Collection[str] = ()) -> Split:
    """The split for the probabilities of these conjunctions, with the `hidden` variables taken as unmeasured."""
    events = [event for conjunction in conjunctions for event in conjunction]
    diagram = problem.diagram.project(problem.diagram.ancestors(variables_in(events)).difference(hidden))
    sources = [Distribution()] if problem.available.every_experiment else problem.available.distributions
    held = {name for source in sources for name in source.held}
    is_observed = any(source.is_whole and not source.held for source in sources)
    diagram = reduced(diagram, conjunctions, sources, (set() if is_observed else held).union(*problem.monotonic))
    affected = {event.variable for event in events if exclude(diagram, event).world}
    for causes in map(set_variables, ([(event,)] for event in events)):
        affected |= diagram.descendants(causes) & diagram.ancestors(variables_in(events)) - causes
    members = affected.union(*open_districts(diagram, conjunctions, sources))
    return split_around(diagram, members, set_variables(conjunctions), problem)
