"""`ctfcalc bounds`: the least and the greatest value of a query, as formulas in the available data."""

import argparse

from ctfcalc.cli.options import (
    add_assumption_options,
    add_graph_options,
    add_output_options,
    emit,
    graph_from,
    premises_from,
    style_from,
)

EXAMPLES = """examples:
  ctfcalc bounds "PNS(X, Y)" -g "X -> Y; X <-> Y" --binary --available "obs, do(X)"
  ctfcalc bounds "ATE(X, Y)" -g "Z -> X -> Y; X <-> Y" --binary --no-derivation -o bounds.tex"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("query", nargs="?", help='such as "ATE(X, Y)"; by default the effect that the graph marks')
    add_graph_options(parser)
    add_assumption_options(parser)
    parser.add_argument("--no-derivation", action="store_true", help="leave the proofs out; they are still checked")
    add_output_options(parser, derivations=True)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc import api

    graph = graph_from(arguments)
    style_from(arguments, graph)  # refuses a bad style before the work, not after it
    premises = premises_from(arguments, graph)
    emit(api.bounds(arguments.query, graph, premises=premises, derive=not arguments.no_derivation), arguments)
    return 0
