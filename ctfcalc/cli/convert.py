"""ctfcalc convert: write a graph in another format."""

import argparse
import os
import warnings

from ctfcalc.cli.files import write_output
from ctfcalc.cli.options import add_graph_options, graph_from
from ctfcalc.errors import InputError
from ctfcalc.formats.graph_files import read_graph
from ctfcalc.formats.graph_writers import EXTENSIONS, WRITERS, write_graph
from ctfcalc.formats.matrices import CODINGS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the graph, given as for -g")
    add_graph_options(parser, required=False)
    summary = "the format to write: text, unless the name of -o says otherwise"
    parser.add_argument("--to", choices=WRITERS, type=str.lower, help=summary)
    parser.add_argument("-o", "--output", metavar="FILE", help="write to a file: .txt, .dagitty, .dot or .gv")
    parser.add_argument("--coding", choices=CODINGS, type=str.lower, help="how the file's adjacency matrix is coded")


def run(arguments: argparse.Namespace) -> int:
    if (arguments.file is None) == (arguments.graph is None):
        raise InputError("convert takes one graph", "Write, for example: ctfcalc convert study.dagitty --to dot")
    arguments.graph = arguments.graph if arguments.file is None else arguments.file
    extension = os.path.splitext(arguments.output or "")[1].lower()
    if not (target := arguments.to or EXTENSIONS.get(extension)):
        fix = f"Give --to {', '.join(WRITERS)}. For a picture use ctfcalc draw."
        raise InputError(f"graphs are not written as {extension}", fix)
    if arguments.coding:  # -g takes no coding, so pass the graph on as text that keeps its marks
        arguments.graph = write_graph(read_graph(arguments.graph, arguments.coding), "dot")
    graph = graph_from(arguments)
    if target == "text":
        lost = [mark for mark in ("exposures", "outcomes", "adjusted", "positions", "domains") if getattr(graph, mark)]
        if lost:
            warnings.warn(
                f"graph text leaves out these marks, which DAGitty and DOT keep: {', '.join(lost)}", stacklevel=1
            )
    write_output(arguments.output, write_graph(graph, target))
    return 0
