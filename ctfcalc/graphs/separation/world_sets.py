"""The AMWN's open walk, taken in all worlds at once. A set of worlds is the bits of an integer.

No node is built. That makes the work nearly independent of the number of worlds, but leaves no room for nested ones.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from functools import cached_property
from heapq import heapify, heappop, heappush
from itertools import accumulate

from ctfcalc.graphs.bits import ones
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.terms.events import Event, Statement, World

# A variable, the worlds in which the walk is at it, how it came there, and the visit before.
Visit = tuple[str, int, str, "Visit | None"]


class WorldSets:
    """For each variable, the worlds in which it is an ancestor of a statement, and those in which it is given."""

    def __init__(self, diagram: Diagram, statement: Statement) -> None:
        self.diagram = diagram
        counterfactuals = statement.left + statement.right + statement.given
        self._bits: dict[World, int] = {}
        self._fixed: dict[str, int] = {}
        for _, world, _ in counterfactuals:
            if world not in self._bits:
                self._bits[world] = bit = 1 << len(self._bits)
                for setting in world:
                    self._fixed[setting.variable] = self._fixed.get(setting.variable, 0) | bit
        self._worlds = list(self._bits)
        self.present = self._ancestors(self._mentioned(counterfactuals))
        self.given = {name: self._with_equals(name, at) for name, at in self._mentioned(statement.given).items()}
        self.left, self.right = (
            {name: free for name, at in self._mentioned(side).items() if (free := at & ~self.given.get(name, 0))}
            for side in (statement.left, statement.right)
        )

    def _mentioned(self, counterfactuals: Iterable[Event]) -> dict[str, int]:
        found: dict[str, int] = {}
        for variable, world, _ in counterfactuals:
            if bit := self._bits[world] & ~self._fixed.get(variable, 0):
                found[variable] = found.get(variable, 0) | bit
        return found

    def _ancestors(self, wanted: dict[str, int]) -> dict[str, int]:
        """Children come before their parents."""
        rank, variables, parents, fixed = self.diagram.rank, self.diagram.variables, self.diagram.parents, self._fixed
        pending, present = [-rank[variable] for variable in wanted], {}
        heapify(pending)
        while pending:
            variable = variables[-heappop(pending)]
            present[variable] = worlds = wanted[variable]
            for parent in parents[variable]:
                if free := worlds & ~fixed[parent] if parent in fixed else worlds:
                    if parent in wanted:
                        wanted[parent] |= free
                    else:
                        wanted[parent] = free
                        heappush(pending, -rank[parent])
        return present

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate(map(len, self._worlds), initial=0))

    @cached_property
    def _reaching(self) -> dict[str, int]:
        """For each variable, the settings that reach it. Each world's settings have the bits from its offset on."""
        passed: dict[str, int] = {}  # what a variable hands on to its children
        cut: dict[str, int] = {}
        for world, offset in zip(self._worlds, self._offsets, strict=False):
            for place, setting in enumerate(world, offset):
                passed[setting.variable] = passed.get(setting.variable, 0) | 1 << place
                cut[setting.variable] = cut.get(setting.variable, 0) | ((1 << len(world)) - 1) << offset
        parents, reaching = self.diagram.parents, {}
        for variable in reversed(self.present):
            settings = 0
            for parent in parents[variable]:
                settings |= passed[parent]
            reaching[variable] = settings
            passed[variable] = passed[variable] | settings & ~cut[variable] if variable in cut else settings
        return reaching

    def label(self, variable: str, world: int) -> Event:
        """The variable's node in the world of this number, as a counterfactual with no idle setting."""
        settings = self._worlds[world]
        kept = self._reaching[variable] >> self._offsets[world] & (1 << len(settings)) - 1 if settings else 0
        return Event(variable, tuple([settings[place] for place in ones(kept)]))

    def _with_equals(self, variable: str, worlds: int) -> int:
        """The worlds, and all others in which the variable is the same node as in one of them."""
        if not (others := self.present[variable] & ~worlds):
            return worlds
        labels = {self.label(variable, world) for world in ones(worlds)}
        return worlds | sum(1 << world for world in ones(others) if self.label(variable, world) in labels)

    def arrival(self) -> Visit | None:
        """The end of an open walk from the left side to the right, if there is one. The search is breadth first."""
        diagram, present, given, right = self.diagram, self.present, self.given, self.right
        parents, children, siblings = diagram.parents, diagram.children, diagram.siblings
        # The worlds in which the walk has yet to come to each variable from below, and along an arrowhead.
        from_below, from_above = dict(present), dict(present)
        for variable, worlds in given.items():
            from_below[variable] &= ~worlds
        pending: deque[Visit] = deque((name, worlds, "<-", None) for name, worlds in self.left.items() if right)
        while pending:
            variable, worlds, arrow, _ = visit = pending.popleft()
            if arrow[-1] == ">":
                if variable in right and worlds & right[variable]:
                    return (variable, worlds & right[variable], arrow, visit[3])
                if variable in given and (colliding := worlds & given[variable]):
                    pending.appendleft((variable, colliding, "<-", visit))
                    worlds ^= colliding
                for child in children[variable]:
                    if new := worlds & from_above.get(child, 0):
                        from_above[child] ^= new
                        pending.append((child, new, "->", visit))
                continue
            for parent in parents[variable]:
                if new := worlds & from_below.get(parent, 0):
                    from_below[parent] ^= new
                    pending.append((parent, new, "<-", visit))
            if new := from_above[variable]:  # its copies, through the latent that they share
                from_above[variable] = 0
                pending.appendleft((variable, new, "<->", visit))
            for sibling in sorted(siblings[variable]) if siblings[variable] else ():
                if new := from_above.get(sibling, 0):
                    from_above[sibling] = 0
                    pending.append((sibling, new, "<->", visit))
        return None

    def walk(self) -> list[tuple[str, Event]]:
        """An open walk, as each node with the arrow that leads to it. It is empty if there is none."""
        walk, visit, world = [], self.arrival(), 0
        while visit:
            variable, worlds, arrow, visit = visit
            world = world if worlds >> world & 1 else next(ones(worlds))
            walk.append((arrow, self.label(variable, world)))
        return walk[::-1]
