"""New lines for a derivation by hand: those that a rule gives, and those that lead on to the available data."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.do_calculus import use_of
from ctfcalc.calculus.explain.outline import line_of
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import replay
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.errors import InputError
from ctfcalc.identification.answer import IDENTIFIED, NOT_IDENTIFIABLE
from ctfcalc.identification.solve import Options, solve
from ctfcalc.identification.stepwise import Working, actions_of
from ctfcalc.proofs.stepwise.do_calculus import pearls_way
from ctfcalc.render.document import justification
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import Formula, Term
from ctfcalc.terms.keys import key
from ctfcalc.terms.phrase import Phrase, listing, say

MOST_STEPS = 100


class Move(NamedTuple):
    formula: Formula
    reason: Phrase


def _reason(formula: Formula, step: Step, problem: Problem, uses_do: bool) -> Phrase:
    line = line_of(formula, step, problem)
    if step.rule != Rule.CONDITIONING:
        return justification(line)
    whole, on = step.before if isinstance(step.before, Term) else step.after, line.because
    world = actions_of(whole) if uses_do and isinstance(whole, Term) else ()
    if world and all(piece.world == world for piece in on.pieces if isinstance(piece, Event)):
        plain = (Event(piece.variable) if isinstance(piece, Event) else piece for piece in on.pieces)
        on = say(*plain, " under do(", listing(world), ")")
    return say("Conditioning " if whole is step.before else "Undoing the conditioning ", on)


def pearls_move(working: Working, done: int = 0) -> Move:
    """One line for the steps after the first `done`, which are a conditioning or one use of the do-calculus."""
    steps, problem = working.steps[done:], working.problem
    if use := use_of(steps[0].before, steps[-1].after):
        condition = use.side_condition(problem.diagram).phrase()
        return Move(working.estimand, say(f"Do-calculus rule {use.rule}: ", condition))
    return Move(working.estimand, _reason(working.estimand, steps[0], problem, working.uses_do))


def moves_of(derivation: Derivation, uses_do: bool) -> list[Move]:
    """A line for each step that changes something."""
    problem, moves = derivation.problem, []
    last = problem.query
    for count, step in enumerate(derivation.steps, 1):
        if (formula := replay(derivation.steps[:count], problem)[0].formula) != last:
            moves.append(Move(last := formula, _reason(formula, step, problem, uses_do)))
    if moves and key(last) == key(derivation.estimand):
        return [*moves[:-1], moves[-1]._replace(formula=derivation.estimand)]
    return moves if last == derivation.estimand else [*moves, Move(derivation.estimand, say("Algebra"))]


def way_on(last: Working, whole: Problem, is_bound: bool = False) -> list[Move]:
    """The lines of a proof, checked by the kernel, from the last line of a derivation of `whole` to the data."""
    if last.uses_do and (stages := pearls_way(last)):
        return [pearls_move(stage, len(earlier.steps)) for earlier, stage in pairwise([last, *stages])]
    verdict = solve(whole, last.graph, Options(derive=False, try_binary=False)).verdict
    is_hopeless = verdict == NOT_IDENTIFIABLE and not is_bound  # a line that only bounds the query may be identified
    rest = None if is_hopeless else solve(last.problem, last.graph, Options(try_binary=False)).derivation
    if rest is None:
        if verdict == IDENTIFIED:
            raise InputError("no way on was found from this line", 'The query is identifiable, so go "back".')
        raise InputError(f"the query's verdict is {verdict.replace('_', ' ')}", "Ask the query itself to see why.")
    if rest.parts or len(rest.steps) > MOST_STEPS:
        raise InputError("the rest of the proof is too long for one chain", "Ask the query itself, to get lemmas.")
    return moves_of(rest, last.uses_do)
