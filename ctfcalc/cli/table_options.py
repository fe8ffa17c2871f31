"""The options of every command that reads a table. The command adds the table's own argument."""

from __future__ import annotations

import csv
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ctfcalc.errors import InputError

if TYPE_CHECKING:
    from ctfcalc.formats.tables.table import Table


def add_table_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table")
    counts = group.add_mutually_exclusive_group()
    counts.add_argument("--counts", metavar="COLUMN", help="each row stands for this many cases")
    counts.add_argument(
        "--no-counts", dest="counts", action="store_const", const=False, help="each row is one case, however it looks"
    )
    group.add_argument("--weights", metavar="COLUMN", help="sampling weights, which do not add to the sample's size")
    for flag, metavar, meaning in (
        ("--missing", "MARK", "a mark for a missing cell, such as '*' or -99; Y=-99 for the column Y alone"),
        ("--not-missing", "MARK", "a mark such as NA, '*' or Y=999 that is a real value"),
        ("--column", "OLD=NEW", "rename a column; the other options use the new name"),
        ("--columns", "A,B,C", "use only these columns"),
        ("--type", "COLUMN=TYPE", "read a column as a category or a number"),
    ):
        group.add_argument(flag, metavar=metavar, action="append", default=[], help=meaning)
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def reading_from(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `read_table`."""
    columns = [name.strip() for row in csv.reader(arguments.columns, skipinitialspace=True) for name in row]
    return {
        "columns": list(filter(None, columns)) or None,
        "counts": arguments.counts,
        "weights": arguments.weights,
        "missing": arguments.missing,
        "not_missing": arguments.not_missing,
        "rename": pairs(arguments.column, "--column", "Quit smoking=qsmk"),
        "types": pairs(arguments.type, "--type", "dose=number"),
        "sheet": arguments.sheet,
    }


def table_from(arguments: Namespace, source: str, **overrides: Any) -> Table:
    """The table at the path `source`, or on standard input for `-`. `overrides` go to `read_table`."""
    from ctfcalc.formats.tables import read_table

    return read_table(source, **reading_from(arguments) | overrides)


def pairs(texts: list[str], flag: str, example: str) -> dict[str, str]:
    found = {}
    for text in texts:
        left, sign, right = (part.strip() for part in text.rpartition("="))
        if not (sign and right):
            raise InputError(f"{flag} {text} needs two parts joined by =", f'Write it as {flag} "{example}".')
        found[left] = right
    return found
