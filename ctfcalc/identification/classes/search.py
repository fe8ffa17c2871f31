"""Branching on the marks of a class that matter to a question, until each branch has one outcome.

A branch is finished when the question holds on its cover, a diagram that stands for all of its diagrams, or when it
fails already on the edges that they all share. Otherwise one more mark is chosen both ways.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from ctfcalc.graphs.branches import Branch, Choice, signature
from ctfcalc.graphs.covers import Cover
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.mag import SearchTooLong
from ctfcalc.graphs.pag import Ancestry, inducing_paths, is_visible
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL, Arc
from ctfcalc.terms.events import Event

Result = TypeVar("Result")

BUDGET = 3000  # branches and diagrams of a small graph, for each unit of effort
EDGES_PER_UNIT = 40  # in a graph with so many edges each costs double
MOST_PROBES = 12
MOST_SINGLE_CAUSES = 8


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    holds: bool | None  # True carries over to every subgraph, False to every supergraph, and None to neither
    result: Result
    events: Collection[Event] = ()  # more counterfactuals that the result speaks of
    obstacle: Collection[str] = ()  # the variables that make it fail


@dataclass(frozen=True)
class Question(Generic[Result]):
    judge: Callable[[Diagram], Outcome[Result]]
    events: Collection[Event]
    variables: Collection[str]  # only these and their ancestors can change the outcome
    mentioned: Collection[str] = ()  # others that each diagram must have
    needs_mechanisms: bool = False  # it assumes something of mechanisms, which a cluster would hide
    cannot_fail: Callable[[Diagram], bool] = lambda diagram: False  # a quick test, which may miss such diagrams


@dataclass(frozen=True, eq=False)
class Leaf(Generic[Result]):
    """A finished branch. If the outcome holds, it does so in all the diagrams that `cover` stands for.

    Otherwise it is the outcome in the branch's `member`, with hidden causes added at the `confounded` pairs.
    """

    branch: Branch
    outcome: Outcome[Result]
    cover: Cover
    confounded: tuple[Arc, ...] = ()

    @property
    def diagram(self) -> Diagram:
        return self.cover.diagram if self.outcome.holds else self.branch.member_diagram(self.confounded)


class BranchSearch(Generic[Result]):
    """After `run`, `leaves` and `unexplored` hold all the diagrams of the class between them."""

    def __init__(self, root: Branch, question: Question[Result], effort: float = 1) -> None:
        self.root, self.question = root, question
        self.leaves: list[Leaf[Result]] = []
        self.unexplored: list[Branch] = []
        self.forks: list[Arc] = []  # the circles that were settled both ways
        self._left = BUDGET * max(effort, 0.1) / (1 + len(root.graph.edges) / EDGES_PER_UNIT)
        self._outcomes: dict[object, Outcome[Result]] = {}
        self._seen: set[object] = set()  # the diagrams that the budget has paid for

    def run(self, stop: Callable[[Leaf[Result]], bool] = lambda leaf: False) -> BranchSearch[Result]:
        """Go through the branches, those with the fewest choices first, until the budget is spent or `stop` says so."""
        pending = deque([self.root])
        while pending and self._left > 0:
            branch = pending.popleft()
            self._left -= 1
            try:
                found = self._resolve(branch)
                if isinstance(found, tuple):
                    pending += filter(None, [branch.choose(*found, mark) for mark in (TAIL, ARROW)])
                    self.forks.append(found)
                    continue
            except SearchTooLong:
                self.unexplored.append(branch)
                continue
            self.leaves += found
            if any(map(stop, found)):
                break
        self.unexplored += pending
        return self

    def unexplored_choices(self) -> list[tuple[Choice, ...]]:
        """The shortest runs of choices that lead only to unexplored branches."""
        made = [leaf.branch.choices for leaf in self.leaves]
        explored = {choices[:length] for choices in made for length in range(len(choices) + 1)}
        starts = ((each.choices[:length] for length in range(len(each.choices) + 1)) for each in self.unexplored)
        return list(dict.fromkeys(next(run for run in runs if run not in explored) for runs in starts))

    def probes(self) -> Iterator[Leaf[Result]]:
        """Outcomes for one member each of some unexplored branches."""
        step = len(self.unexplored) // MOST_PROBES + 1
        for branch in self.unexplored[::step]:
            yield from BranchSearch(branch.settled(), self.question, effort=0.1).run().leaves

    def _judge(self, diagram: Diagram) -> Outcome[Result]:
        if (name := self._paid_for(diagram)) not in self._outcomes:
            self._outcomes[name] = self.question.judge(diagram)
        return self._outcomes[name]

    def _paid_for(self, diagram: Diagram) -> object:
        name = signature(diagram)
        self._left -= name not in self._seen
        self._seen.add(name)
        return name

    def _failure_in(self, diagram: Diagram) -> Outcome[Result] | None:
        """The outcome, if the question fails. Where it holds, no time goes into an estimand and its proof."""
        if self._paid_for(diagram) not in self._outcomes and self.question.cannot_fail(diagram):
            return None
        return outcome if (outcome := self._judge(diagram)).holds is False else None

    def _nodes(self, variables: Collection[str]) -> set[int]:
        return {self.root.pattern.index[variable] for variable in variables}

    def _resolve(self, branch: Branch) -> list[Leaf[Result]] | Arc:
        """The branch's leaves, or else the circle to settle next."""
        question, marks = self.question, branch.pattern.marks
        cover = Cover(branch, {*question.variables, *question.mentioned})
        relevant = branch.possible_ancestors(question.variables)
        open_marks = [(a, b) for b in relevant for a in marks[b] if marks[a][b] == CIRCLE]
        path, failed = cover.doubtful_path(question.events), None
        if not path and not (question.needs_mechanisms and any(len(cover.cluster[node]) > 1 for node in relevant)):
            leaves, pending = list[Leaf[Result]](), [cover]
            while pending:
                if self._left < -BUDGET:
                    raise SearchTooLong
                current = pending.pop()
                if any(leaf.cover.cleared <= current.cleared for leaf in leaves):
                    continue
                outcome = self._judge(current.diagram)
                self._left -= bool(current.cleared)
                if outcome.holds and not (open_marks and (path := current.doubtful_path(outcome.events))):
                    leaves.append(Leaf(branch, outcome, current))
                    continue
                smaller = [] if path else current.split(self._nodes(outcome.obstacle))
                if smaller := smaller or ([] if open_marks else current.split(relevant)):
                    pending += smaller
                    continue
                failed = Leaf(branch, outcome, current, tuple(p for p in current.confounded if relevant.issuperset(p)))
                break
            else:
                return leaves
        if leaf := self._from_below(cover, relevant):
            return [leaf]
        if path and marks[path[1]][path[0]] == CIRCLE:
            return path[1], path[0]
        if open_marks:
            focus = cover.cluster[path[0]] if path else self._nodes(failed.outcome.obstacle if failed else ())
            return self._nearest(branch, open_marks, focus, path)
        assert failed
        return self._real(failed)

    def _from_below(self, cover: Cover, relevant: set[int]) -> Leaf[Result] | None:
        """A leaf, if the question fails already on the edges that all diagrams of the branch share.

        In a PAG's class the failure may need a hidden cause beside one invisible edge.
        """
        branch, pattern = cover.branch, cover.branch.pattern
        directed = ((a, b) for a in sorted(relevant) for b in sorted(branch.suspects(a)) if pattern.is_directed(a, b))
        invisible = [(a, b) for a, b in directed if b in relevant and not is_visible(pattern, a, b, possibly=True)]
        nodes = self._nodes(cover.diagram.variables) | self._nodes(branch.graph.latent) & cover.nodes
        nodes |= relevant
        if not (outcome := self._failure_in(branch.settled_diagram(nodes, invisible))):
            return None
        if len(invisible) <= 1:
            return Leaf(branch, outcome, cover, tuple(invisible))
        obstacle, asked = self._nodes(outcome.obstacle), self._nodes(self.question.variables)
        invisible.sort(key=lambda pair: (not obstacle.issuperset(pair), pair[0] not in asked))
        for confounded in [(), *((pair,) for pair in invisible[:MOST_SINGLE_CAUSES])]:
            if outcome := self._failure_in(branch.settled_diagram(nodes, confounded)):
                return Leaf(branch, outcome, cover, confounded)
        return None

    def _real(self, failed: Leaf[Result]) -> list[Leaf[Result]] | Arc:
        """The failed leaf, if its diagram is in the class: the added hidden causes must make no inducing path.

        Otherwise it returns a circle on which the existence of that path depends.
        """
        branch, member = failed.branch, failed.branch.member
        ancestry = Ancestry(member)
        path = next(inducing_paths(member, ancestry, failed.confounded), None) if failed.confounded else None
        if path is None:
            return [failed]
        involved, marks = ancestry.between(path[1:-1], [path[0], path[-1]]), branch.pattern.marks
        return min((a, b) for a in involved for b, mark in marks[a].items() if b in involved and mark == CIRCLE)

    def _nearest(self, branch: Branch, open_marks: list[Arc], focus: Collection[int], path: list[int]) -> Arc:
        """The circle to settle next: one with its ends in `focus`, and near the path or the question's variables."""
        marks = branch.pattern.marks
        pending = path[:1] or sorted(self._nodes(self.question.variables))
        distance = dict.fromkeys(pending, 0)
        for node in pending:
            for other in marks[node]:
                if other not in distance:
                    distance[other] = distance[node] + 1
                    pending.append(other)
        far = len(marks)

        def rank(arc: Arc) -> tuple[int, int, Arc]:
            return sum(end not in focus for end in arc), sum(distance.get(end, far) for end in arc), arc

        return min(open_marks, key=rank)
