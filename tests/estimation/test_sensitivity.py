"""How strong a hidden confounder would have to be."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ctfcalc.cli.main import main
from ctfcalc.errors import InputError
from ctfcalc.estimation.estimate import estimate
from tests.support.studies import toss

BACK_DOOR = "Z -> X -> Y; Z -> Y"


def observed(rows=3000):
    rng = np.random.default_rng(0)
    z = rng.normal(size=rows)
    x = toss(rng, 0.7 * z)
    return pd.DataFrame({"Z": z, "X": x, "Y": 0.5 * x + z + rng.normal(size=rows)})


@pytest.mark.parametrize("shift", [0.1, 0.25])
@pytest.mark.parametrize("is_worst", [True, False])
def test_the_bound_holds_a_known_confounder_and_the_worst_attains_it(shift, is_worst):
    rng, rows = np.random.default_rng(0), 60_000
    z, hidden = rng.integers(2, size=rows), rng.choice([-1, 1], rows)
    chance = 0.5 + shift * hidden
    x = (rng.random(rows) < chance).astype(int)
    full, short = x / chance - (1 - x) / (1 - chance), 4 * x - 2
    missed = hidden - 2 * shift * (2 * x - 1)  # what X does not tell of the confounder
    bent = (short - full) / (short - full).std() if is_worst else hidden * x
    error = bent if is_worst else missed * x
    y = x + z + 0.5 * bent + rng.normal(size=rows)
    truth = 1 + (0.5 * np.mean(full * bent) if is_worst else 0)
    strength = (0.25 * error.var() / (0.25 * error.var() + 1), 1 - 4 / np.mean(full**2))
    result = estimate("ATE(X, Y)", BACK_DOOR, {"Z": z, "X": x, "Y": y}, sensitivity=strength)
    low = result.sensitivity.confounders[0].bounds[0]
    assert result.interval[0] > truth and (low == approx(truth, abs=0.03) if is_worst else low < truth)


@pytest.mark.parametrize(("query", "score"), [("ATE(X, Y)", "ATE"), ("ETT(X, Y)", "ATTE")])
def test_the_figures_are_those_of_doubleml(query, score):
    doubleml = pytest.importorskip("doubleml")
    from sklearn.linear_model import LinearRegression, LogisticRegression

    np.random.seed(0)
    table = observed()
    peer = doubleml.DoubleMLIRM(
        doubleml.DoubleMLData(table, "Y", "X"), LinearRegression(), LogisticRegression(), score=score
    )
    theirs = peer.fit().sensitivity_analysis(cf_y=0.05, cf_d=0.03).sensitivity_params
    ours = estimate(query, BACK_DOOR, table, sensitivity=(0.05, 0.03), level=0.9).sensitivity  # theirs is one-sided
    assert (ours.robustness, ours.robustness_of_interval) == approx((theirs["rv"][0], theirs["rva"][0]), abs=0.01)
    for own, key in zip(ours.confounders[0][2:], ("theta", "ci"), strict=True):
        assert own == approx((theirs[key]["lower"][0], theirs[key]["upper"][0]), abs=0.02)


def test_counts_give_what_their_cases_give():
    cases = (observed() > 0.3).astype(int)
    counted = cases.value_counts().reset_index()
    one, other = (
        estimate("ATE(X, Y)", BACK_DOOR, table, sensitivity=True, draws=0, **reading).sensitivity
        for table, reading in ((cases, {}), (counted, {"counts": "count"}))
    )
    assert one.scale == approx(other.scale) and 0 < one.robustness < 1 and one.robustness_of_interval is None
    at_the_limit = estimate("ATE(X, Y)", BACK_DOOR, cases, sensitivity=(one.robustness,) * 2).sensitivity
    assert at_the_limit.confounders[0].bounds[0] == approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("query", "graph", "reason"),
    [
        ("E(Y[X=1]) / E(Y[X=0])", BACK_DOOR, "difference of adjusted means"),
        ("E(Y[X=1])", BACK_DOOR, "difference of adjusted means"),
        ("NDE(X, Y, Z)", "X -> Z -> Y; X -> Y", "does not affect"),
        ("ATE(Z, Y)", "Z -> Y", "continuous treatment"),
        ("ATE(X, Y)", "X -> Y; X <-> Y", "not identified"),
    ],
)
def test_a_note_says_why_there_is_none(query, graph, reason):
    result = estimate(query, graph, observed(300), sensitivity=True, draws=0)
    assert result.sensitivity is None and reason in result.notes[-1]


@pytest.mark.parametrize("strength", [(5, 3), (0.1,), "much", (0.1, float("nan")), (-0.1, 0.1)])
def test_a_strength_is_two_shares(strength):
    with pytest.raises(InputError, match="two shares"):
        estimate("ATE(X, Y)", BACK_DOOR, observed(50), sensitivity=strength)


def test_the_command(tmp_path, capsys):
    observed(500).to_csv(path := tmp_path / "study.csv", index=False)
    command = ["estimate", "ATE(X, Y)", "-g", BACK_DOOR, "--data", str(path)]
    assert main([*command, "--sensitivity"]) == 0 and "To explain the effect away" in capsys.readouterr().out
    assert main([*command, "--strength", "0.05", "0.03", "--format", "json"]) == 0
    (found,) = json.loads(capsys.readouterr().out)["sensitivity"]["confounders"]
    assert (found["outcome"], found["treatment"]) == (0.05, 0.03) and found["interval"][0] < found["bounds"][0]
