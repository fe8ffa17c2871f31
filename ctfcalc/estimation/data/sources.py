"""ResponseTensor a table for each available distribution."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.formats.tables import read_table
from ctfcalc.formats.tables.table import Table
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_available
from ctfcalc.terms.available import Distribution

NAMING_COLUMNS = ("rename", "types", "columns", "counts", "weights")


def tables_of(data: Any, graph: Graph, reading: Mapping[str, Any]) -> dict[Distribution, Table]:
    """The tables, from one of observations or from a mapping whose keys name distributions."""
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
