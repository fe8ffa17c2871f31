"""`ctfcalc estimate`: a query's number from data, or bounds on it."""

import argparse
import os
import re
from typing import Any

from ctfcalc.cli.options import (
    add_assumption_options,
    add_graph_options,
    add_output_options,
    add_parallel_options,
    count,
    emit,
    graph_from,
    premises_from,
    style_from,
)
from ctfcalc.cli.table_options import add_table_options, pairs, reading_from
from ctfcalc.errors import InputError

EXAMPLES = """examples:
  ctfcalc estimate "ATE(X, Y)" -g "Z -> X -> Y; Z -> Y" --data study.csv
  ctfcalc estimate "ETT(qsmk, wt82_71)" -g graph.txt --data nhefs.csv
  ctfcalc estimate "PN(X, Y)" -g "X -> Y; X <-> Y" --data study.csv --data "do(X)=trial.csv" --counts n"""
LABELLED = re.compile(r"\s*((?:obs|(?:do|P(?:@[^(]*)?)\s*\(.*?\))(?:\s*@[^=]*?)?)\s*=\s*(.+)", re.I | re.S)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("query", nargs="?", help='such as "ATE(X, Y)"; by default the effect that the graph marks')
    summary = 'a table of observations, or with a label as in "do(X)@trial=FILE" any other; may be repeated'
    parser.add_argument("--data", action="append", required=True, metavar="FILE", help=summary)
    add_graph_options(parser)
    add_estimation_options(parser)
    add_assumption_options(parser, available=False)
    add_table_options(parser)
    add_parallel_options(parser)
    add_output_options(parser, derivations=True)


def add_estimation_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("estimation")
    summary = "by default a discrete table is counted, and any other gets the doubly robust estimator"
    estimators = ("auto", "robust", "regression", "counting")
    group.add_argument("--estimator", choices=estimators, default="auto", type=str.lower, help=summary)
    summary = "the learners; by default cross-validation chooses among lines, splines, products and boosted trees"
    models = ("flexible", "linear", "logistic", "splines", "boosting")
    group.add_argument("--model", choices=models, type=str.lower, help=summary)
    group.add_argument("--cluster", metavar="COLUMN", help="rows that share its value are not independent")
    summary = "gaps that the graph does not explain are at random, or their rows are dropped (default: random)"
    group.add_argument("--gaps", choices=("random", "drop"), default="random", type=str.lower, help=summary)
    summary = "say how strong a hidden confounder would have to be to explain the effect away"
    group.add_argument("--sensitivity", action="store_true", help=summary)
    summary = "or what one could do with these shares in the outcome and the treatment, such as 0.05 0.03"
    group.add_argument("--strength", type=float, nargs=2, metavar=("OUTCOME", "TREATMENT"), help=summary)
    summary = "with --estimator regression, fit each value of the treatment apart, as the robust estimator does"
    group.add_argument("--interactions", action="store_true", help=summary)
    summary = "cut a column into so many bins of equal size, numbered from 1"
    group.add_argument("--bins", action="append", default=[], metavar="COLUMN=N", help=summary)
    group.add_argument("--cuts", action="append", default=[], metavar="COLUMN=A,B", help="or cut it at these points")
    group.add_argument(
        "--draws", type=count, metavar="N", help="of the bootstrap; 0 gives no interval (default: up to 1000)"
    )
    group.add_argument("--level", type=float, default=0.95, help="of the interval (default: 0.95)")
    group.add_argument("--seed", type=count, default=0, metavar="N", help="of the folds and draws (default: 0)")
    group.add_argument("--no-derivation", action="store_true", help="show the estimand without its proof")


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc.estimation.estimate import estimate

    files = _files(arguments.data)
    if [*files.values(), arguments.graph].count("-") > 1:
        raise InputError("standard input can hold only one of the graph and the tables", "Give the others as files.")
    graph = graph_from(arguments)
    style_from(arguments, graph)  # refuses a bad style before the work, not after it
    result = estimate(
        arguments.query,
        graph,
        files,
        premises=premises_from(arguments, graph),
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        **estimation_from(arguments),
        **reading_from(arguments),
    )
    emit(result, arguments)
    return 0


def estimation_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `estimate` that `add_estimation_options` gives."""
    same = ("estimator", "cluster", "gaps", "model", "interactions", "draws", "level", "seed")
    chosen = {name: getattr(arguments, name) for name in same}
    chosen["sensitivity"] = arguments.strength or arguments.sensitivity
    return chosen | {"bins": _bins(arguments), "derive": not arguments.no_derivation}


def _files(texts: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for text in texts:
        labelled = None if os.path.exists(text) else LABELLED.fullmatch(text)
        label, path = (labelled[1], os.path.expanduser(labelled[2])) if labelled else ("obs", text)
        label = "obs" if label.lower() == "obs" else label
        if label in files:
            raise InputError(f"there are two tables for {label}", 'Mark an experiment, as in --data "do(X)=trial.csv".')
        files[label] = path
    return files


def _bins(arguments: argparse.Namespace) -> dict[str, Any]:
    bins: dict[str, Any] = {
        name: text.split(",") for name, text in pairs(arguments.cuts, "--cuts", "age=30,50").items()
    }
    for name, text in pairs(arguments.bins, "--bins", "age=4").items():
        if not text.isdecimal():
            raise InputError(
                f"--bins takes a number of bins, not {text}", f'For cut points write --cuts "{name}={text}".'
            )
        if name in bins:
            raise InputError(f"{name} has both --bins and --cuts", "Choose one.")
        bins[name] = int(text)
    return bins
