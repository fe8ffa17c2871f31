"""The entry point. It loads only the command that is asked for, and turns every way of ending into a status."""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ctfcalc.cli.collector import collect_seldom
from ctfcalc.cli.files import discard_output, reserved
from ctfcalc.errors import InputError, suggestion

BAD_INPUT, OUR_FAULT, INTERRUPTED, CLOSED_PIPE = 2, 70, 130, 141

# Each command is a module of this package, with `configure(parser)` and `run(arguments) -> int`.
# One that writes a file calls its option `output`, which is guarded here.
COMMANDS = {
    "identify": "decide whether a query is identifiable, and derive its estimand",
    "bounds": "bound a query by formulas in the available data, with proofs",
    "constraints": "list the independences, equalities and inequalities that a graph implies",
    "separated": "test whether the graph implies an independence among counterfactuals",
    "adjust": "list the adjustment sets of an effect, or judge your own",
    "check": "check a derivation that you wrote, line by line",
    "run": "answer everything in a problem file",
    "batch": "answer many problems, one JSON object on each line",
    "discover": "learn a graph from a table, with PC or FCI",
    "estimate": "estimate or bound a query from data",
    "fit": "test the constraints that a graph implies against a table",
    "simulate": "sample a table from a random model of a graph",
    "draw": "draw a graph, or the network behind a statement",
    "convert": "write a graph in another tool's format",
    "prompt": "work interactively",
    "serve": "draw, ask, prove and estimate on a page in your browser",
}
INTERACTIVE = ("prompt", "serve")  # they wait for the user, and show the progress of each job themselves
EXAMPLE = """example:
  ctfcalc identify "P(y_x | x')" -g "Z -> X -> Y; Z -> Y"

"ctfcalc COMMAND --help" lists a command's options."""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"ctfcalc {version('ctfcalc')}")
        parser.exit()


def _overview() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="ctfcalc",
        usage="ctfcalc COMMAND [options]",
        description=f"Identify counterfactual queries, with machine-checked derivations.\n\ncommands:\n{commands}",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


def _run(words: Sequence[str]) -> int:
    if not words or words[0].startswith("-") or words[0] == "help":
        overview = _overview()
        overview.parse_known_args(["--help"] if "help" in words[:1] else words[:1])
        overview.print_help(sys.stderr)
        return BAD_INPUT
    name, *options = words
    if name not in COMMANDS:
        fix = 'Put a command first, as in: ctfcalc identify "P(y_x)" -g "X -> Y"'
        raise InputError(f"there is no command {name!r}", suggestion(name, COMMANDS) if name.isalpha() else fix)
    command = import_module(f"ctfcalc.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"ctfcalc {name}",
        description=f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.configure(parser)
    arguments = parser.parse_args(options)
    with reserved(getattr(arguments, "output", None)):
        if name in INTERACTIVE or not (sys.stderr and sys.stderr.isatty()):
            return int(command.run(arguments))
        from ctfcalc.cli.status import status_line

        with status_line(name):
            return int(command.run(arguments))


def report(kind: str, message: object) -> None:
    inert = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(message))
    print(f"ctfcalc: {kind}: {inert}", file=sys.stderr)


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        discard_output()
        raise


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # a process of our own: when told to end, stop the workers and remove drafts first
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        collect_seldom()
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 (it is None if it was closed)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: report("warning", message)
            try:
                return _run(sys.argv[1:] if argv is None else argv)
            finally:
                _flush_output()
    except InputError as error:
        report("error", error)
    except BrokenPipeError:
        return CLOSED_PIPE
    except OSError as error:
        report("error", f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except (MemoryError, RecursionError):
        report("error", "the input is too large or too deeply nested for this machine")
    except KeyboardInterrupt:
        print("ctfcalc: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        report(
            "internal error",
            f"{type(error).__name__}: {error!s:.300}\nSet PYTHONDEVMODE=1 to see where, and report it.",
        )
        return OUR_FAULT
    return BAD_INPUT
