"""What is handed to the kernel: steps, and lists of them that claim to lead from a query to an estimand."""

from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Definition, Formula, free_values


class Step(NamedTuple):
    """`before = after` by `rule`. It rewrites every instance of `before` that is present when its turn comes."""

    rule: Rule
    before: Formula
    after: Formula

    def for_all(self, problem: Problem) -> list[Pair]:
        """The names for whose every value the equation holds."""
        mentioned = free_values(self.before) | free_values(self.after)
        return sorted(pair for pair in mentioned if not problem.is_fixed(*pair))


class Certificate(NamedTuple):
    """The unchecked claim that `steps` turn the problem's query into `estimand`, up to algebra."""

    problem: Problem
    steps: tuple[Step, ...]
    estimand: Formula
    parts: tuple[Definition, ...] = ()
