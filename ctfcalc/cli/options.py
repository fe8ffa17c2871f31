"""The groups of options that commands share, and what each group stands for."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
from typing import TYPE_CHECKING, Any

from ctfcalc.cli.files import write_output
from ctfcalc.errors import InputError, suggestion

if TYPE_CHECKING:
    from ctfcalc.graphs.graph import Graph
    from ctfcalc.terms.premises import Premises

EXTENSIONS = {".txt": "text", ".tex": "latex", ".json": "json", ".jsonl": "json", ".ctf": "ctf"}
EXTENSIONS |= {".html": "html", ".htm": "html", ".pdf": "pdf"}
FILE_NAME = re.compile(r'(?!.*(->|<-|--|o-o))[^\n;{}"#]*(\.[A-Za-z]\w*|[/\\][^\n;{}"]*)')
LONGEST_PATH = 4096
TERMINAL_LINES = 200  # the most of one derivation that a terminal gets without --full
NARROWEST = 40  # columns


def count(text: str) -> int:
    """The type of an option that takes a whole number from 0 up."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def add_graph_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("graph")
    group.add_argument("-g", "--graph", required=required, help="graph text, a file, or - for standard input")
    group.add_argument("--edge", action="append", default=[], help='add or settle an edge, as in "A -> B"')
    group.add_argument("--latent", action="append", default=[], metavar="U", help="treat variables as unmeasured")


def graph_from(arguments: argparse.Namespace) -> Graph:
    from ctfcalc.formats.graph_files import knowing_latent
    from ctfcalc.graphs.editing import with_edges, with_latent
    from ctfcalc.inputs import as_graph, as_variables

    with knowing_latent(arguments.latent):
        graph = _given_graph(arguments.graph)
    for text in arguments.edge:
        if not (edges := as_graph(text).edges):
            raise InputError(f"--edge {text!r} holds no edge", 'Write it in quotes, as in --edge "A -> B".')
        graph = with_edges(graph, edges)
    hidden = [text for text in arguments.latent if text not in graph.latent]
    return with_latent(graph, *as_variables(hidden, graph)) if hidden else graph


def _given_graph(given: str) -> Graph:
    from ctfcalc import api

    named_like_a_file = len(given) <= LONGEST_PATH and FILE_NAME.fullmatch(given)
    if given == "-" or (os.path.exists(os.path.expanduser(given)) and (named_like_a_file or not os.path.isdir(given))):
        return api.read_graph(given)
    if named_like_a_file:
        raise InputError(f"there is no file {given}", 'Check the name, or give the graph as text: -g "X -> Y".')
    return api.parse_graph(given)


def add_assumption_options(parser: argparse.ArgumentParser, available: bool = True) -> None:
    group = parser.add_argument_group("data and assumptions (each may be repeated)")
    if available:
        summary = 'a distribution that you have: obs (the default), "do(X)", all, or "P(Y | do(Z), W)"'
        group.add_argument("--available", action="append", default=[], metavar="DATA", help=summary)
    group.add_argument("--domain", action="append", default=[], metavar="X=0,1", help="declare a variable's values")
    group.add_argument("--binary", action="store_true", help="declare the values 0 and 1 for all other variables")
    summary = 'assume that raising X never lowers Y, as in "X -> Y", or never raises it: "X -> Y falls"'
    group.add_argument("--monotonic", action="append", default=[], metavar="EDGE", help=summary)
    summary = 'define a rule, a distribution or a coefficient, as in "g(L) = L > 200"'
    group.add_argument("--define", action="append", default=[], metavar="RULE", help=summary)


def premises_from(arguments: argparse.Namespace, graph: Graph) -> Premises:
    from ctfcalc.inputs import as_premises

    domains = arguments.domain + ["binary"] * arguments.binary
    return as_premises(
        graph, getattr(arguments, "available", None) or None, domains, arguments.monotonic, define=arguments.define
    )


def add_parallel_options(parser: argparse.ArgumentParser) -> None:
    """`arguments.jobs` and `arguments.scheduler`, as `parallel.ordered_map` takes them."""
    group = parser.add_argument_group("parallel work")
    group.add_argument("--jobs", type=int, default=1, metavar="N", help="use N processes, or -1 for every core")
    group.add_argument("--scheduler", metavar="ADDRESS", help="use the Dask cluster whose scheduler is there")


def add_output_options(parser: argparse.ArgumentParser, derivations: bool = False) -> None:
    group = parser.add_argument_group("output")
    if derivations:
        summary = f"on a terminal, print a derivation whole even if it has over {TERMINAL_LINES} lines"
        group.add_argument("--full", action="store_true", help=summary)
    formats = list(dict.fromkeys(EXTENSIONS.values()))
    group.add_argument("--format", choices=formats, type=str.lower, help="text, unless the name of -o says otherwise")
    group.add_argument("-o", "--output", metavar="FILE", help="write to a file; FILE.tex is a whole document")
    summary = "the width of a line: 80 characters, a length such as 8.5cm, or column for a paper in two columns"
    group.add_argument("--width", help=summary)
    add_notation_options(group)


def add_notation_options(group: argparse._ArgumentGroup) -> None:
    summary = "Y_x (the default), Y(x), Y^x or do; also spelled subscript, brackets, superscript"
    group.add_argument("--notation", default="subscript", help=summary)
    summary = "write a variable with your own symbol, as in qsmk=A, age=L_1 or dose=theta"
    group.add_argument("--symbol", action="append", default=[], metavar="NAME=SYMBOL", help=summary)


def format_from(arguments: argparse.Namespace) -> str:
    extension = os.path.splitext(arguments.output or "")[1].lower()
    return str(arguments.format or EXTENSIONS.get(extension, "text"))


def style_from(arguments: argparse.Namespace, graph: Graph | None = None) -> dict[str, Any]:
    """The keywords of `render`. With the graph, a symbol for a variable that it lacks is refused."""
    from ctfcalc.render.style import Style

    symbols = {}
    for text in arguments.symbol:
        variable, _, symbol = (part.strip() for part in text.rpartition("="))
        if not variable:
            raise InputError(f"--symbol {text!r} names no variable", "Write it as in --symbol qsmk=A.")
        if graph is not None and variable not in graph.variables:
            variable = variable.removeprefix('"').removesuffix('"')
            if variable not in graph.variables:
                raise InputError(
                    f"--symbol: the graph has no variable {variable}", suggestion(variable, graph.variables)
                )
        symbols[variable] = symbol
    style: dict[str, Any] = {"notation": arguments.notation, "symbols": symbols}
    if arguments.output and arguments.output != "-":
        style["standalone"] = True
    else:
        style["ascii"] = not (sys.stdout.encoding or "utf").lower().startswith("utf")
        if sys.stdout.isatty():
            if getattr(arguments, "format", None) in (None, "text", "ctf"):
                style["width"] = max(NARROWEST, shutil.get_terminal_size().columns - 1)
            if not getattr(arguments, "full", True):
                style["longest"] = TERMINAL_LINES
            style["bold"] = os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")
    if getattr(arguments, "width", None) is not None:
        style["width"] = arguments.width
    Style(**style)  # refuses a bad notation, symbol or width
    return style


def emit(result: Any, arguments: argparse.Namespace) -> None:
    """Write a result, or a list of them, where and how the output options say."""
    from ctfcalc.render.formats import render

    style = style_from(arguments, getattr(result, "graph", None))
    write_output(arguments.output, render(result, format_from(arguments), **style))
