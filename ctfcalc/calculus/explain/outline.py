"""A derivation as people read it: one chain of equations or, if it is long, a chain and its lemmas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.explain.reasons import because
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State, Unfolding, runs
from ctfcalc.calculus.kernel.rules import Rule, statement_of
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import Definition, Formula, Part, Term, bound_names, free_values, terms_in
from ctfcalc.terms.keys import key
from ctfcalc.terms.phrase import Phrase, listing, say

LONGEST_CHAIN = 12  # steps; a longer proof is shown as lemmas
SHORTEST_LEMMA = 3
LARGE_FORMULA = 40  # terms


class Line(NamedTuple):
    """`= formula`, by one rule, or else as `because` says. `statement` is the separation behind a use of Rule 2."""

    formula: Formula
    rule: Rule | None
    because: Phrase
    statement: Statement | None = None
    cites: tuple[int, ...] = ()  # the numbers of lemmas


class Lemma(NamedTuple):
    title: str
    start: Formula
    lines: tuple[Line, ...]


def line_of(formula: Formula, step: Step, problem: Problem) -> Line:
    """The line that a step leads to."""
    rule, before, after = step
    is_rule_2 = rule == Rule.INDEPENDENCE and isinstance(before, Term) and isinstance(after, Term)
    return Line(formula, rule, because(step, problem), statement_of(before, after) if is_rule_2 else None)  # type: ignore[arg-type]


def _citing(formula: Formula, numbers: list[int]) -> Line:
    return Line(
        formula, None, say(f"Lemma{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"), None, tuple(numbers)
    )


class _Run:
    """Steps on single terms, as chains. A step that is shared, or that starts a long branch, starts a lemma."""

    def __init__(self, steps: list[Step], problem: Problem, numbered: int, longest: int) -> None:
        self.steps, self.problem, self.numbered, self.longest = steps, problem, numbered, longest
        self.unfolding = Unfolding(steps, problem)
        self.following = [
            self._next(step.before if step.rule == Rule.NAMING else step.after, i + 1) for i, step in enumerate(steps)
        ]
        self.uses = Counter(later for following in self.following for later in following)
        self.length = [1] * len(steps)
        for index in reversed(range(len(steps))):
            self.length[index] += sum(self.length[later] for later in self.following[index])
        self.lemmas: dict[int, str] = {}  # the title of the lemma that each of these steps starts

    def _next(self, formula: Formula, start: int) -> list[int]:
        found = (self.unfolding.next_step(term, start) for term in terms_in(formula))
        return sorted({step[0] for step in found if step})

    def _line(self, formula: Formula, step: Step, instances: dict[Term, Formula]) -> Line:
        """The reason speaks of the one instance or else, with the names that vary, of them all."""
        if len(instances) == 1:
            return line_of(formula, Step(step.rule, *instances.popitem()), self.problem)
        line, shown = line_of(formula, step, self.problem), free_values(formula) | bound_names(formula)
        varying = [Event(variable, (), name) for variable, name in sorted(free_values(step.before) - shown)]
        varying = [each for each in varying if str(each) in str(line.because)]
        return line._replace(because=say(line.because, ", for each ", listing(varying))) if varying else line

    def lines(self, formula: Formula, start: int, is_main: bool) -> list[Line]:
        """The chain from a formula to which the steps from `start` on apply."""
        first = self._next(formula, start)
        is_short = is_main and len(self.steps) <= self.longest and all(step.rule != Rule.NAMING for step in self.steps)
        inline, cited = set[int](), set[int]()
        pending = [(index, len(first) == 1) for index in first]
        for index, is_alone in pending:
            is_own = is_alone and (self.uses[index] <= 1 or index in first)
            if self.steps[index].rule == Rule.NAMING or not (is_short or is_own or self.length[index] < SHORTEST_LEMMA):
                cited.add(index)
            elif index not in inline:
                inline.add(index)
                pending += [(later, len(self.following[index]) == 1) for later in self.following[index]]
        lines, applied = [], set()
        for index in sorted(inline):
            applied.add(index)
            self.unfolding.used.clear()
            reached = self.unfolding.unfold(formula, start, applied)
            if instances := self.unfolding.used.get(index):
                lines.append(self._line(reached, self.steps[index], instances))
        end = self.unfolding.unfold(formula, start)
        if end != (lines[-1].formula if lines else formula):
            for index in sorted(cited):
                self.lemmas.setdefault(index, f"Lemma {self.numbered + len(self.lemmas) + 1}")
            numbers = sorted(int(self.lemmas[index].split()[1]) for index in cited)
            lines.append(_citing(end, numbers))
        return lines


def outline(derivation: Derivation, longest: int = LONGEST_CHAIN, brief: bool = False) -> list[Lemma]:
    """The main chain, which has no title, and then the lemmas in the order in which they are first cited.

    With `brief`, the steps that simplify a very large formula are lemmas too, so that it is not repeated for each.
    """
    problem = derivation.problem
    state = State(problem.query)
    chains: list[tuple[str, Formula, list[Line]]] = [("", problem.query, [])]
    lines_of = {"": chains[0][2]}  # the main chain and each named part's

    def extend(new: State, line: Callable[[Formula], Line], old: State) -> None:
        for name, before, after in zip(["", *(p.name for p in new.parts)], old.formulas(), new.formulas(), strict=True):
            lines = lines_of[name]
            if before != after and (len(terms_in(before)) != len(terms_in(after)) or key(before) != key(after)):
                lines.append(line(after))

    def rearranged(formula: Formula) -> Line:
        return Line(formula, Rule.ALGEBRA, say())

    def cite_folded(formula: Formula) -> None:
        if folded:
            lines_of[""].append(_citing(formula, folded))
            folded.clear()

    folded: list[int] = []  # the lemmas that the main chain has yet to cite
    for steps in runs(derivation.steps):
        if not isinstance(steps[0].before, Term):
            if brief and not state.parts and (folded or len(terms_in(state.formula)) > LARGE_FORMULA):
                folded.append(len(chains))
                chains.append((f"Lemma {len(chains)}", steps[0].before, [line_of(steps[0].after, steps[0], problem)]))
                state = state.settled(problem).replaced(steps[0])
                continue
            settled = state.settled(problem)
            extend(settled, rearranged, state)
            state = settled.replaced(steps[0])
            extend(state, partial(line_of, step=steps[0], problem=problem), settled)
            continue
        cite_folded(state.formula)
        run = _Run(steps, problem, len(chains) - 1, longest)
        lines_of[""] += run.lines(state.formula, 0, is_main=True)
        parts = list(state.parts)
        done = 0
        while done < len(run.lemmas):
            for index, title in list(run.lemmas.items())[done:]:
                rule, subject, part = steps[index]
                lines = run.lines(subject, index + (rule == Rule.NAMING), is_main=False)
                if rule == Rule.NAMING and isinstance(part, Part):
                    title, lines_of[part.name] = f"{title}, which defines {part.name}", lines
                    parts.append(Definition(part.name, part.arguments, lines[-1].formula if lines else subject))
                chains.append((title, subject, lines))
                done += 1
        state = State(run.unfolding.unfold(state.formula), tuple(parts))
    cite_folded(state.formula)
    final = {part.name: part for part in derivation.parts}
    extend(State(derivation.estimand, tuple(final[part.name] for part in state.parts)), rearranged, state)
    return [Lemma(title, start, tuple(lines)) for title, start, lines in chains]
