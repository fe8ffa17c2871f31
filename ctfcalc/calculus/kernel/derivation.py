"""Derivations: lists of local equations that lead from a query to an estimand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.display import Displayable
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Definition, Formula, free_values

NAMING = "naming"  # not a rule: a step of this kind gives a term a name, so that a large estimand stays small


class InvalidStep(ValueError):
    """A rule does not apply, or a derivation does not prove what it claims."""


class Step(NamedTuple):
    """`before = after` by `rule`. It rewrites every instance of `before` that is present when its turn comes."""

    rule: str
    before: Formula
    after: Formula

    def for_all(self, problem: Problem) -> list[Pair]:
        """The names for whose every value the equation holds."""
        mentioned = free_values(self.before) | free_values(self.after)
        return sorted(pair for pair in mentioned if not problem.is_fixed(*pair))


@dataclass(frozen=True, repr=False)
class Derivation(Displayable):
    """Replaying `steps` turns the problem's query into `estimand`, up to algebra. `kernel.check` confirms that."""

    problem: Problem
    steps: tuple[Step, ...]
    estimand: Formula
    parts: tuple[Definition, ...] = ()

    def __iter__(self) -> Iterator[Step]:
        """The steps that apply a rule."""
        return (step for step in self.steps if step.rule != NAMING)

    def __len__(self) -> int:
        return sum(1 for _ in self)
