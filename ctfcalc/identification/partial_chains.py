"""The search for a chain rule whose every link comes from some source.

It sums over a set of the ancestors of the outcomes. Where a link mentions more than a source has, the variables
that this source lacks are taken out of the set, which merges that link with its neighbours.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from ctfcalc.identification.partial_plans import CHAIN, QUOTIENT, Library, Plan, combined
from ctfcalc.identification.partial_shapes import Shape, bits

ATTEMPTS = 60  # sets that are tried for one shape, for each unit of effort
TRIMMING = 40_000  # work that is spent on making a set smaller, likewise


class Attempt(NamedTuple):
    summed: int
    links: list[tuple[Shape, Plan]]  # those that have a plan, first cause first
    missing: list[Shape]  # the normal forms of the others


class Chains:
    """`wanted` collects the links that had no plan, and `nearest` those of each search's best attempt."""

    def __init__(self, library: Library, effort: int) -> None:
        self.library, self.shapes, self.effort = library, library.shapes, effort
        self.wanted: set[Shape] = set()
        self.nearest: dict[Shape, None] = {}

    def plan(self, shape: Shape) -> Plan | None:
        form = self.shapes.normal(shape)
        if found := self.library.read(form) or self.library.projected(form):
            return found
        plans = [self._chain(shape, form), self._quotient(form) if form.given else None]
        return min(filter(None, plans), key=lambda plan: plan.cost, default=None)

    def _quotient(self, form: Shape) -> Plan | None:
        joint, condition = Shape(form.outcomes | form.given, form.held, 0), Shape(form.given, form.held, 0)
        if not (top := self.plan(joint)):
            return None
        bottom = self.plan(condition) or combined(CHAIN, condition, [(joint, top)])
        return combined(QUOTIENT, form, [(joint, top), (condition, bottom)])

    def _order(self, shape: Shape, members: int) -> Iterator[int]:
        """A topological order that starts with what the experiment leaves alone."""
        diagram = self.shapes.diagram
        affected = self.shapes.members(diagram.descendants(self.shapes.variables(shape.held))) if shape.held else 0
        yield from bits(members & ~affected)
        yield from bits(members & affected)

    def _attempt(self, shape: Shape, order: list[int], summed: int) -> Attempt:
        attempt, (outcomes, held, given) = Attempt(summed, [], []), shape
        ancestors = self.shapes.ancestors(given, held)
        for bit in order:
            if bit & (summed | outcomes):
                ancestors = self.shapes.ancestors(bit, held, ancestors)
                link = Shape(bit, held, given)
                if plan := self.library.plan(form := self.shapes.normal(link, ancestors)):
                    attempt.links.append((link, plan))
                else:
                    attempt.missing.append(form)
                given |= bit
        self.wanted.update(attempt.missing)
        return attempt

    def _smaller_sets(self, attempt: Attempt) -> list[int]:
        """The ways to mend the missing link that has the fewest."""
        choices = []
        for form in attempt.missing:
            lacking = [form.outcomes, *(form.scope & ~each.scope for each in self.library.sources_of(form.outcomes))]
            choices.append([attempt.summed ^ each for each in lacking if each and not each & ~attempt.summed])
        return min(choices, key=len)

    def _chain(self, shape: Shape, form: Shape) -> Plan | None:
        inner = self.shapes.region[form] & ~form.scope & self.library.measured
        order = list(self._order(shape, inner | shape.outcomes))
        frontier: list[tuple[int, int, int, Attempt]] = []
        pending, tried = [0, inner & self.library.shared, inner], set()
        closest: list[list[Shape]] = []
        while len(tried) < ATTEMPTS * self.effort:
            for summed in pending:
                if summed not in tried:
                    tried.add(summed)
                    attempt = self._attempt(shape, order, summed)
                    if not attempt.missing:
                        return self._joined(shape, self._trimmed(shape, order, attempt).links)
                    heapq.heappush(frontier, (len(attempt.missing), summed.bit_count(), summed, attempt))
                    closest.append(attempt.missing)
            if not frontier:
                break
            pending = self._smaller_sets(heapq.heappop(frontier)[-1])
        finest = min(closest, key=lambda forms: sum(self.shapes.region[each].bit_count() ** 2 for each in forms))
        self.nearest.update(dict.fromkeys(finest))
        return None

    def _trimmed(self, shape: Shape, order: list[int], best: Attempt) -> Attempt:
        """The attempt without each summed variable that only makes the estimand larger."""
        limit, cost = self.shapes.work + TRIMMING * self.effort, self._joined(shape, best.links).cost
        for bit in bits(best.summed):
            if self.shapes.work > limit:
                break
            other = self._attempt(shape, order, best.summed ^ bit)
            if not other.missing and (lower := self._joined(shape, other.links).cost) <= cost:
                best, cost = other, lower
        return best

    def _joined(self, shape: Shape, links: list[tuple[Shape, Plan]]) -> Plan:
        """The chain, with neighbouring links as one wherever that is a term of the data."""
        joined = links[:1]
        for link, plan in links[1:]:
            last, known = joined[-1]
            both = last._replace(outcomes=last.outcomes | link.outcomes)
            read = self.library.sources_of(both.outcomes) and self.library.read(self.shapes.normal(both))
            if read and read.cost <= known.cost + plan.cost:
                joined[-1] = both, read
            else:
                joined.append((link, plan))
        return joined[0][1] if joined[0][0] == shape and len(joined) == 1 else combined(CHAIN, shape, joined)
