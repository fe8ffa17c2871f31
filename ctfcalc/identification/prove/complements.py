"""Linear identities among conjunctions, which hold because a declared variable takes exactly one of its values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, product

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.terms import formula
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import Number, Term, addition, probability

Conjunction = frozenset[Event]
Vector = dict[Conjunction, int | Fraction]

LARGEST_SPACE = 256  # combinations of values of the counterfactuals that are treated together


class _LinearSpan:
    """Linear combinations of some conjunctions, by Gaussian elimination.

    The coordinates are the conjunctions in which no counterfactual has its variable's last value.
    """

    def __init__(self, members: dict[Event, tuple[str, ...]]) -> None:
        self.members = members
        self.rows: list[tuple[Conjunction, Vector, Vector]] = []  # a pivot, its row, and the row's make-up

    def coordinates(self, conjunction: Conjunction) -> Vector:
        vector: Vector = {frozenset(): 1}
        for event in sorted(conjunction):
            *others, last = self.members[event.counterfactual]
            options = [({event}, 1)]
            if event.value == last:
                options = [(set(), 1), *(({event._replace(value=value)}, -1) for value in others)]
            vector = {known | more: weight * sign for known, weight in vector.items() for more, sign in options}
        return vector

    def reduce(self, vector: Vector, makeup: Vector, start: int = 0) -> None:
        """Take the rows from `start` on out of the vector, and their make-up out of `makeup`."""
        for pivot, row, origin in self.rows[start:]:
            if weight := vector.get(pivot):
                share = weight * row[pivot] if abs(row[pivot]) == 1 else Fraction(weight) / row[pivot]
                for target, source in ((vector, row), (makeup, origin)):
                    for key, value in source.items():
                        if total := target.pop(key, 0) - share * value:
                            target[key] = total

    def add(self, vector: Vector, makeup: Vector) -> None:
        self.rows.append((next(iter(vector)), vector, makeup))


def _neighbours(targets: list[Conjunction], members: dict[Event, tuple[str, ...]]) -> Iterator[Conjunction]:
    """Every conjunction of the counterfactuals, those first that differ from a target in the fewest."""
    seen = set(targets)
    for distance, target in product(range(1, len(members) + 1), targets):
        value_of = {event.counterfactual: event.value for event in target}
        for changed in combinations(members, distance):
            options = [[v for v in ("", *members[each]) if v != value_of.get(each, "")] for each in changed]
            for values in product(*options):
                merged = value_of | dict(zip(changed, values, strict=True))
                conjunction = frozenset(each._replace(value=value) for each, value in merged.items() if value)
                if conjunction not in seen:
                    seen.add(conjunction)
                    yield conjunction


def _groups(terms: Sequence[Term], problem: Problem) -> list[tuple[Conjunction, list[Conjunction]]]:
    """The conjunctions that are to be treated together, each group with the events that all its members share.

    The shared events are those whose values are in no declared domain. The rest of each member overlaps the others in a
    counterfactual.
    """
    groups: list[tuple[Conjunction, list[Conjunction]]] = []
    for each in terms:
        varied = frozenset(event for event in each.events if event.value in problem.members(event.variable))
        context, own = frozenset(each.events) - varied, {event.counterfactual for event in varied}

        def size(subjects: set[Event]) -> int:
            return math.prod(len(problem.members(subject.variable)) for subject in subjects)

        for other, targets in groups:
            subjects = {event.counterfactual for target in targets for event in target}
            if other == context and subjects & own and size(subjects | own) <= LARGEST_SPACE:
                targets.append(varied)
                break
        else:
            groups += [(context, [varied])] if own and size(own) <= LARGEST_SPACE else []
    return groups


def complement_steps(terms: Sequence[Term], problem: Problem, is_known: Callable[[Term], bool | None]) -> list[Step]:
    """Steps that write each unidentified conjunction as a linear combination of identified ones.

    Where that cannot be done, they leave as few unidentified ones as possible. `is_known` says whether a term is
    identified, and gives None once its budget is spent.
    """
    steps = []
    for context, targets in _groups(terms, problem):
        subjects = sorted({event.counterfactual for target in targets for event in target})
        members = {subject: problem.members(subject.variable) for subject in subjects}
        steps += _solved(targets, context, members, _neighbours(targets, members), is_known)
    return steps


def complement_steps_among(
    terms: Sequence[Term], members: dict[Event, tuple[str, ...]], is_known: Callable[[Term], bool | None]
) -> list[Step]:
    """The same, where only these counterfactuals change, and the shortest conjunctions of them are preferred."""
    groups: dict[Conjunction, list[Conjunction]] = {}
    for each in terms:
        varied = frozenset(event for event in each.events if event.value in members.get(event.counterfactual, ()))
        groups.setdefault(frozenset(each.events) - varied, []).append(varied)
    shortest = [frozenset[Event](), *_neighbours([frozenset()], members)]
    return [step for context, own in groups.items() for step in _solved(own, context, members, shortest, is_known)]


def _solved(
    targets: list[Conjunction],
    context: Conjunction,
    members: dict[Event, tuple[str, ...]],
    candidates: Iterable[Conjunction],
    is_known: Callable[[Term], bool | None],
) -> list[Step]:
    steps, span = [], _LinearSpan(members)
    rests: list[tuple[Vector, Vector]] = [(span.coordinates(target), {target: 1}) for target in targets]
    for conjunction in candidates:
        vector, makeup = span.coordinates(conjunction), Vector({conjunction: 1})
        span.reduce(vector, makeup)
        whole = probability(conjunction | context)
        known = bool(vector) and (not isinstance(whole, Term) or is_known(whole))
        if known:
            span.add(vector, makeup)
            for rest in rests:
                span.reduce(*rest, start=len(span.rows) - 1)
        if known is None or not any(vector for vector, _ in rests):
            break
    unknown_from = len(span.rows)
    for target, (vector, makeup) in zip(targets, rests, strict=True):
        span.reduce(vector, makeup, start=unknown_from)
        if vector:
            span.add(vector, makeup)
            continue
        if not makeup.pop(target, 0):  # it is known as it stands
            continue
        operands = [
            formula.product([Number(Fraction(-weight)), probability(conjunction | context)])
            for conjunction, weight in sorted(makeup.items(), key=lambda item: (item[1], sorted(item[0])))
        ]
        steps.append(Step(Rule.COMPLEMENT, probability(target | context), addition(operands)))
    return steps
