"""`ctfcalc separated`: whether the graph implies a statement, or else an open path."""

import argparse

from ctfcalc.cli.options import add_graph_options, add_output_options, emit, graph_from

NETWORKS = ("amwn", "twin", "swig", "kplet", "kplet-excluded", "counterfactual")
EXAMPLE = """example:
  ctfcalc separated "Y[X=x] _||_ X | Z" -g "Z -> X -> Y; Z -> Y\""""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLE
    parser.add_argument("statement", help='such as "Y[X=x] _||_ X | Z"')
    summary = "the construction to test on; only the default, amwn, finds every independence"
    parser.add_argument("--network", choices=NETWORKS, type=str.lower, default="amwn", help=summary)
    add_graph_options(parser)
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc import api

    emit(api.separated(arguments.statement, graph_from(arguments), arguments.network), arguments)
    return 0
