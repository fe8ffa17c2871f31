"""Rows that are not cases: totals, subtotals and margins, which would count every case twice.

They are found by their sums, so their label may be in any language, a number or blank. Sums also agree by chance, or by
design as in 25, 25 and 50. So each agreement gets rough odds against chance, and together they must be convincing.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from random import Random
from typing import NamedTuple

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.cells import Coded, RawTable
from ctfcalc.formats.tables.roles import LARGEST_GRID, readable
from ctfcalc.formats.tables.table import Column, Table, code_numbers

TOTAL = re.compile(r"(grand |sub[ -]?)?totals?:?|sum", re.IGNORECASE)
MAYBE_TOTAL = re.compile(r"\b((sub)?totals?|sum|all|overall|both)\b", re.IGNORECASE)
CONVINCING = 50  # odds
BLANK_ODDS = 5  # what a blank label adds to them
MOST_KEYS = 30  # columns; a wider table is no cross-tabulation
MOST_NESTED = 100_000  # cells of a table in which subtotals of some of a column's values are sought


class Amounts(NamedTuple):
    """A column that may be summed, in units of its last decimal."""

    units: np.ndarray
    slack: float  # how far rounding may have moved one cell

    def agree(self, totals: np.ndarray, sums: np.ndarray, cells: np.ndarray | int) -> np.ndarray:
        return np.abs(totals - sums) <= self.slack * 2 * np.sqrt(cells + 1)  # errors of rounding mostly cancel

    def odds(self, parts: np.ndarray) -> tuple[tuple[int, ...], float]:
        """The proportions of some parts, and the odds against another cell's being their sum by chance."""
        parts = parts[parts != 0].astype(np.int64)
        if len(parts) < 2 or (parts.min() < 0 and abs(parts.sum()) < 3 * np.abs(parts).max()):
            return (), 1
        shares = parts // np.gcd.reduce(parts)
        blur = 1 + 4 * self.slack * math.sqrt(len(parts) + 1)
        return tuple(shares.tolist()), min(abs(float(shares.sum())), abs(float(parts.sum())) / blur) * (len(parts) - 1)

    def joint_odds(self, groups: Iterable[np.ndarray]) -> float:
        """Groups in the same proportions agree for one reason, and count once."""
        return math.prod(max(odds, 1.0) for odds in dict(map(self.odds, groups)).values())


class Key(NamedTuple):
    """A column that may say what a row stands for."""

    position: int
    codes: np.ndarray  # 0 for a blank cell
    words: list[int]  # the codes of English words for a total


def refuse_totals(sheet: RawTable, table: Table, summed: list[str], is_real: Callable[[str, str], bool]) -> None:
    """`summed` names the counts and weights, if there are any. `is_real` says if a column's label is vouched for."""
    for row, index in _total_rows(sheet, table, summed):
        label = _label(sheet, row, index)
        if not is_real(sheet.header[index], label):
            cause = f"{sheet.place(row)}, marked {label}, looks like a row of totals"
            raise InputError(cause, f"Remove it and any like it, or give --not-missing='{label}' if it is a category.")


def _label(sheet: RawTable, row: int, index: int) -> str:
    cells = sheet.cells(index)
    return str(cells.distinct[cells.codes[row]]).strip() if isinstance(cells, Coded) else f"{cells[row]:.15g}"


def _total_rows(sheet: RawTable, table: Table, summed: list[str]) -> Iterator[tuple[int, int]]:
    """The first row of each set of totals, and the column that marks it."""
    keys = list(_keys(sheet, bool(summed)))
    is_tabulation = len(sheet.header) <= MOST_KEYS and (bool(summed) or sheet.rows <= LARGEST_GRID)
    if not is_tabulation:
        keys = [key for key in keys if key.words or _ends_alone(key)]
    for index, column in _summable(sheet, table, summed, is_tabulation or any(key.words for key in keys)):
        amounts, others = _amounts(column), [key for key in keys if key.position != index]
        grid = [
            key for key in others if key.codes.max() * 2 <= sheet.rows or isinstance(sheet.cells(key.position), Coded)
        ]
        combinations = sum((_hashed(key) for key in grid if summed), np.zeros(sheet.rows, np.int64))
        openers = _first_totals(amounts) if is_tabulation else np.zeros(0, np.intp)
        for key in others:
            found = [*_block_totals(amounts, key, openers)]
            if summed and is_tabulation and (amounts.units >= 0).all():
                is_in_grid = any(each is key for each in grid)
                found += _margins(amounts, key, combinations - _hashed(key) if is_in_grid else combinations)
            for row in (int(marked.argmax()) for marked in found):
                yield row, next((each.position for each in [key, *others] if each.codes[row]), index)
        if sheet.rows > 3 and _odds_of_blocks(amounts, np.arange(sheet.rows) == sheet.rows - 1) >= CONVINCING:
            yield sheet.rows - 1, next((key.position for key in others if key.codes[-1]), index)
    for key in keys:
        if key.words and _ends_alone(key) and TOTAL.fullmatch(_label(sheet, sheet.rows - 1, key.position)):
            yield sheet.rows - 1, key.position


def _hashed(key: Key) -> np.ndarray:
    """Summed over columns, these numbers tell the rows' combinations of values apart."""
    return key.codes * (Random(key.position).getrandbits(63) | 1)


def _ends_alone(key: Key) -> bool:
    """Whether the last row has a label that no other has."""
    return bool(key.codes[-1] and (key.codes == key.codes[-1]).sum() == 1)


def _keys(sheet: RawTable, with_numbers: bool) -> Iterator[Key]:
    for index in range(len(sheet.header)):
        with suppress(TypeError):  # cells of no known kind matter only once they are used
            if isinstance(cells := sheet.cells(index), Coded):
                texts = enumerate(cells.distinct, 1)
                words = [code for code, text in texts if isinstance(text, str) and MAYBE_TOTAL.search(text)]
                yield Key(index, cells.codes.astype(np.intp) + 1, words)
            elif with_numbers and len(sheet.header) <= MOST_KEYS and (column := Column("", cells)).is_categorical:
                yield Key(index, column.codes + 1, [])


def _summable(sheet: RawTable, table: Table, summed: list[str], every: bool) -> Iterator[tuple[int, Column]]:
    """The counts and weights or, without any, the columns of numbers: all, or those that end in their largest."""
    names = summed or table.names
    if not (summed or every):
        columns = ((name, sheet.cells(index)) for index, name in enumerate(sheet.header))
        names = [name for name, cells in columns if not isinstance(cells, Coded) and _ends_in_largest(cells)]
    for column in filter(None, (readable(table, name) for name in names)):
        if column.is_numeric:
            yield sheet.header.index(column.heading), column


def _ends_in_largest(numbers: np.ndarray) -> bool:
    return len(numbers) > 1 and bool(abs(numbers[-1]) > np.abs(np.fmax.reduce(numbers[:-1])))


def _amounts(column: Column) -> Amounts:
    numbers = np.nan_to_num(column.numbers)
    finest = 2.0**50 / max(np.abs(numbers).max(), 1) / len(numbers)  # so that sums stay exact
    for scale in (min(10.0**decimals, finest) for decimals in range(7)):
        units = np.rint(numbers * scale)
        if np.allclose(units, numbers * scale, rtol=0, atol=1e-4):
            break
    return Amounts(units, 0 if scale == 1 else 0.5)


def _first_totals(amounts: Amounts) -> np.ndarray:
    """The rows that sum all rows above them, or all below. Most tables have none, and so no totals of blocks."""
    units, rows = amounts.units, np.arange(len(amounts.units))
    above = units.cumsum() - units
    below = units.sum() - units - above
    return rows[amounts.agree(units, above, rows) | amounts.agree(units, below, rows[::-1])]


def _block_totals(amounts: Amounts, key: Key, openers: np.ndarray) -> Iterator[np.ndarray]:
    """Rows with one label that stand below, or above, the rows that they sum: an English word, or that of an opener."""
    if key.words and (marked := np.isin(key.codes, key.words)).any() and not marked.all():
        totals, parts = amounts.units[marked], amounts.units[~marked]
        stand_out = np.count_nonzero(parts) > np.count_nonzero(totals) and np.abs(totals).max() > 1
        adds_up = amounts.agree(totals.sum(), parts.sum(), len(marked)) or _odds_of_blocks(amounts, marked) > 1
        if stand_out and adds_up:
            yield marked
    if not len(openers):
        return
    sums = np.bincount(key.codes, np.abs(amounts.units))
    for code in np.intersect1d(np.flatnonzero(sums > sums.sum() / 4), key.codes[openers]):
        marked = key.codes == code
        upwards = Amounts(amounts.units[::-1], amounts.slack)
        odds = max(_odds_of_blocks(amounts, marked), _odds_of_blocks(upwards, marked[::-1]))
        if odds * (1 if code else BLANK_ODDS) >= CONVINCING:
            yield marked


def _odds_of_blocks(amounts: Amounts, marked: np.ndarray) -> float:
    """0 unless each marked row is the sum of the unmarked rows since an earlier marked one, or since the start."""
    first = int(marked.argmax())
    if not first or not amounts.agree(amounts.units[first], amounts.units[:first].sum(), first):
        return 0
    rows = np.flatnonzero(marked)
    running = np.where(marked, 0, amounts.units).cumsum()[rows]
    starts = np.sort(np.append(running, 0))
    wanted = running - amounts.units[rows]
    after = np.searchsorted(starts, wanted).clip(1, len(starts) - 1)
    steps = np.diff(rows, prepend=-1)
    cells = np.where(steps == 1, rows, steps)  # a total right below another may sum all rows
    agreed = amounts.agree(wanted, starts[after], cells) | amounts.agree(wanted, starts[after - 1], cells)
    if not agreed.all():
        return 0
    own = amounts.agree(amounts.units[rows], np.diff(running, prepend=0), steps)  # the sum of the block right above
    return amounts.joint_odds(amounts.units[row - step + 1 : row] for row, step in np.c_[rows, steps][own])


def _margins(amounts: Amounts, key: Key, combinations: np.ndarray) -> Iterator[np.ndarray]:
    """Rows with a value that stands for several others of its column, in each combination of the other columns."""
    value_of, values = code_numbers(key.codes)
    sums = np.bincount(value_of, amounts.units)
    np.minimum.at(first_rows := np.full(len(values), len(value_of)), value_of, np.arange(len(value_of)))
    order = np.argsort(first_rows)
    may_be_nested = any(np.isin(each, each.cumsum()[1:]).any() for each in (sums[order], sums[order[::-1]]))
    if len(values) < 3 or not (may_be_nested or _may_be_margin(amounts, value_of == sums.argmax(), combinations)):
        return
    group_of = np.unique(combinations, return_inverse=True)[1]
    cells = (group_of.max() + 1) * len(values)
    if cells > MOST_NESTED + 4 * len(value_of):
        return
    grid = np.bincount(group_of * len(values) + value_of, amounts.units, cells).reshape(-1, len(values))[:, order]
    total = int(grid.sum(0).argmax())
    rows_repeat = np.count_nonzero(amounts.units) > np.count_nonzero(grid)  # as in a table of cases
    if _odds_of_margin(amounts, grid[:, total], np.delete(grid, total, 1)) >= CONVINCING ** (1 + 2 * rows_repeat):
        yield value_of == order[total]
    elif cells <= MOST_NESTED and not amounts.slack:
        for step in (1, -1):
            if totals := _nested_totals(amounts, grid[:, ::step]):
                yield np.isin(value_of, order[::step][totals])


def _may_be_margin(amounts: Amounts, marked: np.ndarray, combinations: np.ndarray) -> bool:
    """A quick test that most tables fail: the marked rows weigh enough, and the largest is the sum of its fellows."""
    totals = amounts.units * marked
    fellows = np.flatnonzero(combinations == combinations[totals.argmax()])
    total, parts = totals[fellows].sum(), amounts.units[fellows][~marked[fellows]]
    agrees = not parts.any() or amounts.agree(total, parts.sum(), len(fellows))
    return bool(agrees and totals.sum() * 3 > amounts.units.sum())


def _odds_of_margin(amounts: Amounts, totals: np.ndarray, parts: np.ndarray) -> float:
    """0 unless the totals are the sums of the rows of `parts`. A few of those may lack a total, or have only that."""
    sums = parts.sum(1)
    both = (totals > 0) & (sums > 0)
    if sums[both].sum() * 2 <= sums.sum() or not amounts.agree(totals, sums, parts.shape[1])[both].all():
        return 0
    return amounts.joint_odds(parts[both][:CONVINCING])


def _nested_totals(amounts: Amounts, grid: np.ndarray) -> list[int]:
    """The columns of the grid that sum those since the last such column, as regions follow their districts."""
    sums, totals, start, running, odds = grid.sum(0).tolist(), [], 0, 0.0, 1.0
    for column, total in enumerate(sums):
        if total == running and (found := _odds_of_margin(amounts, grid[:, column], grid[:, start:column])) > 1:
            totals.append(column)
            start, running, odds = column + 1, 0, odds * found
        else:
            running += total
    return totals if odds >= CONVINCING**2 else []  # there were many places where a sum could agree
