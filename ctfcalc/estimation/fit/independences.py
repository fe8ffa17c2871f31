"""The independences that `fit` tests: one for each pair of variables that the graph separates.

A test uses the rows that show all its variables, so with selection or gaps it is about the units whose indicators for
those are 1. Only a statement with that condition can be tested (Mohan & Pearl 2014).
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ctfcalc.errors import InputError
from ctfcalc.graphs.branches import whole_class
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.mag import SearchTooLong
from ctfcalc.graphs.separation.separators import Separators
from ctfcalc.identification.request import answer_statement
from ctfcalc.parallel import progress
from ctfcalc.terms.available import SEEN
from ctfcalc.terms.events import Event, Statement


def implied_independences(graph: Graph) -> list[Statement]:
    """For each pair that some measured variables separate, the statement with a minimal such set.

    In a class they are those of one member that hold in all.
    """
    if not graph.is_class:
        return list(_pairwise(graph, graph.diagram))
    try:
        root = whole_class(graph)
    except SearchTooLong:
        raise InputError("no diagram of this class was found", 'Settle some edges, as with --edge "A -> B".') from None
    statements = list(_pairwise(graph, root.member_diagram()))
    if root.shares_independences(range(len(root.pattern))):
        return statements
    return [each for each in progress(statements, "the class", len(statements)) if answer_statement(each, graph)]


def _pairwise(graph: Graph, diagram: Diagram) -> Iterator[Statement]:
    separators = Separators(diagram)
    names = [name for name in diagram.variables if name not in graph.selected]
    pairs = [(a, b) for place, b in enumerate(names) for a in names[:place]]
    for a, b in progress(pairs, "independences", len(pairs), "pairs"):
        unseen = [name for name, flag in graph.missing.items() if flag in (a, b)]
        for unusable in (unseen, graph.missing) if graph.missing else (unseen,):
            if statement := _among_seen(graph, separators, a, b, set(unusable) - {a, b}):
                yield statement
                break


def _among_seen(graph: Graph, separators: Separators, a: str, b: str, unusable: Collection[str]) -> Statement | None:
    """The pair's independence among the rows that show all its variables. An indicator may open a path to close."""
    incomplete = set[str]()
    while True:
        flags = graph.selected.union(graph.missing[name] for name in (a, b, *incomplete) if name in graph.missing)
        if a in flags or b in flags or (chosen := separators.between(a, b, flags | incomplete, unusable)) is None:
            return None
        if chosen.isdisjoint(graph.missing):
            given = [*map(Event, sorted(chosen | incomplete)), *(Event(flag, (), SEEN) for flag in sorted(flags))]
            return Statement((Event(min(a, b)),), (Event(max(a, b)),), tuple(given))
        incomplete.update(chosen.intersection(graph.missing))
