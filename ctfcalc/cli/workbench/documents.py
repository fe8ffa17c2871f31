"""Whole documents: the examples, files that are opened, and the file that is saved."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

from ctfcalc.cli.prompt.judging import as_it_holds
from ctfcalc.cli.prompt.sheet import (
    ASSUMPTIONS,
    NOTE,
    QUESTION,
    Item,
    Sheet,
    commented_out,
    domain_item,
    items_of,
    one_line,
)
from ctfcalc.cli.workbench.named_file import links_in
from ctfcalc.cli.workbench.outline import Positions, positions_of
from ctfcalc.cli.workbench.protocol import Upload
from ctfcalc.cli.workbench.sheets import linked_graphs, sheet_of
from ctfcalc.errors import InputError
from ctfcalc.formats.files import decoded, located, plain_lines
from ctfcalc.formats.graph_files import read_graph
from ctfcalc.grammar.problem_file import LONGEST_FILE
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_domains, as_query
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.names import is_number

POSITIONS = re.compile(r"\n?^# positions (\{.*\})\n?\Z", re.MULTILINE)  # a comment, which only the page reads
FARTHEST = 1e6
OFFER = "The graph file lists these values. To declare some, remove the # and order them from low to high."


def _document(text: str) -> dict[str, Any]:
    if found := POSITIONS.search(text):
        with suppress(ValueError, TypeError):
            positions = {name: (float(x), float(y)) for name, (x, y) in json.loads(found[1]).items()}
            if all(abs(x) + abs(y) < FARTHEST for x, y in positions.values()):
                return {"text": text[: found.start()], "positions": positions, "remarks": []}
    return {"text": text, "positions": {}, "remarks": []}


def written(text: str, positions: Positions) -> str:
    """The problem file to save."""
    places = json.dumps({name: list(map(round, place)) for name, place in positions.items()}, ensure_ascii=False)
    return text.removesuffix("\n") + (f"\n\n# positions {places}\n" if positions else "\n")


def examples() -> list[dict[str, Any]]:
    """Each file opens with two comments: its title and its summary."""
    found = []
    for file in sorted((files(__package__) / "examples").iterdir(), key=lambda each: each.name):
        document = _document(file.read_text("utf-8"))
        title, summary, text = document["text"].split("\n", 2)
        drawn = sheet_of(text).graph
        picture = Graph(drawn.variables, drawn.edges, drawn.latent, positions=document["positions"]).svg()
        found.append(document | {"text": text, "title": title[2:], "summary": summary[2:], "picture": picture})
    return found


def _with_own_domains(sheet: Sheet) -> Sheet:
    """A graph file lists text values in any order, and a declared order has a meaning. So those are only offered."""
    graph, declared = sheet.graph, sheet.settings.premises.domains
    own = {name: graph.domains[name] for name in graph.measured if graph.domains.get(name, ())[1:]}
    offered = []
    for name, values in as_domains({name: own[name] for name in own if name not in declared}, graph).items():
        if all(map(is_number, values)):
            sheet = sheet.with_item(domain_item(name, values))
        else:
            offered.append(domain_item(name, values).text)
    return sheet.with_item(Item(NOTE, commented_out("\n".join([OFFER, *offered])))) if offered else sheet


def with_new_graph(text: str, graph: Graph) -> dict[str, Any]:
    """The problem on a graph from elsewhere. What fits stays, and the graph's own domains and effect are added."""
    try:
        old = sheet_of(text)
    except InputError:  # its graph is wrong, or names a path
        old = Sheet(graph, tuple(items_of(text)))
    wrong = [item for item in old.of_kind(*ASSUMPTIONS) if old.misfit(item)]
    old = replace(
        old, items=tuple(Item(NOTE, commented_out(each.text)) if each in wrong else each for each in old.items)
    )
    sheet, remarks = old.with_graph(graph)
    remarks += [f'"{one_line(item.text)}" does not fit, and is kept as a comment.' for item in wrong]
    sheet, set_aside = as_it_holds(sheet, judging=False)
    sheet = _with_own_domains(sheet)
    if graph.exposures and graph.outcomes and not sheet.questions:
        sheet = sheet.with_item(Item(QUESTION, explicit(as_query(None, graph).formula)))
    return {"text": sheet.text(), "positions": positions_of(graph), "remarks": [*remarks, *set_aside]}


def _problem_text(upload: Upload) -> str | None:
    """None for a graph file. One in DOT may look like a problem, but holds nothing beside its graph."""
    if upload.name.lower().endswith(".ctf"):
        if len(upload.content) > LONGEST_FILE:
            raise InputError(f"the file is longer than {LONGEST_FILE:,} characters", "Split it.")
        return plain_lines(decoded(upload.content))
    with suppress(InputError):
        sheet = sheet_of(text := plain_lines(decoded(upload.content)))
        if sheet.of_kind("graph") and sheet.questions:
            return text
    return None


def opened(uploads: list[Upload], text: str = "", coding: str | None = None) -> dict[str, Any]:
    """A problem file takes the place of the whole `text`, and a graph file that of its graph."""
    with located(uploads[0].name):
        if not uploads[0].content.strip():
            raise InputError("the file is empty")
        if (problem := _problem_text(uploads[0])) is not None:
            same = [path for path in links_in(problem) if path in linked_graphs.get({})]
            remarks = [f"The graph is the {path} that was read when the server started." for path in same]
            return _document(problem) | {"isProblem": True, "remarks": remarks}
        stream: Any = uploads[0].stream()
        return with_new_graph(text, read_graph(stream, coding))


def loaded(uploads: list[Upload], version: str) -> dict[str, Any]:
    """The named file. A graph file has no version, so that a problem is never saved over it."""
    document = opened(uploads) if uploads[0].content.strip() else _document("") | {"isProblem": True}
    return document | {"version": version if document.get("isProblem") else None}
