"""`ctfcalc prompt`: edit a graph, ask queries and derive by hand, a line at a time."""

from __future__ import annotations

import _thread
import argparse
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ctfcalc.cli.files import write_atomically
from ctfcalc.cli.main import BAD_INPUT, OUR_FAULT, report
from ctfcalc.cli.options import add_graph_options, add_notation_options, graph_from
from ctfcalc.cli.status import status_line
from ctfcalc.cli.time_limit import RETRY_SECONDS, is_importing
from ctfcalc.errors import InputError

if TYPE_CHECKING:
    from ctfcalc.cli.prompt.session import Session

PROMPT, MORE = "ctf> ", "...> "
EXAMPLES = """examples:
  ctfcalc prompt -g "Z -> X -> Y; Z -> Y"
  ctfcalc prompt work.ctf
  ctfcalc prompt < commands.txt"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("file", nargs="?", help="a problem file to carry on with")
    add_graph_options(parser, required=False)
    add_notation_options(parser.add_argument_group("output"))
    parser.set_defaults(notation="")


def _opened(arguments: argparse.Namespace) -> Session:
    from ctfcalc.cli.prompt.session import Session
    from ctfcalc.cli.prompt.sheet import Sheet
    from ctfcalc.cli.prompt.state import PromptState

    if arguments.graph == "-":
        raise InputError("the prompt reads its commands from standard input", "Give -g a file or the graph's text.")
    if arguments.graph is None and (arguments.edge or arguments.latent):
        raise InputError("--edge and --latent need a graph", "Add -g, or change the graph at the prompt.")
    if arguments.graph is not None and arguments.file:
        raise InputError("a problem file has its own graph", "Give either -g or the file.")
    sheet = Sheet() if arguments.graph is None else Sheet().with_graph(graph_from(arguments))[0]
    state = PromptState(sheet, notation=arguments.notation, symbols=tuple(arguments.symbol))
    state.style(graph=None if arguments.graph is None else sheet.graph)  # refuses a bad notation or symbol
    return Session(state, arguments.file)


def _commands(session: Session, read: Callable[[str], str]) -> Iterator[str]:
    """The commands in one entry, which has several lines if it was pasted. `graph {` reads on to its brace."""
    from ctfcalc.cli.prompt.session import is_open

    command = ""
    while True:
        try:
            entry = read(MORE if command else PROMPT)
        except EOFError:
            if not command:
                raise
            yield command
            return
        for line in entry.split("\n"):
            command += line + "\n"
            if not is_open(command):
                yield command
                if session.is_over:
                    return
                command = ""
        if not command:
            return


def _carry_out(session: Session, command: str) -> int:
    """The command's status. No error gets past here."""
    try:
        with status_line("prompt"):
            shown = session.execute(command)
    except InputError as error:
        report("error", error)
        return BAD_INPUT
    except Exception as error:
        report("internal error", f"{type(error).__name__}: {error!s:.300}\nNothing was changed. Please report it.")
        return OUR_FAULT
    if shown:
        print(shown, flush=True)
    return 0


def _piped_line(prompt: str) -> str:
    """The line is echoed, so that the output reads as a session does."""
    from ctfcalc.render.text import inert

    if not (raw := sys.stdin.buffer.readline()):
        raise EOFError
    line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
    if line.strip():
        print(prompt + inert(line.replace("\t", " ")), flush=True)
    return line


def _run_piped(session: Session) -> int:
    worst = 0
    with suppress(EOFError):
        while not session.is_over:
            for command in _commands(session, _piped_line):
                worst = max(worst, _carry_out(session, command))
    if session.has_unsaved_work:
        print("Not everything was saved.", file=sys.stderr)
    return worst


@contextmanager
def _patient_interrupts() -> Iterator[None]:
    """Ctrl-C waits for an import to end, since half a library would stay broken for the rest of the session."""

    def interrupt(*_: object) -> None:
        if not is_importing(threading.get_ident()):
            raise KeyboardInterrupt
        threading.Timer(RETRY_SECONDS, _thread.interrupt_main).start()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _keep_unsaved(session: Session) -> None:
    from ctfcalc.cli.prompt.terminal import private_file

    text = session.files.rescued(session.state)
    try:
        write_atomically(path := private_file(f"unsaved-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.ctf"), text)
    except (OSError, RuntimeError, InputError):
        print(f"Your work was not saved, and no copy could be kept. Here it is:\n\n{text}", file=sys.stderr)
    else:
        print(f"Your work was not saved. A copy is in {path}", file=sys.stderr)


def _run_in_terminal(session: Session) -> int:
    from ctfcalc.cli.prompt.terminal import line_editor

    if hasattr(signal, "SIGHUP"):  # a closed window loses nothing either
        signal.signal(signal.SIGHUP, lambda number, _: sys.exit(128 + number))
    read = line_editor(session).prompt
    print('Type "help" to see what you can do. Ctrl-D leaves.')
    try:
        with _patient_interrupts(), suppress(EOFError):
            while not session.is_over:
                with suppress(KeyboardInterrupt):
                    for command in _commands(session, read):
                        try:
                            _carry_out(session, command)
                        except KeyboardInterrupt:
                            print("\nStopped.", file=sys.stderr)
                            break
    finally:
        if session.has_unsaved_work:
            _keep_unsaved(session)
    return 0


def run(arguments: argparse.Namespace) -> int:
    session = _opened(arguments)
    if arguments.file:
        _carry_out(session, "show")
    return _run_in_terminal(session) if sys.stdin.isatty() else _run_piped(session)
