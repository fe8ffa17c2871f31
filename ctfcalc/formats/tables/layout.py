"""Where a table's header and data begin, judged from its first rows."""

import re
from collections.abc import Container
from itertools import islice, takewhile
from typing import NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.formats.delimited import NUMBER, SAMPLE, SPACES, Row, rows_of, usual_width
from ctfcalc.formats.tables.columns import DOUBTFUL_MARK, GROUPED
from ctfcalc.formats.tables.frames import numbered_header

COMMENT = re.compile(r"#[# ]")
ADD_HEADER = "Put one row of names, one for each column, above the data."


class Layout(NamedTuple):
    header: list[str]
    first_line: int  # of the data
    numeric: list[bool]  # whether each column starts with numbers
    decimal_comma: bool
    notes: tuple[str, ...]


def find_layout(text: str, separator: str, marks: Container[str]) -> Layout:
    """`marks` are the texts of a missing cell."""
    rows = list(islice(rows_of(text, separator), SAMPLE))
    comments = list(takewhile(lambda row: COMMENT.match(separator.join(row.cells)), rows))
    width, _ = usual_width(rows[len(comments) :])
    full = [row for row in rows[len(comments) :] if len(row.cells) == width]
    if not full:
        raise InputError("the table has no rows")

    def is_word(cell: str) -> bool:
        return not (cell in marks or NUMBER.fullmatch(cell) or DOUBTFUL_MARK.fullmatch(cell))

    lower = list(zip(*(row.cells for row in full[len(full) // 2 :]), strict=True))
    numeric = [any(map(NUMBER.fullmatch, cells)) and sum(map(is_word, cells)) * 4 <= len(cells) for cells in lower]
    used = [index for index, cells in enumerate(lower) if any(cells)]
    # Spreadsheets pad a title to the table's width.
    titles = list(takewhile(lambda row: is_title(row, used, numeric), full[:-1]))
    first, *rest = full[len(titles) :]

    def names_numbers(row: Row) -> bool:
        return any(is_word(cell) for cell, is_numeric in zip(row.cells, numeric, strict=True) if is_numeric)

    def is_second_header(row: Row) -> bool:
        dashes = any(numeric) and len(row.cells) > 1 and all(set(cell) <= set("-:=") for cell in row.cells)
        return dashes or (names_numbers(row) and not any(map(NUMBER.fullmatch, row.cells)))

    above = [row for row in rows if row.line < first.line]
    header: Row | None = first
    if names_numbers(first):
        if rest and is_second_header(rest[0]):
            raise two_headers(first, rest[0])
    elif not any(numeric) and stands_apart(rest):
        raise two_headers(first, rest[0])
    elif is_numbering(first, rest):
        header = Row(first.line, [""] * (first.cells[0] == "") + numbered_header(first.filled))
    elif holds_data(first, rest, any(numeric)):
        header = header_above(above[-1], full, separator) if above else None
    start = next((row.line for row in rows if header is None or row.line > header.line), None)
    if start is None:
        raise InputError("the table has a header and no rows")
    notes = []
    if header is None:
        notes.append(f"The table has no header, so its columns are named X1 to X{width}.")
    elif skipped := [row.line for row in above if row.line < header.line]:
        lines = f"Lines {skipped[0]} to {skipped[-1]} were" if skipped[1:] else f"Line {skipped[0]} was"
        notes.append(f"{lines} skipped as a title: the header is line {header.line}.")
    commas = [cell for row in rest for cell in row.cells if "," in cell and NUMBER.fullmatch(cell)]
    decimal_comma = separator != "," and not all(map(GROUPED.fullmatch, commas))
    return Layout(header.cells if header else numbered_header(width), start, numeric, decimal_comma, tuple(notes))


def two_headers(first: Row, second: Row) -> InputError:
    fix = "Keep one row of names, with no row of units or group names."
    return InputError(f"lines {first.line} and {second.line} both look like a header", fix)


def stands_apart(rows: list[Row]) -> bool:
    """Whether each cell of the first row is alone of its kind in a column of categories."""
    columns = list(zip(*(row.cells for row in rows), strict=True))
    alone = (cells[0] and cells.count(cells[0]) == 1 and len(set(cells)) * 5 <= len(cells) for cells in columns)
    return len(columns) > 1 and all(alone)


def is_title(row: Row, used: list[int], numeric: list[bool]) -> bool:
    """Whether most columns that hold data are empty in this row. A header may leave out the first column's name."""
    if any(numeric) and all(NUMBER.fullmatch(cell) for cell in row.cells if cell):
        return False
    filled = sum(bool(row.cells[index]) for index in used)
    return filled * 2 <= len(used) and not (len(used) == 2 and row.cells[used[1]])


def is_numbering(first: Row, rest: list[Row]) -> bool:
    """Whether the row is the header 0, 1, 2, ... that pandas writes for columns without names."""
    numbers = first.cells[first.cells[0] == "" :]
    if len(numbers) < 2 or numbers != list(map(str, range(len(numbers)))):
        return False
    if first.cells[0] == "":
        return [row.cells[0] for row in rest] == list(map(str, range(len(rest))))
    return len(rest) > 20 and all(row.cells[-1] != numbers[-1] for row in rest)


def holds_data(first: Row, rest: list[Row], any_numeric: bool) -> bool:
    """Whether the first row is like the rows below it. It has no word above a column of numbers."""
    words = [(index, cell) for index, cell in enumerate(first.cells) if cell and not NUMBER.fullmatch(cell)]
    if not all(any(row.cells[index] == cell for row in rest) for index, cell in words):
        # Years may name columns. Other numbers are likelier to be data.
        if all(re.fullmatch(r"(1[89]|20)\d\d", cell) for cell in first.cells if NUMBER.fullmatch(cell)):
            return False
        raise InputError(f"line {first.line} mixes words and numbers, so it may be a header or data", ADD_HEADER)
    if not any_numeric:
        raise InputError(f"the cells of line {first.line} occur again below, so it may be a header or data", ADD_HEADER)
    return True


def header_above(row: Row, data: list[Row], separator: str) -> Row:
    """The header in a row that seemed a title: behind a comment sign, or one cell short or long."""
    width, cells = len(data[0].cells), row.cells
    if COMMENT.match(separator.join(cells)):
        cells = cells[1:] if separator == SPACES and not cells[0].strip("#") else [cells[0].lstrip("# "), *cells[1:]]
    if len(cells) == width - 1 and not any(each.cells[-1] for each in data):
        cells = [*cells, ""]
    elif 1 < len(cells) == width - 1 and has_row_names(data):
        cells = ["", *cells]
    elif not any(cells[width:]):
        cells = cells[:width]
    if len(cells) != width or sum(map(bool, cells)) * 2 <= width:
        raise InputError(
            f"the header in line {row.line} has {row.filled} name{'s' * (row.filled != 1)} for {width} columns",
            f"{ADD_HEADER} Put a name in quotes if it holds the separator.",
        )
    return Row(row.line, cells)


def has_row_names(data: list[Row]) -> bool:
    """R writes row names with no header above them."""
    names = [row.cells[0] for row in data]
    return len(set(names)) == len(names) and all(name.isdecimal() or not NUMBER.fullmatch(name) for name in names)
