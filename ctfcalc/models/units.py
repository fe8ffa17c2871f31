"""The search for a unit that makes some events happen. A unit is one response function for each variable.

Only the cells that the events depend on get a value.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.models.unrolling import Slot, UnrolledResponse, Unrolling
from ctfcalc.terms.premises import way_of

MOST_COMPARISONS = 300_000

Cells = dict[tuple[int, ...], int]  # a variable's value for some combinations of its parents' values
Unit = dict[str, Cells]


class SearchSpent(Exception):
    """The search neither found a unit nor ruled one out."""


class Order(NamedTuple):
    """The value in one slot may not exceed that in another. Only the first `ranked` values have a known order."""

    low: Slot
    high: Slot
    ranked: int


def _sides(monotonic: Collection[tuple[str, str]]) -> dict[str, int]:
    """1 or -1 for each variable, alike across a pair that rises and unlike across one that falls, where that can be."""
    sides: dict[str, int] = {}
    pending = sorted(monotonic, key=lambda pair: (*pair, way_of(pair)))
    while pending:
        pair = next((pair for pair in pending if not sides.keys().isdisjoint(pair)), pending[0])
        pending.remove(pair)
        known, other = reversed(pair) if pair[1] in sides else pair
        sides.setdefault(other, sides.setdefault(known, 1) * way_of(pair))
    return sides


def edge_ways(diagram: Diagram, monotonic: Collection[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """For each variable's parents on a directed path from an X to its Y, a way that makes Y keep to its declaration.

    The variable may only rise with that parent (1), only fall (-1), or must ignore it (0).
    """
    ways: dict[str, dict[str, int]] = {variable: {} for variable in diagram.variables}
    pairs = [pair for pair in monotonic if pair[0] in diagram and pair[1] in diagram]
    sides = _sides(pairs)
    for pair in pairs:
        cause, effect = pair
        between = diagram.descendants([cause]) & diagram.ancestors([effect])
        for variable in between:
            for parent in between.intersection(diagram.parents[variable]):
                if variable == effect and sides[cause] * sides[effect] != way_of(pair):
                    ways[variable][parent] = 0
                ways[variable].setdefault(parent, sides.get(parent, 1) * sides.get(variable, 1))
    return ways


class UnitSearch:
    """Backtracking over the responses in causal order. From a dead end it jumps back to the latest choice at fault.

    `candidates(variable, taken)` lists the values to try in a free cell, when the variable's other cells have `taken`.
    """

    def __init__(
        self,
        diagram: Diagram,
        unrolling: Unrolling,
        candidates: Callable[[str, list[int]], Sequence[int]],
        ways: Mapping[str, Mapping[str, int]] | None = None,
        orders: Iterable[Order] = (),
    ) -> None:
        self._diagram, self._candidates, self._ways = diagram, candidates, ways or {}
        self._contradictory = any(one != other for _, one, other in unrolling.equations)
        self._responses = sorted(
            unrolling.responses, key=lambda each: (diagram.rank[each.variable], not isinstance(each.value, int))
        )
        self._place = {each.value: i for i, each in enumerate(self._responses) if not isinstance(each.value, int)}
        self._first: dict[str, int] = {}
        for index, response in enumerate(self._responses):
            self._first.setdefault(response.variable, index)
        self._orders: dict[int, list[Order]] = {}
        for order in orders:
            self._orders.setdefault(max(self._place[order.low], self._place[order.high]), []).append(order)
        self._chosen: list[tuple[tuple[int, ...], int]] = []  # the cell and the value of each response so far
        self._comparisons = 0

    def find(self) -> Unit | None:
        """A unit, or None if there is none."""
        if self._contradictory:
            return None
        pending: list[tuple[Iterator[int], set[int]]] = []  # the values left, and what the others failed because of
        while (index := len(self._chosen)) < len(self._responses):
            response = self._responses[index]
            if len(pending) == index:
                pending.append((iter(self._values(response, index)), set()))
            values, blamed = pending[index]
            if (value := next(values, None)) is not None:
                self._chosen.append((tuple(map(self._value, response.parents)), value))
                if (culprits := self._conflict(response, index)) is not None:
                    blamed.update(self._place[slot] for slot in culprits if slot in self._place)
                    self._chosen.pop()
                continue
            if not (blamed := blamed - {index}):
                return None
            latest = max(blamed)
            del pending[latest + 1 :], self._chosen[latest:]
            pending[latest][1].update(blamed)
        unit: Unit = {}
        for response, (cell, value) in zip(self._responses, self._chosen, strict=True):
            unit.setdefault(response.variable, {})[cell] = value
        return unit

    def _values(self, response: UnrolledResponse, index: int) -> Sequence[int]:
        if isinstance(response.value, int):
            return [response.value]
        earlier = self._chosen[self._first[response.variable] : index]
        return self._candidates(response.variable, [value for _, value in earlier])

    def _value(self, slot: Slot) -> int:
        return slot if isinstance(slot, int) else self._chosen[self._place[slot]][1]

    def _conflict(self, response: UnrolledResponse, index: int) -> tuple[Slot, ...] | None:
        """The slots whose values rule out the last choice, if any do."""
        first = self._first[response.variable]
        self._comparisons += 1 + index - first
        if self._comparisons > MOST_COMPARISONS:
            raise SearchSpent
        ways = list(map(self._ways.get(response.variable, {}).get, self._diagram.parents[response.variable]))
        for earlier in range(first, index):
            (high, above), (low, below) = sorted(
                [self._chosen[earlier], self._chosen[index]], key=lambda each: -each[1]
            )
            if above != below and all(
                a == b if way is None else way * a <= way * b for a, b, way in zip(high, low, ways, strict=True)
            ):
                other = self._responses[earlier]
                return (other.value, *other.parents, *response.parents)
        for lower, higher, ranked in self._orders.get(index, ()):
            if self._value(higher) < self._value(lower) < ranked:
                return (lower, higher)
        return None
