"""Gaps at random, against exact models whose indicators neither the graph nor the table shows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import ctfcalc
from ctfcalc.errors import InputError
from ctfcalc.estimation.estimate import estimate
from ctfcalc.models.random import random_model
from ctfcalc.render.formats import render
from tests.support.studies import STUDIES
from tests.support.tables import INSTRUMENT, exact_table

BACK_DOOR = "Z -> X -> Y; Z -> Y"


def with_gaps(graph, causes, seed=0, held=(), **indicators):
    """A model, and its table in which each variable is blank unless all its indicators are 1."""
    model = random_model(f"{graph}; {causes}", 2, seed)
    table = exact_table(model, held)
    table = table.assign(**{v: table[v].where(table[list(flags)].all(axis=1)) for v, flags in indicators.items()})
    return model, table.drop(columns=list(set("".join(indicators.values()))))


@pytest.mark.parametrize("estimator", ["auto", "robust", "counting"])
@pytest.mark.parametrize(
    ("query", "graph", "causes", "indicators"),
    [
        ("ATE(X, Y)", BACK_DOOR, "X -> R; Z -> R", {"Y": "R"}),
        ("ATE(X, Y)", "X -> Y -> W", "X -> R; W -> R", {"Y": "R"}),
        ("ETT(X, Y)", BACK_DOOR, "X -> R; Y -> R", {"Z": "R"}),
        ("ATE(X, Y)", BACK_DOOR, "Z -> R; Y -> R", {"X": "R"}),
        ("ATE(X, Y)", BACK_DOOR, "X -> R; X -> Q; R -> Q", {"Z": "R", "Y": "Q"}),
        ("ATE(X, Y)", "X -> M -> Y; X -> Y", "X -> R; X -> Q; M -> Q", {"M": "R", "Y": "RQ"}),
        ("NDE(X, Y, M)", f"{BACK_DOOR}; X -> M -> Y", "Z -> R; X -> R; M -> Q", {"M": "R", "Y": "RQ"}),
        ("P(Y[X=1]=1)", "W -> Z -> X -> Y; W <-> X; W <-> Y", "X -> R; Y -> R", {"W": "R"}),
    ],
)
def test_gaps_at_random_give_the_true_value(query, graph, causes, indicators, estimator):
    model, table = with_gaps(graph, causes, **indicators)
    result = estimate(query, graph, table, counts="count", draws=0, estimator=estimator)
    dropped = estimate(query, graph, table, counts="count", draws=0, gaps="drop")
    assert result.estimate == approx(float(model.evaluate(query)), abs=1e-6)
    assert "at random" in result.assuming[0] and not result.usage[0].dropped
    assert dropped.usage[0].dropped and not dropped.assuming


def test_an_experiment_may_have_gaps():
    graph = "X -> Y; Z -> Y; X <-> Y"
    model, table = with_gaps(graph, "X -> R; Z -> R", held=["X"], Y="R")
    result = estimate("ATE(X, Y)", graph, {"do(X)": table}, counts="count", draws=0)
    assert result.estimate == approx(float(model.evaluate("ATE(X, Y)"))) and result.graph.missing == {"Y": "RY"}


@pytest.mark.parametrize("stated", ["", "; Z -> R; Y -> R; missing X: R"])
def test_bounds_are_those_of_the_whole_table(stated):
    model, table = with_gaps(INSTRUMENT, "Z -> R; Y -> R", X="R")
    whole = estimate("ATE(X, Y)", INSTRUMENT, exact_table(model), counts="count", draws=0)
    assert estimate("ATE(X, Y)", INSTRUMENT + stated, table, counts="count", draws=0).bounds == approx(whole.bounds)


def test_the_proof_on_the_graph_with_indicators_can_be_checked():
    _, table = with_gaps("X -> M -> Y", "X -> R; M -> Q", M="R", Y="RQ")
    answer = estimate("ATE(X, Y)", "X -> M -> Y", table.assign(RM=7), counts="count").answer
    assert answer.graph.missing == {"M": "RM", "Y": "RY"} and ctfcalc.check(render(answer, "ctf"))


def test_follow_up_may_end_at_the_event():
    table = {"X": [1, 1, 1], "Y1": [1, 0, 0], "Y2": [None, 1, 0], "n": [30, 21, 49]}
    graph = "X -> Y1 -> Y2; X -> Y2"
    assert estimate("1 - P(Y1[X=1]=0, Y2[X=1]=0)", graph, table, counts="n").estimate == approx(0.51)
    assert estimate("P(Y2[X=1]=1)", graph, table, counts="n").bounds == approx((0.21, 0.51))


def test_rows_with_a_covariate_missing_narrow_the_interval():
    table = pd.DataFrame(STUDIES["straight"](np.random.default_rng(0)).table)
    table["C3"] = np.where(table.index % 2, np.nan, np.random.default_rng(1).normal(size=len(table)))
    graph = "X -> Y; " + "; ".join(f"C{n} -> X; C{n} -> Y" for n in range(4))
    kept, dropped = (np.diff(estimate("ATE(X, Y)", graph, table, gaps=way).interval) for way in ("random", "drop"))
    assert kept < 0.92 * dropped


def test_rows_that_no_complete_one_is_like_are_not_guessed():
    study = STUDIES["straight"](np.random.default_rng(0))
    table = study.table | {"C0": np.where(study.table["C1"] > 0.5, np.nan, study.table["C0"])}
    with pytest.raises(InputError, match="unlike all those in which C0 is seen"):
        estimate(study.query, study.graph, table)
    table = study.table | {"Y": np.where(study.table["C1"] > 0.5, np.nan, study.table["Y"])}
    result = estimate(study.query, study.graph, table)
    assert result.estimate is None and result.bounds[0] < study.truth < result.bounds[1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"X": [0, 1, None, None], "Y": [None, None, 0, 1], "n": [9] * 4}, "every row has a gap"),
        ({"X": [0, 1, None], "Y": [0, 0, 1], "n": [480, 480, 40]}, "X is never seen where Y=1"),
    ],
)
def test_weights_need_complete_rows_of_every_kind(table, message):
    with pytest.raises(InputError, match=message):
        estimate("ATE(X, Y)", "X -> Y", table, counts="n", estimator="regression")
