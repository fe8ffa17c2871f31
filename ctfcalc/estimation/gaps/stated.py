"""Gaps that the graph explains, where its explanation is a case of gaps at random."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from ctfcalc.estimation.data.coded import Data, has_gaps
from ctfcalc.graphs.editing import without_variable
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.request import answer_statement
from ctfcalc.terms.events import Event, Statement, variables_in
from ctfcalc.terms.formula import Formula, events_in


def as_gaps_at_random(query: Formula, graph: Graph, data: Data) -> tuple[Graph, Data] | None:
    """The graph and the data without the indicators, if in each table the complete columns alone bear on them.

    Weights can then stand in for the gaps, which serves bounds and estimands that are no nested means.
    """
    flags, diagram = set(graph.missing.values()), graph.settled_part
    named = variables_in(events_in(query)) | graph.selected | {name for name, _ in data.available.values}
    if not flags or not data.at_random or graph.is_class or flags & named or diagram.descendants(flags) != flags:
        return None
    tables = {}
    for source, table in data.tables.items():
        present = [name for name in graph.measured if name not in flags and data.holds(source, [name])]
        gaps = [name for name in present if has_gaps(table, name)]
        own = {graph.missing.get(name, "") for name in gaps}
        sides = (gaps, own, set(present).difference(gaps))
        if "" in own or flags & (source.held | source.given):
            return None
        world = tuple(Event(name, (), "held") for name in sorted(source.held))
        statement = Statement(*(tuple(Event(v, world) for v in sorted(side) if v not in source.held) for side in sides))
        if gaps and not answer_statement(statement, graph):
            return None
        tables[replace(source, gaps=frozenset(), variables=source.variables and source.variables - flags)] = table
    plain = data.with_tables(tables, {})
    plain.at_random = [name for name in data.at_random if name not in flags]
    return reduce(without_variable, sorted(flags), graph), plain
