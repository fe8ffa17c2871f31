"""Tables of exact numbers with labelled axes, and sums of their products by variable elimination."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ctfcalc.errors import InputError

LARGEST_TABLE = 2**24  # entries


class TableTooLarge(InputError):
    """A table would have more than `LARGEST_TABLE` entries."""


class LabelledArray(NamedTuple):
    """`entries` has an axis for each label. It holds machine integers, or Python's exact numbers."""

    labels: tuple[Hashable, ...]
    entries: np.ndarray

    def along(self, labels: Sequence[Hashable]) -> np.ndarray:
        """The entries with an axis for each of `labels`, of length 1 where the table has none."""
        sizes = dict(zip(self.labels, self.entries.shape, strict=True))
        order = [self.labels.index(label) for label in labels if label in sizes]
        return self.entries.transpose(order).reshape([sizes.get(label, 1) for label in labels])


def constant(value: Any) -> LabelledArray:
    return LabelledArray((), np.array(value, dtype=object))


def whole_numbers(entries: np.ndarray) -> np.ndarray:
    """Python's integers as machine integers, if even their sum fits."""
    return entries.astype(np.int64) if abs(entries).sum() < 2**63 else entries


def require_room(lengths: Iterable[int], purpose: str = "an exact answer") -> None:
    if math.prod(lengths) > LARGEST_TABLE:
        raise TableTooLarge(
            f"{purpose} needs a table of more than {LARGEST_TABLE:,} entries",
            "Use fewer variables, edges or values.",
        )


def _multiply(one: LabelledArray, other: LabelledArray, summed: Collection[Hashable] = ()) -> LabelledArray:
    left, right = one.entries, other.entries
    sizes = dict(zip(one.labels + other.labels, left.shape + right.shape, strict=True))
    kept = tuple([label for label in sizes if label not in summed])
    require_room([sizes[label] for label in kept])
    if (
        left.dtype == object
        or right.dtype == object
        or int(abs(left).max()) * int(abs(right).max()) * math.prod([sizes[label] for label in summed]) >= 2**63
    ):
        left, right = left.astype(object, copy=False), right.astype(object, copy=False)
    axis = {label: index for index, label in enumerate(sizes)}.__getitem__
    entries = np.einsum(left, [*map(axis, one.labels)], right, [*map(axis, other.labels)], [*map(axis, kept)])
    return LabelledArray(kept, np.asarray(entries, dtype=left.dtype))


_ONE = LabelledArray((), np.array(1))


Times = Callable[[LabelledArray, LabelledArray, Collection[Hashable]], LabelledArray]  # as `_multiply`


def multiply(
    tables: Iterable[LabelledArray], summed: Collection[Hashable] = (), times: Times = _multiply
) -> LabelledArray:
    """The product of the tables, summed over the given labels."""
    *smaller, largest = sorted(tables, key=lambda table: table.entries.size) or [_ONE]
    product = smaller[0] if smaller else _ONE
    for table in smaller[1:]:
        product = times(product, table, ())
    return times(product, largest, summed)


def _cost(holders: Iterable[int], tables: Mapping[int, LabelledArray]) -> int:
    sizes: dict[Hashable, int] = {}
    for holder in holders:
        labels, entries = tables[holder]
        sizes.update(zip(labels, entries.shape, strict=True))
    return math.prod(sizes.values())


def contract(
    factors: Iterable[LabelledArray], kept: Collection[Hashable] = (), times: Times = _multiply
) -> LabelledArray:
    """The product of the factors, summed over every label that is not kept. The cheapest sum goes first."""
    tables = dict(enumerate(factors))
    holders: dict[Hashable, set[int]] = {}
    for index, table in tables.items():
        for label in table.labels:
            if label not in kept:
                holders.setdefault(label, set()).add(index)
    position = {label: index for index, label in enumerate(holders)}
    costs = {label: _cost(holders[label], tables) for label in holders}
    queue = sorted((costs[label], position[label], label) for label in holders)
    while queue:
        cost, _, label = heapq.heappop(queue)
        if label not in holders or costs[label] != cost:
            continue
        used = holders[label]
        group = [tables.pop(index) for index in sorted(used)]
        summed = {other for table in group for other in table.labels if other in holders and holders[other] <= used}
        for other in summed:
            del holders[other]
        index = min(used)
        tables[index] = multiply(group, summed, times)
        for other in tables[index].labels:
            if other in holders:
                holders[other] = holders[other] - used | {index}
                costs[other] = _cost(holders[other], tables)
                heapq.heappush(queue, (costs[other], position[other], other))
    return multiply(tables.values(), (), times)
