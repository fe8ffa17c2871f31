"""`ctfcalc constraints`: the independences, equalities and inequalities that a graph implies for the data."""

import argparse

from ctfcalc.cli.options import (
    add_assumption_options,
    add_graph_options,
    add_output_options,
    emit,
    graph_from,
    premises_from,
)

EXAMPLES = """examples:
  ctfcalc constraints -g "A -> B -> C -> D; B <-> D"
  ctfcalc constraints -g "Z -> X -> Y; X <-> Y" --binary --no-derivation"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_graph_options(parser)
    add_assumption_options(parser)
    parser.add_argument("--no-derivation", action="store_true", help="leave the proofs out; they are still checked")
    add_output_options(parser, derivations=True)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc import api

    graph = graph_from(arguments)
    emit(
        api.constraints(graph, premises=premises_from(arguments, graph), derive=not arguments.no_derivation), arguments
    )
    return 0
