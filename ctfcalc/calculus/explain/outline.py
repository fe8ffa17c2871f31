"""A derivation as people read it: a chain of equations, and a lemma for each term that is proved by itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.explain.likeness import kinds_of_proof
from ctfcalc.calculus.explain.reasons import because, justified, some
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State, Unfolding, runs
from ctfcalc.calculus.kernel.rules import Rule, statement_of
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.terms.events import Event, Statement, walk
from ctfcalc.terms.formula import (
    ZERO,
    Definition,
    Formula,
    Part,
    Term,
    bound_names,
    events_in,
    free_values,
    product,
    terms_in,
)
from ctfcalc.terms.keys import key
from ctfcalc.terms.phrase import Phrase, listing, say
from ctfcalc.terms.populations import is_transport

LONGEST_CHAIN = 12  # steps; a longer proof is shown as lemmas
SHORTEST_LEMMA = 3
MOST_REPEATED = 5  # variables and settings that a brief outline's line may carry over unchanged
LARGE_FORMULA = 60  # those that it may carry past a step on several terms, or hold in the middle of a detour
GATHERING = (Rule.COMPLEMENT, Rule.EXPECTATION)
MOST_MERGED = 2  # proofs of one step that stand beside a line's lemmas


class Line(NamedTuple):
    """`= formula`, by one rule, or else as `because` says. `statement` is the separation behind a use of Rule 2."""

    formula: Formula
    rule: Rule | None
    because: Phrase
    statement: Statement | None = None
    cites: tuple[int, ...] = ()  # the numbers of lemmas
    relation: str = "="  # to the line above: or else ">=" or "<="


class Lemma(NamedTuple):
    title: str
    start: Formula
    lines: tuple[Line, ...]


def line_of(formula: Formula, step: Step, problem: Problem) -> Line:
    """The line that a step leads to."""
    rule, before, after = step
    statement = None
    if rule == Rule.INDEPENDENCE and isinstance(before, Term) and isinstance(after, Term):
        statement = Statement(*statement_of(before, after).shown())
    if is_transport(before, after):
        return Line(formula, None, say("Transport: ", because(step, problem)), statement)
    return Line(formula, rule, because(step, problem), statement)


def _size(formula: Formula) -> int:
    return sum(1 for _ in walk(events_in(formula)))


def _lemmas(numbers: Collection[int]) -> Phrase:
    return say(f"Lemma{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}")


def _citing(formula: Formula, numbers: list[int]) -> Line:
    return Line(formula, None, _lemmas(numbers), None, tuple(numbers))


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
        self.lemmas: dict[int, int] = {}  # the number of the lemma that each of these steps starts

    def _next(self, formula: Formula, start: int) -> list[int]:
        found = (self.unfolding.next_step(term, start) for term in terms_in(formula))
        return sorted({step[0] for step in found if step})

    def _for_each(self, reason: Phrase, general: Formula, formula: Formula) -> Phrase:
        """The reason, with those names of the general term that take other values in the formula."""
        shown = free_values(formula) | bound_names(formula)
        varying = [Event(variable, (), name) for variable, name in sorted(free_values(general) - shown)]
        return say(reason, ", for each ", some(varying)) if varying else reason

    def _line(self, formula: Formula, step: Step, instances: dict[Term, Formula]) -> Line:
        """The reason speaks of the one instance or else, with the names that vary, of them all."""
        if len(instances) == 1:
            return line_of(formula, Step(step.rule, *next(iter(instances.items()))), self.problem)
        line = line_of(formula, step, self.problem)
        reason = self._for_each(line.because, step.before, formula) if line.because.pieces else line.because
        return line._replace(because=reason)

    def _applied(self, formula: Formula, start: int, indexes: Collection[int]) -> list[Line]:
        """A line for each of these steps."""
        lines, applied = [], set()
        for index in sorted(indexes):
            applied.add(index)
            self.unfolding.used.clear()
            reached = self.unfolding.unfold(formula, start, applied)
            if instances := self.unfolding.used.get(index):
                lines.append(self._line(reached, self.steps[index], instances))
        return lines

    def _number(self, index: int) -> int:
        return self.lemmas.setdefault(index, self.numbered + len(self.lemmas) + 1)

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
        lines = self._applied(formula, start, inline)
        end = self.unfolding.unfold(formula, start)
        if end != (lines[-1].formula if lines else formula):
            lines.append(_citing(end, sorted(map(self._number, sorted(cited)))))
        return lines


class _BriefRun(_Run):
    """Each term is proved by itself, unless little stands beside it. Of proofs that are alike, one is shown."""

    def __init__(self, steps: list[Step], problem: Problem, numbered: int, longest: int) -> None:
        super().__init__(steps, problem, numbered, longest)
        self.kinds = kinds_of_proof(steps, self.following, problem.diagram.variables)
        self.shown: dict[int, int] = {}  # for each kind of proof, the step that starts its lemma

    def _in_place(self, formula: Formula, start: int) -> list[Line] | None:
        """The rest of the chain, if it is short and no line repeats much."""
        pending = self._next(formula, start)
        if sum(self.length[index] for index in pending) > self.longest:
            return None
        for index in pending:
            pending += self.following[index]
        if any(self.steps[index].rule == Rule.NAMING or index in self.lemmas for index in pending):
            return None
        lines, above = self._applied(formula, start, set(pending)), formula
        for line in lines:
            if sum(map(_size, (Counter(terms_in(above)) & Counter(terms_in(line.formula))).elements())) > MOST_REPEATED:
                return None
            above = line.formula
        return lines if above == self.unfolding.unfold(formula, start) else None

    def _by_lemmas(self, formula: Formula, start: int) -> Line:
        """The line in which every term has reached its end."""
        self.unfolding.used.clear()
        end, indexes = self.unfolding.unfold(formula, start), self._next(formula, start)
        single = [index for index in indexes if self.length[index] == 1 and self.steps[index].rule != Rule.NAMING]
        single = single if len(single) <= MOST_MERGED else []
        merged = [self._line(end, self.steps[index], self.unfolding.used[index]) for index in single]
        if len(indexes) == len(merged) == 1:
            return merged[0]
        alike: dict[int, list[int]] = {}
        for index in (index for index in indexes if index not in single):
            alike.setdefault(self.kinds[index], []).append(index)
        cited, numbers, likewise = [], [], []
        for kind, members in alike.items():
            model = self.shown.setdefault(kind, min(members, key=lambda index: _size(self.steps[index].before)))
            numbers.append(self._number(model))
            cited += [model] if model in members else []
            if others := [self._told_apart(index, model) for index in members if index != model]:
                likewise.append(say("as in ", _lemmas(numbers[-1:]), " for ", some(others)))
        general = product(self.steps[index].before for index in cited)
        by_name = [self._for_each(_lemmas(sorted(map(self._number, cited))), general, formula)] if cited else []
        reasons = [*by_name, *likewise, *(justified(line.rule, line.because) for line in merged)]
        return Line(end, None, listing(reasons, "; "), None, tuple(sorted(numbers)))

    def _abreast(self, formula: Formula, start: int) -> tuple[Line, int] | None:
        """One line for several terms whose next steps have one reason and leave terms that are 0, and where it ends."""
        first, unfold = self._next(formula, start), self.unfolding.unfold
        zeros = [later for index in first for later in self.following[index] if self.steps[later].after == ZERO]
        if len(first) < 2 or not zeros:
            return None
        lines, onward = self._applied(formula, start, {*first, *zeros}), max(first + zeros) + 1
        reasons = dict.fromkeys(justified(line.rule, line.because) for line in lines)
        if len(reasons) > MOST_MERGED or unfold(lines[-1].formula, onward) != unfold(formula, start):
            return None
        return Line(lines[-1].formula, None, listing(reasons, "; ")), onward

    def _told_apart(self, index: int, model: int) -> Phrase:
        """The variables of a step's term or, if the model's term has the same, the whole term."""
        own, other = ([Event(e.variable) for e in terms_in(self.steps[i].before)[0].events] for i in (index, model))
        if own == other:
            return say(self.steps[index].before)
        return say(*own) if len(own) == 1 else say("(", some(own), ")")

    def lines(self, formula: Formula, start: int, is_main: bool) -> list[Line]:
        lines: list[Line] = []
        passed: list[Step] = []  # the steps of a detour through terms too large to read
        above, next_step = formula, self.unfolding.next_step
        while unproved := [(term, *step) for term in terms_in(formula) if (step := next_step(term, start))]:
            (term, index, after), *others = unproved
            if others and not passed and (together := self._abreast(formula, start)):
                lines.append(together[0])
                above, formula, start = together[0].formula, together[0].formula, together[1]
                continue
            if others or _size(formula) - _size(term) > MOST_REPEATED or not self._is_own(index, not lines):
                is_whole = not lines and len({term for term, *_ in unproved}) > 1  # each term gets a proof of its own
                return lines + ((not is_whole and self._in_place(formula, start)) or [self._by_lemmas(formula, start)])
            rule, formula, start = self.steps[index].rule, self.unfolding.unfold(formula, start, {index}), index + 1
            onward = next_step(after, start) if isinstance(after, Term) else None
            if onward and self._is_own(onward[0], False) and _size(formula) > max(LARGE_FORMULA, _size(above)):
                passed.append(Step(rule, term, after))
                continue
            if passed:
                lines.append(
                    Line(formula, None, listing(map(self._in_short, [*passed, Step(rule, term, after)]), "; then "))
                )
            else:
                lines.append(line_of(formula, Step(rule, term, after), self.problem))
            above, passed = formula, []
        return lines

    def _in_short(self, step: Step) -> Phrase:
        """The rule alone, but an independence is always stated."""
        return justified(step.rule, because(step, self.problem) if step.rule == Rule.INDEPENDENCE else say())

    def _is_own(self, index: int, is_first: bool) -> bool:
        """Whether a step belongs in the chain that has reached it, and not in a lemma that others cite too."""
        is_shared = not is_first and self.uses[index] > 1 and self.length[index] >= SHORTEST_LEMMA
        return self.steps[index].rule != Rule.NAMING and not is_shared


def _condensed(lines: list[Line]) -> list[Line]:
    """The chain with one line for each stretch of a law that gathers terms, and the algebra that leads up to it.

    A mean and its condition are written out in one line.
    """
    kept: list[Line] = []
    for line in lines:
        while kept and line.rule in GATHERING and (kept[-1].rule == Rule.ALGEBRA or kept[-1][1:] == line[1:]):
            kept.pop()
        if kept and (kept[-1].rule, line.rule) == (Rule.EXPECTATION, Rule.CONDITIONAL):
            reasons = [justified(each.rule, each.because) for each in (kept.pop(), line)]
            line = Line(line.formula, None, listing(reasons, "; "))
        kept.append(line)
    return kept


def outline(derivation: Derivation, longest: int = LONGEST_CHAIN, brief: bool = False) -> list[Lemma]:
    """The main chain, which has no title, and then the lemmas in the order in which they are first cited.

    Without `brief`, every step is there, for `check` to read. With it, no line repeats much of the one above, and a
    proof that differs from a lemma only in a value or a period is left to the reader.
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
            if brief and not state.parts and (folded or _size(state.formula) - _size(steps[0].before) > LARGE_FORMULA):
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
        run = (_BriefRun if brief else _Run)(steps, problem, len(chains) - 1, longest)
        lines_of[""] += run.lines(state.formula, 0, is_main=True)
        parts = list(state.parts)
        done = 0
        while done < len(run.lemmas):
            for index, number in list(run.lemmas.items())[done:]:
                title, (rule, subject, part) = f"Lemma {number}", steps[index]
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
    return [Lemma(title, start, tuple(_condensed(lines) if brief else lines)) for title, start, lines in chains]
