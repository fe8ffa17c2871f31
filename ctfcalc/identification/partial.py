"""Answering a query when some of the available distributions leave variables out."""

from dataclasses import replace

from ctfcalc.calculus.problem import Problem
from ctfcalc.identification import proving
from ctfcalc.identification.answer import IDENTIFIED, Answer
from ctfcalc.identification.solve import Options, identified, solve
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.formula import terms_in
from ctfcalc.terms.phrase import say


def solve_partial(problem: Problem, blank: Answer, options: Options) -> Answer:
    """A checked proof; or else the verdict with the full distributions if that is no; or else `unknown`."""
    if all(map(problem.available.has, terms_in(problem.query))):
        return identified(blank, proving.conclude(problem, [], []), options)
    full = Available(tuple(dict.fromkeys(Distribution(source.held) for source in problem.available.distributions)))
    quick = Options(derive=False, countermodels=options.countermodels, try_binary=False)
    answer = solve(replace(problem, available=full), blank.graph, quick)
    if answer.verdict != IDENTIFIED:
        return replace(answer, available=problem.available)
    return replace(blank, notes=(say("No proof was found from the partial distributions."),))
