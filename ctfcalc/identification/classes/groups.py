"""Sorting a class's branches into groups that share one estimand, and describing each group briefly."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.branches import Branch, Choice, signature
from ctfcalc.graphs.covers import Cover
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.mag import SearchTooLong
from ctfcalc.graphs.pattern import CIRCLE
from ctfcalc.identification.answer import Answer
from ctfcalc.identification.classes.equality import NormalForm, normal_form
from ctfcalc.identification.classes.search import Leaf
from ctfcalc.terms.events import variables_in
from ctfcalc.terms.formula import Formula, events_in
from ctfcalc.terms.keys import Key, key

MOST_WORK = 60_000  # squared sizes of the normal forms for one query; after that, unlike estimands stay apart
WORK_ON_A_PART = 10_000  # where some branches were not gone through, so that no one estimand can be the answer
MOST_FACTORS = 24  # in a normal form over all ancestors
MOST_COMPARED = 64  # branches, for which descriptions are made as short as can be


class Group(NamedTuple):
    """Branches, and the one among them whose answer is right in all."""

    leader: Leaf[Answer]
    leaves: list[Leaf[Answer]]


def _spelling(answer: Answer) -> Key:
    assert answer.formula is not None
    return key(answer.formula), *((part[:2], key(part.value)) for part in answer.parts)


class Confirmer:
    """Decides whether an estimand is right in a branch: the kernel must find it equal to the branch's own."""

    def __init__(self, problem: Problem, root: Branch, leaves: Sequence[Leaf[Answer]], is_whole: bool = True) -> None:
        self.problem, self.root = problem, root
        self._own = {leaf: _spelling(leaf.outcome.result) for leaf in leaves}
        formulas = [leaf.outcome.result.formula for leaf in leaves]
        self._variables = variables_in(event for each in formulas if each is not None for event in events_in(each))
        self._forms: dict[tuple[Formula, int, frozenset[str]], NormalForm] = {}
        self._left = MOST_WORK if is_whole else WORK_ON_A_PART
        self._diagrams: dict[object, Diagram] = {}
        self._places: dict[tuple[Leaf[Answer], frozenset[str], bool], tuple[Diagram, Cover | None]] = {}

    def _place(self, leaf: Leaf[Answer], variables: frozenset[str], is_observed: bool) -> tuple[Diagram, Cover | None]:
        """A diagram in which to compare estimands: what is equal there is equal in every diagram of the branch.

        If it is the diagram of a cover, that cover comes with it.
        """
        if (leaf, variables, is_observed) not in self._places:
            cover = None
            for branch in (self.root, leaf.branch) if is_observed else ():
                if branch.shares_independences(among := branch.possible_ancestors(variables)):
                    diagram = branch.settled().settled_diagram(among)
                    break
            else:
                cover = Cover(leaf.branch, variables, leaf.cover.cleared)
                diagram = cover.diagram
            self._places[leaf, variables, is_observed] = self._diagrams.setdefault(signature(diagram), diagram), cover
        return self._places[leaf, variables, is_observed]

    def _form(self, formula: Formula, diagram: Diagram, variables: frozenset[str]) -> NormalForm | None:
        name = (formula, id(diagram), variables)
        if name not in self._forms and self._left > 0:
            self._left -= len(variables) ** 2
            self._forms[name] = NormalForm(normal_form(formula, replace(self.problem, diagram=diagram), variables))
        return self._forms.get(name)

    def confirms(self, answer: Answer, leaf: Leaf[Answer], spelling: Key = ()) -> bool:
        own = leaf.outcome.result
        if (spelling or _spelling(answer)) == self._own[leaf]:
            return True
        if answer.parts or own.parts or answer.formula is None or own.formula is None:
            return False
        events = events_in(answer.formula) + events_in(own.formula)
        variables = frozenset(self._variables | variables_in(events))
        diagram, cover = self._place(leaf, variables, not any(event.world for event in events))
        if cover and cover.doubtful_path(events):
            return False
        everything = frozenset(diagram.variables) if len(diagram.variables) <= MOST_FACTORS else variables
        for kept in dict.fromkeys([everything, variables]):
            one, other = (self._form(formula, diagram, kept) for formula in (answer.formula, own.formula))
            if one and other and one.equals(other):
                return True
            if not diagram.project(kept).bidirected_edges():
                break  # in a DAG, different forms are different functions
        return False

    def groups(self) -> list[Group]:
        """Each group has the estimand that is right in most of the remaining branches; on a tie, the shortest."""
        leaders = {own: leaf for leaf, own in reversed(self._own.items())}
        served: dict[Leaf[Answer], list[Leaf[Answer]]] = {}
        for own in sorted(leaders, key=lambda own: (len(repr(own)), own)):
            leader = leaders[own]
            served[leader] = [leaf for leaf in self._own if self.confirms(leader.outcome.result, leaf, own)]
            if len(served[leader]) == len(self._own):
                break
        groups, left = [], set(self._own)
        while left:
            leader = max(served, key=lambda each: (len(left.intersection(served[each])), each in left))
            groups.append(Group(leader, [leaf for leaf in served.pop(leader) if leaf in left]))
            left.difference_update(groups[-1].leaves)
        return groups


def _contradicts(choices: Collection[Choice], branch: Branch) -> bool:
    return any(branch.pattern.marks[a][b] not in (mark, CIRCLE) for a, b, mark in choices)


def _shortest(
    root: Branch, branch: Branch, others: Sequence[Branch], arcs: Collection[tuple[int, int]]
) -> list[Choice]:
    """A short list of the branch's marks that no diagram of the other branches has all of."""

    def excludes(choices: Collection[Choice]) -> bool:
        possible = [other for other in others if not _contradicts(choices, other)]
        with suppress(SearchTooLong):
            return not any(other.narrowed(choices) for other in possible)
        return False

    kept, marks = list(branch.choices), branch.pattern.marks
    for choice in branch.choices:
        if excludes(fewer := [each for each in kept if each != choice]):
            kept = fewer
    implied = [(a, b, marks[a][b]) for a, b in sorted(arcs) if root.pattern.marks[a][b] == CIRCLE != marks[a][b]]
    shorter = (each for size in range(1, min(len(kept), 3)) for each in combinations(implied, size))
    return list(next((each for each in shorter if all(_contradicts(each, other) for other in others)), kept))


def descriptions(root: Branch, own: Sequence[Branch], others: Sequence[Branch]) -> list[Sequence[Choice]]:
    """Short lists of marks that together describe the `own` branches.

    Every diagram of those branches has all the marks of some list, and no diagram of the `others` does.
    """
    if len(own) + len(others) > MOST_COMPARED:
        return [branch.choices for branch in own]
    arcs = {(a, b) for branch in (*own, *others) for a, b, _ in branch.choices}
    found = sorted({tuple(sorted(_shortest(root, branch, others, arcs))) for branch in own}, key=lambda c: (len(c), c))
    meeting = {each: {b for b in own if all(b.pattern.marks[x][y] == mark for x, y, mark in each)} for each in found}
    chosen: list[Sequence[Choice]] = []
    left = set(own)
    while left:
        best = max(found, key=lambda each: len(meeting[each] & left))
        chosen.append(best)
        left -= meeting[best]
    return chosen
