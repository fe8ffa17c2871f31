"""Rows of cells in delimited text, and which separator parts them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ctfcalc.errors import InputError

SPACES = " "
SEPARATORS = ("\t", ";", ",", "|")  # of two that fit equally, the earlier is less likely to be part of a cell
SAMPLE = 100  # rows that settle a file's layout
LINE = re.compile(r"[^\n]*\n|[^\n]+")
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
FORMULA = re.compile(r"'* *[=+@\t\r-]")  # with apostrophes too, so that guarding can be undone


class Row(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def rows_of(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not empty, with their cells unpadded."""
    lines = (match[0] for match in LINE.finditer(text))
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"line {line} starts an overlong cell", "Look for a quotation mark that is not closed."
        ) from None


def guarded(text: str) -> str:
    """The text behind an apostrophe, if a spreadsheet would run it as a formula."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))


def find_separator(text: str) -> str:
    """The separator that gives most rows the same number of cells."""
    samples, fits = {}, {}
    for separator in (*SEPARATORS, SPACES):
        try:
            samples[separator] = list(islice(rows_of(text, separator), SAMPLE))
        except InputError:
            continue
        width, rows = usual_width(samples[separator])
        fits[separator] = rows if width > 1 else 0
    best = max(SEPARATORS, key=lambda separator: fits.get(separator, 0))
    if not fits.get(best):
        return SPACES if fits.get(SPACES) else ","
    if best == "," and fits.get(SPACES, 0) > fits[best]:
        with_commas = [cell for row in samples[SPACES][-fits[best] :] for cell in row.cells if "," in cell]
        if all(re.fullmatch(r"[+-]?\d+,\d+", cell) for cell in with_commas):
            return SPACES  # the commas are decimal marks
    return best
