"""Opening a problem file."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.formats.files import content_of, decoded, located, name_of, plain_lines
from ctfcalc.grammar.problem_file import ProblemFile, StatementLine, WrittenLine, parse_problem_file
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_graph


def _is_text(source: Any) -> bool:
    return isinstance(source, str) and not os.path.isfile(source) and any(sign in source for sign in "\n{(")


def linked_graph(problem_file: str, path: str) -> Graph:
    """What `graph "path"` stands for in the file."""
    from ctfcalc.formats.graph_files import read_graph

    return read_graph(os.path.join(os.path.dirname(problem_file) or os.curdir, os.path.expanduser(path)))


def read_problem(source: Any, graph: Any = None) -> ProblemFile:
    """The problem in a file, an open file or text. A `graph` that is given replaces the problem's own.

    The name in `graph "study.dagitty"` is relative to the problem file's folder.
    """
    if isinstance(source, ProblemFile):
        return source
    if not (isinstance(source, str | os.PathLike) or hasattr(source, "read")):
        raise InputError(f"expected a problem file or its text, not {type(source).__name__}")
    name = "" if _is_text(source) else name_of(source)
    with located(name):
        text = decoded(content_of(source)) if name else source
    load = partial(linked_graph, name)
    return parse_problem_file(plain_lines(text), name, load, None if graph is None else as_graph(graph))


def on_line(error: InputError, line: WrittenLine | StatementLine) -> InputError:
    return InputError(f"line {line.number}: {error.cause}", error.fix)
