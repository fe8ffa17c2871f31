"""A conjunction of counterfactual events, written in terms of the variables' response functions.

A cell is one entry of a response function: a variable, with a value for each of its parents. Counterfactuals with the
same cell are the same random variable. The conjunction's probability is a sum, over the cells that no event gives a
value, of a product with one c-factor for each district (Correa, Lee & Bareinboim 2021).
"""

from collections.abc import Iterable
from functools import cached_property

from ctfcalc.calculus.kernel.problem import Problem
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
        wanted: dict[int, list[str]] = {}
        for event in events:
            node = network.node(event)
            if isinstance(node, int):
                wanted.setdefault(node, []).append(event.value)
            elif event.value not in ("", node):
                self._clash(event.variable, node, event.value, problem)
        sources, variable_of = network.sources, network.variable
        nodes, seen = list(wanted), set(wanted)
        for node in nodes:
            for source in sources[node]:
                if isinstance(source, int) and source not in seen:
                    seen.add(source)
                    nodes.append(source)
        rank, numbers, value, cell_of = network.diagram.rank, table.numbers, self.value, self.cell_of
        nodes.sort(key=lambda node: rank[variable_of[node]])
        for node in nodes:
            key = variable_of[node], tuple([value[cell_of[s]] if isinstance(s, int) else s for s in sources[node]])
            cell_of[node] = cell = numbers.setdefault(key, len(numbers))
            if cell == len(table.cells):
                table.cells.append(key)
            known = value.setdefault(cell, cell)
            for asked in wanted.get(node, ()):
                if asked and isinstance(known, int):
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

    @cached_property
    def pieces(self) -> dict[Piece, list[list[int]]]:
        """The c-factors, in independent groups that share no summed value. Each is the list of a district's cells."""
        cells = self.table.cells
        districts = self.network.diagram.districts({cells[cell][0] for cell in self.value})
        if len(districts) == 1:
            return {frozenset(self.value.items()): [list(self.value)]}
        place = {variable: index for index, district in enumerate(districts) for variable in district}
        factors: list[list[int]] = [[] for _ in districts]
        summed: list[list[int]] = [[] for _ in districts]  # the cells whose values each factor sums over
        for cell, value in self.value.items():
            variable, parents = cells[cell]
            factors[place[variable]].append(cell)
            summed[place[variable]] += [token for token in (*parents, value) if isinstance(token, int)]
        groups = ([factors[index] for index in group] for group in linked_groups(summed))
        return {frozenset([(cell, self.value[cell]) for factor in own for cell in factor]): own for own in groups}
