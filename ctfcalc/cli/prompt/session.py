"""A session at the prompt, apart from any terminal: lines go in and text comes out."""

from __future__ import annotations

import re
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

from ctfcalc.cli.prompt import edits, proofs, questions
from ctfcalc.cli.prompt.commands import ALIASES, COMMANDS, explain
from ctfcalc.cli.prompt.files import Files
from ctfcalc.cli.prompt.sheet import NOTE, Item, equations_in, without_comments
from ctfcalc.cli.prompt.state import PromptState, Reply
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import is_statement
from ctfcalc.render.formats import render
from ctfcalc.render.text import inert

FILE_COMMANDS = ("load", "save", "export")  # methods of `Files`
# No word is reserved: before an arrow, a comma or a sign of independence, a command's name is a variable.
COMMAND = re.compile(r"(\w++|\?)(!?):?(?:\s*\Z|\s++(?!-+>|<-|--|o-[>o]|[→←↔,;⊥⟂⫫]|_\|\|_)|(?=\{))(.*)", re.DOTALL)


def is_open(text: str) -> bool:
    """Whether the text is a graph whose brace is yet to be closed."""
    return bool(re.match(r"\s*graph\s*:?\s*\{", text, re.IGNORECASE)) and "}" not in _bare(without_comments(text))


def _bare(text: str) -> str:
    """The text without its quoted names."""
    return re.sub(r'"(?:[^"\\]|\\.)*+"', "", text)


class Change(NamedTuple):
    line: str
    state: PromptState


class Session:
    """A line takes effect as a whole, and only when nothing is left that can fail."""

    def __init__(self, state: PromptState | None = None, file: str | None = None) -> None:
        state = state or PromptState()
        self.files = Files(state)
        self.changes = [Change("", self.files.load(state, file, False)[0] if file else state)]
        self.place = 0  # in `changes`; later ones can be redone
        self.is_over = False

    @property
    def state(self) -> PromptState:
        return self.changes[self.place].state

    @property
    def has_unsaved_work(self) -> bool:
        return self.files.is_unsaved(self.state)

    def execute(self, line: str) -> str:
        """What to show for the line. Bad input raises InputError."""
        if not (line := line.removeprefix("\ufeff").strip()):
            return ""
        state, shown = self._reply(line)
        style = state.style()
        text = "\n".join(_plain(each) if isinstance(each, str) else render(each, "text", **style) for each in shown)
        if state == self.state:
            self.changes[self.place] = self.changes[self.place]._replace(state=state)  # it may have gained a plan
        else:
            self.changes, self.place = [*self.changes[: self.place + 1], Change(line, state)], self.place + 1
        return text

    def _reply(self, line: str) -> Reply:
        before, code = self.state, without_comments(line).strip()
        if not code:
            return before.on(before.sheet.with_item(Item(NOTE, line))), []
        found = COMMAND.fullmatch(code)
        name = ALIASES.get(found[1].lower(), found[1].lower()) if found else ""
        has_brackets = re.search(r"[(\[]", _bare(code))
        if found and name in COMMANDS:
            _check_usage(name, found[3], bool(found[2]))
            if name in FILE_COMMANDS and "#" in line and '"' not in line:  # in a file's name, # starts no comment
                found = COMMAND.fullmatch(re.split(r"\s+#", line)[0]) or found
            if not (action := COMMANDS[name].action):
                return self._own(name, found[3], bool(found[2]))
            state, shown = action(before, found[3])
        elif edits.has_arrow(code) and not has_brackets:
            state, shown = edits.add(before, code)
        elif found and not is_statement(code) and (nearest := get_close_matches(name, COMMANDS, 1, 0.75)):
            raise InputError(f"there is no command {found[1]}", f"Did you mean {nearest[0]}?")
        elif found and not is_statement(code) and not has_brackets:
            raise InputError(f"there is no command {found[1]}", 'Type "help", or a query such as P(y_x).')
        else:
            return self._questions(line)
        for remark in Item(NOTE, line).remarks():
            state = state.on(state.sheet.with_item(remark))
        return state, [*shown, *proofs.lapse(before, state)]

    def _own(self, name: str, text: str, is_forced: bool) -> Reply:
        """The commands that reach beyond the state."""
        if name in FILE_COMMANDS:
            reply: Reply = getattr(self.files, name)(self.state, text, is_forced)
            return reply
        if name in ("undo", "redo"):
            place = self.place + (1 if name == "redo" else -1)
            if not 0 <= place < len(self.changes):
                raise InputError(f"there is nothing to {name}")
            line, self.place = self.changes[max(place, self.place)].line, place
            return self.state, [f"{name.title()}ne: {line}"]
        self.is_over = name == "quit"
        return self.state, [] if self.is_over else [explain(text)]

    def _questions(self, line: str) -> Reply:
        """A query, a statement, or lines of a derivation, as a problem file has them."""
        state, shown, parts = self.state, [], equations_in(line)
        for part, following in pairwise([*parts, None]):
            assert part
            text = line[part.start : part.end if following else None].rstrip("; ")
            if part.follows:
                state, more = proofs.next_line(state, text)
            elif following and following.follows:
                state, more = proofs.derive(state, text)
            else:
                state, more = questions.ask(state, text)
            shown += more
        return state, shown


def _check_usage(name: str, text: str, is_forced: bool) -> None:
    usage = COMMANDS[name].usage
    if (usage[:1] not in "[" and not text) or (text and not usage) or (is_forced and name not in FILE_COMMANDS):
        raise InputError(f"that is not how to write {name}", f"Write {name} {usage}".strip() + ".")


def _plain(text: str) -> str:
    return "\n".join(map(inert, text.replace("\t", " ").split("\n")))
