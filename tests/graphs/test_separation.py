"""Separation on the AMWN, and the exclusion operator, against exact evaluation."""

import itertools

import pytest
from hypothesis import given

import ctfcalc
from ctfcalc.graphs.network import counterfactual_ancestors, exclude
from ctfcalc.graphs.separation import is_separated, open_path
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import probability, term
from tests.support import generators
from tests.support.generators import examples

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


@examples(100)
@given(generators.generators)
def test_separation_is_independence(rng):
    graph = generators.graph(rng, 3, 4)
    sides = (
        [generators.counterfactual(rng, graph.variables, depth=1) for _ in range(n)] for n in (1, 1, rng.randint(0, 1))
    )
    statement = Statement(*map(tuple, sides))
    separated = is_separated(graph.diagram, statement)
    assert separated == is_independent(random_model(graph, 3, seed=rng.randrange(1000)), statement)
    assert separated == (open_path(graph.diagram, statement) is None)


@examples(100)
@given(generators.generators)
def test_projection_keeps_separation(rng):
    graph = generators.graph(rng, 5, 8)
    kept = tuple(sorted(rng.sample(graph.variables, 4)))
    statement = Statement(
        *(tuple(generators.counterfactual(rng, kept) for _ in range(n)) for n in (1, 1, rng.randint(0, 2)))
    )
    assert is_separated(graph.diagram.project(kept), statement) == is_separated(graph.diagram, statement)


@examples(60)
@given(generators.generators)
def test_exclusion_keeps_the_variable(rng):
    graph = generators.graph(rng)
    subject = generators.counterfactual(rng, graph.variables)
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
