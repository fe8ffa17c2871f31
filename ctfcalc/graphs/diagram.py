"""Causal diagrams over measured variables, and their latent projection."""

from __future__ import annotations

from collections.abc import Collection, Container, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from ctfcalc.terms.events import Root

Node = TypeVar("Node", bound=Hashable)


def reach(
    start: Iterable[Node],
    neighbours: Mapping[Node, Iterable[Node]],
    within: Container[Node] | None = None,
    avoiding: Container[Node] = (),
) -> set[Node]:
    """`start`, and the nodes that paths from it reach through nodes that are `within` and not in `avoiding`."""
    found = set(start)
    pending = list(found)
    for node in pending:
        for other in neighbours[node]:
            if other not in found and other not in avoiding and (within is None or other in within):
                found.add(other)
                pending.append(other)
    return found


class Diagram:
    """An acyclic graph of directed and bidirected edges. Treat it as immutable.

    `parents` lists the variables in a topological order. `siblings` holds the bidirected edges, from both ends.
    """

    def __init__(self, parents: Mapping[str, Sequence[str]], siblings: Mapping[str, Collection[str]]) -> None:
        self.parents, self.siblings = parents, siblings
        self.variables = tuple(parents)
        self.rank: dict[str, int] = {}
        self.roots: tuple[str, ...] = ()  # for populations
        for index, variable in enumerate(parents):
            self.rank[variable] = index
            if type(variable) is Root:
                self.roots += (variable,)

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {variable: [] for variable in self.variables}
        for variable, parents in self.parents.items():
            for parent in parents:
                children[parent].append(variable)
        return children

    @cached_property
    def without_roots(self) -> Diagram:
        """The diagram of any one population."""
        if not self.roots:
            return self
        own = [variable for variable in self.variables if not isinstance(variable, Root)]
        parents = {v: [parent for parent in self.parents[v] if not isinstance(parent, Root)] for v in own}
        return Diagram(parents, {variable: self.siblings[variable] for variable in own})

    def __contains__(self, variable: object) -> bool:
        return variable in self.parents

    def directed_edges(self) -> list[tuple[str, str]]:
        return [(parent, variable) for variable, parents in self.parents.items() for parent in parents]

    def bidirected_edges(self) -> list[tuple[str, str]]:
        return sorted((a, b) for a, siblings in self.siblings.items() for b in siblings if a < b)

    def in_order(self, variables: Iterable[str]) -> list[str]:
        return sorted(variables, key=self.rank.__getitem__)

    def ancestors(
        self, variables: Iterable[str], within: Container[str] | None = None, avoiding: Container[str] = ()
    ) -> set[str]:
        """The variables and their ancestors."""
        return reach(variables, self.parents, within, avoiding)

    def descendants(
        self, variables: Iterable[str], within: Container[str] | None = None, avoiding: Container[str] = ()
    ) -> set[str]:
        """The variables and their descendants."""
        return reach(variables, self.children, within, avoiding)

    def district(self, variables: Iterable[str], within: Container[str] | None = None) -> set[str]:
        """The variables, and those that bidirected edges join to them."""
        return reach(variables, self.siblings, within)

    def districts(self, variables: Collection[str]) -> list[set[str]]:
        """The districts of the subgraph on `variables`, in the order of their first members."""
        left, found = set(variables), []
        for variable in self.in_order(left):
            if variable in left:
                found.append(reach([variable], self.siblings, left))
                left -= found[-1]
        return found

    def parents_of(self, variables: Collection[str]) -> set[str]:
        """The parents of the variables that are not among them."""
        found: set[str] = set()
        for variable in variables:
            found.update(self.parents[variable])
        found.difference_update(variables)
        return found

    def project(self, kept: Collection[str]) -> Diagram:
        """The latent projection: the diagram over `kept` when all other variables are hidden (Verma 1993).

        It has the same separations among counterfactuals of the kept variables.
        """
        kept, rank = set(kept), self.rank.__getitem__
        parents: dict[str, list[str]] = {}
        siblings: dict[str, set[str]] = {}
        reached: dict[str, list[str]] = {}  # from each variable, the kept ones that it is or reaches by hidden ones
        for variable in sorted(kept, key=rank):
            parents[variable], siblings[variable] = [], set()
            sources, seen = [variable], set()
            for source in sources:
                reached.setdefault(source, []).append(variable)
                for parent in self.parents[source]:
                    if parent not in seen:
                        seen.add(parent)
                        (parents[variable] if parent in kept else sources).append(parent)
            parents[variable].sort(key=rank)
        for source, variables in reached.items():
            if not (self.siblings[source] or kept.issuperset(self.parents[source])):
                continue  # its hidden parent joins them all
            joined = set(variables)
            for sibling in self.siblings[source]:
                joined.update(reached.get(sibling, ()))
            if len(joined) > 1:
                for variable in variables:
                    siblings[variable] |= joined
                    siblings[variable].remove(variable)
        return Diagram(parents, siblings)
