"""Replaying a derivation's steps on its query."""

from bisect import bisect_left
from collections.abc import Container, Sequence
from itertools import groupby
from typing import NamedTuple

from ctfcalc.calculus.kernel.matching import Shape, match, replace_part, shape
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.formula import Definition, Formula, Part, Term, map_children
from ctfcalc.terms.substitution import rename_sums, substitute


class Unfolding:
    """Consecutive steps whose left sides are single terms, applied in one pass.

    A term is rewritten by the next step that has it as its left side or else by the next that it is an instance of.
    """

    def __init__(self, steps: Sequence[Step], problem: Problem) -> None:
        self.steps, self.problem = steps, problem
        self.used: dict[int, dict[Term, Formula]] = {}  # the instances of each step that has applied
        self._exact: dict[Formula, list[int]] = {}
        self._alike: dict[Shape, list[int]] = {}
        for index, step in enumerate(steps):
            assert isinstance(step.before, Term)
            self._exact.setdefault(step.before, []).append(index)
            self._alike.setdefault(shape(step.before), []).append(index)

    def next_step(self, term: Term, start: int) -> tuple[int, Formula] | None:
        """The number of the step that rewrites the term, from `start` on, and what the term becomes."""
        for index in self._exact.get(term, ()):
            if index >= start:
                return index, self.steps[index].after
        alike = self._alike.get(shape(term), [])
        for index in alike[bisect_left(alike, start) :]:
            _, before, after = self.steps[index]
            assert isinstance(before, Term)
            if (values := match(before, term, self.problem)) is not None:
                return index, substitute(after, values, self.problem.named_values)
        return None

    def unfold(self, formula: Formula, start: int = 0, only: Container[int] | None = None) -> Formula:
        """The formula after the steps from `start` on. With `only`, a term waits at any other step."""
        while isinstance(formula, Term) and (found := self.next_step(formula, start)):
            index, after = found
            if only is not None and index not in only:
                break
            self.used.setdefault(index, {})[formula] = after
            start, formula = index + 1, after
        return map_children(formula, lambda child: self.unfold(child, start, only))


class State(NamedTuple):
    """A formula and its named parts."""

    formula: Formula
    parts: tuple[Definition, ...] = ()

    def formulas(self) -> list[Formula]:
        return [self.formula, *(part.value for part in self.parts)]

    def with_formulas(self, formulas: Sequence[Formula]) -> "State":
        parts = (part._replace(value=value) for part, value in zip(self.parts, formulas[1:], strict=True))
        return State(formulas[0], tuple(parts))

    def settled(self, problem: Problem) -> "State":
        """Tidied, with summed names that shadow no other."""
        return self.with_formulas([tidy(rename_sums(each, problem.named_values)) for each in self.formulas()])

    def replaced(self, step: Step) -> "State":
        return self.with_formulas([replace_part(each, step.before, step.after) for each in self.formulas()])


def runs(steps: Sequence[Step]) -> list[list[Step]]:
    """The steps in groups: those on single terms together, and any other on its own."""
    groups = []
    for on_terms, group in groupby(steps, key=lambda step: isinstance(step.before, Term)):
        run = list(group)
        groups += [run] if on_terms else [[step] for step in run]
    return groups


def replay(steps: Sequence[Step], problem: Problem, start: Formula | None = None) -> tuple[State, list[Step]]:
    """What the steps make of the query or of another `start`, and the steps that applied somewhere."""
    state, used = State(problem.query if start is None else start), []
    for run in runs(steps):
        if not isinstance(run[0].before, Term):
            before = state.settled(problem)
            state = before.replaced(run[0])
            used += run if state != before else []
            continue
        unfolding = Unfolding(run, problem)
        state = state.with_formulas([unfolding.unfold(each) for each in state.formulas()])
        parts = list(state.parts)
        for index, (rule, named, part) in enumerate(run):
            if rule == Rule.NAMING and index in unfolding.used:
                assert isinstance(part, Part)
                parts.append(Definition(part.name, part.arguments, unfolding.unfold(named, index + 1)))
        state = State(state.formula, tuple(parts))
        used += [run[index] for index in sorted(unfolding.used)]
    return state, used
