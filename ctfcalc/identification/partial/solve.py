"""Answering a query when some of the available distributions leave variables out.

No complete procedure is known. So the verdict is no only if it is no with the full distributions.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.replay import replay
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.answer import IDENTIFIED, NOT_IDENTIFIABLE, Answer
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.partial.search import PartialSearch
from ctfcalc.identification.partial.shapes import EVERY_EXPERIMENT
from ctfcalc.identification.prove import proving
from ctfcalc.identification.prove.simplifying import simplify
from ctfcalc.identification.refuting import plainly_fails, refute_by_rank
from ctfcalc.identification.solve import Options, identified, solve
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Pair, variables_in
from ctfcalc.terms.formula import Formula, Ratio, Term, events_in, free_values, subformulas, terms_in
from ctfcalc.terms.keys import key
from ctfcalc.terms.phrase import Phrase, say, variable_list

Opening = tuple[list[Step], Formula]  # steps from the query to a formula, and that formula
IDENTIFIED_IN_FULL = say("The query would be identified if each distribution were over all variables and all units.")
FIRST_SHARE = 0.03  # of the search's budget, after which a quick rank test looks for a "no"
NEARBY = (4, 9)  # how many other variables the projections keep that are searched before a large diagram
ALTERNATIVE_TRIES = 8  # for each alternative that is asked for


def _in_full(problem: Problem) -> Problem:
    """The problem with each distribution over all variables, from which the user's own follow."""
    sources = (
        each if each.is_whole else Distribution(each.held).at(each.place) for each in problem.available.distributions
    )
    available = replace(problem.available, distributions=tuple(dict.fromkeys(sources)))
    idle = problem.available.indicators - problem.diagram.ancestors(variables_in(events_in(problem.query)))
    domains = {name: values for name, values in problem.domains.items() if name not in idle or values != ("0", "1")}
    return problem.assuming(available=available, domains=domains)


def _eliminations(problem: Problem) -> list[Opening]:
    """The query once its terms have cancelled, or declared assumptions have turned them into others."""
    if isinstance(problem.query, Term) and not _in_full(problem).premises.restricts_models:
        return []
    from ctfcalc.identification.prove.elimination import eliminate_failures

    own = problem.diagram.project(variables_in(events_in(problem.query)).union(*problem.monotonic))
    coarse = replace(problem, diagram=own).assuming(available=EVERY_EXPERIMENT)
    return list(filter(None, map(eliminate_failures, [_in_full(problem), coarse])))


class _Attempts:
    """Searches on one problem."""

    def __init__(self, problem: Problem, effort: int, is_quick: bool = False) -> None:
        self.problem, self.effort, self.is_quick = problem, effort, is_quick
        self.asked = variables_in(events_in(problem.query))
        self._searches: dict[frozenset[str], tuple[PartialSearch, proving.Prover]] = {}
        self._general: dict[tuple[proving.Prover, Formula], list[Term]] = {}

    @cached_property
    def _eliminations(self) -> list[Opening]:
        return _eliminations(self.problem)

    def with_fewer_declarations(self) -> Derivation | None:
        """A derivation that opens as it would with only some declarations. More of them may lead to other terms."""
        from ctfcalc.identification.prove.declarations import holds_in, parts_of

        tried = {formula for _, formula in self._eliminations}
        for part in parts_of(self.problem):
            for steps, formula in _eliminations(part):
                if formula not in tried and holds_in(steps, self.problem):
                    tried.add(formula)
                    self._eliminations.append((steps, formula))
                    if isinstance(found := self.derivation(frozenset(), 1), Derivation):
                        return found
        return None

    def _openings(self, search: PartialSearch) -> Iterator[Opening]:
        """A case split may have brought in a variable that the search leaves out, as unmeasured or avoided."""
        yield [], self.problem.query
        kept = search.library.problem.diagram.variables
        yield from (each for each in self._eliminations if variables_in(events_in(each[1])).issubset(kept))

    def _search(self, avoid: frozenset[str]) -> tuple[PartialSearch, proving.Prover]:
        if avoid not in self._searches:
            prover = proving.Prover(self.problem, self.effort)
            self._searches[avoid] = PartialSearch(self.problem, prover.names, self.effort, avoid, self.is_quick), prover
        return self._searches[avoid]

    def _subjects(self, formula: Formula, prover: proving.Prover) -> list[Term]:
        """The formula's terms, with one for all that differ only in their values, unless the data does so too."""
        if (prover, formula) not in self._general:
            terms, particular = list(dict.fromkeys(terms_in(formula))), self.problem.available.indicators
            groups: dict[frozenset[Pair], list[Term]] = {}
            for each in terms:
                values = frozenset(pair for pair in free_values(each) if pair[0] in particular)
                groups.setdefault(values, []).append(each)
            self._general[prover, formula] = [each for group in groups.values() for each in prover.subjects(group)]
        return self._general[prover, formula]

    def derivation(self, avoid: frozenset[str], share: float, just_tried: bool = False) -> Derivation | Phrase:
        """A checked derivation that leaves out the variables to avoid, or what stopped the search.

        It may spend a share of the budget. A later call with a larger share goes on from there, and begins by
        widening if the proofs were `just_tried`.
        """
        search, prover = self._search(avoid)
        if just_tried and not search.widen(share):
            return search.why_stopped()
        while True:
            search.start_round(share)
            for opening, formula in self._openings(search):
                proofs = [search.proof(subject) for subject in self._subjects(formula, prover)]
                if None not in proofs:
                    return proving.conclude(self.problem, opening, [proof or [] for proof in proofs])
            if not (share and search.widen(share)):
                return self._by_cancelling(search, prover) or search.why_stopped()

    def _by_cancelling(self, search: PartialSearch, prover: proving.Prover) -> Derivation | None:
        """A derivation in which the unknown chances of being seen cancel, as they do in an odds ratio."""
        problem = self.problem
        for opening, formula in self._openings(search) if problem.available.indicators else ():
            if any(isinstance(each, Ratio) for each in subformulas(formula)):
                known = {each: search.proof(each) for each in self._subjects(formula, prover)}
                search.start_round(0)
                proofs = [search.with_unknowns(each) if proof is None else proof for each, proof in known.items()]
                state, _ = replay([*opening, *(step for proof in proofs for step in proof)], problem)
                if all(map(problem.available.has, terms_in(simplify(state, problem)[0].formula))):
                    return proving.conclude(problem, opening, proofs)
        return None

    def nearby(self, avoid: frozenset[str]) -> Derivation | None:
        """With particular values in a large diagram, a derivation from the variables near the query or an indicator."""
        library, available = self._search(avoid)[0].library, self.problem.available
        diagram = library.problem.diagram
        flags = {flag for source in available.distributions for name, flag in source.gaps if name in self.asked}
        start = self.asked.union(flags, (name for name, _ in available.values))
        nearest = [name for name in diagram.variables if name in start]
        for name in nearest:
            beside = dict.fromkeys((*diagram.parents[name], *diagram.siblings[name]))
            nearest += [other for other in beside if other not in nearest]
        others = [name for name in nearest if name not in self.asked and name not in available.indicators]
        for count in NEARBY if available.indicators else ():
            if len(others) > 2 * count:
                far = set(self.problem.diagram.variables).difference(self.asked, available.indicators, others[:count])
                if isinstance(found := self.derivation(avoid | far, FIRST_SHARE), Derivation):
                    return found
        return None

    def is_exhausted(self, avoid: frozenset[str]) -> bool:
        return self._search(avoid)[0].is_exhausted

    def alternatives(self, first: Derivation, avoid: frozenset[str], count: int) -> list[Derivation]:
        """Other estimands, each of which lacks a variable of an earlier one."""
        found, pending = {key(first.estimand): first}, [avoid | {v} for v in sorted(_used(first) - self.asked)]
        for tried, banned in enumerate(pending):
            if len(found) > count or tried == ALTERNATIVE_TRIES * count:
                break
            if isinstance(other := self.derivation(banned, share=0), Derivation):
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


def has_quick_proof(problem: Problem) -> bool:
    """Whether the first round of the search gives a checked derivation."""
    try:
        return isinstance(_Attempts(problem, 1, is_quick=True).derivation(frozenset(), 0), Derivation)
    except ZeroDivisionError:  # a divisor cancels
        return False


def solve_partial(problem: Problem, blank: Answer, options: Options) -> Answer:
    """The verdict with the full distributions if that is no; or else a checked proof; or else `unknown`."""

    def tell_if_no(early: Answer) -> None:
        if options.on_verdict and early.verdict == NOT_IDENTIFIABLE:
            options.on_verdict(blank.but(verdict=NOT_IDENTIFIABLE))

    quick = Options(derive=False, countermodels=options.countermodels, try_binary=False, on_verdict=tell_if_no)
    in_full = solve(_in_full(problem), blank.graph, quick)
    if in_full.verdict == NOT_IDENTIFIABLE:
        note = say("This holds even if each distribution is known over all variables.")
        return replace(in_full, premises=problem.premises, notes=(note, *in_full.notes))
    attempts = _Attempts(problem, options.effort)
    avoid = options.avoid - attempts.asked
    is_hopeful = in_full.verdict == IDENTIFIED
    found = attempts.derivation(avoid, 0)
    if isinstance(found, Phrase) and is_hopeful:
        found = attempts.nearby(avoid) or attempts.derivation(avoid, FIRST_SHARE, just_tried=True)
    if isinstance(found, Phrase) and is_hopeful and not attempts.is_exhausted(avoid):
        hints = replace(blank, notes=(*_unmeasured(problem), IDENTIFIED_IN_FULL))
        if refuted := refute_by_rank(problem, hints, options.countermodels, quick=True):
            return refuted
        found = attempts.derivation(avoid, 1)
    if avoid and isinstance(found, Phrase):
        found = attempts.derivation(avoid := frozenset(), is_hopeful)
    if isinstance(found, Phrase) and is_hopeful and _in_full(problem).premises.restricts_models:
        found = (not plainly_fails(problem) and attempts.with_fewer_declarations()) or found
    if isinstance(found, Phrase):
        if in_full.verdict != IDENTIFIED:
            return replace(blank, notes=in_full.notes)
        return replace(blank, notes=(found, *_unmeasured(problem), IDENTIFIED_IN_FULL))
    answer = identified(blank, found, options)
    if options.on_verdict and options.alternatives:
        options.on_verdict(blank.but(verdict=answer.verdict))
    notes = list(answer.notes)
    if unavoided := _used(found) & options.avoid:
        notes.append(say("No estimand was found that avoids ", variable_list(unavoided), "."))
    others = [identified(blank, each, options) for each in attempts.alternatives(found, avoid, options.alternatives)]
    if options.alternatives and not others:
        notes.append(say("No other estimand was found."))
    stated = tuple(replace(other, assumptions=assumptions(problem, other)) for other in others)
    return replace(answer, notes=tuple(notes), alternatives=stated)
