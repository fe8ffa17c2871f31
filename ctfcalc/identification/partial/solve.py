"""Answering a query when some of the available distributions leave variables out.

No complete procedure is known. So the verdict is no only if it is no with the full distributions.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.answer import IDENTIFIED, NOT_IDENTIFIABLE, Answer
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.partial.search import PartialSearch
from ctfcalc.identification.partial.shapes import EVERY_EXPERIMENT
from ctfcalc.identification.prove import proving
from ctfcalc.identification.solve import Options, identified, solve
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import variables_in
from ctfcalc.terms.formula import Formula, Term, events_in, terms_in
from ctfcalc.terms.keys import key
from ctfcalc.terms.phrase import Phrase, say, variable_list

Opening = tuple[list[Step], Formula]  # steps from the query to a formula, and that formula
IDENTIFIED_IN_FULL = say("The query would be identified if each distribution were over all variables.")
ALTERNATIVE_TRIES = 8  # for each alternative that is asked for


def _in_full(problem: Problem) -> Problem:
    """The problem with each distribution over all variables, from which the user's own follow."""
    sources = (Distribution(source.held) for source in problem.available.distributions)
    available = replace(problem.available, distributions=tuple(dict.fromkeys(sources)))
    idle = problem.available.indicators - problem.diagram.ancestors(variables_in(events_in(problem.query)))
    domains = {name: values for name, values in problem.domains.items() if name not in idle or values != ("0", "1")}
    return problem.assuming(available=available, domains=domains)


class _Attempts:
    """Searches on one problem."""

    def __init__(self, problem: Problem, effort: int) -> None:
        self.problem, self.effort = problem, effort
        self.asked = variables_in(events_in(problem.query))

    @cached_property
    def _eliminations(self) -> list[Opening]:
        """The query once its terms have cancelled, or declared assumptions have turned them into others."""
        problem = self.problem
        if isinstance(problem.query, Term) and not problem.premises.restricts_models:
            return []
        from ctfcalc.identification.prove.elimination import eliminate_failures

        own = problem.diagram.project(self.asked.union(*problem.monotonic))
        coarse = replace(problem, diagram=own).assuming(available=EVERY_EXPERIMENT)
        return list(filter(None, map(eliminate_failures, [_in_full(problem), coarse])))

    def _openings(self) -> Iterator[Opening]:
        yield [], self.problem.query
        yield from self._eliminations

    def derivation(self, avoid: Collection[str] = (), widely: bool = True) -> Derivation | Phrase:
        """A checked derivation that leaves out the variables to avoid, or what stopped the search."""
        problem = self.problem
        prover = proving.Prover(problem, self.effort)
        search = PartialSearch(problem, prover.names, self.effort, avoid)
        subjects: dict[Formula, list[Term]] = {}
        while True:
            for opening, formula in self._openings():
                if formula not in subjects:
                    subjects[formula] = prover.subjects(list(dict.fromkeys(terms_in(formula))))
                proofs = [search.proof(subject) for subject in subjects[formula]]
                if None not in proofs:
                    return proving.conclude(problem, opening, [proof or [] for proof in proofs])
            if not (widely and search.widen()):
                return search.why_stopped()

    def alternatives(self, first: Derivation, avoid: frozenset[str], count: int) -> list[Derivation]:
        """Other estimands, each of which lacks a variable of an earlier one."""
        found, pending = {key(first.estimand): first}, [avoid | {v} for v in sorted(_used(first) - self.asked)]
        for tried, banned in enumerate(pending):
            if len(found) > count or tried == ALTERNATIVE_TRIES * count:
                break
            if isinstance(other := self.derivation(banned, widely=False), Derivation):
                found.setdefault(key(other.estimand), other)
                pending += [banned | {variable} for variable in sorted(_used(other) - self.asked)]
        return list(found.values())[1:]


def _used(derivation: Derivation) -> set[str]:
    formulas = [derivation.estimand, *(part.value for part in derivation.parts)]
    return variables_in(event for formula in formulas for event in events_in(formula))


def _unmeasured(problem: Problem) -> list[Phrase]:
    missing = {event.variable for term in terms_in(problem.query) for event in term.events}
    for source in problem.available.distributions:
        missing = missing & source.held if source.variables is None else missing - source.variables
    return [say("No available distribution has ", variable_list(missing), " among its outcomes.")] if missing else []


def solve_partial(problem: Problem, blank: Answer, options: Options) -> Answer:
    """The verdict with the full distributions if that is no; or else a checked proof; or else `unknown`."""
    quick = Options(derive=False, countermodels=options.countermodels, try_binary=False)
    in_full = solve(_in_full(problem), blank.graph, quick)
    if in_full.verdict == NOT_IDENTIFIABLE:
        note = say("This holds even if each distribution is known over all variables.")
        return replace(in_full, premises=problem.premises, notes=(note, *in_full.notes))
    attempts = _Attempts(problem, options.effort)
    avoid = options.avoid - attempts.asked
    found = attempts.derivation(avoid, widely=in_full.verdict == IDENTIFIED)
    if avoid and isinstance(found, Phrase):
        found, avoid = attempts.derivation(widely=in_full.verdict == IDENTIFIED), frozenset()
    if isinstance(found, Phrase):
        if in_full.verdict != IDENTIFIED:
            return replace(blank, notes=in_full.notes)
        return replace(blank, notes=(found, *_unmeasured(problem), IDENTIFIED_IN_FULL))
    answer = identified(blank, found, options)
    notes = list(answer.notes)
    if unavoided := _used(found) & options.avoid:
        notes.append(say("No estimand was found that avoids ", variable_list(unavoided), "."))
    others = [identified(blank, each, options) for each in attempts.alternatives(found, avoid, options.alternatives)]
    if options.alternatives and not others:
        notes.append(say("No other estimand was found."))
    stated = tuple(replace(other, assumptions=assumptions(problem, other)) for other in others)
    return replace(answer, notes=tuple(notes), alternatives=stated)
