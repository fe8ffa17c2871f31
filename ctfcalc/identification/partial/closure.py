"""Everything that the do-calculus and the laws of probability derive from the sources, best first.

This is the closure of do-search (Tikka, Hyttinen & Karvanen 2021) on far fewer nodes. A node is a normal form, so the
three rules need no moves. It has one outcome, since a joint distribution is a chain of such links. The one move that
is left swaps two neighbouring links: P(b | s) and P(a | b, s) give P(a | s) and P(b | a, s).

A link may be known only at particular values, and then it has a plan for each smallest set of them. If b has one value,
nothing can be summed over it, but P(b | s) P(a | b, s) = P(a | s) P(b | a, s) still gives either link from the other.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection

from ctfcalc.identification.partial.plans import CHAIN, QUOTIENT, READ, Library, Plan, cheapest
from ctfcalc.identification.partial.shapes import Shape, bits

MOST_TARGETS = 12
WORK_AFTER_A_FIND = 20_000  # the first way to a link is seldom the shortest
OTHER_OUTCOME = 2  # the distance between links of different variables, beside that between their scopes
PAIRS_PER_WORK = 4  # pairs of links that are compared in the time that a walk visits one variable


Link = tuple[Shape, int]  # a normal form, and the values that one of its plans needs


class Closure:
    """The search for all derivable links. It adds their plans to the library's `derived`."""

    def __init__(self, library: Library) -> None:
        self.library, self.shapes, self.values, self.known = library, library.shapes, library.values, library.derived
        self._targets: list[tuple[int, int]] = []
        self._frontier: list[tuple[int, Link]] = []
        self._fresh: list[Shape] = []
        self._plans: dict[Link, Plan] = {}  # those that no plan which needs fewer values has replaced
        # Expanded links by their outcome, and by each variable of their context, with what they sum over.
        self._of: dict[int, list[tuple[Link, int, int]]] = defaultdict(list)
        self._on: dict[int, list[tuple[Link, int, int]]] = defaultdict(list)
        # For a link that divides a joint distribution: itself in the joint's context, the quotient, and the joint.
        self._divides: dict[Shape, list[tuple[Shape, Shape, Plan]]] = defaultdict(list)
        for source in library.sources:
            for bit in bits(source.outcomes):
                for given in (0, source.outcomes & bit - 1):
                    self._add_term(source.term(bit, given))

    @property
    def is_complete(self) -> bool:
        return not self._frontier

    def extend(self, wanted: Collection[Shape], nearest: Collection[Shape], limit: int) -> bool:
        """Derive more links, those most like `nearest` first, until the count of work reaches `limit`.

        It returns whether it found one that is `wanted`.
        """
        self._targets = [(form.outcomes, form.scope) for form in nearest][:MOST_TARGETS]
        self._frontier = sorted((self._priority(link), link) for _, link in self._frontier if link in self._plans)
        is_found = False
        while self._frontier and self.shapes.work < limit:
            self._fresh.clear()
            if (link := heapq.heappop(self._frontier)[1]) in self._plans:
                self._expand(link)
            if not is_found and any(form in wanted for form in self._fresh):
                is_found, limit = True, min(limit, self.shapes.work + WORK_AFTER_A_FIND)
        return is_found

    def _priority(self, link: Link) -> int:
        outcome, scope = link[0].outcomes, link[0].scope
        distances = [(scope ^ other).bit_count() + OTHER_OUTCOME * (outcome != bit) for bit, other in self._targets]
        self.shapes.work += len(distances) // PAIRS_PER_WORK
        return min(distances, default=0) + self._plans[link].cost.bit_length()

    def _add_term(self, term: tuple[Shape, int] | None) -> None:
        if term:
            form = self.shapes.normal(term[0])
            for plan in self.library.read(form):
                self._record(form, plan)

    def _add(self, shape: Shape, kind: str, *parts: tuple[Shape, Plan]) -> Plan:
        """Record a way to the shape, and give the best that is known at its values."""
        form, plan = self.shapes.normal(shape), self.library.combined(kind, shape, parts)
        return self._record(form, cheapest(self.library.read(form), plan.needs) or plan)

    def _record(self, form: Shape, plan: Plan) -> Plan:
        plans, link = self.known.setdefault(form, []), (form, plan.needs)
        for old in plans:
            if not old.needs & ~plan.needs and (old.needs != plan.needs or old.cost <= plan.cost):
                return old
        is_new = link not in self._plans
        for old in [old for old in plans if not plan.needs & ~old.needs]:
            plans.remove(old)
            del self._plans[form, old.needs]
        plans.append(plan)
        self._plans[link] = plan
        if is_new:
            self._fresh.append(form)
            heapq.heappush(self._frontier, (self._priority(link), link))
        return plan

    def _expand(self, link: Link) -> None:
        form, plan = link[0], self._plans[link]
        outcome, context = form.outcomes, form.context
        inner = self.shapes.region[form] & ~form.scope
        self._add_neighbours(form, plan)
        for divisor, quotient, joint in self._divides.get(form, ()):
            self._divide(joint, (divisor, plan), quotient)
        for bit in bits(context):
            self.shapes.work += len(self._of[bit]) // PAIRS_PER_WORK
            for other, its_context, its_inner in self._of[bit]:
                if not (its_context & (inner | outcome) or its_inner & context):
                    self._swap(other, link)
        self.shapes.work += len(self._on[outcome]) // PAIRS_PER_WORK
        for other, its_context, its_inner in self._on[outcome]:
            if not (context & (its_inner | other[0].outcomes) or inner & its_context):
                self._swap(link, other)
        self._of[outcome].append(entry := (link, context, inner))
        for bit in bits(context):
            self._on[bit].append(entry)

    def _add_neighbours(self, form: Shape, plan: Plan) -> None:
        """For a term of the data, those with one condition more or less."""
        for outcome, held, given in (each.shape for each in self.library.read(form) if plan.kind == READ):
            for source in self.library.sources_of(outcome):
                if source.held == held and not source.given & ~given and not given & ~source.scope:
                    for bit in bits(source.outcomes ^ outcome):
                        self._add_term(source.term(outcome, given ^ bit))

    def _divide(self, joint: Plan, divisor: tuple[Shape, Plan], quotient: Shape) -> None:
        self.shapes.work += 2
        if not self.values.clash(joint.at | divisor[1].needs):
            self._add(quotient, QUOTIENT, (joint.shape, joint), divisor)

    def _swap(self, first: Link, second: Link) -> None:
        """Apply Bayes' rule, if the two links can be written as P(b | s) and P(a | b, s) for some context s.

        If any context serves, so does the one that is built here.
        """
        shapes, (one, at), (other, other_at) = self.shapes, first, second
        if first not in self._plans or second not in self._plans or self.values.clash(at := at | other_at):
            return
        b, a = one.outcomes, other.outcomes
        context, region = (one.context | other.context) & ~b, shapes.region[one] | shapes.region[other]
        held, given = context & ~region, context & region
        earlier, later = Shape(b, held, given), Shape(a, held, given | b)
        shapes.work += 2
        if shapes.normal(earlier) != one or shapes.normal(later) != other:
            return
        links = (earlier, self._plans[first]), (later, self._plans[second])
        joint = self.library.combined(CHAIN, Shape(a | b, held, given), links)
        marginal, reverse = Shape(a, held, given), Shape(b, held, given | a)
        shapes.work += 10
        if not self.values.within(at, b):
            self._divide(joint, (marginal, self._add(marginal, CHAIN, *links)), reverse)
            return
        for divisor, quotient in ((marginal, reverse), (reverse, marginal)):
            self._divides[form := shapes.normal(divisor)].append((divisor, quotient, joint))
            for plan in self.library.read(form) + self.known.get(form, []):
                self._divide(joint, (divisor, plan), quotient)
