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
from ctfcalc.identification.partial.sources import Source, Values, useful_distributions
from ctfcalc.terms.available import SEEN, Available, Distribution
from ctfcalc.terms.events import Event, variables_in
from ctfcalc.terms.formula import Term, events_in
from ctfcalc.terms.populations import Place, in_place

READ, PROJECTED, CHAIN, QUOTIENT, COMPLEMENT = "read", "projected", "chain", "quotient", "complement"
UNKNOWN = "unknown"  # no plan at all: the term is left, with only the conditions that it depends on
PROJECTED_COST = 4  # an estimand from a projection is taken to be this many times the size of its term


class Plan(NamedTuple):
    """How to get any shape with the normal form of `shape`. The cost is the size of the estimand.

    `shape` is data (READ), or is identified in one source's projection (PROJECTED), or is the product of `parts`
    summed over their other outcomes (CHAIN), or is the first part over the second (QUOTIENT), or is 1 less its part
    (COMPLEMENT). That holds at the values `at`. The normal form depends only on those that the plan `needs`.
    """

    cost: int
    kind: str
    shape: Shape
    parts: tuple[tuple[Shape, Plan], ...] = ()
    at: int = 0
    needs: int = 0


def cheapest(plans: Iterable[Plan | None], at: int = -1) -> Plan | None:
    """The cheapest of the plans that serve at these values."""
    return min((plan for plan in plans if plan and not plan.needs & ~at), key=lambda plan: plan.cost, default=None)


class SourceProjection:
    """The projection onto one source's variables, in which some sources are full distributions."""

    def __init__(
        self, problem: Problem, kept: list[str], experiments: list[frozenset[str]], at: int, place: Place
    ) -> None:
        self.kept, self.at, self.place = {*kept, *problem.diagram.roots}, at, place  # `at` holds in each experiment
        sources = (
            Distribution(held.difference(problem.diagram.roots)).at(place) for held in dict.fromkeys(experiments)
        )
        self._problem = problem.assuming(available=Available(tuple(sources)))

    @cached_property
    def decider(self) -> Decider:
        return Decider(replace(self._problem, diagram=self._problem.diagram.project(self.kept)))

    def identifies(self, term: Term) -> bool:
        return variables_of(term) <= self.kept and self.decider.decide(term).verdict == IDENTIFIED


class Library:
    """The sources as shapes, and the plans that are known for each normal form."""

    def __init__(self, problem: Problem, avoid: Collection[str]) -> None:
        useful = useful_distributions(problem, avoid)
        sides = (side for each in useful for side in (each.variables or (), each.held, each.given))
        self.problem = replace(
            problem, diagram=problem.diagram.project(variables_in(events_in(problem.query)).union(*sides))
        )
        self.shapes = shapes = Shapes(self.problem.diagram)
        pairs = {pair for each in useful for pair in (*each.fixed, *((flag, SEEN) for _, flag in each.gaps))}
        binary = {name: values for name, _ in pairs if len(values := problem.domains.get(name, ())) == 2}
        self.values = Values(shapes, pairs.union((name, value) for name in binary for value in binary[name]))
        self._binary = shapes.members(binary)
        self.sources = [Source(each, shapes, self.values) for each in useful]
        self.sources.sort(key=lambda source: source.held.bit_count())
        self.measured = self.shared = 0  # the variables that one source mentions, and those that several do
        self._with_outcome: dict[int, list[Source]] = {}
        for source in self.sources:
            self.shared |= self.measured & source.scope
            self.measured |= source.scope
        self.derived: dict[Shape, list[Plan]] = {}  # by the closure
        self._read: dict[Shape, list[Plan]] = {}
        self._projected: dict[tuple[Shape, int], list[Plan]] = {}

    def sources_of(self, outcomes: int) -> list[Source]:
        if outcomes not in self._with_outcome:
            self._with_outcome[outcomes] = [source for source in self.sources if not outcomes & ~source.outcomes]
        return self._with_outcome[outcomes]

    def combined(self, kind: str, shape: Shape, parts: Sequence[tuple[Shape, Plan]]) -> Plan:
        cost = at = 0
        for _, plan in parts:
            cost, at = cost + plan.cost, at | plan.needs
        return Plan(cost, kind, shape, tuple(parts), at, at and self.values.within(at, self.shapes.normal(shape).scope))

    @cached_property
    def views(self) -> list[SourceProjection]:
        """A projection for each part of a source that counts as an experiment."""
        names, views, roots = self.shapes.variables, [], self.problem.diagram.roots
        experiments = [each for source in self.sources for each in source.experiments(self.shapes)]
        for scope, at in dict.fromkeys((shape.scope, at) for shape, at in experiments):
            held = [each.context for each, own in experiments if own == at and not scope & ~each.scope]
            held = [members for members in held if not members & ~scope]
            place = tuple(Event(root, (), self.values.named(at).get(root, "0")) for root in sorted(roots))
            views.append(SourceProjection(self.problem, names(scope), [frozenset(names(h)) for h in held], at, place))
        return views

    def read(self, form: Shape) -> list[Plan]:
        """The smallest term with this normal form in each source that has one.

        It is enough to try each source with just the conditions that the form needs.
        """
        if form not in self._read:
            self._read[form] = plans = []
            for source in self.sources_of(form.outcomes):
                found = not form.context & ~source.scope and source.term(form.outcomes, form.context & ~source.held)
                if found and self.shapes.normal(shape := found[0]) == form:
                    needs = self.values.within(found[1], form.scope)
                    plans.append(Plan(1 + shape.scope.bit_count(), READ, shape, (), found[1], needs))
        return self._read[form]

    def projected(self, form: Shape, at: int) -> list[Plan]:
        """Plans for a form that the complete algorithm identifies in the projection onto one source's variables."""
        place = self.values.within(at, form.scope & self.shapes.roots)
        if (form, place) not in self._projected:
            plans = self._projected[form, place] = list[Plan]()
            if any(not form.scope & ~source.scope for source in self.sources_of(form.outcomes)):
                term = self.shapes.term(form, defaultdict(lambda: "0"))
                self.shapes.work += (
                    len(self.views) + 10 * self.shapes.ancestors(form.scope ^ form.held, form.held).bit_count()
                )
                for view in self.views:
                    needs = self.values.within(view.at, form.scope)
                    if self.values.within(needs, self.shapes.roots) & ~place:  # another population's, and it differs
                        continue
                    if not cheapest(plans, needs) and view.identifies(in_place(term, view.place)):
                        plans.append(
                            Plan(PROJECTED_COST * (1 + form.scope.bit_count()), PROJECTED, form, (), needs, needs)
                        )
        return self._projected[form, place]

    def direct(self, form: Shape, at: int) -> Plan | None:
        """A plan that needs one source."""
        return cheapest(self.read(form), at) or cheapest(self.projected(form, at), at)

    def plan(self, form: Shape, at: int) -> Plan | None:
        """A plan that is known for a link, at these values."""
        derived = self.derived.get(form, [])
        if found := self.direct(form, at) or cheapest(derived, at):
            return found
        if form.outcomes & self._binary and (own := self.values.within(at, form.outcomes)):
            both = self.values.within(-1, form.outcomes)
            if other := cheapest(self.read(form) + derived, at ^ both):
                needs = other.needs & ~both | own
                return Plan(other.cost + 1, COMPLEMENT, form, ((form, other),), needs, needs)
        return None
