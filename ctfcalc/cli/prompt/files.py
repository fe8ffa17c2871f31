"""Loading, saving and exporting at the prompt. No file is replaced unasked, except a document's own."""

from __future__ import annotations

import io
import os
from argparse import Namespace
from dataclasses import replace
from typing import NamedTuple

from ctfcalc.cli.files import is_stream, write_atomically, write_output
from ctfcalc.cli.options import EXTENSIONS, format_from
from ctfcalc.cli.prompt.judging import as_it_holds
from ctfcalc.cli.prompt.questions import last_answer, show
from ctfcalc.cli.prompt.sheet import QUESTION, Sheet, equations_in, items_of
from ctfcalc.cli.prompt.state import PromptState, Reply
from ctfcalc.errors import InputError
from ctfcalc.formats.files import content_of, decoded, located, plain_lines
from ctfcalc.grammar.problem_file import GRAPH, WrittenChain
from ctfcalc.identification.problem_files import read_problem
from ctfcalc.inputs import as_domains
from ctfcalc.render.formats import FORMATS, render


class Home(NamedTuple):
    """A document's file, and what it held when it was last read or written."""

    name: str
    content: bytes


def _path(text: str) -> str:
    quoted = len(text) > 2 and text[0] == text[-1] and text[0] in "\"'"
    if "\0" in text:
        raise InputError("a file's name cannot hold a NUL character")
    return os.path.expanduser(text[1:-1] if quoted else text)


def _is_taken(path: str) -> bool:
    return os.path.lexists(path) and not is_stream(path)


class Files:
    def __init__(self, first: PromptState) -> None:
        self.homes: dict[int, Home] = {}
        self.saved = {first.document: first.sheet.text()}  # each document's sheet when it was last loaded or saved
        self.folders: dict[int, str] = {}  # from which each loaded document names its graph's file

    def is_unsaved(self, state: PromptState) -> bool:
        return state.sheet.text() != self.saved[state.document]

    def load(self, state: PromptState, text: str, is_forced: bool) -> Reply:
        if self.is_unsaved(state) and not is_forced:
            raise InputError("there is unsaved work", f"Save it first, or write load! {text}")
        if (path := _path(text)) == "-":
            raise InputError("the prompt cannot read a problem from its own input", "Give the name of a file.")
        if not os.path.exists(path) and os.path.exists(f"{path}.ctf"):
            path += ".ctf"
        with located(path):
            stream = io.BytesIO(content := content_of(path))  # read once, since it may be a pipe
        stream.name = path
        problem = read_problem(stream)
        source, folder = plain_lines(decoded(content)), os.path.dirname(os.path.abspath(path))
        equations_in(source)
        settings = replace(problem, entries=())
        items = (item._replace(loaded_with=settings) if item.kind == QUESTION else item for item in items_of(source))
        sheet, document = Sheet(problem.graph, tuple(items)), len(self.saved)
        as_domains(sheet.settings.premises.domains, sheet.graph)  # refuses a bad domain
        chains = [number for number, entry in enumerate(problem.entries) if isinstance(entry, WrittenChain)]
        self.homes[document], self.saved[document], self.folders[document] = Home(path, content), sheet.text(), folder
        loaded = replace(state, sheet=sheet, document=document, answer=None)
        loaded = replace(loaded, current=chains[-1] if chains else None, is_deriving=False)
        return show(loaded, "")

    def _text(self, sheet: Sheet, document: int, folder: str) -> str:
        """The text for a file in the folder, with the graph written out if its file's name would not reach it."""
        names_a_file = any((found := GRAPH.match(item.bodies[0])) and found["file"] for item in sheet.of_kind("graph"))
        if names_a_file and self.folders[document] != folder:
            sheet, _ = sheet.with_graph(sheet.graph)
        return sheet.text()

    def rescued(self, state: PromptState) -> str:
        """The work as a file that loads. Its derivations are not judged, which could take long."""
        return self._text(as_it_holds(state.sheet, judging=False)[0], state.document, "")

    def save(self, state: PromptState, text: str, is_forced: bool) -> Reply:
        home, _ = self.homes.get(state.document), state.graph
        if not text and not home:
            raise InputError("this work has no file yet", "Name one, as in save work.ctf.")
        path = home.name if home and not text else _path(text)
        if text and not os.path.splitext(path)[1] and not os.path.exists(path):
            path += ".ctf"
        if _is_taken(path) and not is_forced:
            is_own = home and os.path.realpath(home.name) == os.path.realpath(path)
            if not home or not is_own or content_of(path) != home.content:
                cause = f"{path} has been changed by something else" if is_own else f"{path} exists"
                raise InputError(cause, f"Choose another name, or replace it with save! {path}")
        sheet, remarks = as_it_holds(state.sheet)
        written = self._text(sheet, state.document, os.path.dirname(os.path.abspath(path)))
        write_atomically(path, content := written.encode("utf-8", "backslashreplace"))
        if not is_stream(path):
            self.homes[state.document], self.saved[state.document] = Home(path, content), state.sheet.text()
        return state, [*remarks, f"Saved {path}."]

    def export(self, state: PromptState, text: str, is_forced: bool) -> Reply:
        first, _, rest = text.partition(" ")
        chosen, path = (first.lower(), _path(rest.strip())) if first.lower() in FORMATS else (None, _path(text))
        if not chosen and os.path.splitext(path)[1].lower() not in EXTENSIONS:
            fix = f"End its name in {', '.join(EXTENSIONS)}, or name a format first: {', '.join(FORMATS)}."
            raise InputError(f"cannot tell the format of {path}", fix)
        format = format_from(Namespace(format=chosen, output=path))
        if path == "-" or (format == "pdf" and not path):
            raise InputError(f"name a file for the {format}", "Write it as in export proof.pdf.")
        if _is_taken(path) and not is_forced:
            raise InputError(f"{path} exists", f"Choose another name, or replace it with export! {text}")
        answer = last_answer(state, format in ("html", "pdf"))
        if format == "text" and not path:
            return state, [answer]
        written = render(answer, format, **state.style(path))
        if not path:
            return state, [written]
        write_output(path, written)
        return state, [f"Wrote {path}."]
