"""ctfcalc draw: a graph, or the network behind a statement."""

import argparse
import os
import sys

from ctfcalc import api
from ctfcalc.cli.files import write_output
from ctfcalc.cli.options import (
    add_assumption_options,
    add_graph_options,
    add_notation_options,
    graph_from,
    premises_from,
    style_from,
)
from ctfcalc.errors import InputError
from ctfcalc.graphs.constructions import CONSTRUCTIONS

EXTENSIONS = {".svg": "svg", ".tikz": "tikz", ".tex": "latex", ".pdf": "pdf"}  # each is a method of `Drawing`


def configure(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    summary = 'a separation statement, or some events, as in "Y[X=x] _||_ X | Z"; with none, the graph is drawn'
    subject.add_argument("statement", nargs="?", help=summary)
    subject.add_argument("--obstacle", metavar="QUERY", help="mark on the graph why this query is not identifiable")
    summary = "the construction to draw (default: amwn)"
    parser.add_argument("--network", choices=list(CONSTRUCTIONS), type=str.lower, default="amwn", help=summary)
    add_graph_options(parser)
    add_assumption_options(parser)
    group = parser.add_argument_group("output")
    summary = "svg, unless the name of -o says otherwise; tikz is a fragment, and latex a whole document"
    group.add_argument("--format", choices=list(EXTENSIONS.values()), type=str.lower, help=summary)
    group.add_argument("-o", "--output", metavar="FILE", help=f"write to a file: {', '.join(EXTENSIONS)}")
    add_notation_options(group)


def _format(arguments: argparse.Namespace) -> str:
    extension = os.path.splitext(arguments.output or "")[1].lower() or ".svg"
    if not arguments.format and extension not in EXTENSIONS:
        raise InputError(f"cannot draw into a {extension} file", f"Choose from {', '.join(EXTENSIONS)}.")
    return str(arguments.format or EXTENSIONS[extension])


def run(arguments: argparse.Namespace) -> int:
    format, graph, obstacle = _format(arguments), graph_from(arguments), None
    if arguments.obstacle:
        answer = api.identify(arguments.obstacle, graph, premises=premises_from(arguments, graph), derive=False)
        if (obstacle := answer.witness) is None:
            raise InputError(f"the query has no obstacle to mark: its verdict is {answer.verdict}", "Drop --obstacle.")
    drawing = api.draw(graph, arguments.statement, arguments.network, obstacle, **style_from(arguments, graph))
    write_output(arguments.output, getattr(drawing, format)())
    print(drawing.caption, file=sys.stderr)
    return 0
