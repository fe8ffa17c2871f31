"""Contingency tables of categorical columns, many at a time. A row counts only where it has no missing cell."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from ctfcalc.formats.tables.table import Column

WORDS_AT_ONCE = 1 << 18  # float32 counts their bits exactly
MOST_PACKED_CELLS = 260  # a pass over packed rows for each cell beats one over plain rows, up to so many cells
MOST_CELLS_AT_ONCE = 1 << 20
MOST_PAIRED_VALUES = 4000  # with no more in all columns, the tables of all pairs are kept
WORTH_MERGING = 16  # rows for each possible combination of values
MOST_REPEATS = 4  # rows are written out by their counts if that makes no more than so many times as many


def _totals(cells: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    if weights is None or weights.dtype.kind != "c":
        return np.bincount(cells, weights, size)
    totals = np.zeros(size, complex)
    np.add.at(totals, cells, weights)
    return totals


class CellCounter:
    """Counts small tables by `bitwise_count` on rows packed 64 to a word, and large or weighted ones by `bincount`."""

    def __init__(self, columns: Sequence[Column], weights: np.ndarray | None) -> None:
        """Complex weights are two sets of weights, which are added up in one pass."""
        self.sizes = np.array([max(column.size, 1) for column in columns])
        self._spans = [max(column.size + column.has_missing, 1) for column in columns]  # a gap has the last code
        self._codes = [
            (column.codes % span if column.has_missing else column.codes).astype(np.min_scalar_type(span))
            for column, span in zip(columns, self._spans, strict=True)
        ]
        self._weights = weights
        if math.prod(self._spans) * WORTH_MERGING <= len(self._codes[0]):
            totals = _totals(self._joint(range(len(columns))), weights, math.prod(self._spans))
            present = np.flatnonzero(totals)
            self._codes, self._weights = list(np.unravel_index(present, self._spans)), totals[present]
        elif weights is None or weights.dtype.kind == "c":
            return
        elif weights.sum() <= MOST_REPEATS * len(weights) and not (weights % 1).any():
            rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
            self._codes, self._weights = [codes[rows] for codes in self._codes], None

    def _joint(self, nodes: Sequence[int]) -> np.ndarray:
        """A code for each row's combination of values, the last varying fastest."""
        joint = self._codes[nodes[0]].astype(np.min_scalar_type(-math.prod(self._spans[node] for node in nodes) - 1))
        for node in nodes[1:]:
            joint *= self._spans[node]
            joint += self._codes[node]
        return joint

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        """A bit set of rows for each value of each column that can be in a small table, and where a column's start."""
        sizes = np.where(self.sizes <= MOST_PACKED_CELLS, self.sizes, 0)
        starts, rows = sizes.cumsum() - sizes, len(self._codes[0])
        bits = np.zeros((sizes.sum(), -(-rows // 64) * 8), np.uint8)
        for codes, start, size in zip(self._codes, starts, sizes, strict=True):
            values = np.arange(size, dtype=codes.dtype)[:, None]
            bits[start : start + size, : -(-rows // 8)] = np.packbits(codes == values, axis=1)
        return bits.view(np.uint64), starts

    @cached_property
    def _paired(self) -> np.ndarray | None:
        """How many rows have each two of the packed values, unless that is too much to keep or a cell is missing."""
        bits, _ = self._packed
        if len(bits) > MOST_PAIRED_VALUES or self._spans != self.sizes.tolist() or len(self._codes[0]) >> 24:
            return None
        counts, ones = np.zeros((len(bits), len(bits)), np.float32), np.ones(bits.shape[1], np.float32)
        for value, row in enumerate(bits):
            counts[value, value:] = counts[value:, value] = np.bitwise_count(bits[value:] & row) @ ones
        return counts

    def _small_tables(self, nodes: np.ndarray, shape: list[int]) -> np.ndarray:
        """The tables of the columns of `nodes`, which are of the sizes `shape`. The last axis runs over the tables.

        In a table of three, those of its pairs settle each last value. In a larger one, only the first axis's.
        """
        firsts = self._packed[1][nodes]
        if min(shape) < 2 or (paired := self._paired) is None:
            return self._by_bits(firsts, shape)
        if len(shape) > 3:
            counts = self._by_bits(firsts, [shape[0] - 1, *shape[1:]], with_total=True)
            counts[-1] -= counts[:-1].sum(0)
            return counts

        def pairs(a: int, b: int) -> np.ndarray:
            cells = np.arange(shape[a])[:, None, None] * len(paired) + np.arange(shape[b])[:, None]
            return paired.take(cells + (firsts[a] * len(paired) + firsts[b]))

        if len(shape) == 2:
            return pairs(0, 1)
        counts = np.empty((*shape, nodes.shape[1]))
        counts[:-1, :-1, :-1] = inner = self._by_bits(firsts, [size - 1 for size in shape])
        counts[:-1, :-1, -1] = pairs(0, 1)[:-1, :-1] - inner.sum(2)
        counts[:-1, -1] = pairs(0, 2)[:-1] - counts[:-1, :-1].sum(1)
        counts[-1] = pairs(1, 2) - counts[:-1].sum(0)
        return counts

    def _by_bits(self, firsts: np.ndarray, shape: list[int], with_total: bool = False) -> np.ndarray:
        """Tables of so many packed values from `firsts` on. `with_total` ends the first axis with any value of it."""
        bits, values = (
            self._packed[0],
            [first + np.arange(size)[:, None] for first, size in zip(firsts, shape, strict=True)],
        )
        counts = np.zeros((shape[0] + with_total, math.prod(shape[1:]), firsts.shape[1]))
        cells = math.prod(counts.shape[:2])
        width = min(bits.shape[1], WORDS_AT_ONCE // cells)
        step = WORDS_AT_ONCE // (cells * width)
        for word in range(0, bits.shape[1], width):
            part = bits[:, word : word + width]
            ones = np.ones(part.shape[1], np.float32)
            pick = partial(part.take, axis=0) if part.flags.contiguous else part.__getitem__  # `take` would copy it all
            for start in range(0, firsts.shape[1], step):
                first, *others, joint = (pick(each[:, start : start + step]) for each in values)
                for rows in reversed(others):
                    joint = (rows[:, None] & joint).reshape(-1, *joint.shape[1:])
                found = np.empty((len(counts), *joint.shape), np.uint8)
                np.bitwise_count(first[:, None] & joint, out=found[: len(first)])
                if with_total:
                    np.bitwise_count(joint, out=found[-1])
                totals = found.reshape(-1, len(ones)).astype(np.float32) @ ones
                counts[..., start : start + step] += totals.reshape(found.shape[:3])
        return counts.reshape(-1, *shape[1:], firsts.shape[1])

    def table(self, nodes: list[int]) -> np.ndarray:
        """The table of `given..., x, y`, as strata by x by y. A stratum that has no row may be left out."""
        spans, sizes = [self._spans[node] for node in nodes], self.sizes[nodes].tolist()
        if math.prod(spans) <= max(4 * len(self._codes[0]), math.prod(spans[-2:])):
            counts = _totals(self._joint(nodes), self._weights, math.prod(spans)).reshape(spans)
            counts = counts[tuple(map(slice, sizes))].reshape(-1, *sizes[-2:])
            return counts[counts.reshape(len(counts), -1).any(1)]
        complete = np.logical_and.reduce([self._codes[node] < size for node, size in zip(nodes, sizes, strict=True)])
        strata, count = np.zeros(complete.sum(), np.intp), 1
        for node in nodes[:-2]:
            strata = strata * self._spans[node] + self._codes[node][complete]
            seen = np.bincount(strata, minlength=1) > 0
            strata, count = (seen.cumsum() - 1)[strata], int(seen.sum())
        cells = (strata * sizes[-2] + self._codes[nodes[-2]][complete]) * sizes[-1] + self._codes[nodes[-1]][complete]
        weights = None if self._weights is None else self._weights[complete]
        return _totals(cells, weights, count * sizes[-2] * sizes[-1]).reshape(count, *sizes[-2:])

    def strata(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pairs of an array of two-way tables (rows by columns by strata), and the question that each belongs to."""
        ends = np.where(self.sizes[x] <= self.sizes[y], [x, y], [y, x])
        nodes = np.vstack([np.take_along_axis(given, self.sizes[given].argsort(0), 0), ends])
        shapes = self.sizes[nodes]
        order = np.lexsort(shapes)
        breaks = np.flatnonzero(np.diff(shapes[:, order]).any(0)) + 1
        tables: list[np.ndarray] = []
        owners: list[np.ndarray] = []
        held, kind = 0, complex if self._weights is not None and self._weights.dtype.kind == "c" else float
        for group in np.split(order, breaks) if len(order) else ():
            for counts, questions in self._same_shape(nodes[:, group], shapes[:, group[0]].tolist(), group):
                if tables and (held > MOST_CELLS_AT_ONCE or counts.shape[:2] != tables[0].shape[:2]):
                    yield np.concatenate(tables, 2, dtype=kind), np.concatenate(owners)
                    tables, owners, held = [], [], 0
                tables.append(counts)
                owners.append(questions)
                held += counts.size
        if tables:
            yield np.concatenate(tables, 2, dtype=kind), np.concatenate(owners)

    def _same_shape(
        self, nodes: np.ndarray, shape: list[int], questions: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if self._weights is None and math.prod(shape) <= MOST_PACKED_CELLS:
            step = MOST_CELLS_AT_ONCE // math.prod(shape)
            for start in range(0, len(questions), step):
                counts = self._small_tables(nodes[::-1, start : start + step], shape[::-1])
                owners = questions[None, start : start + step].repeat(math.prod(shape[:-2]), 0)
                yield counts.reshape(shape[-1], shape[-2], -1), owners.ravel()
        else:
            for question, each in zip(questions.tolist(), nodes.T.tolist(), strict=True):
                counts = self.table(each)
                yield counts.T, np.full(len(counts), question)
