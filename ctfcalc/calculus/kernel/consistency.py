"""What events imply by consistency alone, whatever the graph.

A world keeps its solution when a variable is set to the value that it already takes there. So two worlds are
the same, for a unit, when the solution of each satisfies the settings of the other.
"""

from collections.abc import Iterable

from ctfcalc.terms.events import Event, Pair, World, walk


class _Worlds:
    """Worlds that are known to have one solution, and what is known of it."""

    def __init__(self, world: World) -> None:
        self.world, self.members = world, [self]  # each member is one world as it began
        self.met: dict[_Worlds, int] = {}  # how many of another's first settings are known to hold here
        self.facts: set[Pair] = set()
        self.links: list[Event] = []  # as in another world
        for setting in world:
            if setting.value:
                self.facts.add((setting.variable, setting.value))
            else:
                self.links.append(setting)

    def values_of(self, variable: str) -> set[Pair]:
        return {fact for fact in self.facts if fact[0] == variable}


class Consequences:
    """The consequences of `events`, in their own worlds and in those of `asked`."""

    def __init__(self, events: Iterable[Event], asked: Iterable[Event]) -> None:
        events = list(events)
        top = [*events, *asked]
        worlds = {event.world for event in top}
        worlds.update([inner.world for world in worlds for inner in walk(world) if not inner.value])
        inner_first = sorted(worlds, key=lambda world: len(walk(world)))
        self._class = {world: _Worlds(world) for world in inner_first}
        for variable, world, value in events:
            if value:
                self._class[world].facts.add((variable, value))
        live = dict.fromkeys(self._class.values())
        while len(live) > 1 and self._merge(live):
            pass

    def _share_linked_values(self, one: _Worlds) -> bool:
        changed = False
        for link in one.links:
            other = self._class[link.world]
            if unshared := one.values_of(link.variable) ^ other.values_of(link.variable):
                one.facts |= unshared
                other.facts |= unshared
                changed = True
        return changed

    def _holds(self, setting: Event, within: _Worlds) -> bool:
        variable, world, value = setting
        if value:
            return (variable, value) in within.facts
        source = self._class[world]
        return (
            source is within
            or any(link.variable == variable and self._class[link.world] is source for link in within.links)
            or not within.facts.isdisjoint(source.values_of(variable))
        )

    def _satisfies(self, one: _Worlds, other: _Worlds) -> bool:
        """Whether all the settings of one of the other's worlds hold. One that has held is not tested again."""
        for member in other.members:
            world, met = member.world, one.met.get(member, 0)
            while met < len(world) and self._holds(world[met], one):
                met += 1
            one.met[member] = met
            if met == len(world):
                return True
        return False

    def _merge(self, live: dict[_Worlds, None]) -> bool:
        before, changed = len(live), False
        for one in list(live):
            if one in live:  # so that one pass climbs a whole nest of worlds
                changed |= self._share_linked_values(one)
            count = 0
            while one in live and count != len(live):
                count = len(live)
                for other in list(live):
                    if other is not one and self._satisfies(one, other) and self._satisfies(other, one):
                        one.members += other.members
                        one.facts |= other.facts
                        one.links += other.links
                        self._class.update({member.world: one for member in other.members})
                        del live[other]
        return changed or len(live) < before

    def implies(self, events: Iterable[Event]) -> bool:
        return all((variable, value) in self._class[world].facts for variable, world, value in events)

    def same_world(self, one: World, other: World) -> bool:
        return self._class[one] is self._class[other]
