"""`ctfcalc estimate` and `ctfcalc fit`: their output, and their messages for bad input."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ctfcalc.cli.main import main
from ctfcalc.models.random import random_model
from tests.support.tables import BERKELEY, INSTRUMENT, LIPID, exact_table

ADMISSIONS = "-g 'Dept -> Gender -> Admit; Dept -> Admit' --data berkeley.csv"
EFFECT = "estimate 'ATE(Gender: Male -> Female, Admit=Admitted)'"
STUDY = "-g 'age -> X -> Y; age -> Y' --data study.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    pd.DataFrame(BERKELEY).to_csv("berkeley.csv", index=False)
    pd.DataFrame(LIPID).to_csv("lipid.csv", index=False)
    pd.DataFrame(LIPID).assign(count=[-1, *LIPID["count"][1:]]).to_csv("negative.csv", index=False)
    study = {"age": rng.uniform(20, 70, 300), "X": rng.integers(2, size=300), "Y": rng.normal(size=300)}
    pd.DataFrame(study).to_csv("study.csv", index=False)

    def running(line):
        status = main(shlex.split(line))
        output = capsys.readouterr()
        return status, output.out + output.err

    return running


def test_json_has_the_numbers_beside_the_answer(run):
    answer = json.loads(run(f"{EFFECT} {ADMISSIONS} --counts count --format json")[1])
    assert answer["estimate"] == approx(0.429955 - 0.387319, abs=1e-5) and answer["verdict"] == "identified"
    assert answer["interval"][0] < answer["estimate"] < answer["interval"][1] and answer["steps"]
    line = f"estimate 'P(Y=1 | do(X))' -g '{INSTRUMENT}' --data lipid.csv --counts count --draws 0 --format json"
    _, row = json.loads(run(line)[1])["rows"]
    assert (row["values"], row["bounds"], row["sharp"]) == ({"x": "1"}, approx([0.472727, 0.860606], abs=1e-6), True)


def test_json_gives_each_case_its_edges_and_its_number(run):
    line = f"{EFFECT} -g 'Dept -- Gender; Gender -> Admit <- Dept' --data berkeley.csv --counts count --format json"
    cases = {case["edges"][0][0]: case["estimate"] for case in json.loads(run(line)[1])["cases"]}
    assert cases == approx({"Dept -> Gender": 0.042636, "Gender -> Dept": 0.303542 - 0.445188}, abs=1e-5)


@pytest.mark.parametrize("format", ["text", "latex", "html"])
def test_a_report_has_the_number_and_the_derivation(run, format):
    status, output = run(f"{EFFECT} {ADMISSIONS} --counts count --format {format}")
    assert status == 0 and all(part in output for part in ("Estimate: 0.0426,", "4,526 cases", "Rule 2"))


def test_an_experiment_is_named_before_its_file(run):
    model = random_model("X -> Y; X <-> Y", 2, 1)
    exact_table(model).to_csv("seen.csv", index=False)
    exact_table(model, ["X"]).to_csv("a=b.csv", index=False)
    line = "estimate 'ETT(X, Y)' -g 'X -> Y; X <-> Y' --data seen.csv --data 'do(X)=a=b.csv' --counts count"
    assert json.loads(run(f"{line} --format json")[1])["estimate"] == approx(float(model.evaluate("ETT(X, Y)")))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--model linear", "Y on age, where X=1: linear."),
        ("", "made doubly robust"),
        ("--estimator regression", "linear regression of Y on X, age."),
        ("--estimator regression --interactions", "Y on age, fitted apart"),
        ("--bins age=3", "3 is over"),
        ("--cuts age=40", "up to 40"),
    ],
)
def test_the_ways_forward_with_a_continuous_column(run, options, said):
    status, output = run(f"estimate 'ATE(X, Y)' {STUDY} --draws 20 {options}")
    assert status == 0 and said in output


def test_fit_lists_the_independences_that_fail(run):
    line = "fit -g 'Gender -> Dept -> Admit' berkeley.csv --counts count"
    (test,) = json.loads(run(f"{line} --format json")[1])["tests"]
    assert (test["statement"], test["fails"]) == ("Admit _||_ Gender | Dept", True)
    assert test["p_value"] == approx(0.0028, abs=3e-4)  # Pearson's χ² of 19.94 on 6 degrees of freedom
    (test,) = json.loads(run(f"{line} --test g2 --format json")[1])["tests"]
    assert test["p_value"] == approx(0.00135, abs=2e-5)  # the deviance of 21.74 on 6 degrees of freedom


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        (
            f"estimate 'P(Admit=Admited | do(Gender))' {ADMISSIONS} --counts count",
            ["no value Admited", "mean Admitted?"],
        ),
        (f"estimate 'ATE(Gender, Admit=Admitted)' {ADMISSIONS} --counts count", ["no value 0", "Female -> Male"]),
        (f"estimate 'ATE(Gender: Male -> Female, Admit)' {ADMISSIONS} --counts count", ["not numbers"]),
        (f"{EFFECT} {ADMISSIONS}", ["--counts count"]),
        (f"{EFFECT} {ADMISSIONS} --counts count --monotonic 'Gender -> Admit'", ["order of the values", "--domain"]),
        (f"{EFFECT} {ADMISSIONS} --counts count --domain Dept=A,B", ["the value C", "outside its declared domain"]),
        (
            "estimate 'ATE(X, Y)' -g 'ages -> X -> Y; ages -> Y' --data study.csv",
            ["no column ages", "Did you mean age?"],
        ),
        (f"estimate 'ATE(X, Y)' {STUDY} --estimator counting", ["age is continuous", "--estimator robust", "--bins"]),
        (f"estimate 'ATE(X, Y)' {STUDY} --cluster agee", ["no column agee", "Did you mean age"]),
        (f"estimate 'ATE(X, Y)' {STUDY} --estimator regression --model splines", ["for the robust estimator"]),
        (f"estimate 'ATE(X, Y)' {STUDY} --edge 'X <-> Y'", ["age is continuous", "--latent", "--bins"]),
        (f"estimate 'P(Y | do(X))' {STUDY}", ["Y is continuous", "E(Y"]),
        (f"estimate 'ATE(X: 0 -> 2, Y)' {STUDY}", ["no value 2", "The nearest is 1"]),
        (f"estimate 'ATE(X, Y)' {STUDY} --bins age=30,50", ["--cuts"]),
        (f"estimate 'ATE(X, Y)' {STUDY} --bins age=3 --bins Y=2", ["Y is cut into bins"]),
        (f"estimate 'ATE(X, Y)' {STUDY} --level 95", ["0.95"]),
        (f"estimate 'ATE(X, Y)' {STUDY} --data lipid.csv", ["two tables for obs"]),
        (f"estimate 'ATE(X, Y)' {STUDY} -o study.csv", ["both read and written"]),
        ("estimate 'ATE(X, Y)' -g 'X -> Y' --data negative.csv --counts count", ["-1", "is negative"]),
        ("fit -g 'X -> Y -> W' study.csv", ["no column W", "--latent"]),
    ],
)
def test_bad_input_gets_a_clear_message(run, line, parts):
    status, output = run(line)
    assert status == 2 and all(part in output for part in parts), output
