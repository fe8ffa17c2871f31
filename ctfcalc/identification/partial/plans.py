"""Plans that build a distribution from the available ones, and those that need only one source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.answer import IDENTIFIED
from ctfcalc.identification.decide.decision import Decider, variables_of
from ctfcalc.identification.partial.shapes import Shape, Shapes
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import variables_in
from ctfcalc.terms.formula import Term, events_in

READ, PROJECTED, CHAIN, QUOTIENT = "read", "projected", "chain", "quotient"
PROJECTED_COST = 4  # an estimand from a projection is taken to be this many times the size of its term


class Plan(NamedTuple):
    """How to get any shape with the normal form of `shape`. The cost is the size of the estimand.

    `shape` is data (READ), or is identified in one source's projection (PROJECTED), or is the product of `parts`
    summed over their other outcomes (CHAIN), or is the first part over the second (QUOTIENT).
    """

    cost: int
    kind: str
    shape: Shape
    parts: tuple[tuple[Shape, Plan], ...] = ()


def combined(kind: str, shape: Shape, parts: Sequence[tuple[Shape, Plan]]) -> Plan:
    return Plan(sum(plan.cost for _, plan in parts), kind, shape, tuple(parts))


def cheapest(plans: Iterable[Plan | None]) -> Plan | None:
    return min(filter(None, plans), key=lambda plan: plan.cost, default=None)


class SourceProjection:
    """The projection onto one source's variables, in which some sources are full distributions."""

    def __init__(self, problem: Problem, kept: list[str], experiments: list[frozenset[str]]) -> None:
        self.kept = set(kept)
        self._problem = problem.assuming(available=Available(tuple(map(Distribution, dict.fromkeys(experiments)))))

    @cached_property
    def decider(self) -> Decider:
        return Decider(replace(self._problem, diagram=self._problem.diagram.project(self.kept)))

    def identifies(self, term: Term) -> bool:
        return variables_of(term) <= self.kept and self.decider.decide(term).verdict == IDENTIFIED


def _useful_sources(problem: Problem, avoid: Collection[str]) -> list[Distribution]:
    """The sources without the variables to avoid, and without those that cause nothing asked or conditioned on."""
    sources = [each for each in problem.available.distributions if (each.held | each.given).isdisjoint(avoid)]
    sources = [each for each in sources if not (each.fixed or each.gaps)]
    asked = variables_in(events_in(problem.query))
    useful = frozenset(problem.diagram.ancestors(asked.union(*(each.given for each in sources)))).difference(avoid)
    cut = (replace(each, variables=useful & (each.variables or useful) - each.held) for each in sources)
    return [each for each in dict.fromkeys(cut) if each.variables]


class Library:
    """The sources as shapes, and the cheapest plan that is known for each normal form."""

    def __init__(self, problem: Problem, avoid: Collection[str]) -> None:
        listed = [(each.variables or (), each.held, each.given) for each in _useful_sources(problem, avoid)]
        kept = variables_in(events_in(problem.query)).union(*(side for source in listed for side in source))
        self.problem = replace(problem, diagram=problem.diagram.project(kept))
        self.shapes = shapes = Shapes(self.problem.diagram)
        self.sources = [Shape(*map(shapes.members, source)) for source in listed]
        self.sources.sort(key=lambda source: source.held.bit_count())
        self.measured = self.shared = 0  # the variables that one source mentions, and those that several do
        self._with_outcome: dict[int, list[Shape]] = {}
        for source in self.sources:
            self.shared |= self.measured & source.scope
            self.measured |= source.scope
        self.derived: dict[Shape, Plan] = {}  # by the closure
        self._read: dict[Shape, Plan | None] = {}
        self._projected: dict[Shape, Plan | None] = {}

    def sources_of(self, outcomes: int) -> list[Shape]:
        if outcomes not in self._with_outcome:
            self._with_outcome[outcomes] = [source for source in self.sources if not outcomes & ~source.outcomes]
        return self._with_outcome[outcomes]

    @cached_property
    def views(self) -> list[SourceProjection]:
        """A projection for each source that counts as an experiment, because its conditions could as well be set."""
        names = self.shapes.variables
        experiments = [source for source in self.sources if not self.shapes.normal(source).given]
        views = []
        for scope in dict.fromkeys(source.scope for source in experiments):
            full = [each for each in experiments if not scope & ~each.scope and not each.context & ~scope]
            views.append(
                SourceProjection(self.problem, names(scope), [frozenset(names(each.context)) for each in full])
            )
        return views

    def read(self, form: Shape) -> Plan | None:
        """The smallest term of the data with this normal form, if there is one.

        It is enough to try each source with just the conditions that the form needs.
        """
        if form not in self._read:
            found = []
            for source in self.sources_of(form.outcomes):
                shape = Shape(form.outcomes, source.held, source.given | form.context & ~source.held)
                if not form.context & ~source.scope and self.shapes.normal(shape) == form:
                    found.append(Plan(1 + shape.scope.bit_count(), READ, shape))
            self._read[form] = cheapest(found)
        return self._read[form]

    def projected(self, form: Shape) -> Plan | None:
        """A plan, if the complete algorithm identifies the form in the projection onto one source's variables."""
        if form not in self._projected:
            self._projected[form] = None
            if any(not form.scope & ~source.scope for source in self.sources_of(form.outcomes)):
                term = self.shapes.term(form, defaultdict(lambda: "0"))
                self.shapes.work += len(self.views) + 10 * self.shapes.region[form].bit_count()
                if any(view.identifies(term) for view in self.views):
                    self._projected[form] = Plan(PROJECTED_COST * (1 + form.scope.bit_count()), PROJECTED, form)
        return self._projected[form]

    def plan(self, form: Shape) -> Plan | None:
        return self.read(form) or self.projected(form) or self.derived.get(form)
