"""The joint response functions of a split's inner variables, which are the unknowns of a program (Balke & Pearl 1997).

The arithmetic serves one function as an `int`, for the formulas, and a million as a NumPy array, for `estimate`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from ctfcalc.bounding.splitting import Split
from ctfcalc.graphs.network import Network
from ctfcalc.terms.events import Event

Codes = Any  # places in a variable's list of values, or numbers of functions: an int, or an array of them


class ResponseFunctions:
    """A joint response function is a number whose digits are each inner variable's value in each of its cells."""

    def __init__(
        self, split: Split, values: Mapping[str, Sequence[str]], met: Mapping[str, Sequence[int]] | None = None
    ) -> None:
        """An argument in `met` takes only the codes that it has there, which are in increasing order."""
        self.split, self.values, self.met = split, values, met or {}
        self.cells = {name: math.prod(len(self.codes(each)) for each in split.arguments(name)) for name in split.inner}

    def size(self, variable: str) -> int:
        return len(self.values[variable])

    def codes(self, variable: str) -> Sequence[int]:
        return self.met.get(variable, range(self.size(variable)))

    @property
    def digits(self) -> float:
        """The logarithm of `count`, which may itself be too large to work out."""
        return sum(min(cells, 10**100) * math.log10(self.size(name)) for name, cells in self.cells.items())

    @property
    def count(self) -> int:
        return math.prod(self.size(name) ** cells for name, cells in self.cells.items())

    @cached_property
    def _first_place(self) -> dict[str, int]:
        places, total = {}, 1
        for name, cells in self.cells.items():
            places[name], total = total, total * self.size(name) ** cells
        return places

    def respond(self, functions: Codes, variable: str, arguments: Mapping[str, Codes]) -> Codes:
        """The value that the functions give the variable at these values of its arguments."""
        cell, size = 0, self.size(variable)
        for parent in self.split.arguments(variable):
            value = arguments[parent]
            rank = sum(value > code for code in self.met[parent]) if parent in self.met else value
            cell = cell * len(self.codes(parent)) + rank
        return functions // (self._first_place[variable] * size**cell) % size

    def inputs(self, network: Network) -> list[int]:
        """The nodes of other variables that the inner nodes respond to, apart from the strata."""
        inner, strata = self.split.inner, self.split.strata
        sources = {
            source for node, name in enumerate(network.variable) if name in inner for source in network.parents(node)
        }
        return sorted(node for node in sources if network.variable[node] not in (*inner, *strata))

    def run(self, functions: Codes, network: Network, inputs: Mapping[int, Codes]) -> dict[int, Codes]:
        """The values of the `inputs`, and those that the functions then give the inner nodes."""
        values = dict(inputs)
        for node, variable in enumerate(network.variable):
            if variable in self.split.inner:
                sources = zip(self.split.diagram.parents[variable], network.sources[node], strict=True)
                arguments = {
                    name: self.values[name].index(source) if isinstance(source, str) else values[source]
                    for name, source in sources
                    if name not in self.split.strata
                }
                values[node] = self.respond(functions, variable, arguments)
        return values

    def dose_response(self, cause: str, effect: str) -> tuple[Network, list[int]] | None:
        """The effect's node at each value of the cause, if the inner variables decide whether it rises."""
        diagram = self.split.diagram
        if cause not in diagram or effect not in self.split.inner:
            return None
        network = Network(diagram)
        nodes = [int(network.node(Event(effect, (Event(cause, (), value),)))) for value in self.values[cause]]
        affected = diagram.descendants([cause])
        return None if any(network.variable[node] in affected for node in self.inputs(network)) else (network, nodes)
