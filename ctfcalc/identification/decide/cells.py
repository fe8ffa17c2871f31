"""A conjunction of counterfactual events, written in terms of the variables' response functions.

A cell is one entry of a response function: a variable, with a value for each of its parents. Counterfactuals with the
same cell are the same random variable. The conjunction's probability is a sum, over the cells that no event gives a
value, of a product with one c-factor for each district (Correa, Lee & Bareinboim 2021).
"""

from collections.abc import Iterable
from functools import cached_property

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.network import Network
from ctfcalc.terms.events import Event
from ctfcalc.terms.names import linked_groups

Token = str | int  # a value, or the number of a cell whose value is summed over
Piece = frozenset[tuple[int, Token]]  # cells with their values


class CellIndex:
    """Numbers the cells, so that several conjunctions can be compared."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[str, tuple[Token, ...]], int] = {}
        self.cells: list[tuple[str, tuple[Token, ...]]] = []


class Cells:
    """The cells that some events depend on, and their values. An event with no value only adds its cell."""

    def __init__(self, network: Network, events: Iterable[Event], table: CellIndex, problem: Problem) -> None:
        self.network, self.table = network, table
        self.value: dict[int, Token] = {}  # of each cell, in a topological order
        self.cell_of: dict[int, int] = {}  # each node's cell
        self.impossible: str = ""  # a variable that would take two different values at once
        self.ambiguous: str = ""  # one that would take two values that may be equal
        self._pieces: dict[Piece, list[list[int]]] | None = None
        wanted: dict[int, list[str]] = {}
        for event in events:
            if type(node := network.node(event)) is int:
                wanted.setdefault(node, []).append(event.value)
            elif event.value not in ("", node):
                self._clash(event.variable, str(node), event.value, problem)
        sources, variable_of, rank = network.sources, network.variable, network.diagram.rank
        nodes, seen, ranks = list(wanted), set(wanted), {}
        for node in nodes:
            ranks[node] = rank[variable_of[node]]
            for source in sources[node]:
                if type(source) is int and source not in seen:
                    seen.add(source)
                    nodes.append(source)
        self._is_one_piece = len(wanted) == 1  # then all other cells are summed over, and lead to that one
        nodes.sort(key=ranks.__getitem__)
        numbers, value, cell_of = table.numbers, self.value, self.cell_of
        for node in nodes:
            tokens = []
            for source in sources[node]:
                tokens.append(value[cell_of[source]] if type(source) is int else source)
            key = variable_of[node], tuple(tokens)
            cell_of[node] = cell = numbers.setdefault(key, count := len(numbers))
            if cell == count:
                table.cells.append(key)
            known = value.setdefault(cell, cell)
            for asked in wanted.get(node, ()):
                if asked and type(known) is int:
                    value[cell] = known = asked
                elif asked and asked != known:
                    self._clash(key[0], str(known), asked, problem)

    def _clash(self, variable: str, one: str, other: str, problem: Problem) -> None:
        """Record that one cell is given two values. That is impossible if the values are known to differ.

        Once an earlier variable is ambiguous, this clash may depend on which of its values was read, so it proves
        nothing.
        """
        if not problem.differ(variable, one, other):
            self.ambiguous = self.ambiguous or variable
        elif self.ambiguous in ("", variable):
            self.impossible = variable

    def value_of(self, counterfactual: Event) -> Token:
        node = self.network.node(counterfactual)
        return self.value[self.cell_of[node]] if isinstance(node, int) else node

    @cached_property
    def node_of(self) -> dict[int, int]:
        """One node of each cell, from the last cell to the first."""
        return {cell: node for node, cell in reversed(self.cell_of.items())}

    def label(self, cell: int) -> Event:
        """A counterfactual that has this cell."""
        return self.network.label(self.node_of[cell])

    @property
    def pieces(self) -> dict[Piece, list[list[int]]]:
        """The c-factors, in independent groups that share no summed value. Each is the list of a district's cells."""
        if self._pieces is None:
            self._pieces = self._grouped(self._factors())
        return self._pieces

    def _factors(self) -> list[list[int]]:
        cells, siblings = self.table.cells, self.network.diagram.siblings
        present = set(map(self.network.variable.__getitem__, self.cell_of))
        factors: list[list[int]] = []
        factor_of: dict[str, list[int]] = {}
        for cell in self.value:
            if (variable := cells[cell][0]) in factor_of:
                factor_of[variable].append(cell)
                continue
            factors.append(factor := [cell])
            factor_of[variable] = factor
            if not present.isdisjoint(siblings[variable]):
                factor_of.update(dict.fromkeys(reach([variable], siblings, present), factor))
        return factors

    def _grouped(self, factors: list[list[int]]) -> dict[Piece, list[list[int]]]:
        cells, value = self.table.cells, self.value
        if self._is_one_piece or len(factors) == 1:
            return {frozenset(value.items()): factors}
        summed: list[list[int]] = []  # the cells whose values each factor sums over
        for factor in factors:
            summed.append([])
            for cell in factor:
                for token in (*cells[cell][1], value[cell]):
                    if type(token) is int:
                        summed[-1].append(token)
        groups = linked_groups(summed)
        if len(groups) == 1:
            return {frozenset(value.items()): factors}
        pieces = {}
        for group in groups:
            linked = list(map(factors.__getitem__, group))
            pieces[frozenset([(cell, value[cell]) for factor in linked for cell in factor])] = linked
        return pieces
