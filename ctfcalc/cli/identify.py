"""`ctfcalc identify`: the verdict on a query, with its estimand and derivation or its obstacle."""

import argparse

from ctfcalc.cli.options import (
    add_assumption_options,
    add_graph_options,
    add_output_options,
    count,
    emit,
    format_from,
    graph_from,
    premises_from,
    style_from,
)
from ctfcalc.cli.streaming import AnswerStream, is_streamed

EXAMPLES = """examples:
  ctfcalc identify "P(y_x | x')" -g "Z -> X -> Y; Z -> Y"
  ctfcalc identify "NDE(X, Y, W)" -g graph.dagitty --available obs --available "do(X)" -o proof.tex"""


def add_proof_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("what to work out")
    group.add_argument("--no-derivation", action="store_true", help="give only the verdict and an estimand")
    summary = "scales the search for a short proof (0: none) and the budget for a class of graphs (default: 1)"
    group.add_argument("--effort", type=count, default=1, metavar="N", help=summary)
    group.add_argument("--countermodels", action="store_true", help='prove a "no" with two models')
    return group


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("query", nargs="?", help='such as "P(y_x | x\')"; by default the effect that the graph marks')
    add_graph_options(parser)
    add_assumption_options(parser)
    group = add_proof_options(parser)
    summary = 'say what would turn a "no" into a "yes" (default: yes, except in JSON)'
    group.add_argument("--remedies", action=argparse.BooleanOptionalAction, help=summary)
    group.add_argument("--avoid", action="append", default=[], metavar="A,B", help="keep these out of the estimand")
    summary = "list up to N other estimands (default: 3)"
    group.add_argument("--alternatives", type=count, nargs="?", const=3, default=0, metavar="N", help=summary)
    summary = "judge this adjustment set; without one, judge the set that the graph marks or list the minimal ones"
    group.add_argument("--adjust", nargs="?", const=True, metavar="A,B", help=summary)
    add_output_options(parser, derivations=True)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc import api
    from ctfcalc.inputs import as_variables

    graph, format = graph_from(arguments), format_from(arguments)
    style_from(arguments, graph)  # refuses a bad style before the work, not after it
    premises = premises_from(arguments, graph)
    if arguments.adjust is not None:
        covariates = None if arguments.adjust is True else as_variables(arguments.adjust or [], graph)
        emit(
            api.adjust(arguments.query, graph, covariates, available=premises.available, avoid=arguments.avoid),
            arguments,
        )
        return 0
    stream = AnswerStream(arguments) if is_streamed(arguments) else None
    answer = api.identify(
        arguments.query,
        graph,
        premises=premises,
        derive=not arguments.no_derivation,
        effort=arguments.effort,
        avoid=arguments.avoid,
        alternatives=arguments.alternatives,
        countermodels=arguments.countermodels or format in ("html", "pdf"),
        remedies=format != "json" if arguments.remedies is None else arguments.remedies,
        on_verdict=stream.write_verdict if stream else None,
    )
    if stream:
        stream.write_answers([answer])
    else:
        emit(answer, arguments)
    return 0
