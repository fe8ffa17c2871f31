"""Proofs of terms from partial distributions: on one source's projection, by a chain, or by the closure."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.answer import IDENTIFIED
from ctfcalc.identification.decide.decision import decide
from ctfcalc.identification.decide.projection import projections
from ctfcalc.identification.partial.chains import ChainSearch
from ctfcalc.identification.partial.closure import Closure
from ctfcalc.identification.partial.plans import Library
from ctfcalc.identification.partial.shapes import EVERY_EXPERIMENT, is_one_world
from ctfcalc.identification.partial.steps import Writer, loose_ends
from ctfcalc.identification.prove.proving import Prover
from ctfcalc.terms.events import values_in
from ctfcalc.terms.formula import Term
from ctfcalc.terms.names import Names
from ctfcalc.terms.phrase import Phrase, say

BUDGET = 2_000_000  # for each unit of effort, in the work that `Shapes` counts
REDUCTIONS = 4  # projections on which a counterfactual term is split into terms of one world, for each unit of effort


class PartialSearch:
    """Ask for `proof`s, and `widen` the search for as long as one is missing."""

    def __init__(self, problem: Problem, names: Names, effort: int, avoid: Collection[str]) -> None:
        self.library, self.names, self.effort = Library(problem, avoid), names, max(1, effort)
        self.chains, self.writer = ChainSearch(self.library, self.effort), Writer(self.library, names, effort)
        self._proofs: dict[Term, list[Step]] = {}
        self._failed: set[Term] = set()
        self._reductions: dict[Term, list[list[Step]]] = {}

    @cached_property
    def _closure(self) -> Closure:
        return Closure(self.library)

    def proof(self, subject: Term) -> list[Step] | None:
        """Steps from the term to the data, by what has been derived so far."""
        if subject not in self._proofs and subject not in self._failed:
            steps = self._in_one_world(subject) if is_one_world(subject) else self._across_worlds(subject)
            if steps is None:
                self._failed.add(subject)
            else:
                self._proofs[subject] = steps
        return self._proofs.get(subject)

    def _in_one_world(self, subject: Term) -> list[Step] | None:
        at = self.library.values.of(values_in(subject.events + subject.given))
        plan = self.chains.plan(self.library.shapes.of(subject), at)
        return plan and self.writer.steps(subject, plan)

    def _across_worlds(self, subject: Term) -> list[Step] | None:
        if subject not in self._reductions:
            for view in self.library.views:
                if view.identifies(subject) and (steps := self.writer.in_view(subject, view)) is not None:
                    return steps
            self._reductions[subject] = list(self._reduced(subject))
        for steps in self._reductions[subject]:
            ends = loose_ends(subject, steps, EVERY_EXPERIMENT)
            proofs = [self.proof(end) if is_one_world(end) else None for end in ends]
            if None not in proofs:
                return steps + [step for proof in proofs for step in proof or ()]
        return None

    def _reduced(self, subject: Term) -> Iterator[list[Step]]:
        """Proofs of the term from all experiments: for each of some minimal projections, a short and a plain one."""
        problem = self.library.problem.assuming(available=EVERY_EXPERIMENT)
        if decide(problem, subject).verdict != IDENTIFIED:
            return
        for decider in islice(projections(problem, subject), REDUCTIONS * self.effort):
            for effort in (1, 0):
                prover = Prover(problem, effort)
                prover.names = self.names
                yield prover.proof(decider, subject)[1]

    @cached_property
    def _limit(self) -> int:
        """The count of work at which widening stops. The budget starts at the first widening."""
        return self.library.shapes.work + BUDGET * self.effort

    def widen(self) -> bool:
        """Derive more distributions, until one turns up that a failed proof needed. It returns whether one did."""
        chains = self.chains
        is_wider = self._closure.extend(chains.wanted, chains.nearest, self._limit)
        chains.nearest.clear()
        self._failed.clear()
        return is_wider

    def why_stopped(self) -> Phrase:
        is_complete = self._closure.is_complete
        derived = f"deriving {len(self.library.derived):,} conditional distributions from the available ones"
        if is_complete:
            return say(f"The search had no moves left after {derived}. That does not show that there is no estimand.")
        return say(f"The search spent its budget after {derived}. A higher effort searches further.")
