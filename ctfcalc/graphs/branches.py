"""A class of diagrams (a CPDAG or a PAG), and its branches: the subclasses in which some more marks are settled."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from functools import cached_property

from ctfcalc.errors import InputError
from ctfcalc.graphs import meek
from ctfcalc.graphs.diagram import Diagram, reach
from ctfcalc.graphs.graph import Edge, Graph, edge
from ctfcalc.graphs.mag import SearchTooLong, fitting_mag, with_mark
from ctfcalc.graphs.pag import discriminated, flaws, is_visible
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL, Arc, Pattern, is_pag
from ctfcalc.graphs.zhang import propagate, selection_triples
from ctfcalc.terms.explicit import variable_text

NEAR = 60  # variables whose edges `leading_from` directs
MOST_SUSPECTS = 200  # triples that are tried as the cause of an empty class

Choice = tuple[int, int, str]  # (a, b, mark): the mark at b on the edge from a


def signature(diagram: Diagram) -> Hashable:
    """A key that is the same for diagrams with the same variables and edges."""
    return frozenset(diagram.variables), frozenset(diagram.directed_edges()), tuple(diagram.bidirected_edges())


class Branch(ABC):
    """The diagrams of a class that agree with some choices. There is at least one. Treat it as immutable."""

    def __init__(self, graph: Graph, pattern: Pattern, choices: tuple[Choice, ...] = ()) -> None:
        self.graph, self.pattern, self.choices = graph, pattern, choices

    @abstractmethod
    def choose(self, a: int, b: int, mark: str) -> Branch | None:
        """The branch that has this mark in place of a circle, or None if no diagram is left."""

    @property
    @abstractmethod
    def member(self) -> Pattern:
        """One way to settle every mark."""

    @abstractmethod
    def siblings(self, node: int) -> Collection[int]:
        """The variables that a bidirected edge joins to this one."""

    def suspects(self, node: int) -> Collection[int]:
        """The other variables that may share a hidden cause with this one."""
        return ()

    @abstractmethod
    def edges_of(self, choices: Iterable[Choice]) -> tuple[Edge, ...]:
        """The edges that a user would write to make these choices."""

    def shares_independences(self, among: Collection[int]) -> bool:
        """Whether all the branch's diagrams imply the same observed independences among an ancestral set of nodes."""
        marks = self.pattern.marks
        ends = ((marks[a][b], marks[c][b]) for a, b, c in self.pattern.unsure if {a, b, c}.issubset(among))
        return not any(CIRCLE in pair and TAIL not in pair for pair in ends)

    def narrowed(self, choices: Iterable[Choice]) -> Branch | None:
        """The branch that also makes all these choices, or None."""
        branch: Branch | None = self
        for a, b, mark in choices:
            if branch and branch.pattern.marks[a][b] != mark:
                branch = branch.choose(a, b, mark) if branch.pattern.marks[a][b] == CIRCLE else None
        return branch

    def leading_from(self, variable: str) -> Branch:
        """A narrower branch in which the edges near the variable point away from it, where they can."""
        branch, pending = self, [self.pattern.index[variable]]
        for place, node in enumerate(pending):
            for other in sorted(set(self.pattern.marks[node]).difference(pending[:place])):
                with suppress(SearchTooLong):
                    branch = branch.narrowed([(other, node, TAIL)]) or branch
                if branch.pattern.is_directed(node, other) and other not in pending and len(pending) < NEAR:
                    pending.append(other)
        return branch

    def settled(self) -> Branch:
        """The branch that holds only `member`."""
        return type(self)(self.graph, self.member, self.choices)

    @cached_property
    def possible_parents(self) -> dict[int, list[int]]:
        return {b: [a for a, mark in near.items() if mark != ARROW] for b, near in enumerate(self.pattern.marks)}

    def possible_ancestors(self, variables: Iterable[str]) -> set[int]:
        """The variables, all their ancestors in any diagram, and perhaps some more."""
        return reach(map(self.pattern.index.__getitem__, variables), self.possible_parents)

    def possible_paths(self, start: int, firsts: Iterable[int], within: Collection[int]) -> dict[int, list[int]]:
        """For each variable `within` that may descend from `start` by way of one of `firsts`, a shortest such path.

        Past its first edge the path is unshielded, as a shortest directed path is.
        """
        marks = self.pattern.marks
        previous: dict[Arc, Arc | None] = {(start, b): None for b in firsts if b in within and marks[b][start] != ARROW}
        pending, paths = list(previous), {}
        for step in pending:
            last, node = step
            if node not in paths:
                earlier: Arc | None = step
                path = [node]
                while earlier:
                    path.append(earlier[0])
                    earlier = previous[earlier]
                paths[node] = path[::-1]
            for other in sorted(marks[node]):
                is_shortcut = last != start and other in marks[last]
                if is_shortcut or other in (start, last) or other not in within or (node, other) in previous:
                    continue
                if ARROW not in (marks[other][node], marks[other].get(start)):
                    previous[node, other] = step
                    pending.append((node, other))
        return paths

    def settled_diagram(self, nodes: Iterable[int], confounded: Iterable[Arc] = ()) -> Diagram:
        """The diagram of the settled edges among the nodes, with bidirected edges added at the `confounded` pairs."""
        among = set(nodes)
        pairs = [(a, b) for a in among for b in self.siblings(a) if b in among]
        parents = {node: among.intersection(self.pattern.parents(node)) for node in among}
        return self.drawn(parents, [*pairs, *confounded])

    def drawn(self, parents: dict[int, set[int]], pairs: Iterable[Arc]) -> Diagram:
        """The diagram with these parents and bidirected edges, without the latent variables."""
        names = self.pattern.names
        edges = [Edge(names[a], "->", names[b]) for b in parents for a in parents[b]]
        edges += [Edge(names[a], "<->", names[b]) for a, b in pairs]
        variables = tuple(names[node] for node in parents)
        return Graph(variables, tuple(edges), self.graph.latent.intersection(variables)).diagram

    def member_diagram(self, confounded: Iterable[Arc] = ()) -> Diagram:
        """The diagram of `member`, with bidirected edges added at the `confounded` pairs."""
        return self.settled().settled_diagram(range(len(self.pattern)), confounded)


class DagBranch(Branch):
    """DAGs that direct the undirected edges with no new unshielded collider. Bidirected edges stand beside them."""

    def choose(self, a: int, b: int, mark: str) -> Branch | None:
        arc, changed = (a, b) if mark == ARROW else (b, a), self.pattern.copy()
        changed.direct(*arc)
        if changed.unsure and meek.on_cycles(changed, [arc]):
            return None
        # Without unsure triples the rules are complete, so both directions of an undirected edge have a DAG.
        if meek.close(changed, [arc]) or (changed.unsure and meek.obstacles(changed)):
            return None
        return DagBranch(self.graph, changed, (*self.choices, (*arc, ARROW)))

    @cached_property
    def member(self) -> Pattern:
        member = self.pattern.copy()
        meek.direct_into(member, meek.sinks_first(member))
        return member

    def siblings(self, node: int) -> Collection[int]:
        return [self.pattern.index[name] for name in self.graph.settled_part.siblings[self.pattern.names[node]]]

    def edges_of(self, choices: Iterable[Choice]) -> tuple[Edge, ...]:
        names = self.pattern.names
        return tuple(sorted(edge(names[a], "->" if mark == ARROW else "<-", names[b]) for a, b, mark in choices))

    def shares_independences(self, among: Collection[int]) -> bool:
        is_confounded = any(other in among for node in among for other in self.siblings(node))
        return not is_confounded and super().shares_independences(among)


class MagBranch(Branch):
    """Diagrams whose MAG fits a PAG.

    Each is a subgraph of its MAG with bidirected edges added beside some of the invisible edges.
    """

    @cached_property
    def _fitting(self) -> Pattern | None:
        return fitting_mag(self.pattern)

    def choose(self, a: int, b: int, mark: str) -> Branch | None:
        changed = with_mark(self.pattern, a, b, mark)
        if changed is None:
            return None
        branch = MagBranch(self.graph, changed, (*self.choices, (a, b, mark)))
        if self.member.marks[a][b] == mark:
            branch._fitting = self.member
        return branch if branch._fitting else None

    @property
    def member(self) -> Pattern:
        assert self._fitting
        return self._fitting

    def siblings(self, node: int) -> Collection[int]:
        marks = self.pattern.marks
        return [other for other, mark in marks[node].items() if mark == marks[other][node] == ARROW]

    def suspects(self, node: int) -> Collection[int]:
        pattern, siblings = self.pattern, self.siblings(node)
        others = (other for other in pattern.marks[node] if other not in siblings)
        return [other for other in others if not (is_visible(pattern, node, other) or is_visible(pattern, other, node))]

    def edges_of(self, choices: Iterable[Choice]) -> tuple[Edge, ...]:
        marked, pairs = self.pattern.copy(), []
        for a, b, mark in choices:
            marked.direct(b, a) if mark == TAIL else marked.mark(a, b, mark)
            pairs.append((a, b))
        return tuple(sorted({marked.edge(a, b) for a, b in pairs}))

    def shares_independences(self, among: Collection[int]) -> bool:
        return super().shares_independences(among) and not any(c in among for *_, c in discriminated(self.pattern))


def _no_dag(pattern: Pattern) -> InputError:
    a, b, c = (variable_text(pattern.names[node]) for node in min(meek.obstacles(pattern)))
    return InputError(
        f"no DAG fits the graph: directing its edges makes a cycle or a new collider, such as {a} -> {b} <- {c}",
        f'Change one of these edges, or allow that collider with the line "unsure {a}, {b}, {c}".',
    )


def _no_mag(pattern: Pattern) -> InputError:
    def named(nodes: Iterable[int]) -> str:
        return ", ".join(variable_text(pattern.names[node]) for node in nodes)

    if flaw := next(flaws(pattern), None):
        return InputError(
            f"no diagram fits the PAG: its marks among {named(sorted(flaw)[:10])} contradict each other",
            "In a PAG an arrowhead at A says that A is no ancestor of the other end, and two variables that no set "
            "separates are adjacent. Change one of these edges.",
        )
    if triples := selection_triples(pattern):
        return InputError(
            f"no diagram fits the PAG: only selection bias explains the o-o cycle through {named(min(triples))}",
            f'Selection bias is not modelled. Add a chord, or allow a collider with "unsure {named(min(triples))}".',
        )
    open_triples = (t for t in pattern.unshielded_triples() if CIRCLE in (pattern.marks[end][t[1]] for end in t[::2]))
    for each in sorted(open_triples)[:MOST_SUSPECTS]:
        loosened = pattern.copy()
        loosened.unsure.add(each)
        if propagate(loosened) and fitting_mag(loosened):
            return InputError(
                f"no diagram fits the PAG: its marks make a new collider, such as the middle of {named(each)}",
                f'Change one of these edges, or allow that collider with the line "unsure {named(each)}".',
            )
    return InputError(
        "no diagram fits the PAG: each way to settle its circles makes a cycle, a new collider or an inducing path",
        "Change the marks that you added, or learn the graph again with them as knowledge.",
    )


def whole_class(graph: Graph) -> Branch:
    """The branch with no choices. A class with no member is refused."""
    written = Pattern.of(graph)
    pattern = written.copy()
    if is_pag(graph):
        branch = MagBranch(graph, pattern)
        if not propagate(pattern) or not branch._fitting:
            raise _no_mag(written)
        return branch
    if meek.obstacles(pattern):
        raise _no_dag(pattern)
    meek.close(pattern)
    return DagBranch(graph, pattern)
