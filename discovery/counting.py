"""Contingency tables of categorical columns, many at a time. A row counts only where it has no missing cell."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from ctfcalc.formats.tables.table import Column

WORDS_AT_ONCE = 1 << 18  # float32 counts their bits exactly
MOST_PACKED_CELLS = 260  # a pass over packed rows for each cell beats one over plain rows, up to so many cells
ROWS_WORTH_A_CALL = 20_000  # tables of one shape are counted from packed rows if that spares so many plain ones
MOST_CELLS_AT_ONCE = 1 << 19
ROWS_AT_ONCE = 1 << 16
MOST_CELLS_PER_ROW = 4  # a larger table is counted without its empty strata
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
        self._has_gaps = any(column.has_missing for column in columns)
        self._codes = np.empty((len(columns), len(columns[0].codes)), np.min_scalar_type(max(self._spans)))
        for codes, column, span in zip(self._codes, columns, self._spans, strict=True):
            codes[:] = column.codes % span if column.has_missing else column.codes
        self._weights = weights
        if math.prod(self._spans) * WORTH_MERGING <= len(self._codes[0]):
            totals = _totals(self._joint(range(len(columns))), weights, math.prod(self._spans))
            present = np.flatnonzero(totals)
            self._codes, self._weights = (
                np.array(np.unravel_index(present, self._spans), self._codes.dtype),
                totals[present],
            )
        elif weights is None or weights.dtype.kind == "c":
            return
        elif weights.sum() <= MOST_REPEATS * len(weights) and not (weights % 1).any():
            rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
            self._codes, self._weights = self._codes.take(rows, 1), None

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
        if len(bits) > MOST_PAIRED_VALUES or self._has_gaps or len(self._codes[0]) >> 24:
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
        if math.prod(spans) <= max(MOST_CELLS_PER_ROW * len(self._codes[0]), math.prod(spans[-2:])):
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
        """Pairs of an array of two-way tables (rows by columns by strata), and the question that each belongs to.

        Questions on the same variables share one table, whichever of them are given.
        """
        by_size = self.sizes.argsort(kind="stable")
        ranks = by_size.argsort()[np.vstack([given, x, y])]
        axes = (ranks[:, None] < np.sort(ranks[-2:], 0)).sum(0)  # of the two ends, in a table
        nodes = by_size[np.sort(ranks, 0)]
        shapes = self.sizes[nodes]
        cells = shapes.prod(0, float)
        is_sparse = cells > MOST_CELLS_PER_ROW * max(len(self._codes[0]), MOST_PACKED_CELLS)
        for question in is_sparse.nonzero()[0].tolist():
            counts = self.table([*given[:, question].tolist(), int(x[question]), int(y[question])])
            yield counts.T, np.full(len(counts), question)
        questions = (~is_sparse).nonzero()[0]
        questions = questions[np.lexsort(np.vstack([nodes, shapes])[:, questions])]
        is_new = np.diff(nodes[:, questions], prepend=-1).any(0)
        firsts, table_of = questions[is_new], is_new.cumsum() - 1
        offsets = np.concatenate([[0], cells[firsts].cumsum()]).astype(np.intp)
        start = 0
        while start < len(firsts):
            stop = max(start + 1, int(offsets.searchsorted(offsets[start] + MOST_CELLS_AT_ONCE)) - 1)
            counts = self._tables(nodes[:, firsts[start:stop]], offsets[start : stop + 1] - offsets[start])
            part = slice(*table_of.searchsorted([start, stop]))
            some = questions[part]
            yield from _cut(counts, offsets[table_of[part]] - offsets[start], shapes[:, some], axes[:, some], some)
            start = stop

    def _tables(self, nodes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The table of each `nodes[:, i]`, from the cell `offsets[i]` on. In each the first axis varies fastest."""
        shapes, rows = self.sizes[nodes], len(self._codes[0])
        counts = np.empty(offsets[-1], float if self._weights is None else np.result_type(self._weights, float))
        edges = np.append(np.diff(shapes, prepend=0).any(0).nonzero()[0], nodes.shape[1])  # between shapes
        spared = np.diff(edges) * rows * (1 - np.diff(offsets)[edges[:-1]] / MOST_PACKED_CELLS)
        packed = (spared > ROWS_WORTH_A_CALL).nonzero()[0] if self._weights is None else edges[:0]
        done = 0
        for start, stop in zip(edges[packed].tolist(), edges[packed + 1].tolist(), strict=True):
            self._by_rows(nodes[:, done:start], offsets[done : start + 1], counts)
            found = self._small_tables(nodes[::-1, start:stop], shapes[::-1, start].tolist())
            counts[offsets[start] : offsets[stop]].reshape(stop - start, -1)[:] = found.reshape(-1, stop - start).T
            done = stop
        self._by_rows(nodes[:, done:], offsets[done:], counts)
        return counts

    def _by_rows(self, nodes: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
        """Fill in tables of any shapes, several with each pass of `bincount`."""
        step = max(1, ROWS_AT_ONCE // len(self._codes[0]))
        for start in range(0, nodes.shape[1], step):
            some, bounds = nodes[:, start : start + step], offsets[start : start + step + 1]
            size = int(bounds[-1] - bounds[0])
            kind = np.min_scalar_type(size)
            sizes, codes = self.sizes[some, None].astype(kind), self._codes.take(some, 0)
            joint = codes[-1].astype(kind)
            for axis in reversed(range(len(some) - 1)):
                joint *= sizes[axis]
                joint += codes[axis]
            joint += (bounds[:-1, None] - bounds[0]).astype(kind)
            if self._has_gaps:
                joint[(codes == sizes).any(0)] = size
            weights = None if self._weights is None else np.broadcast_to(self._weights, joint.shape).ravel()
            counts[bounds[0] : bounds[-1]] = _totals(joint.ravel(), weights, size + 1)[:size]


def _cut(
    counts: np.ndarray, offsets: np.ndarray, shapes: np.ndarray, axes: np.ndarray, questions: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The two-way tables along `axes[:, i]`, in the table of the shape `shapes[:, i]` that starts at `offsets[i]`."""
    spans, each = shapes.cumprod(0), np.arange(len(questions))
    sizes = shapes[axes, each]
    strides, strata = spans[axes, each] // sizes, spans[-1] // sizes.prod(0)
    order = np.lexsort(sizes)
    repeats = strata[order]
    ends, owners = repeats.cumsum(), order.repeat(repeats)
    corners = np.arange(len(owners)) - (ends - repeats).repeat(repeats)
    steps = strides[:, order].repeat(repeats, 1)
    for step, size in zip(steps, sizes, strict=True):  # make room for the axis
        corners += corners // step * step * (size[owners] - 1)
    corners += offsets[owners]
    start = 0
    for stop in ends[np.diff(sizes[:, order], append=0).any(0)].tolist():
        rows, columns = sizes[:, owners[start]].tolist()
        part = slice(start, stop)
        line = corners[part] + np.arange(columns)[:, None] * steps[1, part]
        yield counts.take((np.arange(rows)[:, None] * steps[0, part])[:, None] + line), questions[owners[part]]
        start = stop
