"""`ctfcalc adjust`: the minimal adjustment sets of an effect, or the verdict on the user's own."""

import argparse

from ctfcalc.cli.options import add_graph_options, add_output_options, count, emit, graph_from, style_from

EXAMPLES = """examples:
  ctfcalc adjust "ATE(X, Y)" -g "A -> X -> Y; A -> B -> Y"
  ctfcalc adjust -g study.dagitty --adjust age,sex"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("query", nargs="?", help='such as "P(y | do(x))"; by default the effect that the graph marks')
    add_graph_options(parser)
    group = parser.add_argument_group("sets")
    summary = 'judge this set, or "" for the empty one; by default the set that the graph marks, if any'
    group.add_argument("--adjust", action="append", nargs="?", metavar="A,B", help=summary)
    group.add_argument("--avoid", action="append", default=[], metavar="A,B", help="list only sets without these")
    group.add_argument("--limit", type=count, metavar="N", help="list at most N sets (default: 100)")
    summary = 'a distribution that you have, as in identify: obs (the default), "do(X)@trial" or "P(Z)"'
    group.add_argument("--available", action="append", metavar="DATA", help=summary)
    add_output_options(parser, derivations=True)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc import api

    graph = graph_from(arguments)
    style_from(arguments, graph)  # refuses a bad style before the work, not after it
    given = [text for text in arguments.adjust or () if text is not None]
    covariates = [text for text in given if text.strip()] if given else None
    limit = {} if arguments.limit is None else {"limit": arguments.limit}
    result = api.adjust(
        arguments.query, graph, covariates, available=arguments.available, avoid=arguments.avoid, **limit
    )
    emit(result, arguments)
    return 0
