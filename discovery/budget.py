"""How much a search may do. It counts tests and not seconds, so a result is the same on any machine.

An ordinary table never meets a limit. Each limit halves whenever it cuts a round short, so all the rounds together
take a number of tests that grows as the square of the columns.
"""

from dataclasses import dataclass

import numpy as np

from ctfcalc.discovery.independence import COUNTLESS, IndependenceTest
from ctfcalc.discovery.subsets import Pools

MOST_NEIGHBOURS = 20  # a variable that keeps more is a hub
FEW_NEIGHBOURS = 12  # it stays one until it has no more
KEPT = 0.9  # the share of its neighbours that a hub has kept in some round
SETS_OF_HUB = 1024


@dataclass
class Budget:
    """A round tries the sets of one size. It may make `tests`, and try `hub_sets` from the pool of a hub."""

    tests: int
    hub_sets: int

    @classmethod
    def of(cls, test: IndependenceTest, effort: float) -> "Budget":
        tests = test.allowance + len(test.names) ** 2
        scale = effort if test.allowance < COUNTLESS else np.inf
        return cls(int(min(tests * scale, COUNTLESS)), int(min(SETS_OF_HUB * scale, COUNTLESS)))

    def limited(self, pools: Pools, hubs: np.ndarray) -> Pools:
        """The pools, where those that are marked as hubs' give only their first sets."""
        return pools.at_most(np.where(hubs, self.hub_sets, COUNTLESS)) if hubs.any() else pools

    def reach(self, totals: np.ndarray) -> int:
        """How many sets each pair may be tried with, if `totals` are there to try and none is passed over."""
        return COUNTLESS if totals.sum(dtype=float) <= self.tests else self.tests // len(totals)


def block_numbers(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each edge, the number of its biconnected block: two edges share one if a cycle holds both."""
    import networkx as nx

    edges = list(zip(np.minimum(x, y).tolist(), np.maximum(x, y).tolist(), strict=True))
    found = nx.biconnected_component_edges(nx.Graph(edges))
    numbers = {(min(edge), max(edge)): number for number, block in enumerate(found) for edge in block}
    return np.array([numbers[edge] for edge in edges])
