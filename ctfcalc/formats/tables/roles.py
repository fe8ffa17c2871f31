"""Columns that are not variables: row numbers, counts and weights."""

import math
import re
from collections.abc import Callable, Collection

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.cells import Coded, RawTable
from ctfcalc.formats.tables.table import MOST_CATEGORIES, Column, Table

UNNAMED = re.compile(r"|Unnamed: 0|\.\.\.1|row[._ ]?names?", re.IGNORECASE)
ROW_NUMBER_NAME = re.compile(r"#|(row|line|case)[._ ]?(n|no|nr|num|number|id)?\.?|index|id|obs|n[or]\.?", re.IGNORECASE)
COUNT_NAME = re.compile(r"_?(freq|frequency|counts?|count\(\*\))_?", re.IGNORECASE)
LIKELY_COUNT_NAME = re.compile(r"n|nn|n[._ ]?obs|num|number|total|size|len|cases|people|.*[._ ](count|freq)", re.I)
LARGEST_GRID = 5000  # rows; a larger table holds counts only if a column's name says so
LARGEST_TOTAL = 2**53  # floats count exactly up to here


def holds_row_numbers(sheet: RawTable, index: int) -> bool:
    """Whether the column only labels the rows, as R and pandas write it. Any but the first needs a telling name."""
    name = sheet.header[index]
    if index and not (name and (UNNAMED.fullmatch(name) or ROW_NUMBER_NAME.fullmatch(name))):
        return False
    cells = sheet.cells(index)
    if UNNAMED.fullmatch(name):
        return len(np.unique(cells.codes if isinstance(cells, Coded) else cells)) == sheet.rows
    if isinstance(cells, Coded) or not (
        sheet.rows > MOST_CATEGORIES or (not index and ROW_NUMBER_NAME.fullmatch(name))
    ):
        return False
    first = cells[0]
    return first in (0, 1) and float(cells[-1]) - first == sheet.rows - 1 and bool((np.diff(cells) == 1).all())


def amounts(column: Column, role: str, place: Callable[[int], str]) -> np.ndarray:
    """The column's numbers, checked for their role of "count" or "weight"."""
    numbers = column.numbers
    faults = [(column.missing, "is missing", "Fill it in, or remove the row."), (numbers < 0, "is negative", "")]
    if role == "count":
        faults.append((numbers % 1 > 0, "is not a whole number", f"For sampling weights give --weights {column.name}."))
    for found, fault, fix in faults:
        if found.any():
            row = int(found.argmax())
            shown = "" if column.missing[row] else f" {numbers[row]:g}"
            raise InputError(f"the {role}{shown} in the column {column.name}, {place(row)}, {fault}", fix)
    if role == "count" and numbers.sum() > LARGEST_TOTAL:
        raise InputError(f"the counts in the column {column.name} add up to more than {LARGEST_TOTAL:,}")
    return numbers


def refuse_unnamed_counts(table: Table, chosen: Collection[str]) -> None:
    """Refuse a table whose rows seem to stand for many cases each."""
    if len(table.names) < 2:
        return
    may_be_grid = table.rows <= LARGEST_GRID and 2 ** (len(table.names) - 1) <= 2 * table.rows
    for name in table.names:
        is_named = COUNT_NAME.fullmatch(name) or LIKELY_COUNT_NAME.fullmatch(name)
        is_suspect = is_named or (may_be_grid and name in (table.names[0], table.names[-1]) and name not in chosen)
        if is_suspect and (role := hidden_role(table, name)):
            raise InputError(
                f"this looks like a table of {role}, where the column {name} says how much each row stands for",
                f"Give --{role} {name if name.isidentifier() else repr(name)}, or --no-counts if each row is one case.",
            )


def hidden_role(table: Table, name: str) -> str:
    """Whether the column holds "counts", "weights" or neither. The plainer the column's name, the less it takes."""
    column = readable(table, name)
    if column is None or not column.is_numeric:
        return ""
    numbers = column.numbers[~column.missing]
    whole = not (numbers % 1).any()
    if not (numbers.max(initial=0) > 1 if whole else math.isclose(numbers.sum(), 1, rel_tol=0.01)):
        return ""
    others = list(filter(None, (readable(table, other) for other in table.names if other != name)))
    if COUNT_NAME.fullmatch(name) or LIKELY_COUNT_NAME.fullmatch(name):
        # One column of percentages may stand beside the counts.
        groups = [other for other in others if other.is_categorical or other.size * 2 <= table.rows]
        found = len(groups) >= max(len(others) - 1, min(len(others), 2), 1) and has_distinct_rows(groups, table.rows)
        found = found or bool(COUNT_NAME.fullmatch(name) and all(other.is_categorical for other in others))
    else:
        sizes = [other.size for other in others if other.size > 1]
        values_recur = all(size * 3 <= table.rows * 2 for size in sizes)  # unlike a measurement's, or a name's
        fills_grid = len(sizes) > 1 and values_recur and math.prod(sizes) <= (2 if table.rows > 5 else 1) * table.rows
        found = fills_grid and (not whole or numbers.max() > MOST_CATEGORIES) and has_distinct_rows(others, table.rows)
    return ("counts" if whole else "weights") if found else ""


def readable(table: Table, name: str) -> Column | None:
    """The column, unless it has a fault, which matters only once it is used."""
    try:
        return table.load(name)
    except InputError:
        return None


def has_distinct_rows(columns: list[Column], rows: int) -> bool:
    if math.prod(column.size + column.has_missing for column in columns) < rows:
        return False
    return np.unique([column.codes for column in columns], axis=1).shape[1] == rows
