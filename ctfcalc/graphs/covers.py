"""One diagram that stands for all the diagrams of a branch, so that marks which do not matter need no settling.

Variables whose causal order is unknown form a cluster. Each is a function of the cluster's parents and noise, whatever
the order. So the cover gives each of them all those parents, and joins them by bidirected edges alone. Every model of
the branch has a twin on the cover. The two agree on each counterfactual that needs no effect within a cluster.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, pairwise

from ctfcalc.graphs.branches import Branch
from ctfcalc.graphs.diagram import Diagram, reach
from ctfcalc.graphs.pag import Ancestry, inducing_paths
from ctfcalc.graphs.pattern import ARROW, CIRCLE, Arc, Pattern
from ctfcalc.terms.events import Event, walk


def _clusters(nodes: Collection[int], parents: Mapping[int, Sequence[int]]) -> dict[int, frozenset[int]]:
    """The strongly connected component of each node of an ancestral set (Kosaraju's algorithm)."""
    children: dict[int, list[int]] = {node: [] for node in nodes}
    finished: list[int] = []
    seen: set[int] = set()
    stack = [(-1, iter(nodes))]
    while stack:
        node = next((other for other in stack[-1][1] if other not in seen), None)
        if node is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(parents[node])))
            for parent in parents[node]:
                children[parent].append(node)
    found: dict[int, frozenset[int]] = {}
    for node in reversed(finished[:-1]):
        if node not in found:
            cluster = frozenset(reach([node], children, avoiding=found))
            found.update(dict.fromkeys(cluster, cluster))
    return found


def added_pairs(pattern: Pattern, path: list[int]) -> list[Arc]:
    """The pairs on an inducing path that need a bidirected edge which the pattern lacks."""
    inner = path[1:-1]
    return [
        (min(pair), max(pair))
        for pair in pairwise(path)
        if any(b in inner and pattern.marks[a][b] != ARROW for a, b in (pair, pair[::-1]))
    ]


class Cover:
    """The cover of some variables and their ancestors, for the diagrams with no hidden cause at the `cleared` pairs."""

    def __init__(self, branch: Branch, variables: Collection[str], cleared: frozenset[Arc] = frozenset()) -> None:
        self.branch, self.variables, self.cleared = branch, variables, cleared
        self.nodes = branch.possible_ancestors(variables)
        self.cluster = cluster = _clusters(self.nodes, branch.possible_parents)
        suspected = ((a, b) for a in self.nodes for b in branch.suspects(a) if a < b and b in self.nodes)
        self.confounded = sorted((a, b) for a, b in suspected if b not in cluster[a] and (a, b) not in cleared)
        self._inputs = {
            each: {parent for node in each for parent in branch.possible_parents[node]}.difference(each)
            for each in set(cluster.values())
        }

    @cached_property
    def diagram(self) -> Diagram:
        """The cover as a diagram. It leaves out the variables that matter only within their cluster."""
        branch, cluster = self.branch, self.cluster
        kept = {branch.pattern.index[name] for name in self.variables}.union(*self._inputs.values())
        members = {each: each & kept for each in self._inputs}
        hidden = [*self.confounded, *((a, b) for a in self.nodes for b in branch.siblings(a) if b in self.nodes)]
        joined = {(cluster[a], cluster[b]) for a, b in hidden if b not in cluster[a]}
        pairs = [(a, b) for one, other in joined for a in members[one] for b in members[other]]
        pairs += [pair for each in members.values() for pair in combinations(each, 2)]
        return branch.drawn({node: self._inputs[cluster[node]] for node in kept}, pairs)

    def _needed(self, event: Event, held: Collection[int]) -> set[int]:
        """The variables whose mechanisms in the cover give the counterfactual its value."""
        parents = {node: self._inputs[cluster] for node, cluster in self.cluster.items()}
        node = self.branch.pattern.index[event.variable]
        return set() if node in held else reach([node], parents, avoiding=held)

    def doubtful_path(self, events: Iterable[Event]) -> list[int]:
        """A path by which a setting of the events may act within a cluster, which the cover cannot represent.

        With no such path, the list is empty and the events mean the same on the cover. Otherwise it is a shortest one,
        of those that start with a circle if there are any.
        """
        pattern, found = self.branch.pattern, []
        for event in {event.counterfactual for event in walk(events) if event.world}:
            held = {pattern.index[setting.variable] for setting in event.world}
            sources = [node for node in held if len(self.cluster[node]) > 1]
            needed = self._needed(event, held) if sources else set()
            for source in sources:
                around = sorted(pattern.marks[source])
                unsettled = [other for other in around if pattern.marks[other][source] == CIRCLE]
                for rank, firsts in enumerate((unsettled, around)):
                    paths = self.branch.possible_paths(source, firsts, self.cluster[source] - held)
                    found += [(rank, len(path), path) for end, path in paths.items() if end in needed]
        return min(found)[2] if found else []

    def _impossible(self, pairs: list[Arc]) -> Iterator[list[Arc]]:
        pattern = self.branch.pattern
        around: dict[int, list[Arc]] = {}
        for pair in pairs:
            for end in pair:
                around.setdefault(end, []).append(pair)
        for b, touching in around.items():
            for one, other in combinations(touching, 2):
                a, c = sum(one) - b, sum(other) - b
                if pattern.is_unshielded(a, b, c) and pattern.marks[a][b] == pattern.marks[c][b] == CIRCLE:
                    yield [one, other]  # b is an ancestor of a or c, so this is an inducing path
        for path in inducing_paths(pattern, Ancestry(pattern), pairs) if pairs else ():
            yield added_pairs(pattern, path)

    def split(self, among: Collection[int]) -> list[Cover]:
        """Covers with one hidden cause fewer that together stand for the same diagrams, or none.

        There are some if the hidden causes `among` these variables make an inducing path between non-adjacent ones,
        since no diagram of the class then has all of them.
        """
        pairs = [(a, b) for a, b in self.confounded if a in among and b in among]
        choices = min(self._impossible(pairs), key=lambda each: (len(each), each), default=[])
        return [Cover(self.branch, self.variables, self.cleared | {pair}) for pair in choices]
