"""Diagrams whose bounds, taken together, hold for every member of a graph's class."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from itertools import combinations, permutations

from ctfcalc.errors import InputError
from ctfcalc.graphs.branches import whole_class
from ctfcalc.graphs.covers import Cover
from ctfcalc.graphs.diagram import Diagram, reach
from ctfcalc.graphs.graph import Graph, edge
from ctfcalc.graphs.mag import SearchTooLong
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL

MOST_BRANCHES = 200
MOST_ORDERED = 5


def diagrams_of(graph: Graph, asked: Collection[str], causes: Collection[str]) -> list[Diagram]:
    """One for each way to settle the marks between the `causes`, their effects, and the `asked` variables.

    It is empty if there are too many.
    """
    if not graph.is_class:
        return [graph.diagram]
    try:
        pending, found = [whole_class(graph)], []
        for branch in pending:
            if len(pending) > MOST_BRANCHES:
                raise SearchTooLong
            marks, relevant = branch.pattern.marks, branch.possible_ancestors(asked)
            below = {a: [b for b in marks[a] if marks[b][a] != ARROW] for a in relevant}
            affected = reach(relevant.intersection(map(branch.pattern.index.get, causes)), below, relevant)
            circles = [(a, b) for b in relevant for a in marks[b] if marks[a][b] == CIRCLE and affected & {a, b}]
            if circles:
                a, b = min(circles, key=lambda arc: (not any(branch.pattern.names[end] in causes for end in arc), arc))
                pending += filter(None, [branch.choose(a, b, mark) for mark in (TAIL, ARROW)])
            else:
                found.append(Cover(branch, {*asked, *causes}).diagram)
    except SearchTooLong:
        return []
    return found


def coarse_diagrams(graph: Graph, variables: Collection[str]) -> list[Diagram]:
    """For each order of the variables, every edge that a member's projection on them may have."""
    with suppress(SearchTooLong):
        if len(variables) <= MOST_ORDERED:
            root, names = whole_class(graph), tuple(sorted(variables))
            above = {name: {root.pattern.names[node] for node in root.possible_ancestors([name])} for name in names}
            hidden = tuple(edge(a, "<->", b) for a, b in combinations(names, 2))
            orders = {
                frozenset(edge(a, "->", b) for a, b in combinations(order, 2) if a in above[b])
                for order in permutations(names)
            }
            widest = sorted(sorted(own) for own in orders if not any(own < other for other in orders))
            return [Graph(names, (*own, *hidden)).diagram for own in widest]
    raise InputError(
        "too many edges of unknown direction matter to the bounds", 'Settle some, as with --edge "A -> B".'
    )
