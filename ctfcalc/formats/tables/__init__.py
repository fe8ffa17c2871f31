"""Reading a table from any source: its names, the choice of columns, counts and weights."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, Literal

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.files import located, name_of
from ctfcalc.formats.tables.cells import Coded, RawTable
from ctfcalc.formats.tables.columns import TYPES, ColumnOptions, marks_for, read_column
from ctfcalc.formats.tables.frames import sheet_in_memory
from ctfcalc.formats.tables.missing_codes import may_hold_codes, refuse_codes
from ctfcalc.formats.tables.roles import amounts, holds_row_numbers, refuse_unnamed_counts
from ctfcalc.formats.tables.table import Column, Table, folded
from ctfcalc.formats.tables.totals import refuse_totals


def read_table(
    source: Any,
    *,
    columns: Iterable[str] | None = None,
    counts: str | Literal[False] | None = None,
    weights: str | None = None,
    missing: Iterable[object] | str | float = (),
    not_missing: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    types: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a path (`-` is standard input), an open file, a pandas or polars DataFrame, a dict of columns or an array.

    `counts` names the column that says how many each row stands for; False says that there is none. `missing` adds
    marks for a missing cell, and `not_missing` keeps a mark such as NA or 999 as a value; written "Y=999", either
    holds for the column Y alone. `rename` maps the table's names to new ones, which the other options use. `types` maps
    a name to "category" or "number". `sheet` names a workbook's sheet.
    A `Table` is returned as it is, with only `columns` applied.

    >>> table = read_table({"X": ["yes", "no", None], "Y": [1.5, 2, 3]})
    >>> table["X"].labels, table["X"].codes.tolist(), table["Y"].is_categorical
    (('no', 'yes'), [1, 0, -1], False)
    >>> read_table({"age": [99, 41], "score": [99, 3]}, missing="score=99", not_missing=["age=99"]).matrix().tolist()
    [[99.0, nan], [41.0, 3.0]]
    """
    chosen = None if columns is None else tuple(dict.fromkeys(listed(columns)))
    marks, kept = frozenset(listed(missing)), frozenset(listed(not_missing))
    if isinstance(source, Table):
        if counts or weights or marks or kept or rename or types or sheet:
            raise InputError("this table has been read already", "Give these options to read_table with its source.")
        return source if chosen is None else source.select(chosen)
    origin = ""
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        from ctfcalc.formats.tables.files import read_sheet

        origin = name_of(source)
    with located(origin):
        cells = read_sheet(source, marks, kept, sheet) if origin else sheet_in_memory(source)
        if not cells.header or not cells.rows:
            raise InputError(f"the table has no {'rows' if cells.header else 'columns'}")
        cells = replace(cells, header=renamed(cells.header, rename or {}))
        build = partial(whole_table, origin=origin, marks=marks, kept=kept, types=types or {})
        table = build(cells)
        if origin or counts or weights:
            summed = [name for name in (counts, weights) if name]
            refuse_totals(cells, table, summed, lambda name, label: label in marks_for(name, kept))
        if counts is None and weights is None:
            refuse_unnamed_counts(table, chosen or ())
        if counts or weights:
            table = with_amounts(table, cells, counts or None, weights, build)
        return table if chosen is None else table.select(chosen)


def listed(items: Any) -> list[str]:
    if isinstance(items, Mapping):
        return [f"{name}={item}" for name, each in items.items() for item in listed(each)]
    return [str(item).strip() for item in ([items] if isinstance(items, str | int | float | np.number) else items)]


def renamed(header: Iterable[str], rename: Mapping[str, str]) -> list[str]:
    names = [" ".join(name.split()) for name in header]
    rename = {" ".join(old.split()): new for old, new in rename.items()}
    for old in rename:
        if old not in names:
            raise InputError(f"the table has no column {old} to rename", suggestion(old, names))
    return [rename.get(name, name) for name in names]


def whole_table(
    sheet: RawTable, origin: str, marks: frozenset[str], kept: frozenset[str], types: Mapping[str, str]
) -> Table:
    """The table of all the sheet's variables, none of them read yet."""
    indexes = {name: index for index, name in enumerate(sheet.header)}
    repeated = {name for name, times in Counter(sheet.header).items() if times > 1}

    def find(name: str) -> int:
        if name not in indexes and len(alike := [each for each in indexes if folded(each) == folded(name)]) == 1:
            name = alike[0]
        if name not in indexes:
            nearest = suggestion(name, filter(None, indexes))
            raise InputError(f"the table has no column {name}", f'{nearest} Rename one with --column "OLD={name}".')
        if name in repeated or not name:
            places = " and ".join(str(number) for number, each in enumerate(sheet.header, 1) if each == name)
            fault = f"columns {places} are both named {name}" if name else f"column {places} has no name"
            raise InputError(fault, "Give each column a name of its own, or choose others with --columns.")
        return indexes[name]

    @cache
    def load(name: str) -> Column:
        with located(origin):
            index = find(name)
            missing, not_missing = marks_for(name, marks), marks_for(name, kept)
            reading = ColumnOptions(name, sheet.place, missing, not_missing, sheet.decimal, declared.get(index))
            try:
                cells = sheet.cells(index)
                if sheet.number_column and not isinstance(cells, Coded):
                    column = sheet.number_column(index, cells, reading)
                else:
                    column = read_column(cells, reading)
            except TypeError as error:
                raise InputError(f"the column {name} holds cells that are neither numbers nor text ({error})") from None
        column.heading = sheet.header[index]
        return column

    def vet(column: Column, counts: np.ndarray | None) -> None:
        with located(origin):
            refuse_codes(column, counts, marks_for(column.name, kept), sheet.place)

    @lru_cache(maxsize=1)
    def block(names: tuple[str, ...]) -> np.ndarray | None:
        with located(origin):
            numbers = sheet.block(list(map(find, names))) if sheet.block and not (marks or declared) else None
        if numbers is None or may_hold_codes(numbers):
            return None
        return numbers.astype(np.float64, copy=False)

    for name, kind in types.items():
        if kind not in TYPES:
            raise InputError(f"the column {name} is given the unknown type {kind}", suggestion(str(kind), TYPES))
    declared = {find(name): TYPES[kind] for name, kind in types.items()}
    names, notes = tuple(sheet.header), sheet.notes
    for index in reversed(range(len(names))):
        if len(names) > 1 and index not in declared and holds_row_numbers(sheet, index):
            name = names[index]
            column = f"column {name}" if index else f"first column, {name}," if name else "first column"
            notes += (f"The {column} numbers the rows and is not a variable.",)
            names = names[:index] + names[index + 1 :]
    header = tuple(sheet.header)
    return Table(names, sheet.rows, load, source=origin, remarks=notes, block=block, header=header, vet=vet)


def with_amounts(
    table: Table, sheet: RawTable, counts: str | None, weights: str | None, build: Callable[[RawTable], Table]
) -> Table:
    """The table with these columns as its counts and weights, and without the rows that stand for nobody."""
    headings = [table.load(name).heading for name in (counts, weights) if name]
    if len(set(headings)) < len(headings):
        raise InputError(f"the column {counts} is given as both counts and weights", "Choose one.")
    counted = amounts(table.load(counts), "count", sheet.place) if counts else None
    weighed = amounts(table.load(weights), "weight", sheet.place) if weights else None
    present = np.logical_and.reduce([each > 0 for each in (counted, weighed) if each is not None])
    if not present.any():
        raise InputError("every row has a count or weight of zero")
    return replace(
        table if present.all() else build(only_rows(sheet, np.flatnonzero(present))),
        names=tuple(name for name in table.names if name not in headings),
        remarks=table.remarks,
        counts=None if counted is None else counted[present].astype(np.int64),
        weights=None if weighed is None else weighed[present],
    )


def only_rows(sheet: RawTable, rows: np.ndarray) -> RawTable:
    def cells(index: int) -> np.ndarray | Coded:
        every = sheet.cells(index)
        return Coded(every.codes[rows], every.distinct) if isinstance(every, Coded) else every[rows]

    return replace(sheet, rows=len(rows), cells=cells, block=None, place=lambda row: sheet.place(int(rows[row])))
