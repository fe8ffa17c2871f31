"""Continuous treatments: means at a dose, the curve and its band, and doses that the data cannot speak for."""

import json

import numpy as np
import pytest
from pytest import approx

from ctfcalc.errors import InputError
from ctfcalc.estimation.estimate import estimate
from ctfcalc.render.formats import render
from tests.support.studies import front_door_at_a_dose

BACK_DOOR = "Z -> X -> Y; Z -> Y"


def dosed(curve, seed=0, rows=1500, dose=lambda z, noise: 0.4 * z + noise):
    z, noise, error = np.random.default_rng(seed).normal(size=(3, rows))
    x = dose(z, noise)
    return {"Z": z, "X": x, "Y": curve(x) + z + error}


@pytest.mark.parametrize("curve", [np.square, lambda x: np.sin(3 * x)])
def test_intervals_hold_their_level_at_a_peak(curve):
    truth = curve(0.5) - curve(-0.5)
    results = [estimate("ATE(X: -0.5 -> 0.5, Y)", BACK_DOOR, dosed(curve, seed, 800)) for seed in range(20)]
    assert sum(each.interval[0] < truth < each.interval[1] for each in results) >= 17
    assert np.mean([each.estimate for each in results]) == approx(truth, abs=0.12)
    assert np.median([np.diff(each.interval) for each in results]) < 1.2


def test_the_weights_correct_a_model_that_knows_nothing():
    class Useless:
        def fit(self, features, target, sample_weight=None):
            pass

        def predict(self, features):
            return np.zeros(len(features))

    result = estimate("E(Y[X=1])", BACK_DOOR, dosed(np.square, rows=30_000), model=Useless())
    assert result.estimate == approx(1, abs=0.1)  # the mean among those with that dose is 1.34


def test_a_symbol_gives_a_curve_with_a_band():
    result = estimate("E(Y[X=x])", BACK_DOOR, dosed(np.square))
    doses = [float(row.values[0][1]) for row in result.rows]
    assert 8 <= len(doses) <= 21 and np.ptp(np.diff(doses)) < 1e-9 and "95% band" in result.text()
    for dose, row in zip(doses, result.rows, strict=True):
        assert row.band[0] < dose**2 < row.band[1] and row.band[0] < row.interval[0] < row.interval[1] < row.band[1]
    assert json.loads(render(result, "json"))["rows"][0]["band"] == list(result.rows[0].band)


def test_the_effect_among_those_with_a_dose():
    table = dosed(lambda x: 0 * x, rows=6000)
    table["Y"] += table["X"] * table["Z"]
    assert estimate("ETT(X, Y)", BACK_DOOR, table).estimate == approx(0.4 / 1.16, abs=0.15)


def test_two_doses_at_once():
    rng = np.random.default_rng(0)
    z, x, w, error = rng.normal(size=(4, 4000))
    table = {"Z": z, "X": x + 0.3 * z, "W": w + 0.3 * z, "Y": (x + 0.3 * z) * (w + 0.3 * z) + z + error}
    assert estimate("E(Y[X=1, W=0.5])", f"{BACK_DOOR}; Z -> W -> Y", table).estimate == approx(0.5, abs=0.25)


def test_a_dose_that_many_have_is_an_arm():
    table = dosed(lambda x: x + 2 * (x > 0), dose=lambda z, noise: np.maximum(0.4 * z + noise, 0))
    result = estimate("ATE(X, Y)", BACK_DOOR, table)
    assert result.estimate == approx(3, abs=0.25) and {each.arm for each in result.overlap} == {"X=0", "X near 1"}


def test_a_dose_outside_the_data_is_refused():
    with pytest.raises(InputError, match="X=9 is outside the data, in which X runs from -"):
        estimate("E(Y[X=9])", BACK_DOOR, dosed(np.square))


@pytest.mark.parametrize(
    "dose",
    [
        lambda z, noise: z + 0.1 * noise,  # the covariate all but fixes it
        lambda z, noise: noise / 9 + np.sign(noise),  # nobody is near 0
        lambda z, noise: np.where(z > 0, 0.05 + abs(noise), noise),  # half are near it, but never reach it
        lambda z, noise: noise + 2.9,  # a thin tail
    ],
)
def test_a_dose_without_overlap_gets_a_range(dose):
    result = estimate("E(Y[X=0])", BACK_DOOR, dosed(np.square, dose=dose))
    assert result.estimate is None and result.bounds[0] < 0 < result.bounds[1]
    assert result.text().startswith("No estimate, for lack of overlap")


def test_a_curve_of_inner_means_is_fitted_to_all_the_doses():
    """Were they known only near the dose, their curve would seem to have cliffs at the window's edges."""
    x, m, y = np.random.default_rng(0).normal(size=(3, 1500))
    table = {"X": x, "M": m + 0.3 * x, "Y": 5 + m + 0.3 * x + y}
    result = estimate("E(Y[X=0])", "X -> M -> Y; X <-> Y", table)
    (curve,) = (each for each in result.regressions if each.startswith("those predictions"))
    assert "steps" not in curve and "trees" not in curve and result.estimate == approx(5, abs=0.15)


def test_a_stray_name_for_a_dose_points_to_the_curve():
    with pytest.raises(InputError, match="sets it to d in place of a number"):
        estimate("E(Y[X=d])", BACK_DOOR, dosed(np.square))


def test_the_front_door_at_a_dose():
    hidden, x, m, y = np.random.default_rng(0).normal(size=(4, 3000))
    x += 0.6 * hidden
    m += 0.4 * x
    table, graph = {"X": x, "M": m, "Y": 2 * m + 3 * hidden + y / 3}, "X -> M -> Y; X <-> Y"
    result = estimate("ATE(X, Y)", graph, table, model="splines")  # the plain difference is 2.1
    assert result.interval[0] < 0.8 < result.interval[1] < 1.6 and len(result.usage) == 1
    with pytest.raises(InputError, match="at two values"):
        estimate("ATE(X, Y)", graph, table, estimator="regression")


def test_rare_combinations_of_dose_and_mediator_leave_a_useful_interval():
    studies = [front_door_at_a_dose(np.random.default_rng(seed)) for seed in range(5)]
    results = [estimate(each.query, each.graph, each.table) for each in studies]
    assert [each.estimate for each in results] == approx([studies[0].truth] * 5, abs=0.35)
    assert np.median([np.diff(each.interval) for each in results]) < 0.8
