"""A study's table from a random model: in one population, of the selected units, and with its gaps."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.graphs.graph import Edge, Graph, with_roots
from ctfcalc.models.discrete import Model
from ctfcalc.models.random import random_model
from ctfcalc.models.sampling import Columns, Settings, draw, held_values
from ctfcalc.terms.available import SEEN
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.populations import TARGET, place_of
from ctfcalc.terms.premises import Premises


def model_of_populations(graph: Graph, premises: Premises, seed: int) -> Model:
    """One random model for all the graph's populations, each of which has a root."""
    if graph.differs and not graph.is_class:
        diagram = with_roots(graph)
        edges = [Edge(a, "->", b) for a, b in diagram.directed_edges()]
        edges += [Edge(a, "<->", b) for a, b in diagram.bidirected_edges()]
        graph = Graph(diagram.variables, tuple(edges), domains=graph.domains)
    return random_model(graph, premises.domains, seed, premises.monotonic)


def _selected(model: Model, rows: int, held: Mapping[str, int], seed: int, flags: Collection[str]) -> Columns:
    """The first rows with all the flags at 1, in a sample that is large enough."""
    for flag in flags:
        if held.get(flag) == 0:
            raise InputError(f"with {variable_text(flag)} set to 0, no unit is selected", "Do not set it.")
    size = rows
    while True:
        drawn = draw(model, size, held, seed)
        kept = np.flatnonzero(np.all([drawn[flag] == model.index(flag, SEEN) for flag in flags], axis=0))
        if len(kept) >= rows:
            return {variable: column[kept[:rows]] for variable, column in drawn.items()}
        size = int(1.1 * size * (rows + 10) / (len(kept) + 1))


def draw_study(
    graph: Graph, premises: Premises, rows: int, do: Settings | None, population: str, seed: int
) -> tuple[dict[str, tuple[str, ...]], Columns]:
    """What each measured variable's cells may hold, and its column of indexes into those. A gap is the empty text."""
    if population.lower() == "target" and population not in graph.differs:
        population = TARGET
    if population:
        graph.require_population(population)
    model = model_of_populations(graph, premises, seed)
    held = held_values(model, do) | {root: int(value) for root, _, value in place_of(population, graph.differs)}
    drawn = _selected(model, rows, held, seed, graph.selected) if graph.selected else draw(model, rows, held, seed)
    cells, columns = dict(model.domains), {variable: drawn[variable] for variable in graph.measured}
    for variable in graph.missing.keys() - held.keys():
        is_seen = drawn[flag := graph.missing[variable]] == model.index(flag, SEEN)
        columns[variable] = np.where(is_seen, drawn[variable], len(cells[variable]))
        cells[variable] += ("",)
    return cells, columns
