"""Everything that the do-calculus and the laws of probability derive from the sources, best first.

This is the closure of do-search (Tikka, Hyttinen & Karvanen 2021) on far fewer nodes. A node is a normal form, so the
three rules need no moves. It has one outcome, since a joint distribution is a chain of such links. The one move that
is left swaps two neighbouring links: P(b | s) and P(a | b, s) give P(a | s) and P(b | a, s).
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator

from ctfcalc.identification.partial.plans import CHAIN, QUOTIENT, READ, Library, Plan, combined
from ctfcalc.identification.partial.shapes import Shape, bits

MOST_TARGETS = 12
WORK_AFTER_A_FIND = 20_000  # the first way to a link is seldom the shortest
OTHER_OUTCOME = 2  # the distance between links of different variables, beside that between their scopes
PAIRS_PER_WORK = 4  # pairs of links that are compared in the time that a walk visits one variable


class Closure:
    """The search for all derivable links. It adds their plans to the library's `derived`."""

    def __init__(self, library: Library) -> None:
        self.library, self.shapes, self.known = library, library.shapes, library.derived
        self._targets: list[tuple[int, int]] = []
        self._frontier: list[tuple[int, Shape]] = []
        self._fresh: list[Shape] = []
        # Expanded links by their outcome, and by each variable of their context, with what they sum over.
        self._of: dict[int, list[tuple[Shape, int, int]]] = defaultdict(list)
        self._on: dict[int, list[tuple[Shape, int, int]]] = defaultdict(list)
        for outcomes, held, given in library.sources:
            for bit in bits(outcomes):
                self._add(Shape(bit, held, given))
                self._add(Shape(bit, held, given | outcomes & bit - 1))

    @property
    def is_complete(self) -> bool:
        return not self._frontier

    def extend(self, wanted: Collection[Shape], nearest: Collection[Shape], limit: int) -> bool:
        """Derive more links, those most like `nearest` first, until the count of work reaches `limit`.

        It returns whether it found one that is `wanted`.
        """
        self._targets = [(form.outcomes, form.scope) for form in nearest][:MOST_TARGETS]
        self._frontier = sorted((self._priority(form), form) for _, form in self._frontier)
        is_found = False
        while self._frontier and self.shapes.work < limit:
            self._fresh.clear()
            self._expand(heapq.heappop(self._frontier)[1])
            if not is_found and any(form in wanted for form in self._fresh):
                is_found, limit = True, min(limit, self.shapes.work + WORK_AFTER_A_FIND)
        return is_found

    def _priority(self, form: Shape) -> int:
        scope = form.scope
        distances = [
            (scope ^ other).bit_count() + OTHER_OUTCOME * (form.outcomes != bit) for bit, other in self._targets
        ]
        self.shapes.work += len(distances) // PAIRS_PER_WORK
        return min(distances, default=0) + self.known[form].cost.bit_length()

    def _add(self, shape: Shape, kind: str = READ, *parts: tuple[Shape, Plan]) -> Plan:
        """Record a way to the shape, and give the best that is known."""
        form = self.shapes.normal(shape)
        old, plan = self.known.get(form), self.library.read(form) or combined(kind, shape, parts)
        if old and old.cost <= plan.cost:
            return old
        self.known[form] = plan
        if not old:
            self._fresh.append(form)
            heapq.heappush(self._frontier, (self._priority(form), form))
        return plan

    def _expand(self, form: Shape) -> None:
        outcome, context = form.outcomes, form.context
        inner = self.shapes.region[form] & ~form.scope
        for shape in self._neighbours(form):
            self._add(shape)
        for bit in bits(context):
            self.shapes.work += len(self._of[bit]) // PAIRS_PER_WORK
            for other, its_context, its_inner in self._of[bit]:
                if not (its_context & (inner | outcome) or its_inner & context):
                    self._swap(other, form)
        self.shapes.work += len(self._on[outcome]) // PAIRS_PER_WORK
        for other, its_context, its_inner in self._on[outcome]:
            if not (context & (its_inner | other.outcomes) or inner & its_context):
                self._swap(form, other)
        self._of[outcome].append(entry := (form, context, inner))
        for bit in bits(context):
            self._on[bit].append(entry)

    def _neighbours(self, form: Shape) -> Iterator[Shape]:
        """For a term of the data, those with one condition more or less. Swaps would find them too, but late."""
        if (plan := self.known[form]).kind == READ:
            outcome, held, given = plan.shape
            for source in self.library.sources_of(outcome):
                if source.held == held and not source.given & ~given and not given & ~source.scope:
                    yield from (Shape(outcome, held, given ^ bit) for bit in bits(source.outcomes ^ outcome))

    def _swap(self, first: Shape, second: Shape) -> None:
        """Apply Bayes' rule, if the two links can be written as P(b | s) and P(a | b, s) for some context s.

        If any context serves, so does the one that is built here.
        """
        shapes, b, a = self.shapes, first.outcomes, second.outcomes
        context, region = (first.context | second.context) & ~b, shapes.region[first] | shapes.region[second]
        held, given = context & ~region, context & region
        earlier, later = Shape(b, held, given), Shape(a, held, given | b)
        shapes.work += 2
        if shapes.normal(earlier) != first or shapes.normal(later) != second:
            return
        links = (earlier, self.known[first]), (later, self.known[second])
        joint, marginal = Shape(a | b, held, given), Shape(a, held, given)
        bottom = self._add(marginal, CHAIN, *links)
        self._add(Shape(b, held, given | a), QUOTIENT, (joint, combined(CHAIN, joint, links)), (marginal, bottom))
        shapes.work += 10
