"""Minimal separating sets for many pairs of one diagram (Tian, Paz & Pearl 1998).

The later variable's blanket in the pair's moral graph separates the two, if anything does. Many pairs share a blanket,
so one walk finds, for all of them, the members that are needed. Sets of variables are bits, by rank.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from functools import lru_cache

from ctfcalc.graphs.bits import ones
from ctfcalc.graphs.diagram import Diagram

WALKS_KEPT = 256


class Separators:
    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram
        kinds = diagram.parents, diagram.children, diagram.siblings
        masks = [[self._bits(links[name]) for name in diagram.variables] for links in kinds]
        self._parents, self._children, self._siblings = masks
        self._links = [[list(ones(mask)) for mask in kind] for kind in masks]
        self._ancestors: list[int] = []
        for place, parents in enumerate(self._parents):
            self._ancestors.append(1 << place | _union(self._ancestors, parents))
        self._connections = lru_cache(WALKS_KEPT)(self._walk)

    def _bits(self, names: Iterable[str]) -> int:
        return sum(1 << self._diagram.rank[name] for name in set(names))

    def between(self, a: str, b: str, given: Iterable[str] = (), unusable: Iterable[str] = ()) -> set[str] | None:
        """A minimal set that, with `given`, separates the two variables; None if every such set has an unusable one."""
        first, last = sorted((self._diagram.rank[a], self._diagram.rank[b]))
        fixed = self._bits(given)
        within = self._ancestors[first] | self._ancestors[last] | _union(self._ancestors, fixed)
        blanket = self._blanket(last, within, self._bits(unusable) & ~fixed, first)
        if blanket >> first & 1:
            return None
        needed = self._connections(blanket & ~fixed, fixed)[first]
        return {self._diagram.variables[place] for place in ones(needed)}

    def _blanket(self, start: int, within: int, passable: int, goal: int) -> int:
        """What `start` reaches through the passable variables in the moral graph of `within`, until it meets `goal`."""
        reached = pending = 1 << start
        joined = 0
        while pending:
            heads, found = (pending | _union(self._children, pending)) & within & ~joined, 0
            while heads:
                joined |= heads
                found |= heads | _union(self._parents, heads)
                heads = _union(self._siblings, heads) & within & ~joined
                if (found | heads) >> goal & 1:
                    return 1 << goal
            pending = found & passable & ~reached
            reached |= found
        return reached & ~passable & ~(1 << start)

    def _walk(self, blanket: int, fixed: int) -> list[int]:
        """For each variable, the members of the blanket with an open path to it, given the others and the fixed."""
        parents, children, siblings = self._links
        closed, size = blanket | fixed, len(parents)
        by_tail, by_head = [0] * size, [0] * size  # the members whose paths arrive so
        pending, waiting = deque(ones(blanket)), set(ones(blanket))
        while pending:
            waiting.remove(place := pending.popleft())
            if closed >> place & 1:
                down = blanket & 1 << place
                up = down | by_head[place]
            else:
                down, up = by_tail[place] | by_head[place], by_tail[place]
            for others, arrived, members in (
                (parents, by_tail, up),
                (children, by_head, down),
                (siblings, by_head, up),
            ):
                for other in others[place] if members else ():
                    if members & ~arrived[other]:
                        arrived[other] |= members
                        if other not in waiting:
                            waiting.add(other)
                            pending.append(other)
        return [tail | head for tail, head in zip(by_tail, by_head, strict=True)]


def _union(sets: list[int], chosen: int) -> int:
    found = 0
    for place in ones(chosen):
        found |= sets[place]
    return found
