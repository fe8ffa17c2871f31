"""Rounds of the search that a test can answer whole, more quickly than block by block. The result is the same.

A round is given as all the sets that separate in it: `given[:, i]` does it for `x[i]` and `y[i]`.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ctfcalc.discovery.budget import MOST_NEIGHBOURS
from ctfcalc.discovery.independence import COUNTLESS, IndependenceTest, Subsets
from ctfcalc.discovery.subsets import Pools

MOST_SINGLES = 1 << 19  # pairs times variables; with more, it pays to stop at a pair's first separating set
FEW_SINGLES = 30_000  # so many cost less than a block's calls
SINGLES_PER_TEST = 4  # so many, in whole rows, cost less than one test in a block
MOST_SUBSETS = 1 << 19
FEW_SUBSETS = 7000  # so many cost less than the calls of the rounds that they replace
SUBSETS_PER_SET = 6  # and so many less than a set of the next round, with the larger ones that follow it

Questions = tuple[np.ndarray, np.ndarray, np.ndarray]  # x, y and given
PairTest = Callable[[np.ndarray, np.ndarray], np.ndarray]


def singles(
    test: IndependenceTest,
    alpha: float,
    pools: Pools,
    x: np.ndarray,
    y: np.ndarray,
    start: int = 0,
    stop: int = COUNTLESS,
) -> Questions | None:
    """The members of either end's pool, from one rank to another, that alone separate a pair.

    It is None if there is no quick way to them.
    """
    count, stops = pools.count, np.minimum(pools.totals(1), stop)
    if len(pools.sizes) > count:  # some pairs have pools of their own
        return None
    spans = np.maximum(stops - start, 0)
    if (len(x) + count) * count > FEW_SINGLES + SINGLES_PER_TEST * (spans[x].sum() + spans[y].sum()):
        return None
    owners, ranks = pools.places()
    holds = np.zeros((count, count), bool)
    holds[owners, pools.members] = (start <= ranks) & (ranks < stops[owners])
    if (places := test.accepted_singles(x, y, holds, alpha)) is None:
        return None
    pairs = places // count
    return x[pairs], y[pairs], (places - pairs * count)[None]


def separating_subsets(test: IndependenceTest, alpha: float, pools: Pools, size: int, allowed: int) -> Subsets | None:
    """The sets from this size on that separate a variable from a member of its pool, or None as above."""
    largest = int(pools.sizes.max())
    if not size < largest <= MOST_NEIGHBOURS:
        return None
    worthwhile = FEW_SUBSETS * (size > 1) + SUBSETS_PER_SET * pools.possible(size).sum()
    if (1 << pools.sizes).sum() > min(MOST_SUBSETS, worthwhile, allowed // largest):
        return None
    return test.accepted_subsets(*pools.padded(size + 1), size, alpha)


def last_rounds(
    pools: Pools, subsets: Subsets, depth: int, is_open: PairTest, is_kept: PairTest
) -> Iterator[Questions]:
    """The rounds that separate some pair. The caller takes note of each before it asks for the next.

    A set counts if no round has separated its pair (`is_open`), and its members are still neighbours (`is_kept`).
    """
    x, partners, sets = subsets
    y, sizes = pools.members[pools.starts[x] + partners], np.bitwise_count(sets)
    owners, ranks = pools.places()
    bits = 1 << ranks
    left = (is_open(x, y) & (sizes <= min(depth, MOST_NEIGHBOURS))).nonzero()[0]
    while len(left):
        size = int(sizes[left].min())
        now = left[sizes[left] == size]
        places = (sets[now, None] >> np.arange(MOST_NEIGHBOURS) & 1).nonzero()[1].reshape(-1, size).T
        yield x[now], y[now], pools.members[pools.starts[x[now]] + places]
        gone = np.bincount(owners, bits * ~is_kept(owners, pools.members)).astype(np.intp)
        left = left[is_open(x[left], y[left]) & (sets[left] & gone[x[left]] == 0)]
