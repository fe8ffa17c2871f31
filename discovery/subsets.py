"""Conditioning sets drawn from each variable's pool, handed out in blocks of bounded size.

Sets are ranked in colexicographic order. So one table of positions serves pools of every size, and the sets made of a
pool's first members come first.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import lru_cache

import numpy as np

from ctfcalc.discovery.independence import COUNTLESS, Pair, QuestionBlock

CELLS_IN_BLOCK = 1 << 16  # questions, times the variables in each
SETS_AT_ONCE = 1 << 17
FIRST_SETS = 1 << 10  # the positions of so many are kept


class Pools:
    """What each of `count` variables may be conditioned on. `members[i]` is in the pool `numbers[i]`, which are sorted.

    Pool x is that of the variable x. Pools with higher numbers, made by `apart`, serve only some of its partners.
    """

    def __init__(self, count: int, numbers: np.ndarray, members: np.ndarray) -> None:
        self.count, self.members, self.owners = count, members, np.arange(count)
        self.sizes = np.bincount(numbers, minlength=count)
        self.starts = self.sizes.cumsum() - self.sizes
        self._keys = self._numbers = np.empty(0, np.intp)  # of the pairs that have another pool than their first end's
        self._possible: dict[int, np.ndarray] = {}
        self._most: np.ndarray | None = None

    @classmethod
    def apart(
        cls, count: int, x: np.ndarray, y: np.ndarray, groups: np.ndarray, homes: np.ndarray, members: np.ndarray
    ) -> Pools:
        """`x[i]` has the pool `groups[i]` when it is tested with `y[i]`. `members[j]` is in the pool `homes[j]`."""
        pools = cls(count + int(groups.max(initial=0)) + 1, homes + count, members)
        pools.count, order = count, (x * count + y).argsort()
        pools.owners[groups + count] = x
        pools._keys, pools._numbers = (x * count + y)[order], groups[order] + count
        return pools

    @classmethod
    def of(cls, count: int, lists: Mapping[Pair, Iterable[int]]) -> Pools:
        """`lists[x, y]` is the pool of x when it is tested with y. Its first members are tried first."""
        x, y = np.array(list(lists), np.intp).reshape(-1, 2).T
        members = [(number, member) for number, each in enumerate(lists.values()) for member in each]
        return cls.apart(count, x, y, np.arange(len(x)), *np.array(members, np.intp).reshape(-1, 2).T)

    def at_most(self, sets: np.ndarray) -> Pools:
        """The same pools, each of which gives only so many of its first sets."""
        limited = copy(self)
        limited._most = sets
        return limited

    def serving(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of the pool of each `x[i]` for `y[i]`, and `y`, both sorted by that number."""
        if len(self._keys):
            keys = x * self.count + y
            places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
            x = np.where(self._keys[places] == keys, self._numbers[places], x)
        order = x.argsort(kind="stable")
        return x[order], y[order]

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each of `members`, the owner of its pool and its rank there."""
        return self.owners.repeat(self.sizes), np.arange(len(self.members)) - self.starts.repeat(self.sizes)

    def padded(self, smallest: int) -> tuple[np.ndarray, np.ndarray]:
        """The owner and members of each pool from this size up, as columns, the largest first; and their sizes."""
        chosen = (-self.sizes).argsort()[: np.count_nonzero(self.sizes >= smallest)]
        members = self.members.take(self.starts[chosen] + np.arange(self.sizes[chosen[0]])[:, None], mode="clip")
        return np.concatenate([self.owners[None, chosen], members]), self.sizes[chosen]

    def possible(self, size: int) -> np.ndarray:
        """How many sets of this size each pool has."""
        if size not in self._possible:
            self._possible[size] = _binomials(size, int(self.sizes.max()).bit_length())[self.sizes]
        return self._possible[size]

    def totals(self, size: int) -> np.ndarray:
        """How many of them it gives."""
        return self.possible(size) if self._most is None else np.minimum(self.possible(size), self._most)


@lru_cache(maxsize=256)
def _binomials(size: int, bits: int) -> np.ndarray:
    return np.array([min(math.comb(count, size), COUNTLESS) for count in range(1 << bits)])


def _positions(size: int, ranks: np.ndarray, bits: int) -> np.ndarray:
    """The sets of these ranks, one in each column. Every position is below `2**bits`."""
    positions = np.empty((size, len(ranks)), np.intp)
    for place in reversed(range(size)):
        binomials = _binomials(place + 1, bits)
        positions[place] = binomials.searchsorted(ranks, "right") - 1
        ranks = ranks - binomials[positions[place]]
    return positions


@lru_cache(maxsize=64)
def _first_positions(size: int) -> np.ndarray:
    return _positions(size, np.arange(FIRST_SETS), (FIRST_SETS + size).bit_length())


def blocks(
    pools: Pools, x: np.ndarray, y: np.ndarray, size: int, start: int = 0, stop: int = COUNTLESS
) -> Iterator[QuestionBlock]:
    """The questions on the owner of the pool `x[i]` and `y[i]`, given its sets that have a rank from `start` to `stop`.

    `x` and `y` are from `Pools.serving`. A set that holds y is not asked about.
    """
    partners = np.bincount(x, minlength=len(pools.sizes))
    firsts, totals = partners.cumsum() - partners, np.minimum(pools.totals(size), stop)
    nodes = (-partners).argsort()[: np.count_nonzero(partners)]  # neighbours in a block have about as many partners
    while len(nodes := nodes[totals[nodes] > start]):
        spans = np.minimum(totals[nodes] - start, max(1, SETS_AT_ONCE // len(nodes)))
        width, ends = int(spans.max()), spans.cumsum()
        if start + width <= FIRST_SETS:
            positions = _first_positions(size)[:, start : start + width]
        else:
            positions = _positions(size, np.arange(start, start + width), int(pools.sizes.max()).bit_length())
        owners = nodes.repeat(spans)
        ranks = np.arange(len(owners)) - (ends - spans).repeat(spans)
        sets = pools.members.take(positions.take(ranks, axis=1) + pools.starts[owners])
        done = 0
        while done < len(owners):
            rows = np.arange(partners[owners[done]])[:, None]
            part = slice(done, done + max(1, CELLS_IN_BLOCK // ((size + 1) * len(rows))))
            some, given = owners[part], sets[:, part]
            others = y.take(firsts[some] + rows, mode="clip")
            wanted = rows < partners[some]
            for members in given:
                wanted &= others != members
            yield QuestionBlock(pools.owners[some], others, given, wanted)
            done = part.stop
        start += width
