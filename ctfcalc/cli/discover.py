"""`ctfcalc discover`: learn a graph from a table, and print it as graph text."""

import argparse
import csv
import json
import os
import warnings
from dataclasses import replace
from typing import Any

from ctfcalc.cli.files import write_output
from ctfcalc.cli.options import add_parallel_options, count, format_from
from ctfcalc.cli.table_options import add_table_options, table_from
from ctfcalc.errors import InputError
from ctfcalc.formats.graph_writers import EXTENSIONS, WRITERS, write_graph

FORMATS = (*WRITERS, "json")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'example:\n  ctfcalc discover table.csv | ctfcalc identify "P(y | do(x))" -g -'
    parser.add_argument("table", help="a table, or - for standard input; with --test oracle, a graph")
    add = parser.add_argument_group("search").add_argument
    add("--method", choices=["pc", "fci"], default="pc", type=str.lower, help="fci allows hidden common causes")
    add("--test", type=str.lower, help="fisherz, haldane or mixed (by default, by type); nonlinear, g2, chi2 or oracle")
    add("--alpha", type=float, default=0.01, help="the level of each test (default 0.01); less gives fewer edges")
    add("--colliders", choices=["sepset", "conservative", "majority"], default="sepset", type=str.lower)
    add("--depth", type=count, metavar="N", help="condition on at most N variables")
    add("--effort", type=float, default=1, metavar="N", help="allow N times the usual number of tests, or inf")
    add("--exclude", action="append", default=[], metavar="A,B", help="leave these columns out")
    add("--bootstrap", type=count, default=0, metavar="N", help="give each edge's frequency in N resamples")
    add("--seed", type=count, default=0, help="of the bootstrap (default 0)")
    add = parser.add_argument_group("background knowledge").add_argument
    add("--knowledge", metavar="FILE", help="a Tetrad knowledge file")
    add("--tier", action="append", default=[], metavar="A,B", help="repeat it, earliest first")
    add("--require", action="append", default=[], metavar="EDGE", help='as in "A -> B"')
    add("--forbid", action="append", default=[], metavar="EDGE", help='"A -> B", or "A -- B" for both directions')
    add_table_options(parser)
    add_parallel_options(parser)
    add = parser.add_argument_group("output").add_argument
    add("--why", action="append", default=[], nargs=2, metavar=("A", "B"), help="explain an edge, or its absence")
    add("--format", choices=FORMATS, type=str.lower, help="text, unless the name of -o says otherwise")
    add("-o", "--output", metavar="FILE", help="write to a file")


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc import discovery

    foreign = EXTENSIONS.get(os.path.splitext(arguments.output or "")[1].lower())
    if (form := arguments.format or foreign or format_from(arguments)) not in FORMATS:
        raise InputError(
            f"discover writes {', '.join(FORMATS)}, and not {form}", "Write FILE.txt, then use ctfcalc draw."
        )
    if arguments.why and form not in ("text", "json"):
        raise InputError(f"{form} has no place for the reasons", "Drop --why, or write text or JSON.")
    learned = getattr(discovery, arguments.method)(
        _source(arguments),
        arguments.test,
        arguments.alpha,
        knowledge=_knowledge(arguments),
        exclude=[name for text in arguments.exclude for name in _names(text)],
        effort=arguments.effort,
        **{name: getattr(arguments, name) for name in ("colliders", "depth", "bootstrap", "seed", "jobs", "scheduler")},
    )
    reasons = [(a, b, learned.why(a, b)) for a, b in arguments.why]
    if conflicts := sum(1 for _ in learned.evidence.orientation.conflicts()):
        warnings.warn(f"conflicts among the directions: {conflicts:,}. The output lists them.", stacklevel=1)
    if form == "json":
        record = learned.record() | {"why": [{"between": [a, b], "because": text} for a, b, text in reasons]}
        write_output(arguments.output, json.dumps(record, ensure_ascii=False))
    elif form != "text":
        write_output(arguments.output, write_graph(learned, form))
    else:
        comments = [f"# {line}" for *_, text in reasons for line in text.splitlines()]
        write_output(arguments.output, "\n".join([str(learned), *comments]))
    return 0


def _names(text: str) -> list[str]:
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row if name.strip()]


def _source(arguments: argparse.Namespace) -> Any:
    if arguments.test != "oracle":
        return table_from(arguments, arguments.table)
    from ctfcalc.cli.options import graph_from

    return graph_from(argparse.Namespace(graph=arguments.table, edge=[], latent=[]))


def _knowledge(arguments: argparse.Namespace) -> Any:
    from ctfcalc.discovery import Knowledge, read_knowledge

    known = read_knowledge(arguments.knowledge) if arguments.knowledge else Knowledge()
    if known.tiers and arguments.tier:
        raise InputError("both the knowledge file and --tier give tiers", "Give them in one place.")
    return replace(
        known,
        tiers=known.tiers or [_names(text) for text in arguments.tier],
        required=[*known.required, *arguments.require],
        forbidden=[*known.forbidden, *arguments.forbid],
    )
