"""What a graph implies for a table that holds only selected units, or has gaps.

A test uses the rows that show all its variables, so it is about the units whose indicators for those are 1. Only a
statement with that condition can be tested (Mohan & Pearl 2014).
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import combinations

from ctfcalc.estimation.data.indicators import with_implied_columns
from ctfcalc.formats.tables.table import Table
from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.separation.paths import is_separated
from ctfcalc.identification.minimal import smallest_subset
from ctfcalc.parallel import progress
from ctfcalc.terms.available import SEEN, Distribution
from ctfcalc.terms.events import Event, Statement


def as_stated(table: Table, graph: Graph) -> Table:
    """The table with a column for each indicator. One that contradicts the selection or the gaps is refused."""
    fixed = frozenset((name, SEEN) for name in graph.selected)
    source = Distribution(given=graph.selected, fixed=fixed, gaps=frozenset(graph.missing.items()))
    return with_implied_columns(source, table, graph)[1]


def _testable(graph: Graph, a: str, b: str) -> Statement | None:
    """The pair's independence given few variables, among the rows that show them all, if one is found."""

    def flags(chosen: Collection[str]) -> frozenset[str]:
        return graph.selected.union(graph.missing[name] for name in (a, b, *chosen) if name in graph.missing)

    def statement(chosen: Collection[str]) -> Statement:
        fixed = flags(chosen)
        given = [*map(Event, sorted(set(chosen) - fixed)), *(Event(flag, (), SEEN) for flag in sorted(fixed))]
        return Statement((Event(a),), (Event(b),), tuple(given))

    def holds(chosen: Collection[str]) -> bool:
        return flags(chosen).isdisjoint((a, b)) and is_separated(graph.diagram, statement(chosen))

    causes = graph.diagram.parents_of([a, b])
    near = sorted(graph.diagram.ancestors([a, b, *flags(())]) - {a, b}, key=lambda name: (name not in causes, name))
    usable = [name for name in near if graph.missing.get(name) not in (a, b)]
    start = next(filter(holds, ([], usable, [name for name in usable if name not in graph.missing])), None)
    return None if start is None else statement(smallest_subset(start, holds))


def testable_independences(graph: Graph) -> Iterator[Statement]:
    pairs = list(combinations(sorted(set(graph.measured) - graph.selected), 2))
    return filter(None, (_testable(graph, *pair) for pair in progress(pairs, "independences", len(pairs), "pairs")))
