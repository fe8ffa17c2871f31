"""`ctfcalc check`: which rules lead from each line of a derivation to the next, or why none does."""

import argparse

from ctfcalc.cli.options import add_output_options, emit
from ctfcalc.cli.run import add_problem_options, problem_from

EXAMPLES = """examples:
  ctfcalc check derivation.ctf
  ctfcalc check derivation.ctf -o annotated.tex

The exit status is 1 if a line is wrong or could not be justified."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_problem_options(parser)
    add_output_options(parser)
    parser.set_defaults(notation=None)


def run(arguments: argparse.Namespace) -> int:
    from ctfcalc.formats.files import located, name_of
    from ctfcalc.proofs.checking.report import check

    with located(name_of(arguments.file)):
        report = check(problem_from(arguments))
    arguments.notation = arguments.notation or ("do" if report.uses_do else "subscript")
    emit(report, arguments)
    return 0 if report else 1
