"""The search for a use of the chain rule in which each factor, or link, follows from some available distribution.

The product is summed over a set of the outcomes' ancestors. Where a link mentions a variable that a source lacks, that
variable is taken out of the set, which merges the link with its neighbours.

With selection or gaps the set may also hold the causes of being seen, and the order need not be causal.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable
from typing import NamedTuple

from ctfcalc.identification.partial.plans import CHAIN, QUOTIENT, UNKNOWN, Library, Plan, cheapest
from ctfcalc.identification.partial.shapes import Shape, bits

ATTEMPTS = 60  # sets that are tried for one shape, for each unit of effort
FEW_SUMMED = 3  # variables; a chain that may sum over more is unlikely to give the shortest estimand
LONGEST = 16  # links in one use of the chain rule, since each repeats all the earlier ones
TRIMMING = 40_000  # work that is spent on making a set smaller, for each unit of effort


class Attempt(NamedTuple):
    summed: int
    links: list[tuple[Shape, Plan]]  # those that have a plan, first cause first
    missing: list[Shape]  # the normal forms of the others


class ChainSearch:
    """Finds plans by the chain rule, and records what a wider search should look for.

    `wanted` collects every link that had no plan, and `nearest` those of each failed search's best attempt.
    """

    def __init__(self, library: Library, effort: int) -> None:
        self.library, self.shapes, self.effort = library, library.shapes, effort
        self.wanted: set[Shape] = set()
        self.nearest: dict[Shape, None] = {}
        self.limit = math.inf  # the count of work at which it gives up

    @property
    def is_spent(self) -> bool:
        return self.shapes.work > self.limit

    def plan(self, shape: Shape, at: int) -> Plan | None:
        """A plan for the shape, where some of its variables have the values `at`."""
        form = self.shapes.normal(shape)
        if found := self.library.direct(form, at):
            return found
        inner = self.shapes.region[form] & ~form.scope & self.library.measured
        adjustments = self._adjustments(shape)
        plans = [self._unordered(shape, at, extra) for extra in adjustments]
        if adjustments and not any(plans) and shape.given and shape != form:
            plans.append(self._quotient(shape, at))
        if any(plans) and inner.bit_count() > FEW_SUMMED:
            return cheapest(plans)
        plans += [self._chain(shape, at, order, inner) for order in self._orders(shape, at, inner | shape.outcomes)]
        for extra in adjustments:
            if not any(plans) and inner & ~extra:
                plans.append(self._unordered(shape, at, extra, inner & ~extra))
        return cheapest([*plans, self._quotient(form, at) if form.given else None])

    def _adjustments(self, shape: Shape) -> list[int]:
        """Variables that may make being seen irrelevant: none, the indicators' causes, or those of other sources."""
        found, values = [], self.library.values
        for source in self.library.sources_of(shape.outcomes):
            if source.at or source.incomplete:
                causes = 0
                while True:
                    flags = values.variables(source.seen_at(shape.scope | causes))
                    if not (new := self.shapes.parents(flags) & ~(flags | causes)):
                        break
                    causes |= new
                others = [each.outcomes for each in self.library.sources if each is not source]
                found += [0, causes, *(each & source.outcomes for each in others)]
        return list(dict.fromkeys(each & self.library.measured & ~shape.scope for each in found))

    def _unordered(self, shape: Shape, at: int, extra: int, inner: int = 0) -> Plan | None:
        """A chain over these variables in any order. From the end, each link is the first that has a plan."""
        left, order, summed = shape.outcomes | inner | extra, [], inner | extra
        while left:
            if self.is_spent:
                return None
            for bit in reversed([*bits(left & extra), *bits(left & ~extra)]):
                if self.library.plan(self.shapes.normal(Shape(bit, shape.held, shape.given | left ^ bit)), at):
                    break
            else:
                return None
            order.append(bit)
            left ^= bit
        links = tuple(reversed(order))
        return self._trimmed(shape, at, links, self._attempt(shape, at, links, summed))

    def reweighted(self, shape: Shape, at: int) -> Plan | None:
        """P(a | s) as P(a | r, s) P(r | s) / P(r | a, s), where r says that a and s are seen.

        The last two are split by indicator, and what is not known of them is left as it is.
        """
        library, (outcomes, held, given) = self.library, shape

        def chain(members: int, known: int, *last: tuple[Shape, Plan]) -> tuple[Shape, Plan]:
            links = []
            for bit in bits(members):
                form = self.shapes.normal(link := Shape(bit, held, known | members & bit - 1))
                needs = library.values.within(at | seen, form.scope)
                lean = link._replace(given=link.given & form.context)
                links.append((link, self.plan(link, at | seen) or Plan(1, UNKNOWN, lean, (), needs, needs)))
            whole = Shape(members | sum(link.outcomes for link, _ in last), held, known)
            links += last
            return links[0] if len(links) == 1 else (whole, library.combined(CHAIN, whole, links))

        for source in library.sources_of(outcomes):
            seen = source.seen_at(shape.scope)
            flags = library.values.variables(seen) & ~shape.scope & ~source.held
            seen = library.values.within(seen, flags)
            if flags and (plan := self.plan(sample := Shape(outcomes, held, given | flags), at | seen)):
                parts = [chain(flags, given, (sample, plan)), chain(flags, given | outcomes)]
                return library.combined(QUOTIENT, shape, parts)._replace(at=seen)
        return None

    def _quotient(self, shape: Shape, at: int) -> Plan | None:
        joint, condition = Shape(shape.outcomes | shape.given, shape.held, 0), Shape(shape.given, shape.held, 0)
        at = self.library.values.within(at, shape.scope)
        if not (top := self.plan(joint, at)):
            return None
        bottom = self.plan(condition, self.library.values.within(at, condition.scope))
        if not bottom and self.library.values.within(top.needs, shape.outcomes):
            return None
        bottom = bottom or self.library.combined(CHAIN, condition, [(joint, top)])
        return self.library.combined(QUOTIENT, shape, [(joint, top), (condition, bottom)])

    def _orders(self, shape: Shape, at: int, members: int) -> Iterable[tuple[int, ...]]:
        """Orders that start with what the experiment leaves alone, with nothing, and with the particular values."""
        affected = self.shapes.members(self.shapes.diagram.descendants(self.shapes.variables(shape.held)))
        starts = (~affected, 0, self.library.values.variables(at))
        return dict.fromkeys((*bits(members & first), *bits(members & ~first)) for first in starts)

    def _attempt(self, shape: Shape, at: int, order: tuple[int, ...], summed: int) -> Attempt:
        attempt, (outcomes, held, given) = Attempt(summed, [], []), shape
        ancestors = self.shapes.ancestors(given, held)
        for bit in order:
            if bit & (summed | outcomes):
                ancestors = self.shapes.ancestors(bit, held, ancestors)
                link = Shape(bit, held, given)
                if plan := self.library.plan(form := self.shapes.normal(link, ancestors), at):
                    attempt.links.append((link, plan))
                else:
                    attempt.missing.append(form)
                given |= bit
        self.wanted.update(attempt.missing)
        return attempt

    def _smaller_sets(self, attempt: Attempt) -> list[int]:
        """Smaller sets to sum over, each of which may give a missing link a plan.

        They are for the link that has the fewest such sets.
        """
        choices = []
        for form in attempt.missing:
            lacking = [form.outcomes, *(form.scope & ~each.scope for each in self.library.sources_of(form.outcomes))]
            choices.append([attempt.summed ^ each for each in lacking if each and not each & ~attempt.summed])
        return min(choices, key=len)

    def _chain(self, shape: Shape, at: int, order: tuple[int, ...], inner: int) -> Plan | None:
        """The best chain among the first that are complete. `inner` holds the variables that may be summed over."""
        frontier: list[tuple[int, int, Attempt]] = []
        pending = [0, inner & self.library.shared, inner]
        tried: dict[int, list[Shape]] = {}
        while len(tried) < ATTEMPTS * self.effort:
            untried = (summed for summed in dict.fromkeys(pending) if summed not in tried and not self.is_spent)
            attempts = [self._attempt(shape, at, order, summed) for summed in untried]
            if complete := [attempt for attempt in attempts if not attempt.missing]:
                return cheapest(self._trimmed(shape, at, order, attempt) for attempt in complete)
            if self.is_spent:
                return None
            for attempt in attempts:
                tried[attempt.summed] = attempt.missing
                heapq.heappush(frontier, (len(attempt.missing), attempt.summed.bit_count(), attempt))
            if not frontier:
                break
            pending = self._smaller_sets(heapq.heappop(frontier)[-1])
        finest = min(tried.values(), key=lambda forms: sum(self.shapes.region[each].bit_count() ** 2 for each in forms))
        self.nearest.update(dict.fromkeys(finest))
        return None

    def _trimmed(self, shape: Shape, at: int, order: tuple[int, ...], attempt: Attempt) -> Plan:
        """The attempt's plan, without each summed variable that only makes the estimand larger."""
        limit, best = self.shapes.work + TRIMMING * self.effort, self._joined(shape, at, attempt.links)
        for bit in bits(attempt.summed):
            if self.shapes.work > limit:
                break
            other = self._attempt(shape, at, order, attempt.summed ^ bit)
            if not other.missing and (plan := self._joined(shape, at, other.links)).cost <= best.cost:
                attempt, best = other, plan
        return self._nested(best)

    def _joined(self, shape: Shape, at: int, links: list[tuple[Shape, Plan]]) -> Plan:
        """The chain, with neighbouring links as one wherever that is a term of the data."""
        joined = links[:1]
        for link, plan in links[1:]:
            last, known = joined[-1]
            both = last._replace(outcomes=last.outcomes | link.outcomes)
            read = self.library.sources_of(both.outcomes) and cheapest(self.library.read(self.shapes.normal(both)), at)
            if read and read.cost <= known.cost + plan.cost:
                joined[-1] = both, read
            else:
                joined.append((link, plan))
        return (
            joined[0][1] if joined[0][0] == shape and len(joined) == 1 else self.library.combined(CHAIN, shape, joined)
        )

    def _nested(self, plan: Plan) -> Plan:
        """A long chain as a chain of shorter ones, each without the conditions that none of its links depends on."""
        while plan.kind == CHAIN and len(plan.parts) > LONGEST:
            groups = []
            for start in range(0, len(plan.parts), LONGEST // 2):
                links = plan.parts[start : start + LONGEST // 2]
                whole = links[0][0]._replace(outcomes=sum(link.outcomes for link, _ in links))
                needed = self.shapes.normal(whole).context | whole.outcomes
                lean = [(link._replace(given=link.given & needed), own) for link, own in links]
                inner = self.library.combined(CHAIN, whole._replace(given=whole.given & needed), lean)
                groups.append((whole, inner) if len(links) > 1 else links[0])
            plan = self.library.combined(CHAIN, plan.shape, groups)
        return plan
