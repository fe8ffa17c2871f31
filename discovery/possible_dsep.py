"""FCI's second search, for separating sets that hold more than neighbours (Spirtes, Glymour & Scheines 2000).

If any set separates x and y, then D-SEP(x, y) does: the variables that x reaches by collider paths among the ancestors
of x and y. So does D-SEP(y, x). Hence an edge that outlived the first search can only go if both sets may reach beyond
the neighbours, and it is enough to search one of them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from ctfcalc.discovery.independence import Pair
from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.pattern import Pattern, Triple, triple

STEPS_PER_TEST = 0.2  # of the budget, for the walks that find the pools
FEWEST_STEPS = 1_000_000


def _sure_colliders(skeleton: Skeleton, triples: Collection[Triple]) -> list[Triple]:
    """The colliders whose middle is no ancestor of either end, even if one of their edges is yet to go.

    The middle must depend on both ends given their separating set (Colombo, Maathuis, Kalisch & Richardson 2012).
    """
    sets = skeleton.separations({(a, c) for a, _, c in triples})
    colliders = [(a, b, c) for a, b, c in triples if (a, c) in sets and b not in sets[a, c].given]
    questions = [(end, b, sets[a, c].example) for a, b, c in colliders for end in (a, c)]
    largest = skeleton.test.ask(questions).reshape(-1, 2).max(1, initial=0).tolist()
    return [each for each, p_value in zip(colliders, largest, strict=True) if p_value <= skeleton.alpha]


class _Paths:
    """The paths that may be collider paths of ancestors, in a skeleton with its sure arrowheads."""

    def __init__(self, skeleton: Skeleton) -> None:
        pattern = Pattern(skeleton.names, skeleton.pairs())
        self.around = pattern.marks
        self.colliders = set(_sure_colliders(skeleton, list(pattern.unshielded_triples())))
        heads = {(end, b) for a, b, c in self.colliders for end in (a, c)}
        is_earlier = skeleton.constraints.is_earlier if skeleton.constraints.tier.any() else None
        self.parents = {
            b: [a for a in near if (b, a) not in heads and not (is_earlier and is_earlier(b, a))]
            for b, near in enumerate(self.around)
        }

    def pool(self, x: int, y: int, ancestors: Collection[int], steps: float) -> set[int] | None:
        """The variables that may be in D-SEP(x, y), or None if to find them takes more steps.

        On the way each triple is a collider or a triangle.
        """
        around = self.around
        if len(around[x]) > steps:
            return None
        pending = [(x, b) for b in around[x] if b in ancestors and b != y]
        seen = set(pending)
        for a, b in pending:
            if (steps := steps - len(around[b])) < 0:
                return None
            for c in around[b]:
                is_new = c in ancestors and c not in (a, x, y) and (b, c) not in seen
                if is_new and (c in around[a] or triple(a, b, c) in self.colliders):
                    seen.add((b, c))
                    pending.append((b, c))
        return {b for _, b in pending}

    def pools(self, pairs: Iterable[Pair], steps: float) -> Iterator[tuple[Pair, dict[Pair, set[int]]]]:
        """Each edge that may yet go, with the smaller pool of its ends: both if as large, and none if out of reach."""
        above = cache(lambda node: reach([node], self.parents))
        for pair in pairs:
            x, y = sorted(pair, key=lambda node: len(self.around[node]))
            ancestors, found = above(x) | above(y) if len(self.around[x]) <= steps else (), {}
            for end, other in ((x, y), (y, x)):
                if (pool := self.pool(end, other, ancestors, steps)) is not None:
                    if pool <= self.around[end].keys():
                        break
                    found[end, other] = pool
            else:
                least = min(map(len, found.values()), default=0)
                yield pair, {ends: pool for ends, pool in found.items() if len(pool) == least}


def prune_by_possible_dsep(skeleton: Skeleton) -> None:
    """Remove each edge that a subset of its Possible-D-SEP separates. All pools are fixed before the first test."""
    test, pairs = skeleton.test, skeleton.pairs()
    if test.is_exact:
        pairs = [pair for pair in pairs if test.narrowed(*pair, range(len(test.names)))]
    steps = max(FEWEST_STEPS, STEPS_PER_TEST * skeleton.budget.tests) / max(len(pairs), 1)
    found = dict(_Paths(skeleton).pools(pairs, steps))
    lists = {ends: pool for pools in found.values() for ends, pool in pools.items()}
    skeleton.prune(lists, [pair for pair, pools in found.items() if not pools])
