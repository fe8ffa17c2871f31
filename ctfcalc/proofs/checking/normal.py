"""Showing two formulas equal by bringing both to sums of products of districts' factors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator

from ctfcalc.calculus.kernel.derivation import Step
from ctfcalc.calculus.kernel.domain_laws import cases_of, reversal
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State, replay
from ctfcalc.calculus.rewrites import over_values
from ctfcalc.identification.decide.cells import Token
from ctfcalc.identification.decide.decision import Decider
from ctfcalc.identification.prove.construction import drop_cancelled, normalise_sides, prove_factorisation
from ctfcalc.identification.prove.normalising import Chain, normalise
from ctfcalc.identification.prove.simplifying import simplify
from ctfcalc.proofs.checking.fractions import cleared
from ctfcalc.proofs.checking.links import Link, about, is_defined, is_rearrangement, is_valid, proves
from ctfcalc.terms.algebra import equal, expand, key, tidy
from ctfcalc.terms.events import Event, Pair, values_in, variables_in, world_of
from ctfcalc.terms.formula import (
    ZERO,
    Addition,
    Formula,
    Sum,
    Term,
    addition,
    events_in,
    map_children,
    negative,
    probability,
    ratio,
    subformulas,
    term,
    terms_in,
)
from ctfcalc.terms.names import Names
from ctfcalc.terms.substitution import rename_sums

MOST_ROUNDS = 8
MOST_SPLITS = 60
FEW_DECLARED = 4  # variables that are split one at a time, and then together
MOST_EVENTS = 1500  # of a formula on the way
MOST_EVENTS_IN_FRACTIONS = 100  # of two formulas that are put over a common denominator


class _Normaliser:
    """Works on the latent projection onto the formulas' own variables. The kernel judges on the whole diagram."""

    def __init__(self, problem: Problem, variables: set[str]) -> None:
        self.problem, self.decider = problem, Decider(problem, variables)
        self.names = Names(problem.named_values)
        self._splits_left = MOST_SPLITS
        self._factorised: dict[Term, tuple[Formula, list[Step]]] = {}

    def _conjunction(self, chain: Chain) -> None:
        decider = self.decider
        if not normalise(chain, decider.diagram, self.problem) or (cells := decider.cells(chain.term.events)).ambiguous:
            return
        table, used = decider.table.cells, values_in(chain.term.events)
        summed: dict[Token, Pair] = {}
        for cell in (cell for cell, token in cells.value.items() if token == cell):
            summed[cell] = (table[cell][0], self.names.reusable(table[cell][0], used))
            used.add(summed[cell])

        def value(token: Token) -> str:
            return token if isinstance(token, str) else summed[token][1]

        def event(cell: int) -> Event:
            variable, tokens = table[cell]
            settings = dict(zip(decider.diagram.parents[variable], map(value, tokens), strict=True))
            return Event(variable, world_of(settings), value(cells.value[cell]))

        factors = [list(map(event, factor)) for piece in cells.pieces.values() for factor in piece]
        prove_factorisation(decider, chain, summed, factors)

    def _steps(self, subject: Term) -> list[Step]:
        chain = Chain(subject, [])
        decision, _ = self.decider.reduce(subject)
        if decision.constant is not None or decision.variable:
            normalise_sides(self.decider, chain)
        elif subject.is_expectation:
            chain.rewrite("expectation", over_values(subject, self.names))
        elif decision.cancelled:
            drop_cancelled(self.decider, chain, decision)
        if isinstance(chain.end, Term) and not chain.end.is_expectation:
            events, given = chain.end
            if given:
                chain.rewrite("conditional", ratio(term(events + given), term(given)))
            else:
                self._conjunction(chain)
        return chain.steps

    def _factorise(self, formula: Formula, steps: list[Step], depth: int = 3) -> Formula:
        """A mean becomes a conditional probability, that a ratio, and each conjunction its factors."""
        if not isinstance(formula, Term):
            return map_children(formula, lambda child: self._factorise(child, steps, depth))
        if formula not in self._factorised:
            (result, _), used = replay(self._steps(formula), about(formula, self.problem))
            self._factorised[formula] = (result, used) if proves(formula, used, result, self.problem) else (formula, [])
        result, used = self._factorised[formula]
        steps += used
        return (
            self._factorise(result, steps, depth - 1) if depth and (formula.given or formula.is_expectation) else result
        )

    def _declared_step(self, formula: Formula, split: Container[str]) -> Step | None:
        """A step by the declared assumptions, to remove a `split` variable's sums and its last value."""
        if isinstance(formula, Sum) and (names := [name for name in formula.names if name[0] in split]):
            return Step("case split", formula, cases_of(formula, names[0], self.problem))
        if not isinstance(formula, Term) or formula.is_expectation:
            return None
        if reversal(formula, self.problem):
            return Step("monotonicity", formula, ZERO)
        for event in (event for event in formula.events if event.variable in split):
            members, others = self.problem.members(event.variable), set(formula.events) - {event}
            cases = [term([*others, event._replace(value=v)], formula.given) for v in members if v != event.value]
            if event.value == members[-1] or all(reversal(case, self.problem) for case in cases):
                after = addition([probability(others, formula.given), *map(negative, cases)])
                return Step("complement", formula, after)
        return None

    def _by_assumptions(self, formula: Formula, split: Container[str], steps: list[Step]) -> Formula:
        if self._splits_left and (step := self._declared_step(formula, split)) and is_valid(step, self.problem):
            self._splits_left -= 1
            steps.append(step)
            return self._by_assumptions(step.after, split, steps)
        return map_children(formula, lambda child: self._by_assumptions(child, split, steps))

    def forms(self, formula: Formula, split: Container[str]) -> Iterator[tuple[Formula, tuple[Step, ...]]]:
        """Ever more broken-down forms of the formula, each with the checked steps that lead to it."""
        steps: list[Step] = []
        seen, named, self._splits_left = set(), self.problem.named_values, MOST_SPLITS
        if self.problem.monotonic:  # it speaks of whole responses, which the factors would hide
            formula = self._by_assumptions(formula, split, steps)
        for _ in range(MOST_ROUNDS):
            if any(isinstance(inner, Addition) for inner in subformulas(formula)):
                expanded = rename_sums(expand(formula), named)
                formula = expanded if is_rearrangement(formula, expanded, self.problem) else formula
            if len(events_in(formula)) > MOST_EVENTS:
                return
            undeclared = about(formula, self.problem).assuming(domains={})  # or complements would be undone
            (simpler, _), folds = simplify(State(formula), undeclared)
            if not proves(formula, folds, simpler, self.problem):
                return
            steps += folds
            yield simpler, tuple(dict.fromkeys(steps))
            formula = tidy(rename_sums(self._factorise(simpler, steps), named))
            yield formula, tuple(dict.fromkeys(steps))
            if (name := key(formula)) in seen:
                if (cases := self._by_assumptions(formula, split, steps)) == formula:
                    return
                formula = cases
            seen.add(name)


def _met(before: Formula, after: Formula, normaliser: _Normaliser) -> Link | None:
    events = events_in(before) + events_in(after)
    counts = Counter(variable for variable, _ in sorted(values_in(events)) if normaliser.problem.members(variable))
    declared = tuple(variable for variable, _ in counts.most_common(FEW_DECLARED))
    for split in dict.fromkeys([(), *((variable,) for variable in declared), declared]):
        ours, theirs = (list(normaliser.forms(side, split)) for side in (before, after))
        pairs = [(one, other) for one in ours for other in theirs if _variables(one[0]) == _variables(other[0])]
        for (one, steps), (other, back) in sorted(pairs, key=lambda pair: len(pair[0][1]) + len(pair[1][1])):
            if equal(one, other):
                return Link(steps, back)
    return None


def _met_without_fractions(before: Formula, after: Formula, normaliser: _Normaliser) -> Link | None:
    """Clears the fractions as they are written, or else those that conditional probabilities become."""
    ours, theirs = ([(side, ()), *normaliser.forms(side, ())] for side in (before, after))
    for (one, steps), (other, back) in ((ours[0], theirs[0]), (ours[-1], theirs[-1])):
        if (sides := cleared(one, other, normaliser.problem)) and (rest := _met(*sides, normaliser)) is not None:
            return Link(steps + rest.steps, back + rest.back)
    return None


def meeting(before: Formula, after: Formula, problem: Problem, may_clear: bool) -> Link | None:
    """Steps from both formulas that end in equal ones, if they are found. With `may_clear`, fractions are cleared."""
    events = events_in(before) + events_in(after)
    if len(events) > MOST_EVENTS or not is_defined(after, problem, before):
        return None
    normaliser = _Normaliser(problem, variables_in(events))
    try:
        link = _met(before, after, normaliser)
        if link is None and may_clear and len(events) <= MOST_EVENTS_IN_FRACTIONS:
            return _met_without_fractions(before, after, normaliser)
    except ZeroDivisionError:
        return None
    return link


def _variables(formula: Formula) -> set[tuple[str, ...]]:
    return {tuple(event.variable for event in each.events + each.given) for each in terms_in(formula)}
