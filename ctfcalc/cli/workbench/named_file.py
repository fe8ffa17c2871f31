"""The file that the command line names: the only one of the user's that a page can have read or written.

A graph file that it links to is read once, before any page is served. A page cannot save a link to another.
"""

import hashlib
import os
import warnings

from ctfcalc.cli.files import is_stream, reserved, write_atomically
from ctfcalc.cli.workbench.protocol import path_refused
from ctfcalc.errors import InputError
from ctfcalc.formats.files import content_of, decoded, located, plain_lines
from ctfcalc.grammar.problem_file import ESCAPE, GRAPH, passages
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.problem_files import linked_graph


def version_of(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


def links_in(text: str) -> list[str]:
    """The path of each `graph "path"`."""
    text = plain_lines(text)
    graphs = (GRAPH.match(text, each.body, each.end) for each in passages(text) if each.keyword == "graph")
    return [ESCAPE.sub(r"\1", found["file"]) for found in graphs if found and found["file"]]


class NamedFile:
    def __init__(self, name: str) -> None:
        self.path = os.path.realpath(os.path.expanduser(name))
        self.name = os.path.basename(name)
        if name == "-" or is_stream(self.path):
            raise InputError(f"{name} is not an ordinary file", "Give a problem file, as in ctfcalc serve work.ctf.")
        if (content := self.content()) is None:
            with reserved(self.path):  # a new file must be one that can be written
                pass
        self.graphs: dict[str, Graph] = {}
        try:
            for path in links_in(decoded(content or b""))[:1]:
                self.graphs[path] = linked_graph(os.path.expanduser(name), path)
        except InputError as error:  # the page still opens, with any unsaved work
            warnings.warn(str(error), stacklevel=1)

    def content(self) -> bytes | None:
        """None, if the file is yet to be made."""
        with located(self.name):
            return content_of(self.path) if os.path.lexists(self.path) else None

    def save(self, text: str, version: str) -> str:
        """Replace the file, if it is still the `version` that the page opened. Returns the new version."""
        if version_of(self.content()) not in (version, version_of(None)):
            fix = "Download your work under another name, or load the file as it is now."
            raise InputError(f"{self.name} has been changed by something else, so it was not replaced", fix)
        for path in links_in(decoded(content := text.encode("utf-8", "backslashreplace"))):
            if path not in self.graphs:
                raise path_refused(path)
        with reserved(self.path):
            write_atomically(self.path, content)
        return version_of(content)
