"""`ctfcalc batch`: a stream of problems in, and their answers out in the same order."""

import argparse
import os
import sys
import warnings
from contextlib import ExitStack, closing
from functools import partial
from typing import BinaryIO

from ctfcalc.cli.files import is_stream, reserved
from ctfcalc.cli.identify import add_proof_options
from ctfcalc.cli.options import add_parallel_options
from ctfcalc.errors import InputError
from ctfcalc.formats.files import opened

LONGEST_LIMIT = 1e6  # seconds
EXAMPLE = """a line of the file:
  {"id": "ett", "graph": "Z -> X -> Y; Z -> Y", "query": "P(Y[X=1]=1 | X=0)", "available": ["obs"]}"""


def seconds(text: str) -> float:
    if not 0 < float(text) <= LONGEST_LIMIT:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0 and up to a million, not {text}")
    return float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLE
    parser.add_argument("problems", help="a file of JSON lines, or - for standard input")
    parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE.partial, and rename that at the end")
    parser.add_argument("--resume", action="store_true", help="continue an interrupted run; needs -o")
    group = add_proof_options(parser)
    summary = 'say what would turn a "no" into a "yes", and try binary variables'
    group.add_argument("--remedies", action="store_true", help=summary)
    summary = "answer unknown when one problem takes longer"
    group.add_argument("--time-limit", type=seconds, metavar="SECONDS", help=summary)
    add_parallel_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc.cli.batch.answers import answer_file, draft_of
    from ctfcalc.cli.batch.problems import Request, answer_line, problem_lines
    from ctfcalc.parallel import ordered_map, progress

    request = Request(not arguments.no_derivation, arguments.effort, arguments.countermodels, arguments.remedies)
    path = None if arguments.output == "-" else arguments.output
    if arguments.resume and (not path or is_stream(path)):
        raise InputError("--resume needs the file of answers", "Add -o FILE, as in the interrupted run.")
    with ExitStack() as stack:
        if path and not is_stream(path):
            stack.enter_context(reserved(draft_of(path)))
        source = stack.enter_context(opened(arguments.problems))
        total = None
        if sys.stderr.isatty() and os.path.isfile(arguments.problems):
            total = sum(1 for _ in problem_lines(source))
            source.seek(0)
        problems = problem_lines(source)
        sink: BinaryIO = sys.stdout.buffer
        done = errors = 0
        if path and is_stream(path):
            sink = stack.enter_context(open(path, "ab"))
        elif path:
            sink, done = stack.enter_context(answer_file(path, problems, request, arguments.resume))
        solve = partial(answer_line, request=request, time_limit=arguments.time_limit)
        answers = stack.enter_context(closing(ordered_map(solve, problems, arguments.jobs, arguments.scheduler)))
        shown = answers if sink.isatty() else progress(answers, "batch", total and total - done, " problems")
        for answer, is_error in shown:
            sink.write(answer.encode())
            sink.flush()
            errors += is_error
    if errors:
        warnings.warn(f"{errors} of the answers {'is an error' if errors == 1 else 'are errors'}", stacklevel=1)
    return 0
