"""The budget of a search for remedies: how many changed problems it may try."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import TypeVar

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.terms.formula import terms_in
from ctfcalc.terms.phrase import Phrase, say

WORK = 600_000  # for each kind of remedy and unit of effort; a trial costs the diagram's edges for each term
VARIABLE_COST = 20  # in edges
DECLARED_COST = 4  # times as much, if domains or monotonicity give each trial more to try
FEWEST = 40  # trials on the largest graph: enough to find a remedy of a few changes by bisection
CUT_SHORT = say("The search for remedies spent its budget, so some may be missing. To go further, raise --effort.")

Item = TypeVar("Item")


class TrialsSpent(Exception):
    """Ends a search. What it has finished stands, and what it has only begun is dropped."""


class Trials:
    """Gives each kind of remedy its own allowance, so that one hard kind does not starve the others."""

    def __init__(self, problem: Problem, effort: int = 1) -> None:
        parents, siblings = problem.diagram.parents, problem.diagram.siblings
        size = sum(VARIABLE_COST + len(parents[name]) + len(siblings[name]) // 2 for name in parents)
        size *= DECLARED_COST if problem.domains or problem.monotonic else 1
        self.effort = max(1, effort)
        self.allowance = max(FEWEST, WORK // max(1, size * len(terms_in(problem.query))))
        self.notes: tuple[Phrase, ...] = ()  # says so if a search was cut short

    def counted(self, judge: Callable[[Problem], Item], allowance: int | None = None) -> Callable[[Problem], Item]:
        """The judge, which raises TrialsSpent once it has used its allowance for each unit of effort."""
        used, allowed = count(), self.effort * (self.allowance if allowance is None else allowance)

        def within_budget(problem: Problem) -> Item:
            if next(used) >= allowed:
                self.notes = (CUT_SHORT,)
                raise TrialsSpent
            return judge(problem)

        return within_budget


def until_spent(search: Iterable[Item]) -> list[Item]:
    """What a lazy search yields before its trials are spent."""
    found = []
    with suppress(TrialsSpent):
        for item in search:
            found.append(item)
    return found
