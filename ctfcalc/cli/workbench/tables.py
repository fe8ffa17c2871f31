"""Uploaded tables: their options, what they hold, and the graph that they suggest."""

import argparse
import shlex
from typing import Any, NoReturn

from ctfcalc.cli.estimate import add_estimation_options
from ctfcalc.cli.table_options import add_table_options, reading_from
from ctfcalc.cli.workbench.protocol import Upload
from ctfcalc.cli.workbench.wording import reworded
from ctfcalc.errors import InputError


class _OptionReader(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message, f"The options are {' '.join(self.format_usage().split()[2:])}")


def options_of(text: str) -> argparse.Namespace:
    """The commands' options for reading a table, estimating and testing. None of them names a file."""
    add_table_options(parser := _OptionReader("page", add_help=False))
    add_estimation_options(parser)
    parser.add_argument("--test", type=str.lower)
    parser.add_argument("--effort", type=float, default=1)
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"the options cannot be read: {str(error).lower()}") from None
    return parser.parse_args(words)


def reading_of(options: str) -> dict[str, Any]:
    return reading_from(options_of(options))


def labelled(uploads: list[Upload], labels: list[str]) -> dict[str, Any]:
    if not uploads:
        raise InputError("there is no table yet", "Drop one on the page.")
    if len(set(labels)) < len(labels):
        raise InputError("two tables hold the same distribution", "Say what each holds, such as obs or do(X).")
    return {label: upload.stream() for label, upload in zip(labels, uploads, strict=True)}


def describe(uploads: list[Upload], options: str = "") -> dict[str, Any]:
    from ctfcalc.formats.tables import read_table

    table = read_table(uploads[0].stream(), **reading_of(options))
    return {"rows": table.rows, "columns": table.names, "remarks": table.remarks}


def learn(uploads: list[Upload], method: str, alpha: float, exclude: list[str], options: str = "") -> dict[str, Any]:
    from ctfcalc import discovery

    search, chosen = {"pc": discovery.pc, "fci": discovery.fci}[method], options_of(options)
    if chosen.test == "oracle":
        raise InputError("the oracle needs a graph, and this is a table", "Leave out --test.")
    table = uploads[0].stream()
    learned = search(table, chosen.test, alpha, exclude=exclude, effort=chosen.effort, **reading_from(chosen))
    return {
        "graph": str(learned),
        "notes": list(map(reworded, [*learned.notes, *learned.warnings, *learned.conflicts])),
    }
