"""Proofs of terms from imperfect data: on one source's projection, by a chain, or by the closure."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.answer import IDENTIFIED
from ctfcalc.identification.decide.decision import decide
from ctfcalc.identification.decide.projection import projections
from ctfcalc.identification.partial.chains import FEW_SUMMED, ChainSearch
from ctfcalc.identification.partial.closure import Closure
from ctfcalc.identification.partial.plans import Library, Plan
from ctfcalc.identification.partial.shapes import EVERY_EXPERIMENT, Shape, is_one_world
from ctfcalc.identification.partial.steps import Writer, loose_ends
from ctfcalc.identification.prove.proving import Prover
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import values_in
from ctfcalc.terms.formula import Term
from ctfcalc.terms.names import Names
from ctfcalc.terms.phrase import Phrase, say

BUDGET = 2_000_000  # for each unit of effort, in the work that `Shapes` counts
REDUCTIONS = 4  # projections on which a term is split into terms of richer data, for each unit of effort
CHAIN_BUDGET = 200_000  # with particular values, for one round of chains and each unit of effort, at the least


class PartialSearch:
    """Ask for `proof`s, and `widen` the search for as long as one is missing."""

    def __init__(
        self, problem: Problem, names: Names, effort: int, avoid: Collection[str], is_quick: bool = False
    ) -> None:
        self.is_quick = is_quick  # its chains always have a budget
        self.library, self.names, self.effort = Library(problem, avoid), names, max(1, effort)
        self.chains, self.writer = ChainSearch(self.library, self.effort), Writer(self.library, names, effort)
        self._proofs: dict[Term, list[Step]] = {}
        self._plans: dict[tuple[Shape, int], Plan | None] = {}
        self._reductions: dict[tuple[Term, Available], tuple[list[list[Step]], Iterator[list[Step]]]] = {}
        whole = (Distribution(each.distribution.held).at(each.distribution.place) for each in self.library.sources)
        self._whole_tables = Available(tuple(dict.fromkeys(whole)))

    @cached_property
    def _closure(self) -> Closure:
        return Closure(self.library)

    def start_round(self, share: float) -> None:
        """Let the proofs that have failed be tried again. With particular values, their chains get a budget."""
        self._plans = {goal: plan for goal, plan in self._plans.items() if plan}
        if self.is_quick or any(source.at or source.incomplete for source in self.library.sources):
            self.chains.limit = self.library.shapes.work + max(CHAIN_BUDGET, share * BUDGET / 2) * self.effort

    def proof(self, subject: Term) -> list[Step] | None:
        """Steps from the term to the data, by what has been derived so far."""
        if subject not in self._proofs:
            steps = self._in_one_world(subject) if is_one_world(subject) else self._across_worlds(subject)
            if steps is None:
                return None
            self._proofs[subject] = steps
        return self._proofs[subject]

    def _goal(self, subject: Term) -> tuple[Shape, int]:
        return self.library.shapes.of(subject), self.library.values.of(values_in(subject.events + subject.given))

    def _plan(self, subject: Term) -> Plan | None:
        if (goal := self._goal(subject)) not in self._plans:
            self._plans[goal] = self.chains.plan(*goal)
        return self._plans[goal]

    def _in_one_world(self, subject: Term) -> list[Step] | None:
        """A plan of its own or else, with selection or gaps, the estimand for whole tables with each term recovered."""
        shape, at = self._goal(subject)
        form = self.library.shapes.normal(shape)
        by_tables = bool(shape.held and self.library.problem.available.indicators) and not self.library.direct(form, at)
        is_wide = (self.library.shapes.region[form] & ~form.scope).bit_count() > FEW_SUMMED
        if by_tables and is_wide and (steps := self._through(subject, self._whole_tables)) is not None:
            return steps
        if plan := self._plan(subject):
            return self.writer.steps(subject, plan)
        return self._through(subject, self._whole_tables) if by_tables and not is_wide else None

    def _across_worlds(self, subject: Term) -> list[Step] | None:
        if (subject, EVERY_EXPERIMENT) not in self._reductions:
            for view in self.library.views:
                if view.identifies(subject) and (steps := self.writer.in_view(subject, view)) is not None:
                    return steps
        steps = self._through(subject, EVERY_EXPERIMENT)
        return self._through(subject, self._whole_tables) if steps is None else steps

    def _through(self, subject: Term, richer: Available) -> list[Step] | None:
        """A proof from richer data, and on from each of the terms at which it ends."""
        for steps in self.reductions(subject, richer):
            ends = loose_ends(subject, steps, richer)
            if all(is_one_world(end) and self._plan(end) for end in ends):
                onward = (self.writer.steps(end, plan) for end in ends if (plan := self._plan(end)))
                return steps + [step for proof in onward for step in proof]
            if self.chains.is_spent:
                break
        return None

    def reductions(self, subject: Term, richer: Available) -> Iterator[list[Step]]:
        """Proofs of the term from richer data. Each is made once, when it is first needed."""
        made, more = self._reductions.setdefault((subject, richer), ([], self._reduced(subject, richer)))
        yield from list(made)
        for steps in more:
            made.append(steps)
            yield steps

    def _reduced(self, subject: Term, richer: Available) -> Iterator[list[Step]]:
        """For each of some minimal projections, a short proof and a plain one."""
        problem = self.library.problem.assuming(available=richer)
        if decide(problem, subject).verdict != IDENTIFIED:
            return
        for decider in islice(projections(problem, subject), REDUCTIONS * self.effort):
            for effort in (1, 0):
                prover = Prover(problem, effort)
                prover.names = self.names
                yield prover.proof(decider, subject)[1]

    def with_unknowns(self, subject: Term) -> list[Step]:
        """Steps to the data and to unknown chances of being seen, which may cancel against those of other terms."""
        plan = self.chains.reweighted(*self._goal(subject)) if is_one_world(subject) else None
        return self.writer.steps(subject, plan) if plan else []

    @cached_property
    def _start(self) -> int:
        """The count of work at the first widening, when the budget starts."""
        return self.library.shapes.work

    def widen(self, share: float) -> bool:
        """Derive more distributions, within a share of the budget. It returns whether a failed proof needed one."""
        chains = self.chains
        is_wider = self._closure.extend(chains.wanted, chains.nearest, self._start + int(share * BUDGET * self.effort))
        if is_wider:
            chains.nearest.clear()
        return is_wider

    @property
    def is_exhausted(self) -> bool:
        return self._closure.is_complete and not self.chains.is_spent

    def why_stopped(self) -> Phrase:
        derived = f"deriving {len(self.library.derived):,} conditional distributions from the available ones"
        if self.is_exhausted:
            return say(f"The search had no moves left after {derived}. That does not show that there is no estimand.")
        return say(f"The search spent its budget after {derived}. A higher effort searches further.")
