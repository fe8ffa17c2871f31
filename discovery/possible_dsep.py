"""FCI's second search, for separating sets that hold more than neighbours (Spirtes, Glymour & Scheines 2000).

If any set separates x and y, then D-SEP(x, y) does: the variables that x reaches by collider paths among the ancestors
of x and y. So does D-SEP(y, x). Hence an edge that outlived the first search can only go if both sets may reach beyond
the neighbours, and it is enough to search one of them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import count

from ctfcalc.discovery.independence import Pair
from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.discovery.subsets import Pools
from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.pattern import Pattern, Triple, triple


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

    def pool(self, x: int, y: int, ancestors: Collection[int]) -> set[int]:
        """The variables that may be in D-SEP(x, y). On the way each triple is a collider or a triangle."""
        around = self.around
        pending = [(x, b) for b in around[x] if b in ancestors and b != y]
        seen = set(pending)
        for a, b in pending:
            for c in around[b]:
                is_new = c in ancestors and c not in (a, x, y) and (b, c) not in seen
                if is_new and (c in around[a] or triple(a, b, c) in self.colliders):
                    seen.add((b, c))
                    pending.append((b, c))
        return {b for _, b in pending}

    def pools(self) -> Iterator[tuple[Pair, dict[int, set[int]]]]:
        """Each edge that may yet go, with the smaller pool of its ends, or both if they are as large."""
        above = {node: reach([node], self.parents) for node in self.parents}
        for x, near in enumerate(self.around):
            for y in (y for y in near if x < y):
                ancestors = above[x] | above[y]
                own = self.pool(x, y, ancestors)
                if not own <= near.keys() and not (other := self.pool(y, x, ancestors)) <= self.around[y].keys():
                    least = min(len(own), len(other))
                    yield (x, y), {end: pool for end, pool in ((x, own), (y, other)) if len(pool) == least}


def prune_by_possible_dsep(skeleton: Skeleton) -> None:
    """Remove each edge that a subset of its Possible-D-SEP separates. All pools are fixed before the first test."""
    left = list(_Paths(skeleton).pools())
    while left:  # edges with no common end are searched together
        lists: list[Collection[int]] = [() for _ in skeleton.names]
        pairs, later, taken = [], [], set[int]()
        for pair, pools in left:
            if taken.isdisjoint(pair):
                taken.update(pair)
                pairs.append(pair)
                for end, pool in pools.items():
                    lists[end] = sorted(pool)
            else:
                later.append((pair, pools))
        together, left = Pools.of(lists), later
        for size in count(1):
            if not skeleton.prune(together, size, pairs):
                break
