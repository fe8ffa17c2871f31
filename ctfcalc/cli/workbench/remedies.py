"""A remedy as an edit of the problem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from ctfcalc.cli.prompt.sheet import Item, Sheet
from ctfcalc.identification.answer import Answer, Remedy, RemedyKind
from ctfcalc.inputs import as_problem
from ctfcalc.models.naming import binary_domain, by_variable
from ctfcalc.terms.explicit import variable_text


def _without_edges(sheet: Sheet, edges: Sequence[str]) -> Sheet | None:
    absent = [each for each in sheet.graph.edges if str(each) in edges]
    graph = replace(sheet.graph, edges=tuple(each for each in sheet.graph.edges if each not in absent))
    if graph.is_class or len(absent) < len(edges) or any(b in graph.diagram.siblings[a] for a, _, b in absent):
        return None
    return sheet.with_graph(graph)[0]


def _with_data(sheet: Sheet, sources: Sequence[str]) -> Sheet:
    held = [item.title for item in sheet.of_kind("available")] or ["obs"]
    return sheet.with_available(", ".join([*held, *sources]))


def _with_two_values(sheet: Sheet, answer: Answer, names: Sequence[str]) -> Sheet:
    graph = sheet.graph
    named = by_variable(as_problem(answer.query, graph, answer.premises, graph.settled_part).query_values)
    for variable in graph.measured:
        if variable_text(variable) in names:
            sheet = sheet.with_domain(variable, binary_domain(named.get(variable, ())))
    return sheet


def with_remedy(sheet: Sheet, answer: Answer, remedy: Remedy) -> Sheet | None:
    """None if no edit says the remedy, as when a hidden cause is due to a latent variable."""
    if not (changes := remedy.changes):
        return None
    match remedy.kind:
        case RemedyKind.EDGES:
            return _without_edges(sheet, changes)
        case RemedyKind.EXPERIMENTS | RemedyKind.MARGIN:
            return _with_data(sheet, changes)
        case RemedyKind.BINARY:
            return _with_two_values(sheet, answer, changes)
        case RemedyKind.BOTH:
            names = set(map(variable_text, sheet.graph.measured))
            sheet = _with_data(sheet, [each for each in changes if each not in names])
            return _with_two_values(sheet, answer, changes)
        case RemedyKind.MONOTONIC:
            sheet = sheet.with_item(Item("monotonic", f"monotonic {changes[0]}"))
            return _with_two_values(sheet, answer, changes[1:])
    assert_never(remedy.kind)  # so a new kind fails the type check until it has its edit
