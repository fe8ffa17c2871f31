"""`ctfcalc fit`: tests of the constraints that a graph implies."""

import argparse

from ctfcalc.cli.options import add_graph_options, add_output_options, emit, graph_from
from ctfcalc.cli.table_options import add_table_options, table_from
from ctfcalc.errors import InputError

EXAMPLES = """example:
  ctfcalc fit -g "Z -> X -> Y" --data study.csv"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    table = parser.add_mutually_exclusive_group(required=True)
    table.add_argument("table", nargs="?", help="a table of observations")
    table.add_argument("--data", metavar="FILE", help="the same, as `estimate` takes it")
    add_graph_options(parser)
    group = parser.add_argument_group("tests")
    group.add_argument("--test", help="as in discover (default: haldane on categories, and else nonlinear)")
    group.add_argument("--alpha", type=float, default=0.05, help="the level for all tests together (default: 0.05)")
    add_table_options(parser)
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc.estimation.fit.testing import fit

    path = arguments.table or arguments.data
    if path == arguments.graph == "-":
        raise InputError("standard input can hold only one of the graph and the table", "Give the other as a file.")
    emit(fit(graph_from(arguments), table_from(arguments, path), alpha=arguments.alpha, test=arguments.test), arguments)
    return 0
