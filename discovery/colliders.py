"""Whether the middle variable of an unshielded triple is a collider, by one of three rules."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.graphs.pattern import Triple

RULES = ("sepset", "conservative", "majority")


class Vote(NamedTuple):
    is_collider: bool | None  # None if the triple is ambiguous
    holding: int  # how many of the separating sets hold the middle variable
    total: int  # 0 if no set separates the ends


UNSUPPORTED = Vote(None, -1, -1)  # the triple has an edge that could not be tested, and so may not be there


def votes(skeleton: Skeleton, triples: Collection[Triple], rule: str) -> dict[Triple, Vote]:
    """For each `(a, b, c)` with `a < c`, whether `b` is left out of the sets that separate `a` and `c`.

    "sepset" asks the skeleton's best set. "conservative" (Ramsey, Zhang & Spirtes 2006) asks all subsets of either
    end's neighbours, which must agree, and "majority" (Colombo & Maathuis 2014) takes their majority.
    """
    count, pairs = len(skeleton.names), {(a, c) for a, _, c in triples}
    totals: Counter[int] = Counter()
    holdings: Counter[int] = Counter()
    best = (skeleton.best(found)[0] if len(found.given) else found for found in skeleton.candidates(pairs))
    for found in best if rule == "sepset" else skeleton.among_neighbours(pairs):
        keys = found.x * count + found.y
        totals.update(keys.tolist())
        holdings.update((keys * count + found.given).ravel().tolist())
    counted = [(holdings.get((a * count + c) * count + b, 0), totals.get(a * count + c, 0)) for a, b, c in triples]
    outcomes = {each: Vote(_decide(rule, *each), *each) for each in set(counted)}
    voted = dict(zip(triples, map(outcomes.__getitem__, counted), strict=True))
    for a, b, c in triples if skeleton.test.untested else ():
        if not (skeleton.is_supported(a, b) and skeleton.is_supported(c, b)):
            voted[a, b, c] = UNSUPPORTED
    return voted


def _decide(rule: str, holding: int, total: int) -> bool | None:
    if rule == "majority":
        return None if 2 * holding == total else 2 * holding < total
    return None if not total or (rule == "conservative" and 0 < holding < total) else not holding
