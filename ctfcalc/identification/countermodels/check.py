"""The exact check that two models are a counter-example to identification."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from fractions import Fraction

import numpy as np

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.countermodels.views import DataView, view_of, views
from ctfcalc.models.discrete import Model
from ctfcalc.models.joint import joint
from ctfcalc.models.random import one_way
from ctfcalc.models.units import edge_ways
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Pair


def is_monotonic(problem: Problem, model: Model) -> bool:
    """Whether every response function goes the right way on the edges from each monotonic cause to its effect."""
    ways = edge_ways(model.diagram, problem.monotonic)
    return all(
        np.array_equal(mechanism.responses, one_way(mechanism.responses, axis, ways[variable][parent]))
        for variable, mechanism in model.mechanisms.items()
        for axis, parent in enumerate(mechanism.parents, 1)
        if parent in ways[variable]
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
    tables = []
    for model in (one, other):
        view = view_of(model, set(model.domains).difference(held), Distribution(frozenset(held)))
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
        and all(_agree(view, one, other) for view in views(one, problem.available, changed))
    ):
        return query_values(problem, one, other, names)
    return None
