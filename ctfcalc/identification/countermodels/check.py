"""The exact check that two models are a counter-example to identification."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.models.discrete import Model
from ctfcalc.models.joint import joint
from ctfcalc.models.tables import require_room
from ctfcalc.models.units import rising_parents
from ctfcalc.models.unrolling import Unrolling
from ctfcalc.terms.available import Available
from ctfcalc.terms.events import Event, Pair, variables_in, world_of

SUBSET_COST = 2**14  # of a distribution, in table entries, when a district's subsets are counted


class DataView(NamedTuple):
    """A distribution of the `outcomes` for all values of the `conditions`. An axis is labelled with its variable."""

    unrolling: Unrolling
    conditions: tuple[str, ...]
    outcomes: tuple[str, ...]
    is_partial: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        return self.conditions + self.outcomes

    def table(self, model: Model) -> tuple[np.ndarray, Any]:
        """The probabilities' numerators, with a row for each value of the conditions, and the rows' denominators."""
        counts, total = joint(model, self.unrolling, self.labels)
        entries = counts.along(self.labels).astype(object)
        rows = entries.reshape(math.prod(entries.shape[: len(self.conditions)]), -1)
        return rows, rows.sum(1, keepdims=True) if self.is_partial else total


def _view(diagram: Diagram, worlds: Mapping[str, set[str]], given: set[str], is_partial: bool = False) -> DataView:
    """The joint distribution of some variables, each with those in its world set."""
    events = [Event(variable, world_of(dict.fromkeys(held, "any")), "any") for variable, held in sorted(worlds.items())]
    outcomes = worlds.keys() - given
    unrolling = Unrolling(diagram, events, lambda variable, _: variable)
    return DataView(unrolling, tuple(sorted(variables_in(events) - outcomes)), tuple(sorted(outcomes)), is_partial)


def views(diagram: Diagram, available: Available, variable: str) -> list[DataView]:
    """The distributions in the available data that depend on one variable's mechanism.

    A distribution over all variables is the product of its c-factors (Tian & Pearl 2002), and the mechanism enters only
    one of them.
    """
    district, found = diagram.district([variable]), []
    others = sorted(district - {variable})
    experiments = [source.held for source in available.distributions if source.variables is None]
    if available.every_experiment:
        require_room([2 ** len(others), SUBSET_COST])
        experiments = [frozenset(held) for n in range(len(others) + 1) for held in itertools.combinations(others, n)]
    for source in available.distributions:
        if source.variables is not None and variable not in source.held:
            shown = [name for name in source.variables | source.given if name in diagram]
            if variable in diagram.ancestors(shown, avoiding=source.held):
                held = {name for name in source.held if name in diagram}
                found.append(_view(diagram, dict.fromkeys(shown, held), set(source.given), is_partial=True))
    factors = [diagram.district([variable], district - held) for held in experiments if variable not in held]
    for members in sorted({tuple(sorted(factor)) for factor in factors}):
        found.append(_view(diagram, {member: set(diagram.parents[member]) for member in members}, set()))
    return found


def is_monotonic(problem: Problem, model: Model) -> bool:
    """Whether every response function rises along the edges between each monotonic cause and its effect."""
    rising = rising_parents(model.diagram, problem.monotonic)
    return all(
        (np.diff(mechanism.responses, axis=axis) >= 0).all()
        for variable, mechanism in model.mechanisms.items()
        for axis, parent in enumerate(mechanism.parents, 1)
        if parent in rising[variable]
    )


def _is_admissible(problem: Problem, model: Model) -> bool:
    """Whether the model is positive, fits the diagram and meets the assumptions."""
    diagram, own = problem.diagram, model.diagram
    return (
        is_monotonic(problem, model)
        and all(latent.weights.min() > 0 for latent in model.latents)
        and all(
            set(mechanism.parents) <= set(diagram.parents[variable])
            and set(own.siblings[variable]) <= set(diagram.siblings[variable])
            and all(variable in model.latents[index].between for index in mechanism.latents)
            and model.domains[variable] == problem.domains.get(variable, model.domains[variable])
            and mechanism.weights.min() >= 0
            and (model.kernel(variable) > 0).all()
            and (model.kernel(variable).sum(-1) == mechanism.total).all()
            for variable, mechanism in model.mechanisms.items()
        )
    )


def _agree(view: DataView, one: Model, other: Model) -> bool:
    (first, first_total), (second, second_total) = view.table(one), view.table(other)
    return bool((first * second_total == second * first_total).all())


def agree_on_experiment(one: Model, other: Model, held: Collection[str]) -> bool:
    """Whether two models, whose edges may differ, give the other variables the same distribution under do(held)."""
    worlds = {variable: set(held) for variable in one.domains if variable not in held}
    tables = []
    for model in (one, other):
        view = _view(model.diagram, worlds, set())
        counts, total = joint(model, view.unrolling, view.labels)
        tables.append(counts.along(view.labels).astype(object) * Fraction(1, total))
    return bool((tables[0] == tables[1]).all())  # an axis of length 1, for a setting with no effect, is broadcast


def query_values(
    problem: Problem, one: Model, other: Model, names: Mapping[Pair, str]
) -> tuple[Fraction, Fraction] | None:
    """The query's values, if both are defined and they differ."""
    try:
        values = one.evaluate(problem.query, names), other.evaluate(problem.query, names)
    except ZeroDivisionError:
        return None
    return None if values[0] == values[1] else values


def verified_values(
    problem: Problem, one: Model, other: Model, names: Mapping[Pair, str]
) -> tuple[Fraction, Fraction] | None:
    """The query's two values, if the models are positive, meet the assumptions, and agree on all available data.

    The models must share their domains, edges and latents. Variables that they lack are independent noise.
    """
    if one.domains != other.domains or one.latents is not other.latents or one.diagram.parents != other.diagram.parents:
        return None
    changed = [
        variable for variable, mechanism in one.mechanisms.items() if other.mechanisms[variable] is not mechanism
    ]
    if (
        _is_admissible(problem, one)
        and _is_admissible(problem, other)
        and all(
            _agree(view, one, other) for variable in changed for view in views(one.diagram, problem.available, variable)
        )
    ):
        return query_values(problem, one, other, names)
    return None
