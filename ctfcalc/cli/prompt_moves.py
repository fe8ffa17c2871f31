"""New lines for a derivation by hand: those that a rule gives, and those that lead on to the available data."""

from __future__ import annotations

from typing import NamedTuple

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.outline import line_of
from ctfcalc.calculus.problem import Problem
from ctfcalc.calculus.replay import replay
from ctfcalc.errors import InputError
from ctfcalc.identification.answer import IDENTIFIED
from ctfcalc.identification.solve import Options, solve
from ctfcalc.identification.stepwise import Working
from ctfcalc.render.document import justification
from ctfcalc.terms.algebra import key
from ctfcalc.terms.formula import Formula
from ctfcalc.terms.phrase import Phrase, say

MOST_STEPS = 100


class Move(NamedTuple):
    formula: Formula
    reason: Phrase


def moves_of(derivation: Derivation) -> list[Move]:
    """A line for each step that changes something."""
    problem, moves = derivation.problem, []
    last = problem.query
    for count, step in enumerate(derivation.steps, 1):
        if (formula := replay(derivation.steps[:count], problem)[0].formula) != last:
            moves.append(Move(last := formula, justification(line_of(formula, step, problem))))
    if moves and key(last) == key(derivation.estimand):
        return [*moves[:-1], moves[-1]._replace(formula=derivation.estimand)]
    return moves if last == derivation.estimand else [*moves, Move(derivation.estimand, say("Algebra"))]


def way_on(last: Working, whole: Problem) -> list[Move]:
    """The lines of a proof, checked by the kernel, from the last line of a derivation of `whole` to the data."""
    rest = solve(last.problem, last.graph, Options(try_binary=False)).derivation
    if rest is None:
        verdict = solve(whole, last.graph, Options(derive=False, try_binary=False)).verdict
        if verdict == IDENTIFIED:
            raise InputError("no way on was found from this line", 'The query is identifiable, so go "back".')
        raise InputError(f"the query's verdict is {verdict.replace('_', ' ')}", "Ask the query itself to see why.")
    if rest.parts or len(rest.steps) > MOST_STEPS:
        raise InputError("the rest of the proof is too long for one chain", "Ask the query itself, to get lemmas.")
    return moves_of(rest)
