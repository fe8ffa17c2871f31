"""The doubly robust estimator: its values, its intervals, and overlap."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from ctfcalc.errors import InputError
from ctfcalc.estimation.estimate import estimate
from ctfcalc.models.random import random_model
from ctfcalc.render.formats import render
from tests.support.studies import STUDIES, confounded, toss
from tests.support.tables import INSTRUMENT, from_exact

BACK_DOOR = "Z -> X -> Y; Z -> Y"
MEDIATION = f"{BACK_DOOR}; X -> M -> Y; Z -> M"


def run(study, **options):
    return estimate(study.query, study.graph, study.table, **study.options | options)


def made(name, seed=0, **size):
    return STUDIES[name](np.random.default_rng(seed), **size)


def headline(result):
    return result.text(width=300).partition("\n")[0]


class Useless:
    def fit(self, features, target, sample_weight=None):
        pass

    def predict(self, features):
        return np.zeros(len(features))


@pytest.mark.parametrize(
    ("query", "graph", "experiments"),
    [
        ("ATE(X, Y)", BACK_DOOR, [()]),
        ("ETT(X, Y)", BACK_DOOR, [()]),
        ("P(Y[X=1]=1) / P(Y[X=0]=1)", BACK_DOOR, [()]),
        ("NDE(X, Y, M)", MEDIATION, [()]),
        ("ATE(X, Y)", "X -> M -> Y; X <-> Y; Z -> X; Z -> M; Z -> Y", [()]),
        ("E(Y[X=1, W=0])", "X -> L -> W -> Y; X -> Y; L <-> Y", [()]),
        ("NDE(X, Y, M)", "X -> M -> Y; X -> Y; X <-> M", [(), ("X",)]),
    ],
)
@pytest.mark.parametrize("model", [None, Useless()])
def test_the_weights_alone_give_the_true_value(query, graph, experiments, model):
    truth = random_model(graph, 2, 1)
    result = from_exact(query, graph, truth, experiments, estimator="robust", model=model)
    assert result.estimate == approx(float(truth.evaluate(query)), abs=1e-4)


def test_the_means_alone_give_the_true_value():
    """A logistic model of the treatment is wrong here, and a linear one of the outcome right."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1, 20_000))
    x = toss(rng, 2 * np.sin(2 * z[0]))
    study = confounded(1, z, x, x + 3 * z[0] + 0.1 * rng.normal(size=len(x)))
    assert run(study, model="linear").estimate == approx(1, abs=0.01)


@pytest.mark.parametrize("name", STUDIES)
def test_the_default_interval_holds_the_truth(name):
    study = made(name, seed=1)
    result = run(study, level=0.99)
    assert result.interval[0] < study.truth < result.interval[1] and not result.rejected
    if name != "nobody_old_is_treated":
        assert np.diff(result.interval) < (6 if name in ("rare_risk_ratio", "small_arm", "ten_schools") else 1.4)


def test_intervals_keep_their_level_and_are_no_wider_than_need_be():
    results = [run(made("straight", seed, rows=300)) for seed in range(60)]
    low, high = np.array([each.interval for each in results]).T
    assert np.mean((low < 2) & (high > 2)) >= 0.88
    assert np.median(high - low) < 1.3 * 3.92 * np.std([each.estimate for each in results])


def test_thin_categories_borrow_from_the_other_arm():
    """A clinic that seldom treats has too few treated cases to show its level, which confounds."""
    errors = []
    for rng in map(np.random.default_rng, range(6)):
        clinic = rng.integers(60, size=500)
        level = rng.normal(size=60)[clinic]
        x, labels = toss(rng, level), np.char.add("c", clinic.astype(str))
        result = run(confounded(1, [labels], x, x + 3 * level + rng.normal(size=500) / 3), model="flexible")
        errors.append(abs((result.estimate or 1) - 1))
    assert 0 < max(errors) < 0.2 and any("in all arms" in each for each in result.regressions)


def test_neighbours_correct_what_both_models_miss():
    """Without them the estimates are too high by 0.11, or two standard errors."""
    results = [run(made("worst_of_four", seed), model="splines") for seed in range(8)]
    assert np.mean([each.estimate for each in results]) == approx(1, abs=0.06)


def test_a_slope_on_one_side_of_another_covariate_is_fitted():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(4, 1000))
    x = toss(rng, 0.5 * (level := (z[0] > 0) * z[1]))
    result = run(confounded(1, z, x, x + 5 * level + rng.normal(size=1000) / 3), model="splines")
    assert result.estimate == approx(1, abs=0.1) and "bent products" in result.regressions[-1]


@pytest.mark.parametrize(
    "shape", [lambda z: z[0] - 2 * z[1] > 0.5, lambda z: np.sin(z[0] * z[1]), lambda z: np.hypot(*z[:2]) < 1]
)
def test_steps_and_curves_along_combined_columns_are_fitted(shape):
    rng = np.random.default_rng(0)
    level = shape(z := rng.normal(size=(3, 1200)))
    x = toss(rng, 1.5 * (level - level.mean()))
    result = run(confounded(1, z, x, x + 5 * level + rng.normal(size=1200) / 3), model="splines")
    assert result.interval == approx((1, 1), abs=0.2) and "combined columns" in result.regressions[1]


def test_a_neighbour_receives_weight_in_proportion_to_its_own():
    rng = np.random.default_rng(0)
    study, y = made("worst_of_four", rows=600), 1e4 * (is_slight := rng.random(600) < 0.1)
    table = study.table | {"Y": study.table["Y"] + y, "w": np.where(is_slight, 1e-12, 1)}
    assert run(study._replace(table=table), weights="w", model="splines").estimate == approx(1, abs=0.3)


@pytest.mark.parametrize("filler", [0, np.nan])
def test_a_column_is_not_judged_by_every_second_row(filler, monkeypatch):
    monkeypatch.setattr("ctfcalc.estimation.robust.terms.GLANCE", 500)
    rng = np.random.default_rng(0)
    z = np.where(is_first := np.arange(1000) % 2 == 0, 0, rng.normal(5, size=1000))
    x = toss(rng, 0.2 * z - 0.5)
    study = confounded(1, [np.where(is_first, filler, z / 1e6)], x, x + z * (filler == 0) + rng.normal(size=1000))
    assert run(study, model="linear").estimate == approx(1, abs=0.2)


@pytest.mark.parametrize("limit", [np.inf, 0.5])
def test_villages_with_their_own_covariates_and_treatment_count_once_each(limit):
    rng = np.random.default_rng(0)
    z, village = rng.normal(size=(2, 150)), np.repeat(range(150), 8)
    x = toss(rng, 0.5 * z.sum(0)) * (z[0] < limit)
    y = x + z[0] + 0.7 * rng.normal(size=150)
    study = confounded(1, z[:, village], x[village], y[village] + rng.normal(size=1200))
    result = run(study._replace(table=study.table | {"village": village}), cluster="village", model="splines")
    if limit < np.inf:
        assert result.estimate is None
    else:
        assert 0.4 < result.interval[0] < 1 < result.interval[1] < 1.6


def test_a_divisor_of_unknown_sign_gives_an_open_interval():
    result = run(made("straight")._replace(query="E(Y[X=1]) / E(Y[X=0])"))
    assert result.interval == (-np.inf, np.inf)


def test_two_small_arms_get_welchs_interval():
    y = np.random.default_rng(0).normal(size=45)
    result = estimate("ATE(X, Y)", "X -> Y", {"X": [1] * 5 + [0] * 40, "Y": y})
    assert result.interval == approx(stats.ttest_ind(y[:5], y[5:], equal_var=False).confidence_interval())


@pytest.mark.parametrize("options", [{}, {"estimator": "regression"}, {"estimator": "counting"}])
def test_one_case_in_an_arm_gives_no_interval(options):
    result = estimate("ATE(X, Y)", "X -> Y", {"X": [1] + [0] * 30, "Y": np.arange(31) / 7}, **options)
    assert result.interval is None and headline(result).endswith("no interval, since only one case has X=1")


def test_an_arm_without_events_is_not_certain():
    z = np.random.default_rng(0).normal(size=200)
    x = np.arange(200) % 5 == 0
    table = {"Z": z, "X": x.astype(int), "Y": (~x & (z > 0)).astype(int)}
    result = estimate("P(Y[X=1]=1)", BACK_DOOR, table)
    assert result.estimate == result.interval[0] == 0 and 0.05 < result.interval[1] < 0.15


@pytest.mark.parametrize(
    ("graph", "options"), [("X -> Y", {}), ("X -> Y", {"estimator": "regression"}), (INSTRUMENT, {})]
)
def test_copies_in_one_cluster_add_no_certainty(graph, options):
    table = random_model(graph, 2, 3).sample(300, seed=0).assign(unit=range(300))
    once = estimate("ATE(X, Y)", graph, table, draws=300, **options)
    copied = estimate("ATE(X, Y)", graph, pd.concat([table] * 9), cluster="unit", draws=300, **options)
    assert copied.ends == approx(once.ends) and copied.interval == approx(once.interval, abs=0.03)
    assert "300 clusters" in copied.interval_method


def test_counts_and_weights_are_honoured():
    study = made("straight", rows=600)
    table = pd.DataFrame(study.table)
    table["Y"] += table.X * (table.C0 > 0)
    tilt = np.where(table.C0 > 0, 9, 1)
    counted = estimate(study.query, study.graph, table.assign(n=tilt), counts="n")
    weighted = estimate(study.query, study.graph, table.assign(w=tilt), weights="w")
    assert (counted.estimate, weighted.estimate) == approx((2.9, 2.9), abs=0.25)
    assert np.diff(weighted.interval) > 1.5 * np.diff(counted.interval)


def test_integer_codes_are_not_taken_for_a_slope():
    rng = np.random.default_rng(0)
    region = rng.integers(30, size=1500)
    level = rng.normal(size=30)[region]
    x = toss(rng, 0.6 * level)
    result = run(confounded(1, [region, rng.normal(size=1500)], x, x + 3 * level + rng.normal(size=1500)))
    assert result.estimate == approx(1, abs=0.15) and "codes as categories" in result.regressions[-1]


@pytest.mark.parametrize("model", [None, "linear"])
def test_without_overlap_there_is_a_range(model):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(2, 600))
    result = run(confounded(0, z, (z.sum(0) > 0).astype(int), z.sum(0) ** 3 + rng.normal(size=600)), model=model)
    assert result.estimate is None and result.bounds[0] < 0 < result.bounds[1]
    assert headline(result).startswith("No estimate, for lack of overlap") and "observed range" in headline(result)
    assert [each.beyond for each in result.overlap] == approx([0.5, 0.5], abs=0.08)


@pytest.mark.parametrize("odds", [2, 3])
def test_weak_overlap_with_a_steep_outcome_keeps_the_level(odds):
    held = 0
    for rng in map(np.random.default_rng, range(15)):
        x = toss(rng, odds * (z := rng.normal(size=1000)))
        low, high = run(confounded(1, [z], x, x + z**3 + rng.normal(size=1000))).interval
        held += low < 1 < high
    assert held >= 14


@pytest.mark.parametrize("barred", [lambda z: abs(z[0]) < 0.15, lambda z: (z > 0.5).all(0), lambda z: (z > 0).all(0)])
def test_a_stretch_or_a_corner_that_is_never_treated_gives_a_range(barred):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(2, 2000))
    x = toss(rng, 0.3 * z[0]) * ~barred(z)
    result = run(confounded(1, z, x, x + z[0] + rng.normal(size=2000)), model="splines")
    (arm,) = (each for each in result.overlap if each.lacking)
    assert result.estimate is None and arm.arm == "X=1" and arm.beyond == approx(barred(z).mean(), abs=0.03)


def test_weak_overlap_in_a_sum_of_covariates_keeps_the_level():
    """Each covariate has its whole range in both arms, and the outcome bends where their sum is out of reach."""
    for rng in map(np.random.default_rng, range(4)):
        z = rng.normal(size=(6, 1000))
        x = toss(rng, 3 * (level := z.sum(0) / np.sqrt(6)))
        low, high = run(confounded(1, z, x, x + 0.3 * level**3 + rng.normal(size=1000)), model="splines").interval
        assert low < 1 < high


def test_a_few_odd_cases_among_the_treated_leave_an_estimate():
    rng = np.random.default_rng(0)
    z, x = rng.uniform(size=(2, 3000)), (np.arange(3000) < 150).astype(int)
    z[0, (z > 0.8).all(0) & (x == 0)] -= 0.5
    result = run(confounded(1, z, x, x + z[0] + rng.normal(size=3000), "ETT(X, Y)"), model="splines")
    assert result.estimate == approx(1, abs=0.25)


def test_overlap_is_needed_only_where_the_query_looks():
    study = made("nobody_old_is_treated")
    assert [each.arm for each in run(study).overlap if each.lacking] == ["X=1"]
    assert run(study._replace(query="ETT(X, Y)")).estimate == approx(1, abs=0.15)


def test_overlap_and_balance_are_reported():
    study = made("straight")
    result, table = run(study), pd.DataFrame(study.table)
    arm = next(each for each in json.loads(render(result, "json"))["overlap"] if each["arm"] == "X=1")
    treated = table.C0[table.X == 1]
    gap = (treated.mean() - table.C0.mean()) / np.sqrt((treated.var(ddof=0) + table.C0.var(ddof=0)) / 2)
    assert arm["balance"][0] == {"variable": "C0", "before": approx(gap), "after": approx(0, abs=0.05)}
    assert list(map(sum, arm["propensities"])) == [len(treated), len(table) - len(treated)]
    assert arm["effective"] < arm["cases"] == len(treated) and "Overlap and balance" in result.text()


def test_trees_are_added_where_the_ridge_leaves_a_pattern():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, (3, 1200))
    y = 3 * ((z > 0.35) | (z < -0.7)).all(0) + 3 * (z < 0).all(0) + 0.3 * rng.normal(size=1200)
    result = run(confounded(0, z, rng.integers(2, size=1200), y, "E(Y[X=1])"))
    assert "boosted trees" in result.regressions[1] and "boosted" not in result.regressions[0]


def test_a_line_is_not_drawn_beyond_the_data():
    z = np.random.default_rng(0).normal(size=(3, 100))
    with pytest.raises(InputError, match="X=50 is outside the data"):
        estimate("E(Y[X=50])", BACK_DOOR, dict(zip("ZXY", z, strict=True)), model="linear")
