"""A table for each available distribution."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.indicators import with_implied_columns
from ctfcalc.estimation.data.usage import mean_only
from ctfcalc.formats.tables import read_table
from ctfcalc.formats.tables.table import Table
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_available, premises_for
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import variables_in
from ctfcalc.terms.formula import ONE, Formula, events_in, terms_in
from ctfcalc.terms.populations import population_of, without_roots
from ctfcalc.terms.premises import Premises

NAMING_COLUMNS = ("rename", "types", "columns", "counts", "weights")


def tables_of(data: Any, graph: Graph, reading: Mapping[str, Any]) -> dict[Distribution, Table]:
    """The tables, from one of observations or from a mapping whose keys name distributions."""
    return as_stated(_read(data, graph, reading), graph)


def as_stated(tables: Mapping[Distribution, Table], graph: Graph) -> dict[Distribution, Table]:
    """Each table under its distribution with the graph's populations, selection and gaps, and with their columns."""
    stated: dict[Distribution, Table] = {}
    for label, table in tables.items():
        (source,) = premises_for(ONE, graph, Premises(Available((label,)))).available.distributions
        source, table = with_implied_columns(source, table, graph)
        if stated.setdefault(source, table) is not table:
            raise InputError(f"there are two tables for {source}", "Join their rows into one.")
    return stated


def _read(data: Any, graph: Graph, reading: Mapping[str, Any]) -> dict[Distribution, Table]:
    if not (isinstance(data, Mapping) and any(map(_is_table, data.values()))):
        data = {"obs": data}
    sources: dict[Distribution, Any] = {}
    for key, source in data.items():
        if (distribution := _distribution(key, graph)) in sources:
            raise InputError(f"there are two tables for {distribution}", "Join their rows into one.")
        sources[distribution] = source
    if len(sources) == 1 or not any(map(reading.get, NAMING_COLUMNS)) or not all(map(_reads_twice, sources.values())):
        return {key: read_table(source, **reading) for key, source in sources.items()}
    plain = {name: value for name, value in reading.items() if name not in NAMING_COLUMNS}
    headers = {key: read_table(source, **plain, counts=False) for key, source in sources.items()}
    return {key: read_table(source, **_own(reading, key, headers)) for key, source in sources.items()}


def _is_table(value: Any) -> bool:
    """As opposed to one column of a table."""
    return (
        isinstance(value, str | os.PathLike | Mapping | Table)
        or hasattr(value, "read")
        or len(getattr(value, "shape", ())) == 2
    )


def _reads_twice(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.path.isfile(source)
    return not hasattr(source, "read")


def _distribution(key: Any, graph: Graph) -> Distribution:
    if isinstance(key, Distribution):
        return key
    available = as_available(key, graph)
    if available.every_experiment or len(available.distributions) != 1:
        raise InputError(f"{key} is not one distribution", 'Give each its own table, as in "obs" and "do(X)".')
    return available.distributions[0]


def _own(reading: Mapping[str, Any], key: Distribution, headers: Mapping[Distribution, Table]) -> dict[str, Any]:
    """The options, without the columns that only other tables have. So a survey's weights pass a trial by."""
    rename = reading.get("rename") or {}

    def applies(name: str) -> bool:
        spellings = [name, *(old for old, new in rename.items() if new == name)]
        holders = [each for each, table in headers.items() if any(spelling in table for spelling in spellings)]
        return key in holders or not holders

    own = dict(reading)
    for option in filter(reading.get, NAMING_COLUMNS):
        match reading[option]:
            case str(name):
                own[option] = name if applies(name) else None
            case Mapping() as named:
                own[option] = {name: value for name, value in named.items() if applies(name)}
            case names:
                own[option] = list(filter(applies, names))
    return own


def whole_tables(query: Formula, data: Data, graph: Graph) -> tuple[Data, list[str]]:
    """The tables that bounds can use, and the names of the others: selected, from elsewhere, or with stated gaps."""
    if not (graph.statements() or data.available.values):
        return data, []
    kept: dict[Distribution, Table] = {}
    unused = []
    for source, table in data.tables.items():
        plain = replace(source.at(()), fixed=frozenset(), gaps=frozenset())  # the other arms are empty strata
        is_selected = any(name in plain.given for name, _ in source.fixed)
        gaps = any(name in table and table[name].has_missing for name, _ in source.gaps)
        if source.population or is_selected or gaps or kept.setdefault(plain, table) is not table:
            unused.append(str(source))
    is_elsewhere = any(population_of(each.given) for each in terms_in(query))
    asked = variables_in(without_roots(events_in(query)))
    if is_elsewhere or not all(any(name in table for table in kept.values()) for name in asked):
        raise InputError(
            "no estimand was found for the query, and bounds need a table of its variables from the target population, "
            'with no selection and no gaps that "missing" explains',
            "ctfcalc identify, with the same graph and the tables' labels as --available, shows what is in the way.",
        )
    # A value that only another table shows is still one that the target may have.
    shown = (name for name in graph.measured if any(name in table for table in kept.values()))
    wider = [name for name in shown if len(data.sources_of(name)) > 1 and not data.is_continuous(name)]
    wider = [name for name in wider if len(data.scale(name)) == 2 or name not in mean_only([query])]
    return data.with_tables(kept, {name: data.scale(name).values for name in wider}), unused
