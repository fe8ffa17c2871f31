"""Tests that need no table: d-separation in a known diagram, and the user's own function."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Real

import numpy as np

from ctfcalc.discovery.independence import COUNTLESS, IndependenceTest
from ctfcalc.errors import InputError
from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.walk import connection
from ctfcalc.terms.events import Event

Function = Callable[[str, str, tuple[str, ...]], float]


class Oracle(IndependenceTest):
    """The p-value is 1 where the graph d-separates two measured variables, and 0 elsewhere."""

    name, title = "oracle", "the d-separation oracle"
    batch, allowance, is_exact = 30, COUNTLESS, True

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.measured)
        self._network = Network(graph.diagram)
        self._nodes = np.array([self._network.node(Event(name)) for name in self.names])
        index = {name: node for node, name in enumerate(self.names)}
        parents = {name: graph.diagram.parents[name] for name in self.names}
        self._above = [{index[each] for each in reach([name], parents)} for name in self.names]

    def narrowed(self, x: int, y: int, pool: Iterable[int]) -> list[int]:
        """If any of its subsets separates, the pool's ancestors of x and y do (Tian, Paz & Pearl 1998)."""
        kept = [node for node in pool if node not in (x, y) and (node in self._above[x] or node in self._above[y])]
        return kept if self.ask([(x, y, kept)])[0] else []

    def compute(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        questions = self._nodes[np.vstack([x, y, given])].T.tolist()
        return np.array([not connection(self._network, [a], [b], rest) for a, b, *rest in questions], float)


class FunctionTest(IndependenceTest):
    """`function(x, y, given)` takes names, in sorted order, and returns a p-value. It is asked each question once."""

    name = "function"

    def __init__(self, names: Sequence[str], function: Function) -> None:
        super().__init__(names)
        self.title = f"the function {getattr(function, '__name__', type(function).__name__)}"
        self._function = function

    def compute(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
        return np.array([self._call(question) for question in np.vstack([x, y, given]).T.tolist()], float)

    def _call(self, question: list[int]) -> float:
        names = [self.names[node] for node in question]
        (a, b), given = sorted(names[:2]), tuple(sorted(names[2:]))
        p_value = self._function(a, b, given)
        if not isinstance(p_value, Real | np.bool_) or float(p_value) < 0 or float(p_value) > 1:
            raise InputError(
                f"{self.title} returned {p_value!r} for {a} and {b} given {', '.join(given) or 'nothing'}",
                "Return a p-value from 0 to 1, or NaN if the test cannot be made.",
            )
        return float(p_value)

    def doubt(self, x: int, y: int, given: Sequence[int]) -> str:
        return f"{self.title} returned NaN" if np.isnan(self.ask([(x, y, given)])[0]) else ""
