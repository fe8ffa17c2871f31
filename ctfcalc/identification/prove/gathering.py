"""Simplifying an estimand across its terms, each of which was proved by itself.

A move makes the operands of a difference alike, by the laws of probability, or puts them over one denominator. It may
first make the formula larger, so it is kept only if the result is easier to read once all that folds has folded.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.matching import match, shape
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import State, replay
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.rewrites import chained
from ctfcalc.identification.prove.factoring import lay_out, one_fraction, presented
from ctfcalc.identification.prove.simplifying import simplify
from ctfcalc.terms.algebra import Monomial, spread
from ctfcalc.terms.events import Event, values_in
from ctfcalc.terms.formula import (
    Addition,
    Formula,
    Ratio,
    Term,
    children,
    free_values,
    of_kind,
    operands_of,
    product,
    subformulas,
    summation,
    terms_in,
)
from ctfcalc.terms.substitution import rename_sums, substitute

MOST_TERMS = 48  # of an estimand that is gathered


def _terms(monomial: Monomial) -> list[Term]:
    return [factor for factor in monomial.tops if isinstance(factor, Term)]


def _subjects(subject: Term) -> set[Event]:
    return {event.counterfactual for event in subject.events}


def _split_like(model: Monomial, other: Monomial) -> Iterator[Step]:
    """Laws that give `other` the sums and factors of `model`, as in E(Y | x) = Σ_m E(Y | x, m) P(m | x)."""
    names = set(model.names).difference(other.names)
    links = sorted(_terms(model), key=lambda link: len(link.given))
    summed = [own for link in links if (own := [e for e in link.events if (e.variable, e.value) in names])]
    dependent = [_subjects(link) for link in links if values_in(link.given) & names]
    for subject in _terms(other):
        if names and _subjects(subject) in dependent:
            if not {variable for variable, _ in names} & {event.variable for event in subject.events + subject.given}:
                after = summation(names, product(chained([*summed, subject.events], subject.given)))
                yield Step(Rule.CONDITIONING, subject, after)
        elif not names:
            for link in links:
                if link.given == subject.given and set(link.events) < set(subject.events):
                    rest = set(subject.events).difference(link.events)
                    yield Step(Rule.CHAIN_RULE, subject, product(chained([link.events, rest], subject.given)))


def _generalised(step: Step, proved: Sequence[Term], problem: Problem) -> Step:
    """The step on the most general of the `proved` terms that has its left side as an instance.

    One lemma may serve several values, and a reader must find the step at its end.
    """
    rule, before, after = step
    for general in proved if isinstance(before, Term) else ():
        assert isinstance(before, Term)
        if shape(general) == shape(before) and (values := match(general, before, problem)) is not None:
            after = substitute(after, {(variable, value): name for (variable, name), value in values.items()})
            before = general
    return Step(rule, before, after)


def _moves(formula: Formula, problem: Problem) -> Iterator[list[Step]]:
    for inner in subformulas(formula):
        if fraction := one_fraction(inner):
            spelled = rename_sums(fraction, problem.named_values | free_values(inner))
            yield [Step(Rule.ALGEBRA, inner, lay_out(spelled))]
        sides = children(inner) if isinstance(inner, Addition | Ratio) else ()
        monomials = [spread(operand) for side in sides for operand in operands_of(side)]
        for model in monomials:
            yield [step for other in monomials if other is not model for step in _split_like(model, other)]


def _clutter(formula: Formula, problem: Problem) -> tuple[int, int]:
    """How many terms a reader sees, and how many operands of differences have several."""
    shown = presented(formula, problem)
    operands = (each for inner in of_kind(shown, Addition) for each in operands_of(inner))
    return len(terms_in(shown)), sum(len(terms_in(each)) > 1 for each in operands)


def _outcome(formula: Formula, move: list[Step], problem: Problem) -> tuple[Formula, list[Step]] | None:
    """The formula after the move's valid steps, factored and simplified, and all the steps that lead there."""
    state, steps = replay([step for step in move if step.rule.holds(*step[1:], problem)], problem, formula)
    if not steps:
        return None
    settled = state.settled(problem).formula
    factored = rename_sums(presented(settled, problem), problem.named_values)
    if State(factored).settled(problem).formula != settled and laws.algebra(settled, factored, problem):
        # This comes first, or the new sums would fold straight back.
        state, steps = State(factored), [*steps, Step(Rule.ALGEBRA, settled, factored)]
    state, folds = simplify(state, problem)
    return (state.formula, steps + folds) if all(map(problem.available.has, terms_in(state.formula))) else None


def gathering_steps(state: State, earlier: Sequence[Step], problem: Problem) -> list[Step]:
    """Steps from a simplified estimand to one whose operands share their sums, factors and denominators.

    The `earlier` steps lead to it from the query.
    """
    formula, steps = state.formula, list[Step]()
    if state.parts or len(terms_in(formula)) > MOST_TERMS:
        return steps
    while any(isinstance(inner, Addition) for inner in subformulas(formula)):
        last_run = takewhile(lambda step: isinstance(step.before, Term), reversed([*earlier, *steps]))
        proved = [each for step in last_run for each in terms_in(step.after)]
        general = ([_generalised(step, proved, problem) for step in move] for move in _moves(formula, problem))
        moves = dict.fromkeys(tuple(dict.fromkeys(move)) for move in general if move)
        outcomes = (outcome for move in moves if (outcome := _outcome(formula, list(move), problem)))
        best = min(outcomes, key=lambda outcome: _clutter(outcome[0], problem), default=None)
        if not best or _clutter(best[0], problem) >= _clutter(formula, problem):
            break
        formula, steps = best[0], steps + best[1]
    if steps and steps[-1].rule == Rule.ALGEBRA and presented(steps[-1].before, problem) == formula:
        steps.pop()  # every estimand is laid out in the end
    return steps
