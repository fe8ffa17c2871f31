"""Separation on the AMWN, and the exclusion operator, against exact evaluation."""

import itertools
from functools import partial

import pytest

import ctfcalc
from ctfcalc.graphs.network import counterfactual_ancestors, exclude
from ctfcalc.graphs.separation.paths import is_separated, open_path
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import probability, term
from tests.support import generators
from tests.support.strategies import for_all

FIGURE_4B = "Z -> X -> W -> Y; Z -> Y"


def is_independent(model, statement):
    variables = sorted({*statement.left, *statement.right, *statement.given})
    for values in itertools.product("012", repeat=len(variables)):
        event = {each: each._replace(value=value) for each, value in zip(variables, values, strict=True)}
        left, right, known = (
            [event[each] for each in side] for side in (statement.left, statement.right, statement.given)
        )
        both, one, other, base = (model.evaluate(probability(side + known)) for side in (left + right, left, right, []))
        if both * base != one * other:
            return False
    return True


@for_all(100, generators.graph_with, partial(generators.statement, most_given=1, depth=1), 3, 4)
def test_separation_is_independence(graph, statement, rng):
    separated = is_separated(graph.diagram, statement)
    assert separated == is_independent(random_model(graph, 3, seed=rng.randrange(1000)), statement)
    assert separated == (open_path(graph.diagram, statement) is None)


def statement_on_four_variables(rng):
    graph = generators.graph(rng, 5, 8)
    kept = tuple(sorted(rng.sample(graph.variables, 4)))
    return graph, kept, generators.statement(rng, kept, 2)


@for_all(100, statement_on_four_variables)
def test_projection_keeps_separation(graph, kept, statement, rng):
    assert is_separated(graph.diagram.project(kept), statement) == is_separated(graph.diagram, statement)


@for_all(60, generators.graph_with, generators.counterfactual)
def test_exclusion_keeps_the_variable(graph, subject, rng):
    disagreement = term([subject._replace(value="0"), exclude(graph.diagram, subject)._replace(value="1")])
    assert generators.model_of(graph.diagram, rng).evaluate(disagreement) == 0


def test_the_papers_ancestors():
    world = (Event("W", (), "w"), Event("X", (), "x"))
    ancestors = counterfactual_ancestors(ctfcalc.parse_graph(FIGURE_4B).diagram, [Event("Y", world)])
    assert list(map(str, ancestors)) == ["Z", "Y[W=w]"]


def test_the_papers_statements():
    assert ctfcalc.separated("Y[X=x, W=w], W[X=x'] _||_ X | Z[X=x']", FIGURE_4B)
    answer = ctfcalc.separated("Y[X=x, W=w] _||_ X | Z, W", "W -> Z -> Y; X -> Y; Z <-> X")
    assert str(answer.path) == "Y[W=w, X=x] <- Z[W=w] <- U(X, Z) -> X"


@pytest.mark.parametrize(
    ("graph", "expected"), [("latent U; U -> X; U -> Y", False), ("latent U; X -> U; Y -> U", True)]
)
def test_latent_variables(graph, expected):
    assert bool(ctfcalc.separated("X _||_ Y", graph)) is expected
