"""Tables from other populations, selected samples, stated gaps and single arms, against exact models."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ctfcalc.cli.main import main
from ctfcalc.errors import InputError
from ctfcalc.estimation.estimate import estimate
from ctfcalc.models.random import random_model
from tests.support.tables import exact_table

BACK_DOOR = "Z -> X -> Y; Z -> Y"
WAYS = [{}, {"estimator": "robust"}, {"estimator": "counting"}]


def counted(query, graph, tables, **options):
    return estimate(query, graph, tables, counts="count", **{"draws": 0} | options)


def hidden(table, **indicators):
    return table.assign(**{name: table[name].where(table[flag] == 1) for name, flag in indicators.items()})


@pytest.mark.parametrize("options", [*WAYS, {"estimator": "regression", "interactions": True}])
def test_a_trial_is_carried_to_the_target(options):
    model = random_model(f"{BACK_DOOR}; X <-> Y; T -> Z", 2, 1)
    trial, target = exact_table(model, ["X"]).query("T == 1"), exact_table(model).query("T == 0")
    tables = {"do(X)@trial": trial.drop(columns="T"), "P(Z)": target[["Z", "count"]]}
    graph = f"{BACK_DOOR}; X <-> Y; differs trial: Z"
    for query, population in [("E(Y[X=1] - Y[X=0])", 0), ("E@trial(Y[X=1] - Y[X=0])", 1)]:
        truth = model.evaluate(f"ATE(X, Y | T={population})")
        assert counted(query, graph, tables, **options).estimate == approx(float(truth), abs=1e-5)


@pytest.mark.parametrize("options", WAYS)
@pytest.mark.parametrize("absent", [[], ["S"]])
def test_a_selected_sample_is_corrected_by_a_margin(options, absent):
    graph = f"{BACK_DOOR}; Z -> S; X -> S"
    model = random_model(graph, 2, 2)
    whole = exact_table(model)
    tables = {"obs": whole.query("S == 1").drop(columns=absent), "P(Z)": whole[["Z", "count"]]}
    result = counted("ATE(X, Y)", f"{graph}; selected S", tables, **options)
    assert result.estimate == approx(float(model.evaluate("ATE(X, Y)"))) and not result.notes


def test_a_case_control_study_gives_the_odds_ratio():
    model, query = random_model("X -> Y -> S", 2, 3), "P(Y=1 | X=1) * P(Y=0 | X=0) / (P(Y=0 | X=1) * P(Y=1 | X=0))"
    table = exact_table(model).query("S == 1").drop(columns="S")
    assert counted(query, "X -> Y -> S; selected S", table).estimate == approx(float(model.evaluate(query)))


@pytest.mark.parametrize("options", WAYS)
@pytest.mark.parametrize(
    ("causes", "indicators"),
    [
        ("X -> R; Z -> R", {"Y": "R"}),
        ("X -> R; Y -> R", {"Z": "R"}),
        ("Z -> R; Q", {"Y": "R", "Z": "Q"}),
        ("Z -> R", {"X": "R", "Y": "R"}),
    ],
)
def test_stated_gaps_give_the_true_value(options, causes, indicators):
    model = random_model(f"{BACK_DOOR}; {causes}", 2, 4)
    graph = "; ".join([BACK_DOOR, causes, *(f"missing {name}: {flag}" for name, flag in indicators.items())])
    table = hidden(exact_table(model), **indicators)
    for each in (table, table.drop(columns=list({*indicators.values()})), table.assign(R=table.R == 1)):
        result = counted("ATE(X, Y)", graph, each, **options)
        assert result.estimate == approx(float(model.evaluate("ATE(X, Y)"))) and not result.usage[0].dropped


@pytest.mark.parametrize("absent", [[], ["X"]])
def test_one_arm_of_a_trial_tells_the_effect_on_the_treated(absent):
    graph = "X -> Y; X <-> Y"
    model = random_model(graph, 2, 5)
    tables = {"obs": exact_table(model), "do(X=0)": exact_table(model, ["X"]).query("X == 0").drop(columns=absent)}
    assert counted("ETT(X, Y)", graph, tables).estimate == approx(float(model.evaluate("ETT(X, Y)")))
    low, high = counted("ATE(X, Y)", graph, tables).bounds
    assert low < model.evaluate("ATE(X, Y)") < high and high - low == approx(float(model.evaluate("P(X=0)")))


def test_arms_with_names_may_come_in_a_table_each():
    tables = {"do(X=new)": {"Y": [1, 1, 1, 0]}, "do(X=old)": {"Y": [0, 1, 0, 0]}}
    assert estimate("ATE(X: old -> new, Y)", "X -> Y; X <-> Y", tables).estimate == 0.5


def test_bounds_use_only_whole_tables_of_the_target():
    graph = "X -> Y; X <-> Y"
    own, other = exact_table(random_model(graph, 2, 6)), exact_table(random_model(graph, 2, 7), ["X"])
    result = counted("ATE(X, Y)", f"{graph}; differs trial: Y", {"obs": own, "do(X)@trial": other})
    assert result.bounds == approx(counted("ATE(X, Y)", graph, own).bounds) and not result.sharp
    for statement, table in [("selected R", own), ("missing Y: R", own.assign(Y=own.Y.where(own.X == 0)))]:
        with pytest.raises(InputError, match="bounds need a table"):
            counted("ATE(X, Y)", f"X -> Y -> R; {statement}", table)


@pytest.mark.parametrize(
    ("statement", "label", "columns", "message"),
    [
        ("missing Y: R", "obs", {"R": [1, 1, 1, 1]}, "a gap where R is 1, in data row 4"),
        ("missing Y: R", "obs", {"R": [0, 1, 1, 0]}, "a value where R is 0, in data row 1"),
        ("missing Y: R", "obs", {"R": [1, 2, 1, 0]}, "R is an indicator, and its column has the value 2"),
        ("missing Y: R", "obs", {"R": [1, 1, 1, None]}, "its column has gaps"),
        ("missing Y: R; missing X: R", "obs", {}, "contradict its indicator"),
        ("selected R", "obs", {"R": [1, 0, 1, 1]}, "only cases with R=1, and some have R=0"),
        ("R", "do(X=1)", {}, "only cases with X=1, and some have X=0"),
        ("differs trial: X", "obs@trail", {}, "no population trail"),
    ],
)
def test_a_table_that_contradicts_its_description_is_refused(statement, label, columns, message):
    with pytest.raises(InputError, match=message):
        estimate("E(Y[X=1])", f"X -> Y; R; {statement}", {label: {"X": [0, 1, 0, 1], "Y": [0, 1, 1, None]} | columns})


@pytest.mark.parametrize("label", ["do(X)@trial", "P@trial(Y, Z | do(X))"])
def test_the_command_reads_a_population_in_a_label(label, tmp_path, capsys):
    z, x = np.tile([0, 1], 20), np.repeat([0, 1], 20)
    pd.DataFrame({"Z": z, "X": x, "Y": z * x}).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame({"Z": [0, 1, 1, 1]}).to_csv(tmp_path / "b.csv", index=False)
    tables = ["--data", f"{label}={tmp_path / 'a.csv'}", "--data", f"P(Z)={tmp_path / 'b.csv'}"]
    assert main(["estimate", "ATE(X, Y)", "-g", f"{BACK_DOOR}; differs trial: Z", *tables]) == 0
    assert capsys.readouterr().out.startswith("Estimate: 0.7500")
