"""The stable skeleton (Colombo & Maathuis 2014), and its separating sets.

The search only asks whether a pair can be separated, and stops at the first set that does it. The other sets are
tried later, and only for the pairs that need the best one. Neither depends on the order of the variables.

Where there are too many sets, a `Budget` keeps to those made of each variable's closest neighbours.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from ctfcalc.discovery.at_once import MOST_SINGLES, Questions, last_rounds, separating_subsets, singles
from ctfcalc.discovery.budget import FEW_NEIGHBOURS, KEPT, MOST_NEIGHBOURS, Budget, block_numbers
from ctfcalc.discovery.independence import COUNTLESS, IndependenceTest, Pair
from ctfcalc.discovery.knowledge import Constraints
from ctfcalc.discovery.subsets import Pools, blocks
from ctfcalc.parallel import progress

NEVER = -1
GROWTH = 5  # each pass over the pairs that are left goes so many times as far through the sets
MOST_TESTS_IN_PASS = 200  # times the test's batch
SPARSE = 10  # with more neighbours for each variable, the skeleton is hardly more than one block
DENSE = 30  # with more when the budget is spent, each pair still gets one set of a few larger sizes
LARGEST_SET = 64
TIE = 1e-9  # p-values with a smaller relative difference are equal


class SeparatingSet(NamedTuple):
    given: frozenset[int]  # the set with the largest p-value, or the union of those that tie
    p_value: float
    example: tuple[int, ...]  # one of those sets, the first by name


class Found(NamedTuple):
    """Sets that separate: `given[:, i]` does it for `x[i]` and `y[i]`, with `x[i] < y[i]`. One may be listed twice."""

    x: np.ndarray
    y: np.ndarray
    given: np.ndarray


def ends_of(pairs: Iterable[Pair]) -> np.ndarray:
    """Two rows: the first and the second end of each pair."""
    return np.fromiter(chain.from_iterable(pairs), np.intp).reshape(-1, 2).T


def _joined(parts: Iterable[Questions]) -> Found:
    x, y, given = (np.concatenate(each, -1) for each in zip(*parts, strict=True))
    return Found(np.minimum(x, y), np.maximum(x, y), given)


def _both_ways(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([a, b]), np.concatenate([b, a])


@dataclass
class _Round:
    """The sets of one size from some pools. The best one for a pair is sought among the first `reach`."""

    pools: Pools
    size: int
    reach: int = COUNTLESS
    found: list[Questions] = field(default_factory=list)  # by the search: x, y and the sets


class Skeleton:
    """Which pairs are adjacent. A required edge always is and a forbidden one never, but both are tested."""

    def __init__(
        self,
        test: IndependenceTest,
        alpha: float,
        depth: int | None,
        effort: float,
        constraints: Constraints,
        quiet: bool = False,
    ) -> None:
        self.test, self.names, self.alpha, self.depth, self.constraints = test, test.names, alpha, depth, constraints
        self.effort, self.budget = effort, Budget.of(test, effort)
        self.quiet, self._start = quiet, time.monotonic()  # for the progress bar
        self.is_capped = False  # whether `depth` left a set untried
        self.is_hurried = False  # whether the budget left a set untried in judging colliders
        independent, self._strengths = test.screen(alpha, lambda steps: self.shown(steps, "pairs", len(steps), "step"))
        np.fill_diagonal(independent, False)
        self._pass_of = independent.astype(np.int32) - 1  # the pass that separated a pair, or NEVER
        live = ~independent | constraints.joined
        np.fill_diagonal(live, False)
        self._by_name = np.array(sorted(range(len(live)), key=self.names.__getitem__)).argsort()
        self._x, self._y = np.divmod(np.flatnonzero(live), len(live))  # both ways round
        self._sort(self._strengths[self._x, self._y])
        self._untestable = np.zeros_like(live)  # a test that fails given nothing fails given any set
        a, b = ends_of(test.untested)
        self._untestable[a, b] = self._untestable[b, a] = True
        self._unpooled = self._untestable | constraints.apart
        self._cut = np.zeros_like(live)  # whether the budget left a set untried from the pool of the first of a pair
        self._blocks = a[:0]  # of the edges, in the order of their ends
        self._rounds = [_Round(Pools(len(live), a[:0], b[:0]), 0)]
        self._passes = [(0, 1)]  # the round of each, and how far through the sets it went

    def _sort(self, strengths: np.ndarray) -> None:
        """Put each variable's strongest neighbours first, and equal ones by name."""
        weakness = ((1 - strengths) * (1 << 24) + 0.3).astype(np.int64).clip(0, 1 << 24)  # no round number is at a step
        order = (((self._x << 25) + weakness) * len(self.names) + self._by_name[self._y]).argsort()
        self._x, self._y = self._x[order], self._y[order]

    def shown(self, steps: Iterable[int], label: str, total: int, unit: str) -> Iterable[int]:
        return steps if self.quiet else progress(steps, label, total, unit, time.monotonic() - self._start)

    def neighbours(self) -> Pools:
        """For each variable, the adjacent ones with which it can be tested."""
        kept = ~self._unpooled[self._x, self._y]
        return Pools(len(self.names), self._x[kept], self._y[kept])

    def pairs(self) -> list[Pair]:
        """The adjacent pairs."""
        kept = (self._x < self._y) & ~self.constraints.apart[self._x, self._y]
        return list(zip(self._x[kept].tolist(), self._y[kept].tolist(), strict=True))

    def is_adjacent(self, a: int, b: int) -> bool:
        return bool(self.constraints.joined[a, b] or not (self.is_separated(a, b) or self.constraints.apart[a, b]))

    def is_separated(self, a: int, b: int) -> bool:
        return bool(self._pass_of[a, b] != NEVER)

    def separating_size(self, a: int, b: int) -> int:
        """The size of the sets that separated the pair."""
        return self._rounds[self._passes[self._pass_of[a, b]][0]].size

    def is_supported(self, a: int, b: int) -> bool:
        """Whether the knowledge or some test speaks for the edge."""
        return bool(self.constraints.joined[a, b] or not self._untestable[a, b])

    def is_cut(self, a: int, b: int) -> bool:
        """Whether the budget left a set untried that might have removed the edge."""
        return bool(self._cut[a, b] or self._cut[b, a]) and not self.constraints.joined[a, b]

    def cut(self) -> list[Pair]:
        """The edges of which that is so."""
        return [pair for pair in self.pairs() if self.is_cut(*pair)] if self._cut.any() else []

    def search(self) -> Skeleton:
        """PC's first phase: condition on ever larger sets of neighbours."""
        budget, hubs, size = replace(self.budget), np.zeros(len(self.names), bool), 0
        before = np.full(len(self.names), np.inf)
        while True:
            pools, size = self.neighbours(), size + 1
            hubs = pools.sizes > np.where(hubs, FEW_NEIGHBOURS, np.maximum(MOST_NEIGHBOURS, KEPT * before))
            before = pools.sizes
            is_spent = not budget.hub_sets or budget.tests < len(self._x)
            if is_spent and size < LARGEST_SET and len(self._x) > DENSE * len(self.names):
                self._cut[self._x, self._y] |= pools.sizes[self._x] > size
                budget, size = Budget(len(self._x), 1), max(size, min(size * 3 // 2, self.depth or LARGEST_SET))
            if self.test.is_exact:
                around = [each.tolist() for each in np.split(pools.members, pools.starts[1:])]
                pairs = zip(self._x.tolist(), self._y.tolist(), strict=True)
                pools = self._pools_of({(x, y): around[x] for x, y in pairs})
            elif hubs.any():
                pools = self._around_hubs(hubs, budget)
            elif not is_spent and (reached := self._at_once(pools, size, budget.tests)):
                if reached == COUNTLESS:
                    return self
                size = reached
                continue
            x, y = pools.serving(self._x, self._y)
            holds_y = ~self._unpooled[pools.owners[x], y] & (not self.test.is_exact)
            enough = pools.sizes[x] - holds_y >= size
            if not self._prune(pools, size, x[enough], y[enough], budget):
                return self

    def _at_once(self, pools: Pools, size: int, allowed: int) -> int:
        """Make the rounds from this size on that the test can answer whole. It returns the last one's size, or 0."""
        depth = COUNTLESS if self.depth is None else min(self.depth, COUNTLESS)
        may_finish = size < depth and len(pools.members) == len(self._x)  # each partner is in the pool
        if may_finish and (subsets := separating_subsets(self.test, self.alpha, pools, size, allowed)):
            for found in last_rounds(pools, subsets, depth, self._is_open, self._is_kept):
                self._record(pools, found)
            self._drop_separated()
            return depth
        if size == 1 <= depth and len(self._x) * len(self.names) <= min(2 * MOST_SINGLES, allowed):
            chosen = (self._x < self._y) & self._is_open(self._x, self._y)
            if whole := singles(self.test, self.alpha, pools, self._x[chosen], self._y[chosen]):
                self._record(pools, whole)
                self._drop_separated()
                return 1
        return 0

    def _record(self, pools: Pools, found: Questions) -> None:
        """A round that has tried every set."""
        a, b, given = found
        self._pass_of[a, b] = self._pass_of[b, a] = len(self._passes)
        self._passes.append((len(self._rounds), COUNTLESS))
        self._rounds.append(_Round(pools, len(given), found=[found]))

    def _is_open(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._pass_of[x, y] == NEVER

    def _is_kept(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._is_open(x, y) | self.constraints.joined[x, y]

    def _drop_separated(self) -> None:
        kept = self._is_kept(self._x, self._y)
        self._x, self._y = self._x[kept], self._y[kept]

    def _around_hubs(self, hubs: np.ndarray, budget: Budget) -> Pools:
        """Pools of neighbours, in which a hub has one for each biconnected block that it is in.

        A minimal separating set holds only variables on a path between the pair, and those are in its edge's block.
        """
        if (closeness := self.test.closeness(self._x, self._y)) is not None:
            self._sort(closeness)
        x, y, count = self._x, self._y, len(self.names)
        if len(x) > SPARSE * count:
            return budget.limited(self.neighbours(), hubs)
        groups = np.unique(x * len(x) + self._block_numbers() * hubs[x], return_inverse=True)[1]
        pooled = np.flatnonzero(~self._unpooled[x, y])
        pooled = pooled[groups[pooled].argsort(kind="stable")]
        pools = Pools.apart(count, x, y, groups, groups[pooled], y[pooled])
        return budget.limited(pools, hubs[pools.owners])

    def _block_numbers(self) -> np.ndarray:
        """Those of the edges, which mostly outlast a round."""
        keys = self._x * len(self.names) + self._y
        if len(keys) != len(self._blocks):
            self._blocks = block_numbers(self._x, self._y)[keys.argsort()]
        return self._blocks[keys.argsort().argsort()]

    def _pools_of(self, lists: Mapping[Pair, Iterable[int]]) -> Pools:
        """For each `(x, y)` a pool of its own, with the members that go most with x first."""
        ordered = {}
        for (x, y), members in lists.items():
            nodes = np.array(self.test.narrowed(x, y, members) if self.test.is_exact else [*members], np.intp)
            ordered[x, y] = nodes[np.lexsort((self._by_name[nodes], -self._strengths[x, nodes].round(7)))].tolist()
        return Pools.of(len(self.names), ordered)

    def prune(self, lists: Mapping[Pair, Iterable[int]], skipped: Iterable[Pair]) -> None:
        """Remove each edge `x, y` that a subset of `lists[x, y]` separates. `skipped` edges had too many to list."""
        self._cut[tuple(ends_of(skipped))] = True
        pools, budget = self._pools_of(lists), replace(self.budget)
        x, y = pools.serving(*ends_of(lists))
        for size in count(1):
            enough = pools.sizes[x] >= size
            if not self._prune(
                budget.limited(pools, pools.sizes > MOST_NEIGHBOURS), size, x[enough], y[enough], budget
            ):
                break

    def _prune(self, pools: Pools, size: int, x: np.ndarray, y: np.ndarray, budget: Budget) -> bool:
        """One round: remove, all at once, the edge of each pool's owner to `y[i]` if a set from `x[i]` separates it.

        It returns False if there is nothing left to try, or `depth` or the budget forbids it.
        """
        ends = pools.owners[x]
        chosen = self._is_open(ends, y) & ~self._untestable[ends, y]
        if not chosen.any():
            return False
        if self.depth is not None and size > self.depth:
            self.is_capped = True
            return False
        x, ends, y = x[chosen], ends[chosen], y[chosen]
        totals, possible = pools.totals(size)[x], pools.possible(size)[x]
        self._rounds.append(latest := _Round(pools, size))
        if not totals.any() or budget.tests < np.count_nonzero(totals):
            self._cut[ends, y] = True
            return False
        for _ in self.shown(self._try(latest, x, y, budget.tests), f"sets of size {size}", 100, "%"):
            pass
        if (short := np.minimum(totals, latest.reach) < possible).any():
            self._cut[ends[short], y[short]] = True
            budget.hub_sets //= 2 if (totals < possible).any() else 1
            budget.tests //= 2 if latest.reach < COUNTLESS else 1
        self._drop_separated()
        return True

    def _try(self, latest: _Round, x: np.ndarray, y: np.ndarray, allowed: int) -> Iterator[int]:
        """Try a few sets for every pair, then more for those that are left. It yields at each percent of the work."""
        test, pools, start, done, percent = self.test, latest.pools, 0, 0, 0
        totals = pools.totals(latest.size)
        while len(x):
            tests = min(max(start * (GROWTH - 1) * len(x), test.batch), MOST_TESTS_IN_PASS * test.batch)
            if start and allowed - done < len(x):
                latest.reach = start
                return
            ahead = totals[x] - start
            if ahead.sum(dtype=float) <= min(tests + 2 * test.batch, allowed - done):  # not worth another pass
                stop = start + int(ahead.max())
            else:
                stop = start + max(1, min(tests, allowed - done) // len(x))
            self._passes.append((len(self._rounds) - 1, stop))
            for block in blocks(pools, x, y, latest.size, start, stop):
                latest.found.append(found := block.where(test.accepts(block, self.alpha)))
                a, b, _ = found
                self._pass_of[a, b] = self._pass_of[b, a] = len(self._passes) - 1
            done += int(np.minimum(ahead, stop - start).sum())
            left = self._is_open(pools.owners[x], y) & (ahead > stop - start)
            x, y, start = x[left], y[left], stop
            reached = len(x) and int(100 * done / min(allowed, done + (totals[x] - stop).sum(dtype=float)))
            yield from range(percent, reached)
            percent = max(percent, reached)

    def _separating(
        self, pools: Pools, size: int, a: np.ndarray, b: np.ndarray, start: int, stop: int
    ) -> list[Questions]:
        """The sets of this size, with such a rank in either end's pool, that separate `a[i]` and `b[i]`."""
        if size == 1 and (whole := singles(self.test, self.alpha, pools, a, b, start, stop)):
            return [whole]
        questions = blocks(pools, *pools.serving(*_both_ways(a, b)), size, start, stop)
        return [each.where(self.test.accepts(each, self.alpha)) for each in questions]

    def candidates(self, a: np.ndarray, b: np.ndarray) -> Iterator[Found]:
        """For each `a[i] < b[i]` that were separated, the sets that do it in the round that did."""
        rounds, stops = np.array([*self._passes, (NEVER, 0)])[self._pass_of[a, b]].T
        is_asked = np.zeros(self._pass_of.shape, bool)
        is_asked[a, b] = is_asked[b, a] = True
        for number in sorted(set(rounds.tolist()) - {NEVER}):
            each, chosen = self._rounds[number], rounds == number
            if not each.size:
                yield Found(a[chosen], b[chosen], np.empty((0, np.count_nonzero(chosen)), np.intp))
                continue
            parts: list[Questions] = []
            for x, y, given in each.found:
                kept = is_asked.take(x * len(is_asked) + y).nonzero()[0]
                parts.append((x[kept], y[kept], given.take(kept, 1)))
            if stops[chosen].min() < each.pools.totals(each.size).max():
                parts += self._passed_over(each, a[chosen], b[chosen], stops[chosen])
            yield _joined(parts)

    def _passed_over(self, each: _Round, a: np.ndarray, b: np.ndarray, stops: np.ndarray) -> Iterator[Questions]:
        """The separating sets that the search did not get to, as it left `a[i]` and `b[i]` at the rank `stops[i]`."""
        totals = each.pools.totals(each.size)[each.pools.serving(*_both_ways(a, b))[0]]
        each.reach = min(each.reach, self.budget.reach(np.minimum(totals, each.reach)))  # `why` sees the same sets
        self.is_hurried |= bool(totals.max() > each.reach)
        for stop in set(stops[stops < min(totals.max(), each.reach)].tolist()):
            yield from self._separating(each.pools, each.size, a[stops == stop], b[stops == stop], stop, each.reach)

    def among_neighbours(self, a: np.ndarray, b: np.ndarray) -> Iterator[Found]:
        """For each size, the sets of either end's neighbours that separate a pair. None is listed twice."""
        pools, budget = self.neighbours(), replace(self.budget)
        ends = np.concatenate([a, b])
        largest = int(pools.sizes[ends].max(initial=0))
        largest = largest if self.depth is None else min(self.depth, largest)
        for size in self.shown(range(largest + 1), "colliders", largest + 1, "size"):
            limited = budget.limited(pools, pools.sizes > MOST_NEIGHBOURS)
            totals, possible = limited.totals(size)[ends], pools.possible(size)[ends]
            reach = budget.reach(totals[totals > 0])
            self.is_hurried |= bool((np.minimum(totals, reach) < possible).any())
            budget.hub_sets //= 2 if (totals < possible).any() else 1
            budget.tests //= 2 if reach < COUNTLESS else 1
            if not reach or not totals.any():
                return
            x, y, given = _joined(self._separating(limited, size, a, b, 0, reach))
            distinct = np.unique(np.vstack([x, y, np.sort(given, 0)]), axis=1)
            yield Found(distinct[0], distinct[1], distinct[2:])

    def best(self, found: Found) -> Found:
        """Of each pair's sets, those with the largest p-value."""
        keys = found.x * len(self.names) + found.y
        order = keys.argsort()
        is_first = np.concatenate([[True], keys[order[1:]] != keys[order[:-1]], [True]])
        is_rival = ~(is_first[:-1] & is_first[1:])
        if not is_rival.any():
            return found
        rivals, is_first = order[is_rival], is_first[:-1][is_rival]
        p_values = self.test.p_values(found.x[rivals], found.y[rivals], found.given[:, rivals])
        largest = np.maximum.reduceat(p_values, is_first.nonzero()[0])[is_first.cumsum() - 1]
        kept = np.concatenate([order[~is_rival], rivals[p_values >= largest * (1 - TIE)]])
        return Found(found.x[kept], found.y[kept], found.given[:, kept])

    def separations(self, pairs: Iterable[Pair]) -> dict[Pair, SeparatingSet]:
        """The best separation of each pair that has one. Many pairs at once are much quicker than one at a time."""
        tied: dict[Pair, dict[tuple[int, ...], float]] = {}
        for each in self.candidates(*np.sort(ends_of(pairs), 0)):
            p_values = self.test.p_values(*(found := self.best(each)))
            for (a, b, *given), p_value in zip(np.vstack(found).T.tolist(), p_values.tolist(), strict=True):
                tied.setdefault((a, b), {})[tuple(sorted(given, key=self.names.__getitem__))] = p_value
        chosen = {pair: min(sets, key=lambda given: [self.names[n] for n in given]) for pair, sets in tied.items()}
        return {
            pair: SeparatingSet(frozenset().union(*tied[pair]), tied[pair][one], one) for pair, one in chosen.items()
        }
