"""The prompt in a terminal: line editing, history and completion."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from ctfcalc.cli.prompt.commands import COMMANDS
from ctfcalc.cli.prompt.rules import APPLIED, CLAUSES
from ctfcalc.cli.prompt.sheet import one_line
from ctfcalc.grammar.effects import EFFECTS
from ctfcalc.render.formats import FORMATS
from ctfcalc.render.style import NOTATIONS
from ctfcalc.terms.explicit import variable_text

if TYPE_CHECKING:
    from ctfcalc.cli.prompt.session import Session

LAST_WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[^"\w]|\w++(?!\Z))*+(.*)', re.DOTALL)
TAKE_FILES = ("load", "save", "export", "graph")
FIRST_ARGUMENTS: dict[str, Iterable[str]] = {
    "help": COMMANDS,
    "apply": APPLIED,
    "notation": NOTATIONS,
    "export": FORMATS,
    "forget": ("domain", "monotonic", "binary", "define"),
}


def private_file(name: str) -> Path:
    """A file in the user's state folder that nobody else can read. It is made if it is missing."""
    folder = platformdirs.user_state_path("ctfcalc", appauthor=False)
    if not folder.is_absolute():
        raise FileNotFoundError("there is no home folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.close(os.open(folder / name, os.O_RDWR | os.O_CREAT, 0o600))
    os.chmod(folder / name, 0o600)
    return folder / name


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):  # a full disk must not stop the work
            private_file(os.path.basename(os.fsdecode(self.filename)))
            super().store_string(string)


def history() -> History:
    try:
        return _History(private_file("history"))
    except (OSError, RuntimeError):
        print("History is kept only until you leave: your state folder cannot be written.", file=sys.stderr)
        return InMemoryHistory()


def _matching(word: str, choices: Iterable[str]) -> list[Completion]:
    """Letter case counts only if some choice has the same."""
    start = word.lstrip('"')
    alike = [choice for choice in dict.fromkeys(choices) if choice.lstrip('"').casefold().startswith(start.casefold())]
    exact = [choice for choice in alike if choice.lstrip('"').startswith(start)]
    return [Completion(choice, -len(word)) for choice in exact or alike]


class Completions(Completer):
    def __init__(self, session: Session) -> None:
        self.session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed, state = document.current_line_before_cursor.lstrip(), self.session.state
        name, space, rest = typed.partition(" ")
        name, rest = name.lower().removesuffix("!"), rest.lstrip()
        word = LAST_WORD.match(typed)[1]  # type: ignore[index]
        variables = list(map(variable_text, state.sheet.graph.variables))
        effects = [f"{effect.name}(" for effect in EFFECTS.values()]
        if typed.rstrip() == "=" and state.current is not None:
            last = one_line(state.sheet.questions[state.current].bodies[-1])
            yield Completion(last if space else f" {last}")
        elif typed == word:
            yield from _matching(word, [*COMMANDS, *effects, *variables])
        elif space and name in FIRST_ARGUMENTS and rest == word:
            yield from _matching(word, FIRST_ARGUMENTS[name])
        elif name not in TAKE_FILES or name == "graph":
            extra = {"apply": CLAUSES, "available": ("obs", "all", "do("), "derive": effects}
            yield from _matching(word, [*variables, *extra.get(name, () if name in COMMANDS else effects)])
        if space and name in TAKE_FILES:
            first, space, path = rest.partition(" ")
            path = path if name == "export" and space and first in FORMATS else rest
            paths = PathCompleter(expanduser=True).get_completions(Document(path.lstrip('"')), complete_event)
            for each in paths:
                yield Completion(each.text + "/" * each.display_text.endswith("/"), 0, each.display)


def line_editor(session: Session) -> PromptSession[str]:
    return PromptSession(history=history(), completer=Completions(session), complete_while_typing=False)
