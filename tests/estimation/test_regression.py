"""Estimands as chains of regressions."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ctfcalc.errors import InputError
from ctfcalc.estimation import estimate as estimating
from ctfcalc.estimation.regression.learners import Logistic
from ctfcalc.models.random import random_model
from tests.support.tables import CellMeans, from_exact

estimate = partial(estimating.estimate, estimator="regression")
ADJUSTMENT = "X -> Y; A -> X; A -> Y; B -> X; B -> Y"
MEDIATION = f"{ADJUSTMENT}; X -> M -> Y; A -> M"


def study(rows, seed=0):
    """The effect grows with A, and the mediator's effect with the treatment."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=rows), rng.choice(["low", "mid", "high"], rows)
    x = (a + (b == "high") + rng.logistic(size=rows) > 0).astype(int)
    m = 1 + 2 * x + a + rng.normal(size=rows)
    y = x * (1 + a) + m * (0.5 + x) + 2 * (b == "mid") + rng.normal(size=rows)
    return pd.DataFrame({"A": a, "B": b, "X": x, "M": m, "Y": y})


@pytest.mark.parametrize(
    ("query", "graph"),
    [
        *((query, ADJUSTMENT) for query in ("ATE(X, Y)", "ETT(X, Y)", "P(Y=1 | do(X=1), A=0)", "P(Y[X=1]=1, X=0)")),
        *((f"{name}(X, Y, M)", MEDIATION) for name in ("NDE", "NIE", "TIE")),
        ("E(Y[X=1, M=M[X=0]] | X=1)", MEDIATION),
        ("NDE(X, Y, M, N)", f"{MEDIATION}; X -> N -> Y"),
        ("ATE(X, Y)", "X -> M -> Y; X <-> Y; A -> X; A -> M; A -> Y"),
        ("E(Y[X=1, W=0])", "X -> L -> W -> Y; X -> Y; L <-> Y"),
        ("E(Y[X=1]) / E(Y[X=0])", ADJUSTMENT),
        ("P(Y[X=1]=1)", "W -> Z -> X -> Y; W <-> X; W <-> Y"),
    ],
)
@pytest.mark.parametrize("interactions", [True, False])
def test_a_saturated_model_gives_the_true_value(query, graph, interactions):
    truth = random_model(graph, {"A": 3} if "A" in graph else 2, 1)
    result = from_exact(query, graph, truth, estimator="regression", model=CellMeans(), interactions=interactions)
    assert result.estimate == approx(float(truth.evaluate(query))) and result.regressions


def test_linear_models_find_effects_through_a_continuous_mediator():
    table = study(30_000)
    treated = table.A[table.X == 1].mean()
    by_arm = partial(estimate, graph=MEDIATION, data=table, model="linear", interactions=True, draws=0)
    for query, truth in {"ATE(X, Y)": 5, "ETT(X, Y)": 5 + 2 * treated, "NDE(X, Y, M)": 2, "NIE(X, Y, M)": 1}.items():
        assert by_arm(query).estimate == approx(truth, abs=0.1)
    assert by_arm("E(Y[X=1] | A=2) - E(Y[X=0] | A=2)").estimate == approx(9, abs=0.2)
    assert not by_arm("ATE(X, Y)").notes


@pytest.mark.parametrize("rows", [1500, 30_000])
def test_by_default_it_is_the_least_squares_coefficient(rows):
    table = study(rows)
    design = np.column_stack([table.X, np.ones(rows), table.A, table.B == "mid", table.B == "low"])
    influence = np.linalg.pinv(design)
    error = np.linalg.norm(influence[0] * (table.Y - design @ (influence @ table.Y)))
    result = estimate("ETT(X, Y)", ADJUSTMENT, table, model="linear", draws=400)
    assert result.estimate == approx(influence[0] @ table.Y)
    assert np.diff(result.interval) == approx(2 * 1.96 * error, rel=0.12)
    assert "Model: linear regression of Y on A, B (categories), X." in result.text()
    assert "forces the effect to be alike" in result.notes[0] and "--interactions" in result.notes[0]


def test_logistic_regression_recovers_a_risk():
    rng = np.random.default_rng(1)
    a = rng.normal(size=20_000)
    x = a + rng.logistic(size=len(a)) > 0
    y = x + 2 * a + rng.logistic(size=len(a)) > 0
    table = {"A": 1e6 + 1000 * a, "X": x.astype(int), "Y": np.where(y, "ill", "well")}
    result = estimate("P(Y[X=1]=ill)", "A -> X -> Y; A -> Y", table, model="logistic", draws=0)
    assert result.estimate == approx(np.mean(1 / (1 + np.exp(-1 - 2 * a))), abs=0.01)


def test_logistic_regression_ends_where_the_classes_separate():
    design = np.column_stack([np.ones(20), np.arange(20.0)])
    target = (design[:, 1] > 9).astype(float)
    assert Logistic().fit(design, target, np.ones(20), None)(design) == approx(target, abs=1e-6)


class LeastSquares:
    def fit(self, features, target):
        self.coefficients = np.linalg.lstsq(np.insert(features, 0, 1, axis=1), target)[0]

    def predict(self, features):
        return np.insert(features, 0, 1, axis=1) @ self.coefficients


def test_any_object_with_fit_and_predict_is_a_model():
    table, model = study(800), LeastSquares()
    ours, theirs = (estimate("NDE(X, Y, M)", MEDIATION, table, model=each, draws=100) for each in ("linear", model))
    assert theirs.estimate == approx(ours.estimate) and theirs.interval == approx(ours.interval, abs=0.15)
    assert theirs.model == "LeastSquares" and not hasattr(model, "coefficients")
    with pytest.raises(InputError, match="takes no sample_weight"):
        estimate("ATE(X, Y)", ADJUSTMENT, table.assign(w=table.A.abs()), model=model, weights="w")


def test_an_arm_that_lacks_a_category_shares_one_regression():
    table = study(800).query("not (X == 1 and B == 'low')")
    result = estimate("ATE(X, Y)", ADJUSTMENT, table, model="linear", interactions=True, draws=0)
    assert result.regressions == ("Y on A, B (categories), X",) and "a fit of its own" in result.notes[0]


@pytest.mark.parametrize("lacking", ["high", "low"])
@pytest.mark.parametrize("interactions", [True, False])
def test_a_category_that_the_fitted_table_lacks_is_not_predicted(lacking, interactions):
    table = study(800)
    tables = {"P(B)": table, "P(Y | do(X), B)": table[table["B"] != lacking]}
    with pytest.raises(InputError, match=r"effect of B: .* no case has a value"):
        estimate("E(Y[X=1])", "B -> X -> Y; B -> Y; X <-> Y", tables, model="linear", interactions=interactions)


def test_open_coefficients_that_no_prediction_needs_do_no_harm():
    table = study(800)
    run = partial(estimate, "ATE(X, Y)", model="linear", draws=0)
    plain = run(ADJUSTMENT, table).estimate
    assert run(ADJUSTMENT, table, domains={"X": [0, 1, 2]}).estimate == approx(plain)
    assert run(f"{ADJUSTMENT}; C -> X; C -> Y", table.assign(C=2 * table.A)).estimate == approx(plain)


@pytest.mark.parametrize(
    ("change", "graph", "model", "message"),
    [
        ({}, ADJUSTMENT, "logistic", "needs an outcome from 0 to 1"),
        ({}, ADJUSTMENT, "lineal", "Did you mean linear"),
        ({}, ADJUSTMENT, LeastSquares, "an object with fit and predict"),
        ({"X": lambda table: (table.B == "low").astype(int)}, ADJUSTMENT, "linear", "other columns determine"),
        ({"X": lambda table: 2 * table.A}, ADJUSTMENT, "linear", "effect of A or X: the other columns determine"),
        ({}, "A -> M -> X -> Y; A <-> X; A <-> Y", "linear", "no adjustment or mediation formula"),
    ],
)
def test_what_a_regression_cannot_do_is_refused(change, graph, model, message):
    with pytest.raises(InputError, match=message):
        estimate("ATE(X, Y)", graph, study(300).assign(**change), model=model)
