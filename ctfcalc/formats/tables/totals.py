"""Rows that are not cases: totals, subtotals and margins, which would count every case twice."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.cells import Coded, Sheet
from ctfcalc.formats.tables.roles import readable
from ctfcalc.formats.tables.table import Table

TOTAL = re.compile(r"(grand |sub[ -]?)?totals?:?|sum", re.IGNORECASE)
MAYBE_TOTAL = re.compile(r"\b((sub)?totals?|sum|all|overall|both)\b", re.IGNORECASE)


def refuse_totals(sheet: Sheet, table: Table, categories: Container[str]) -> None:
    """Total may be a category, as beside Partial. So the rows must add up, or the word stand in the last row alone."""
    for labels, marked in marked_rows(sheet):
        first = int(marked.argmax())
        label = labels.distinct[labels.codes[first]].strip()
        if label in categories:
            continue
        columns = filter(None, (readable(table, name) for name in table.names))
        if (first == sheet.rows - 1 and TOTAL.fullmatch(label)) or any(
            adds_up(np.nan_to_num(column.numbers), marked) for column in columns if column.is_numeric
        ):
            cause = f"{sheet.place(first)}, marked {label}, looks like a row of totals"
            raise InputError(cause, f"Remove it and any like it, or give --not-missing='{label}' if it is a category.")


def marked_rows(sheet: Sheet) -> Iterator[tuple[Coded, np.ndarray]]:
    """Each column of text with a word for a total, and the rows that have one."""
    for index in range(len(sheet.header)):
        with suppress(TypeError):  # cells of no known kind matter only once they are used
            if isinstance(cells := sheet.cells(index), Coded):
                codes = [
                    n for n, text in enumerate(cells.distinct) if isinstance(text, str) and MAYBE_TOTAL.search(text)
                ]
                if codes and (marked := np.isin(cells.codes, codes)).any():
                    yield cells, marked


def adds_up(numbers: np.ndarray, marked: np.ndarray) -> bool:
    """Whether the marked rows stand out as the sums of the others, in all or block by block."""
    totals, parts = numbers[marked], numbers[~marked]
    if np.count_nonzero(parts) <= np.count_nonzero(totals) or np.abs(totals).max() <= 1:
        return False
    running = np.where(marked, 0, numbers).cumsum()[marked]
    in_blocks = np.isclose(totals, np.diff(running, prepend=0)) | np.isclose(totals, running)
    return bool(np.isclose(totals.sum(), parts.sum()) or (in_blocks.all() and not marked[:2].any()))
