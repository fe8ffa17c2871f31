"""`ctfcalc run`: the answers to all the queries and statements of a problem file."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ctfcalc.cli.identify import add_proof_options
from ctfcalc.cli.options import add_output_options, emit, format_from, graph_from, style_from
from ctfcalc.cli.streaming import AnswerStream, is_streamed

if TYPE_CHECKING:
    from ctfcalc.grammar.problem_file import ProblemFile

EXAMPLES = """examples:
  ctfcalc run problem.ctf
  ctfcalc run problem.ctf -g other.dagitty -o answers.tex"""


def add_problem_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a problem file, or - for standard input")
    parser.add_argument("-g", "--graph", help="graph text or a file, to use in place of the problem's own graph")
    parser.set_defaults(edge=[], latent=[])


def problem_from(arguments: argparse.Namespace) -> ProblemFile:
    from ctfcalc.identification.problem_files import read_problem

    source = arguments.file if arguments.file == "-" else Path(arguments.file)
    return read_problem(source, None if arguments.graph is None else graph_from(arguments))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_problem_options(parser)
    group = add_proof_options(parser)
    summary = 'say what would turn a "no" into a "yes" (default: yes, except in JSON)'
    group.add_argument("--remedies", action=argparse.BooleanOptionalAction, help=summary)
    add_output_options(parser, derivations=True)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc import api
    from ctfcalc.formats.files import located, name_of

    problem, format = problem_from(arguments), format_from(arguments)
    style_from(arguments, problem.graph)  # refuses a bad style before the work, not after it
    stream = AnswerStream(arguments) if is_streamed(arguments) else None
    with located(name_of(arguments.file)):
        answers = api.run_lazily(
            problem,
            derive=not arguments.no_derivation,
            effort=arguments.effort,
            countermodels=arguments.countermodels or format in ("html", "pdf"),
            remedies=format != "json" if arguments.remedies is None else arguments.remedies,
            on_verdict=stream.write_verdict if stream else None,
        )
        if stream:
            stream.write_answers(answers)
            return 0
        finished = list(answers)
    emit(finished, arguments)
    return 0
