"""Showing a line to be wrong, by exact evaluation in a concrete model."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from ctfcalc.calculus.problem import Problem
from ctfcalc.errors import InputError
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.models.discrete import Model
from ctfcalc.models.naming import by_variable, filled, ordered_variables
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Pair, variables_in
from ctfcalc.terms.formula import Formula, bound_names, events_in, free_values
from ctfcalc.terms.names import is_number

SMALL = 6  # variables, up to which each also gets a third value
LARGEST = 24  # variables that keep their edges
MOST_NEIGHBOURS = 6  # parents, or bidirected edges, of one variable


class Counterexample(NamedTuple):
    """Two lines' values in a model, where each name in `names` stands for a value. `None` is undefined."""

    model: Model
    names: Mapping[Pair, str]
    values: tuple[Fraction, Fraction | None]


def _subgraph(diagram: Diagram, variables: Collection[str], joined: list[str]) -> Diagram:
    """The variables, with some of the edges among the `joined` ones. A model may ignore any edge."""
    place = {variable: index for index, variable in enumerate(joined[:LARGEST])}
    parents: dict[str, list[str]] = {variable: [] for variable in diagram.in_order({*variables, *place})}
    siblings: dict[str, set[str]] = {variable: set() for variable in parents}
    for variable in place:
        near = sorted(place.keys() & diagram.parents[variable], key=place.__getitem__)
        parents[variable] = diagram.in_order(near[:MOST_NEIGHBOURS])
        for other in sorted(place.keys() & diagram.siblings[variable], key=place.__getitem__):
            if max(len(siblings[variable]), len(siblings[other])) < MOST_NEIGHBOURS:
                siblings[variable].add(other)
                siblings[other].add(variable)
    return Diagram(parents, siblings)


def _diagrams(problem: Problem, variables: set[str], suspects: Collection[str]) -> Iterator[Diagram]:
    """Small diagrams, each of whose models is one of the problem.

    Only a variable with no declared domain can be hidden, since it may have to carry any number of values.
    """
    ancestors = problem.diagram.ancestors(variables)
    kept = variables | ancestors.intersection(problem.domains) | ordered_variables(problem)
    projected = problem.diagram.project(kept)
    joined = list(dict.fromkeys([*sorted(kept.intersection(suspects)), *sorted(variables)]))
    for variable in joined:
        if len(joined) < LARGEST:
            joined += [parent for parent in projected.parents[variable] if parent not in joined]
    yield _subgraph(projected, variables, joined)
    if len(joined) > SMALL:
        yield _subgraph(projected, variables, joined[: max(SMALL, len(suspects))])


def _reading(
    problem: Problem, values: set[Pair], domains: Mapping[str, tuple[str, ...]], chance: random.Random
) -> dict[Pair, str] | None:
    """A value for each name. The query's own differ from each other, and the others may be any."""
    names = {}
    for variable, named in by_variable(values | problem.query_values).items():
        if domain := domains.get(variable):
            unused = [value for value in domain if (variable, value) not in problem.query_values]
            chance.shuffle(unused)
            for name in sorted(
                set(named).difference(domain), key=lambda name: (not problem.is_fixed(variable, name), name)
            ):
                if problem.is_fixed(variable, name) and not unused:
                    return None
                is_new = problem.is_fixed(variable, name) or (unused and chance.random() < 0.7)
                names[variable, name] = unused.pop() if is_new else chance.choice(domain)
    return {pair: value for pair, value in names.items() if pair in values}


def counterexample(
    before: Formula, after: Formula, problem: Problem, suspects: Collection[str]
) -> Counterexample | None:
    """A model of the problem in which the lines differ. On a large graph it keeps the edges near the `suspects`."""
    values = free_values(before) | free_values(after)
    variables = variables_in(events_in(before) + events_in(after))
    variables.update(variable for variable, _ in values | bound_names(before) | bound_names(after))
    named, chance = by_variable(values | problem.query_values), random.Random(0)
    for diagram in _diagrams(problem, variables, suspects):
        is_small = len(diagram.variables) <= SMALL
        for seed, size in enumerate((2, 3, 3) if is_small else (2,)):
            domains = {
                v: problem.domains.get(v)
                or filled(list(filter(is_number, named.get(v, ()))), max(size, len(named.get(v, ()))))
                for v in diagram.variables
            }
            try:
                model = random_model(diagram, domains, seed, problem.monotonic)
                for _ in range(1 + 2 * is_small):
                    names = _reading(problem, values, domains, chance)
                    if names is not None and (first := _value(model, before, names)) is not None:
                        if first != (second := _value(model, after, names)):
                            return Counterexample(model, names, (first, second))
            except InputError:  # too large to evaluate, or a mean of values that are no numbers
                break
    return None


def _value(model: Model, formula: Formula, names: Mapping[Pair, str]) -> Fraction | None:
    try:
        return model.evaluate(formula, names)
    except ZeroDivisionError:
        return None
