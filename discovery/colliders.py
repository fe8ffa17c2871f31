"""Whether the middle variable of an unshielded triple is a collider, by one of three rules."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import numpy as np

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
    count = len(skeleton.names)
    firsts, middles, lasts = np.fromiter(chain.from_iterable(triples), np.intp, 3 * len(triples)).reshape(-1, 3).T
    pairs, pair_of = np.unique(firsts * count + lasts, return_inverse=True)
    a, c = np.divmod(pairs, count)
    best = (skeleton.best(found) if len(found.given) else found for found in skeleton.candidates(a, c))
    places, members = [pairs[:0]], [pairs[:0]]
    for found in best if rule == "sepset" else skeleton.among_neighbours(a, c):
        places.append(pairs.searchsorted(found.x * count + found.y))
        members.append((places[-1] * count + found.given).ravel())
    totals = np.bincount(np.concatenate(places), minlength=len(pairs))[pair_of]
    held, asked = np.sort(np.concatenate(members)), pair_of * count + middles
    base = int(totals.max(initial=0)) + 1
    tallies = ((held.searchsorted(asked, "right") - held.searchsorted(asked)) * base + totals).tolist()
    outcomes = {each: _vote(rule, *divmod(each, base)) for each in set(tallies)}
    voted = dict(zip(triples, map(outcomes.__getitem__, tallies), strict=True))
    for first, middle, last in triples if skeleton.test.untested else ():
        if not (skeleton.is_supported(first, middle) and skeleton.is_supported(last, middle)):
            voted[first, middle, last] = UNSUPPORTED
    return voted


def _vote(rule: str, holding: int, total: int) -> Vote:
    if rule == "majority":
        return Vote(None if 2 * holding == total else 2 * holding < total, holding, total)
    return Vote(None if not total or (rule == "conservative" and 0 < holding < total) else not holding, holding, total)
