"""How often each edge is learned again from resamples of the table."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ctfcalc.formats.tables.table import Table
from ctfcalc.graphs.graph import Edge
from ctfcalc.parallel import ordered_map, progress


def frequencies(
    table: Table, learn: Callable[[Table], list[Edge]], draws: int, seed: int, jobs: int, scheduler: str | None
) -> dict[Edge, float]:
    """The share of the draws that has each edge. A draw depends only on the seed and its number."""
    columns = {column.name: column for column in table.columns}
    portable = Table(table.names, table.rows, columns.__getitem__, table.counts, table.weights)
    results = ordered_map(partial(_draw, portable, learn, seed), range(draws), jobs, scheduler)
    found = Counter(edge for edges in progress(results, "bootstrap", draws, "draw") for edge in edges)
    return {edge: times / draws for edge, times in sorted(found.items())}


def _draw(table: Table, learn: Callable[[Table], list[Edge]], seed: int, number: int) -> list[Edge]:
    random = np.random.default_rng([seed, number])
    if table.counts is None:
        counts = np.bincount(random.integers(table.rows, size=table.rows), minlength=table.rows)
    else:
        counts = random.multinomial(table.size, table.counts / table.size)
    return learn(replace(table, counts=counts))
