"""Subgroups by range, policies and comparisons, against exact models."""

import numpy as np
import pytest
from pytest import approx

from ctfcalc.errors import InputError
from ctfcalc.estimation.data import knowns
from ctfcalc.estimation.estimate import estimate
from ctfcalc.inputs import as_premises, as_query
from ctfcalc.models.random import random_model
from tests.support.studies import STUDIES
from tests.support.tables import CellMeans, from_exact

GRAPH = "Z -> X -> Y; Z -> Y; W -> X; W -> Y"
PLAN = "Z -> X -> L -> A -> Y; Z -> L; Z -> Y; X -> Y; L -> Y"
RULES = ["g(z) = z > 0", "h(z, w) = z = w", "pi(z) = (1 + z) / 4", "d(x) = 1 - x", "beta = -2"]
SIZES = {"Z": 3, "Y": 3, "X": 2, "W": 2, "L": 2, "A": 2}


def truth(model, query):
    return model.evaluate(as_query(query, model.graph, as_premises(model.graph, define=RULES)).formula)


def model_of(graph):
    return random_model(graph, {name: size for name, size in SIZES.items() if name in graph}, 1)


@pytest.mark.parametrize("options", [{}, {"estimator": "robust"}, {"estimator": "regression", "model": CellMeans()}])
@pytest.mark.parametrize(
    ("query", "graph"),
    [
        ("ATE(X, Y | Z > 0)", GRAPH),
        ("ETT(X, Y | Z != 1)", GRAPH),
        ("P(Y[X=1] >= 1 | Z < 2)", GRAPH),
        ("E(Y[X=g(Z)])", GRAPH),
        ("P(Y[X=h(Z, W)]=1)", GRAPH),
        ("E(Y[X ~ pi(Z)])", GRAPH),
        ("beta * E(Y[X=d(X)])", GRAPH),
        ("E(Y[X=g(Z), A=h(Z, L)])", PLAN),
    ],
)
def test_a_known_function_gives_the_true_value(query, graph, options):
    model = model_of(graph)
    result = from_exact(query, graph, model, define=RULES, **options)
    assert result.estimate == approx(float(truth(model, query)), abs=1e-4)


@pytest.mark.parametrize("query", ["P(Y[X=1] > Y[X=0])", "E(Y[X=g(Z)])", "ATE(X, Y | Z > 0)"])
def test_bounds_hold_the_true_value(query):
    model = model_of(graph := "Z -> X -> Y; Z -> Y; X <-> Y")
    low, high = from_exact(query, graph, model, define=RULES).bounds
    assert low <= truth(model, query) <= high and high - low < 2.01


@pytest.mark.parametrize("name", ["middle_aged", "treat_the_high", "treat_by_chance"])
def test_arrays_of_floats_give_what_exact_arithmetic_gives(name, monkeypatch):
    _, table, graph, query, options = STUDIES[name](np.random.default_rng(0), rows=600)
    quick = estimate(query, graph, table, **options).estimate
    monkeypatch.setattr(knowns, "MOST_EXACT", 10**6)
    assert estimate(query, graph, table, **options).estimate == approx(quick)


def test_a_subgroups_probability_stays_below_1():
    z = np.random.default_rng(0).normal(size=200)
    table = {"Z": z, "X": np.arange(200) % 2, "Y": z > 0.05}
    assert estimate("P(Y[X=1]=1 | Z > 0)", "Z -> X -> Y; Z -> Y", table).interval[1] <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "the rule g has no definition"),
        ({"define": "g(c) = 2 * (c > 0)"}, "the rule g sets X=2 at C0="),
        ({"define": "g(c) = 1 / (c > 0)"}, "the rule g has no value at C0="),
        ({"define": "g(c) = c > 0", "bins": {"C0": 4}}, "would read the bins' numbers"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(options, message):
    study = STUDIES["straight"](np.random.default_rng(0))
    with pytest.raises(InputError, match=message):
        estimate("E(Y[X=g(C0)])", study.graph, study.table, **options)
