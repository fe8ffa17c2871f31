"""Background knowledge: what may, must and must not cause what."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.graphs.graph import Edge

STATEMENT = re.compile(r'(?:"(?:\\.|[^"\\])*"|[^;\s])(?:"(?:\\.|[^"\\])*"|[^;\n])*')

Names = Sequence[str] | str
Edges = Sequence[tuple[Names, Names] | str] | str


@dataclass(frozen=True)
class Knowledge:
    """Nothing in a later tier causes anything in an earlier one. A variable need not be in a tier.

    An edge is text, as in "A -> B", or a pair `(cause, effect)`, where each end may be a list of names.
    To forbid "A -- B" forbids both directions. A `*` in a name stands for any characters.

    >>> from ctfcalc import parse_graph
    >>> from ctfcalc.discovery import pc
    >>> pc(parse_graph("A -> B -> C"), knowledge=Knowledge(tiers=[["A"], ["B", "C"]]))
    <LearnedGraph learned cpdag; A -> B; B -> C>
    """

    tiers: Sequence[Names] = ()
    required: Edges = ()
    forbidden: Edges = ()
    source: str = ""  # the file's name, if there is one

    def constraints(self, names: Sequence[str], unused: Collection[str] = ()) -> Constraints:
        """The knowledge on these variables. `unused` are other names that it may mention, to no effect."""
        try:
            return _Resolver(names, unused).constraints(self)
        except InputError as error:
            error.source = error.source or self.source
            raise


@dataclass(frozen=True)
class Constraints:
    """Knowledge on indexes. `required[a, b]` and `forbidden[a, b]` speak of the edge `a -> b`."""

    required: np.ndarray
    forbidden: np.ndarray  # by name or by tiers
    tier: np.ndarray  # each variable's, counted from 1, or 0

    @cached_property
    def joined(self) -> np.ndarray:
        """The pairs that must be adjacent."""
        return self.required | self.required.T if self.required.any() else self.required

    @cached_property
    def apart(self) -> np.ndarray:
        """The pairs that must not be adjacent."""
        return self.forbidden & self.forbidden.T if self.forbidden.any() else self.forbidden

    def is_earlier(self, a: int, b: int) -> bool:
        """Whether `a` is in an earlier tier than `b`."""
        return bool(0 < self.tier[a] < self.tier[b])


def _pairs(edges: Edges, kinds: tuple[str, ...]) -> list[tuple[Names, Names]]:
    pairs: list[tuple[Names, Names]] = []
    for each in [edges] if isinstance(edges, str) else edges:
        if not isinstance(each, str):
            if len(each) != 2:
                raise InputError(f"{each!r} is not an edge", 'Write it as ("A", "B") or "A -> B".')
            pairs.append((each[0], each[1]))
            continue
        from ctfcalc.grammar.graphs import parse_graph

        # A statement at a time, since edges that are forbidden may well form a cycle.
        found = [edge for statement in STATEMENT.findall(each) for edge in parse_graph(statement).edges]
        if not found or any(edge.kind not in kinds for edge in found):
            raise InputError(f"{each!r} is not an edge that knowledge can speak of", 'Write it as "A -> B".')
        pairs += [(a, b) for a, _, b in found] + [(b, a) for a, kind, b in found if kind == "--"]
    return pairs


class _Resolver:
    def __init__(self, names: Sequence[str], unused: Collection[str]) -> None:
        self.names, self.known = names, [*names, *unused]
        self.index = {name: node for node, name in enumerate(self.known)}

    def find(self, written: str) -> list[int]:
        """The variables that a name stands for. Failing an exact match, letter case and `.` for a space pass."""
        if written in self.index:
            found = [self.index[written]]
        elif "*" in written:
            pattern = re.sub(r"[?\[]", r"[\g<0>]", written)
            found = [node for node, name in enumerate(self.known) if fnmatchcase(name, pattern)]
        else:
            loose = written.casefold().replace(" ", ".")
            found = [node for node, name in enumerate(self.known) if name.casefold().replace(" ", ".") == loose]
            found = found if len(found) == 1 else []
        if not found:
            raise InputError(f"the knowledge names {written}, which is not a column", suggestion(written, self.known))
        return [node for node in found if node < len(self.names)]

    def find_all(self, names: Names) -> list[int]:
        return [node for name in ([names] if isinstance(names, str) else names) for node in self.find(str(name))]

    def matrix(self, pairs: list[tuple[Names, Names]]) -> np.ndarray:
        matrix = np.zeros((len(self.names), len(self.names)), bool)
        for causes, effects in pairs:
            matrix[np.ix_(self.find_all(causes), self.find_all(effects))] = True
        return matrix

    def constraints(self, knowledge: Knowledge) -> Constraints:
        tier = np.zeros(len(self.names), int)
        if isinstance(knowledge.tiers, str):
            raise InputError(
                "the tiers are one piece of text", 'Give a list of lists, as in [["age", "sex"], ["pay"]].'
            )
        for number, members in enumerate(knowledge.tiers, 1):
            for node in self.find_all(members):
                if tier[node] not in (0, number):
                    raise InputError(f"{self.names[node]} is in two tiers", "Keep it in one.")
                tier[node] = number
        required = self.matrix(_pairs(knowledge.required, ("->",)))
        forbidden = self.matrix(_pairs(knowledge.forbidden, ("->", "--")))
        if tier.any():
            forbidden |= (tier[:, None] > tier) & (tier > 0)
        constraints = Constraints(required, forbidden, tier)
        if required.any():
            self.refuse_contradictions(constraints)
        return constraints

    def refuse_contradictions(self, constraints: Constraints) -> None:
        names, parents = (
            self.names,
            {b: np.flatnonzero(column).tolist() for b, column in enumerate(constraints.required.T)},
        )
        try:
            order = list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(names[node] for node in error.args[1])
            raise InputError(f"the required edges form a cycle: {cycle}", "Remove or reverse one of them.") from None
        latest: dict[int, list[int]] = {}  # the required path to each variable that starts in the latest tier
        for b in order:
            latest[b] = max([[b], *([*latest[a], b] for a in parents[b])], key=lambda path: constraints.tier[path[0]])
            if constraints.is_earlier(b, latest[b][0]):
                path = " -> ".join(names[node] for node in latest[b])
                raise InputError(f"{path} is required, but leads to an earlier tier", "Change the edge or the tiers.")
        for a, b in np.argwhere(constraints.required & constraints.forbidden):
            raise InputError(f"the edge {Edge(names[a], '->', names[b])} is both required and forbidden", "Choose one.")
