"""Monotone models in which a variable that is no declared effect has as few response functions as positivity allows.

An effect can then fall along an edge and still rise in all, and many conditions across worlds are impossible.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import pairwise

import numpy as np

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.models.discrete import Mechanism, Model
from ctfcalc.models.random import MOST_RESPONSES, response_functions
from ctfcalc.models.tables import require_room
from ctfcalc.terms.premises import way_of

Cell = tuple[int, ...]  # the values of a variable's parents


def _steps_up(
    diagram: Diagram, tables: Mapping[str, np.ndarray], cause: str, size: int, effect: str
) -> set[tuple[Cell, Cell]]:
    """The values of the effect's parents, for each unit, at one value of the cause and at the next."""
    units = [[{cause: value} for value in range(size)]]
    for variable in diagram.in_order(diagram.ancestors([effect], avoiding=[cause]) - {effect}):
        require_room([len(units), len(tables[variable]), size])
        parents = diagram.parents[variable]
        units = [
            [{**world, variable: table[tuple(world[p] for p in parents)]} for world in unit]
            for unit in units
            for table in tables[variable]
        ]
    cells = ([tuple(world[p] for p in diagram.parents[effect]) for world in unit] for unit in units)
    return {pair for unit in cells for pair in pairwise(unit)}


def rigid_model(
    diagram: Diagram, domains: Mapping[str, tuple[str, ...]], seed: int, monotonic: Collection[tuple[str, str]]
) -> Model:
    """A random one, with no hidden causes. Every experiment gives every combination of values some probability."""
    generator, tables = np.random.default_rng(seed), dict[str, np.ndarray]()
    for variable, parents in diagram.parents.items():
        size, sizes = len(domains[variable]), {parent: len(domains[parent]) for parent in parents}
        if causes := [(pair[0], way_of(pair)) for pair in monotonic if pair[1] == variable and pair[0] in diagram]:
            steps = {
                step[::way] for c, way in causes for step in _steps_up(diagram, tables, c, len(domains[c]), variable)
            }
            functions = response_functions(size, sizes, {}, MOST_RESPONSES, generator)
            tables[variable] = np.array([f for f in functions if all(f[low] <= f[high] for low, high in steps)])
        else:
            first = generator.integers(size, size=tuple(sizes.values()))
            tables[variable] = np.array([(first + shift) % size for shift in range(size)])
    mechanisms = {
        variable: Mechanism(tuple(diagram.parents[variable]), (), table, generator.integers(1, 10, len(table)))
        for variable, table in tables.items()
    }
    return Model(domains, (), mechanisms)
