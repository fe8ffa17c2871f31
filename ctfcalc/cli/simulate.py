"""`ctfcalc simulate`: a table from a random model of a graph."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ctfcalc.cli.files import write_output
from ctfcalc.cli.options import add_assumption_options, add_graph_options, count, graph_from, premises_from
from ctfcalc.errors import InputError
from ctfcalc.formats.delimited import guarded

if TYPE_CHECKING:
    import numpy as np

PADDING = b"\xff"  # no UTF-8 text holds this byte
BLOCK = 2**24  # bytes that are laid out at once


def configure(parser: argparse.ArgumentParser) -> None:
    add_graph_options(parser)
    parser.add_argument("--rows", type=count, default=1000, metavar="N", help="the size of the sample (1000)")
    parser.add_argument("--do", action="append", default=[], metavar="X=1", help="set a variable; may be repeated")
    summary = 'sample from a population that the graph names with "differs", not from the target'
    parser.add_argument("--population", default="", metavar="NAME", help=summary)
    parser.add_argument("--seed", type=count, default=0, help="chooses the model and the sample (0)")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the CSV to a file")
    add_assumption_options(parser, available=False)


def _cell(text: str) -> str:
    """A field of a CSV file that a spreadsheet does not run as a formula."""
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"\t\r\n') else text


def _csv(domains: Mapping[str, Sequence[str]], columns: Mapping[str, np.ndarray], rows: int) -> Iterator[bytes]:
    """Fields are padded to one width, so that whole columns are written at once. Then the padding is dropped."""
    import numpy as np

    yield (",".join(map(_cell, columns)) + "\n").encode("utf-8", "backslashreplace")
    spellings = {}
    for variable, end in zip(columns, [","] * (len(columns) - 1) + ["\n"], strict=True):
        fields = [(_cell(value) + end).encode("utf-8", "backslashreplace") for value in domains[variable]]
        width = max(map(len, fields))
        spellings[variable] = np.array([list(field.ljust(width, PADDING)) for field in fields], np.uint8)
    step = 1 + BLOCK // sum(table.shape[1] for table in spellings.values())
    for start in range(0, rows, step):
        block = [spellings[variable].take(codes[start : start + step], 0) for variable, codes in columns.items()]
        yield np.hstack(block).tobytes().translate(None, PADDING)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc.models.studies import draw_study

    graph = graph_from(arguments)
    if not graph.measured:
        raise InputError("the graph has no measured variable", 'Give one, as in -g "X -> Y".')
    premises, do = premises_from(arguments, graph), ", ".join(arguments.do) or None
    cells, columns = draw_study(graph, premises, arguments.rows, do, arguments.population, arguments.seed)
    write_output(arguments.output, b"".join(_csv(cells, columns, arguments.rows)).decode())
    return 0
