"""Conditioning sets drawn from each variable's pool, handed out in blocks of bounded size.

Sets are ranked in colexicographic order. So one table of positions serves pools of every size, and the sets made of a
pool's first members come first.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from ctfcalc.discovery.independence import QuestionBlock

CELLS_IN_BLOCK = 1 << 16  # questions, times the variables in each
SETS_AT_ONCE = 1 << 17
FIRST_SETS = 1 << 10  # the positions of so many are kept
COUNTLESS = 1 << 62


class Pools:
    """What each of `count` variables may be conditioned on. `members[i]` belongs to `owners[i]`, which are sorted."""

    def __init__(self, count: int, owners: np.ndarray, members: np.ndarray) -> None:
        self.members = members
        self.sizes = np.bincount(owners, minlength=count)
        self.starts = self.sizes.cumsum() - self.sizes

    @classmethod
    def of(cls, lists: Sequence[Iterable[int]]) -> Pools:
        """`lists[x]` is the pool of x, which must not hold x. Its first members are tried first."""
        pairs = np.array([(x, member) for x, members in enumerate(lists) for member in members], np.intp)
        return cls(len(lists), *pairs.reshape(-1, 2).T)

    def totals(self, size: int) -> np.ndarray:
        """How many sets of this size each pool has."""
        return _binomials(size, int(self.sizes.max()).bit_length())[self.sizes]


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
    """The questions on each `x[i]` and `y[i]`, given the sets from x's pool that have a rank from `start` to `stop`.

    `x` is sorted. A set that holds y is not asked about.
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
            yield QuestionBlock(some, others, given, (rows < partners[some]) & (others != given[:, None]).all(0))
            done = part.stop
        start += width
