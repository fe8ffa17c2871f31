"""The stable skeleton (Colombo & Maathuis 2014), and its separating sets.

The search only asks whether a pair can be separated, and stops at the first set that does it. Which set does it best
is worked out later, and only for the pairs that need one. Neither depends on the order of the variables.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from ctfcalc.discovery.independence import IndependenceTest, Pair
from ctfcalc.discovery.knowledge import Constraints
from ctfcalc.discovery.subsets import Pools, blocks
from ctfcalc.parallel import progress

NEVER = -1
GROWTH = 5  # each pass over the pairs that are left goes so many times as far through the sets
MOST_TESTS_IN_PASS = 200  # times the test's batch
LONG_RUN = 10_000  # times the test's batch: so many tests in one round earn a warning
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


def _both_ways(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair twice, once from each end, sorted by that end."""
    x, y = np.concatenate([a, b]), np.concatenate([b, a])
    order = x.argsort()
    return x[order], y[order]


class Skeleton:
    """Which pairs are adjacent. A required edge always is and a forbidden one never, but both are tested."""

    def __init__(
        self, test: IndependenceTest, alpha: float, depth: int | None, constraints: Constraints, quiet: bool = False
    ) -> None:
        self.test, self.names, self.alpha, self.depth, self.constraints = test, test.names, alpha, depth, constraints
        self.quiet = quiet  # no progress bar
        self.is_capped = False  # whether `depth` left a set untried
        independent, strengths = test.screen(alpha)
        np.fill_diagonal(independent, False)
        self._round_of = independent.astype(np.int32) - 1  # the round that separated a pair, or NEVER
        live = ~independent | constraints.joined
        np.fill_diagonal(live, False)
        places = np.flatnonzero(live)
        places = places[(2 * (places // len(live)) - strengths.take(places)).argsort()]
        self._x, self._y = np.divmod(places, len(live))  # both ways round; for each x the strongest come first
        self._untestable = np.zeros_like(live)  # a test that fails given nothing fails given any set
        a, b = ends_of(test.untested)
        self._untestable[a, b] = self._untestable[b, a] = True
        self._unpooled = self._untestable | constraints.apart
        self._rounds = [(self.neighbours(), 0)]

    def shown(self, steps: Iterable[int], label: str, total: int, unit: str) -> Iterable[int]:
        return steps if self.quiet else progress(steps, label, total, unit)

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
        return bool(self._round_of[a, b] != NEVER)

    def is_supported(self, a: int, b: int) -> bool:
        """Whether the knowledge or some test speaks for the edge."""
        return bool(self.constraints.joined[a, b] or not self._untestable[a, b])

    def search(self) -> Skeleton:
        """PC's first phase: condition on ever larger sets of neighbours."""
        for size in count(1):
            pools, x, y = self.neighbours(), self._x, self._y
            enough = pools.sizes[x] - ~self._unpooled[x, y] >= size
            if not self._prune(pools, size, x[enough], y[enough]):
                break
        return self

    def prune(self, pools: Pools, size: int, pairs: Iterable[Pair]) -> bool:
        """Remove, all at once, each of these edges that a set of this size from the pool of either end separates.

        It returns False once no pool of a remaining edge is large enough, or the size is past `depth`.
        """
        x, y = _both_ways(*ends_of(pairs))
        enough = pools.sizes[x] >= size
        return self._prune(pools, size, x[enough], y[enough])

    def _prune(self, pools: Pools, size: int, x: np.ndarray, y: np.ndarray) -> bool:
        chosen = (self._round_of[x, y] == NEVER) & ~self._untestable[x, y]
        if not chosen.any():
            return False
        if self.depth is not None and size > self.depth:
            self.is_capped = True
            return False
        self._rounds.append((pools, size))
        percents = self._passes(pools, size, x[chosen], y[chosen])
        for _ in self.shown(percents, f"sets of size {size}", 100, "%"):
            pass
        kept = (self._round_of[self._x, self._y] == NEVER) | self.constraints.joined[self._x, self._y]
        self._x, self._y = self._x[kept], self._y[kept]
        return True

    def _passes(self, pools: Pools, size: int, x: np.ndarray, y: np.ndarray) -> Iterator[int]:
        """Try a few sets for every pair, then more for those that are left. It yields at each percent of the work."""
        test, totals, start, done, percent = self.test, pools.totals(size), 0, 0, 0
        while len(x):
            tests = min(max(start * (GROWTH - 1) * len(x), test.batch), MOST_TESTS_IN_PASS * test.batch)
            stop = start + max(1, tests // len(x))
            for block in blocks(pools, x, y, size, start, stop):
                a, b, _ = block._replace(given=block.given[:0]).where(test.accepts(block, self.alpha))
                self._round_of[a, b] = self._round_of[b, a] = len(self._rounds) - 1
            before, done = done, done + len(x) * (stop - start)
            if before < LONG_RUN * test.batch <= done and not self.quiet:
                self._warn_of_length(pools, size, x)
            left = (self._round_of[x, y] == NEVER) & (totals[x] > stop)
            x, y, start = x[left], y[left], stop
            reached = int(100 * done / (done + (totals[x] - stop).sum(dtype=float)))
            yield from range(percent, reached)
            percent = max(percent, reached)

    def _warn_of_length(self, pools: Pools, size: int, x: np.ndarray) -> None:
        busiest = x[pools.sizes[x].argmax()]
        warnings.warn(
            f"This may take long: {self.names[busiest]} is tested given every {size} of {pools.sizes[busiest]} "
            f"variables. --depth {size - 1} stops before that.",
            RuntimeWarning,
            stacklevel=1,
        )

    def separating(self, pools: Pools, size: int, a: np.ndarray, b: np.ndarray) -> Found:
        """Every set of this size, from the pool of either end, that separates `a[i]` and `b[i]`."""
        x, y = _both_ways(a, b)
        parts = [(x[:0], y[:0], np.empty((size, 0), np.intp))]
        parts += [each.where(self.test.accepts(each, self.alpha)) for each in blocks(pools, x, y, size)]
        x, y, given = (np.concatenate(each, -1) for each in zip(*parts, strict=True))
        return Found(np.minimum(x, y), np.maximum(x, y), given)

    def candidates(self, pairs: Iterable[Pair]) -> Iterator[Found]:
        """For those pairs that were separated, all the sets that do it in the round that did."""
        a, b = ends_of(pairs)
        rounds = self._round_of[a, b]
        for number in sorted(set(rounds.tolist()) - {NEVER}):
            pools, size = self._rounds[number]
            x, y = a[rounds == number], b[rounds == number]
            yield self.separating(pools, size, x, y) if size else Found(x, y, np.empty((0, len(x)), np.intp))

    def best(self, found: Found) -> tuple[Found, np.ndarray]:
        """Of each pair's sets those with the largest p-value, and their p-values."""
        p_values = self.test.p_values(*found)
        _, pair = np.unique(found.x * len(self.names) + found.y, return_inverse=True)
        largest = np.zeros(len(pair))
        np.maximum.at(largest, pair, p_values)
        kept = p_values >= largest[pair] * (1 - TIE)
        return Found(found.x[kept], found.y[kept], found.given[:, kept]), p_values[kept]

    def separations(self, pairs: Iterable[Pair]) -> dict[Pair, SeparatingSet]:
        """The best separation of each pair that has one. Many pairs at once are much quicker than one at a time."""
        tied: dict[Pair, dict[tuple[int, ...], float]] = {}
        for each in self.candidates((min(pair), max(pair)) for pair in pairs):
            found, p_values = self.best(each)
            for (a, b, *given), p_value in zip(np.vstack(found).T.tolist(), p_values.tolist(), strict=True):
                tied.setdefault((a, b), {})[tuple(sorted(given, key=self.names.__getitem__))] = p_value
        chosen = {pair: min(sets, key=lambda given: [self.names[n] for n in given]) for pair, sets in tied.items()}
        return {
            pair: SeparatingSet(frozenset().union(*tied[pair]), tied[pair][one], one) for pair, one in chosen.items()
        }
