"""The columns that a table's label or gaps imply. One that is absent is added, and one that is there must agree."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.table import Column, Table
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.available import SEEN, Distribution
from ctfcalc.terms.events import Root
from ctfcalc.terms.names import is_number

TRUTH = {"false": "0", "true": "1"}


def with_implied_columns(source: Distribution, table: Table, graph: Graph) -> tuple[Distribution, Table]:
    """The table with a column for each value that it is known at, and for each indicator of its gaps.

    A written-out distribution whose table has gaps after all gets them from the graph's `missing` statements.
    """
    if source.variables is not None:
        own = (source.variables | source.given).intersection(graph.missing)
        if gaps := {(name, graph.missing[name]) for name in own if name in table and table[name].has_missing}:
            flags = {flag for _, flag in gaps} - source.given - source.held
            source = replace(source, variables=source.variables | flags, gaps=source.gaps | gaps)
    added = {flag: _indicator(table, flag) for flag in sorted(graph.indicators) if flag in table}
    for name, value in sorted(pair for pair in source.fixed if not isinstance(pair[0], Root)):
        if name in table:
            _require_constant(added.get(name) or table[name], value, source, table)
        elif is_number(value):
            added[name] = Column(name, np.full(table.rows, float(value)))
        else:
            added[name] = Column(name, np.zeros(table.rows, np.intp), (value,))
    for name, flag in sorted(pair for pair in source.gaps if pair[0] in table):
        is_seen = ~table[name].missing
        _require_agreement(name, is_seen, added.setdefault(flag, Column(flag, is_seen.astype(np.intp))), table)
    if not added:
        return source, table
    names = (*table.names, *(name for name in added if name not in table))
    return source, replace(table, names=names, load=lambda name: added.get(name) or table[name], block=None, vet=None)


def _indicator(table: Table, flag: str) -> Column:
    column = table[flag].stored or table[flag]
    values = [TRUTH.get(value.lower(), value) for value in column.values]
    for stray in [*(f"the value {each}" for each in values if each not in ("0", "1")), *["gaps"] * column.has_missing]:
        fix = "An indicator is 1 where something is seen, and else 0. Recode the column, or leave it out."
        raise InputError(f"{flag} is an indicator, and its column has {stray}", fix, source=table.source)
    return Column(flag, np.array([each == SEEN for each in values], np.intp)[column.codes])


def _require_constant(column: Column, value: str, source: Distribution, table: Table) -> None:
    others = [f"{column.name}={each}" for each in column.values if value not in (each, TRUTH.get(each.lower()))]
    for stray in [*others, *[f"no {column.name}"] * column.has_missing]:
        raise InputError(
            f"the table of {source} is to hold only cases with {column.name}={value}, and some have {stray}",
            "Remove those rows, or change the table's label or the graph to say what it holds.",
            source=table.source,
        )


def _require_agreement(name: str, is_seen: np.ndarray, flag: Column, table: Table) -> None:
    if len(wrong := np.flatnonzero(is_seen != flag.cells)):
        found = f"a value where {flag.name} is 0" if is_seen[wrong[0]] else f"a gap where {flag.name} is 1"
        others = f" and {len(wrong) - 1:,} more" * (len(wrong) > 1)
        fix = f"{flag.name} is 1 exactly where {name} is seen. Name a code for gaps with --missing, or mend the column."
        if flag.name not in table:
            fix = "Columns that share an indicator have their gaps in the same rows. Give each its own."
        cause = f"the gaps of {name} contradict its indicator: it has {found}, in data row {wrong[0] + 1:,}{others}"
        raise InputError(cause, fix, source=table.source)
