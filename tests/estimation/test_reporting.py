"""What every estimator's result goes through: the protocol, and headlines that claim no false certainty."""

import json
from statistics import NormalDist

import numpy as np
import pytest
from pytest import approx

from ctfcalc.api import identify
from ctfcalc.cli.main import main
from ctfcalc.estimation.bootstrap import Bootstrap
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.sources import tables_of
from ctfcalc.estimation.estimate import estimate
from ctfcalc.estimation.reporting import report
from ctfcalc.estimation.result import Estimate, Finding, Interval
from ctfcalc.render.formats import render
from ctfcalc.terms.available import Distribution
from tests.support.tables import INSTRUMENT, LIPID

BOW = "X -> Y; X <-> Y"
PLAIN = {"X": [0, 0, 1, 1] * 5, "Y": [0, 1, 1, 1] * 5}
CONSTANT = {"X": [0, 1] * 10, "Y": [1] * 20}
STEPPED = {"X": [0, 1, 2, 3] * 5, "Y": [1, 2, 0, 6] * 5}
NOISY = dict(zip("ZXY", np.random.default_rng(0).normal(size=(3, 50)), strict=True)) | {"X": [0, 1] * 25}
PLUG_IN = {"estimator": "regression"}


def headline(result):
    return result.text(width=200).partition("\n")[0]


@pytest.mark.parametrize(
    ("query", "graph", "table", "options", "number", "origin", "said"),
    [
        ("ATE(X, Y)", "X; Y", PLAIN, {}, 0, "drawn graph", "the drawn graph, not from the data"),
        ("ATE(X, Y)", "Y -> X", PLAIN, {"draws": 0}, 0, "drawn graph", "the drawn graph, not from the data"),
        ("ATE(X, Y)", "X; Y", PLAIN, {"model": "linear"}, 0, "drawn graph", "the drawn graph"),
        ("E(Y[X=1]) / E(Y[X=0])", "learned cpdag; X; Y", PLAIN, {}, 1, "learned graph", "the learned graph"),
        ("ATE(X, Y) - ETT(X, Y)", "learned cpdag; X -> Y; Z -> Y", NOISY, {}, 0, "learned graph", "the learned graph"),
        ("PNS(X, Y)", "learned pag; X; Y", PLAIN, {}, 0, "learned graph", "the learned graph"),
        ("P(Y[X=1]=1 | X=1, Y=1)", "learned cpdag; X; Y", PLAIN, {}, 1, "query", "the query itself"),
        ("P(Y[X=1]=0, Y[X=0]=1)", BOW, PLAIN, {"monotonic": "X -> Y"}, 0, "drawn graph", "declared monotonicity"),
        ("ATE(X, Y)", "X -> Y", CONSTANT, {}, 0, "constant column", "Y is always 1"),
        ("P(Y[X=1]=1)", "X -> Y", CONSTANT, {"draws": 0}, 1, "constant column", "Y is always 1"),
        ("ATE(X, Y)", BOW, CONSTANT, {}, 0, "constant column", "Y is always 1"),
        ("ATE(X, Y)", "X -> Y", STEPPED, {"types": {"Y": "number"}}, 1, "sample", "however its cases are weighted"),
        ("ATE(X, Y) - ETT(X, Y)", "Z -> X -> Y; Z -> Y", NOISY, PLUG_IN, 0, "model", "the linear model"),
    ],
)
def test_a_number_that_no_draw_moves_has_an_origin_and_no_interval(query, graph, table, options, number, origin, said):
    result = estimate(query, graph, table, **{"draws": 20} | options)
    assert (result.ends, result.interval, result.origin, result.sharp) == ((number, number), None, origin, False)
    assert headline(result).startswith(f"No interval: {number:.4f} comes from") and said in headline(result)
    record = json.loads(render(result, "json"))
    assert record["origin"] == origin and said in record["origin_detail"] and "interval" not in record


@pytest.mark.parametrize("format", ["text", "latex", "html", "json"])
def test_an_edge_that_pc_missed_is_not_reported_as_a_certain_zero(format, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weak.csv").write_text("X,Y\n" + "0,0\n" * 52 + "0,1\n" * 48 + "1,0\n" * 47 + "1,1\n" * 53)
    assert main(["discover", "weak.csv"]) == 0
    (tmp_path / "learned.txt").write_text(capsys.readouterr().out)
    assert main(["estimate", "ATE(X, Y)", "-g", "learned.txt", "--data", "weak.csv", "--format", format]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "the learned graph, not from the data" in output and "0.0000, 0.0000" not in output


def test_a_case_of_a_class_that_the_graph_fixes_says_so_in_its_row():
    result = estimate("ATE(X, Y)", "learned cpdag; X -- Y", PLAIN, draws=50)
    fixed, counted = sorted(result.cases, key=lambda case: case.estimate)
    assert fixed.interval is None and result.interval == (min(0, counted.interval[0]), counted.interval[1])
    assert "0.0000, from the learned graph" in result.text() and "[0.0000, 0.0000]" not in result.text()
    assert headline(result) == "Estimates, if the learned graph is right"


def test_bounds_that_meet_are_shown_as_one_number_with_their_interval():
    result = estimate("P(Y[X=0]=1)", INSTRUMENT, LIPID, counts="count", draws=20)
    assert headline(result).startswith("Bounds that meet in this sample: 0.0814, 95% interval [0.0")


def test_a_narrow_interval_gets_the_digits_that_part_its_ends():
    result = estimate("E(Y[X=1])", "X -> Y", NOISY | {"Y": 1e9 + NOISY["Y"] / 10}, draws=20)
    low, high = headline(result).partition("[")[2].rstrip("]").split(", ")
    assert float(low) < float(high)


def test_bounds_on_a_mean_say_that_they_take_the_range_from_the_sample():
    assert headline(estimate("ATE(X, Y)", BOW, STEPPED, draws=0)).endswith("Y stays within its observed range, 0 to 6")
    assert not estimate("ATE(X, Y)", BOW, STEPPED, draws=0, domains={"Y": [0, 1, 2, 6]}).assuming
    assert not estimate("ATE(X, Y)", BOW, PLAIN, draws=0).assuming


def test_a_range_that_the_query_cannot_have_is_no_finding():
    table = {"Z": [0, 0, 0, 0, 1], "X": [0, 0, 1, 1, 0], "Y": [0, 1, 0, 1, 1], "n": [10, 40, 40, 10, 5]}
    result = estimate("PNS(X, Y)", "Z -> X -> Y; Z -> Y", table, counts="n", monotonic="X -> Y", draws=20)
    assert (result.bounds, result.interval) == ((0, 1), None) and "comes to -0.619 to -0.5714" in result.notes[-1]
    assert "falls outside what the query can be" in headline(result)


class MeanWithInfluenceValues:
    precision = 1e-12

    def __init__(self, data):
        self.samples = {Distribution(): data.sample(Distribution(), data.scales("Y", "Y"))}
        self.values = self.samples[Distribution()].cells["Y"]
        self.finding = Finding(estimate=self.values.mean())

    def interval(self, level, bootstrap):
        margin = NormalDist().inv_cdf((1 + level) / 2) * self.values.std() / np.sqrt(len(self.values))
        return Interval((self.finding.estimate - margin, self.finding.estimate + margin), "influence values")


def test_an_estimator_need_not_use_the_bootstrap():
    answer = identify("E(Y)", "X -> Y")
    data = Data(tables_of(NOISY, answer.graph, {}), {}, {}, 0)
    asked = Estimate(answer.query, answer, level=0.9)
    result = report(asked, MeanWithInfluenceValues(data), data, answer.graph, Bootstrap())
    assert np.diff(result.interval) == approx(2 * 1.644854 * NOISY["Y"].std() / np.sqrt(50))
    assert "The interval comes from influence values." in result.text() and result.usage[0].used == 50


@pytest.mark.parametrize("model", [None, "linear"])
def test_a_trial_with_one_arm_serves_every_estimator(model):
    tables = {"obs": PLAIN, "do(X)": {"X": [1] * 10, "Y": [1] * 7 + [0] * 3}}
    assert estimate("P(Y[X=1]=1)", BOW, tables, model=model, draws=20).estimate == approx(0.7)
    assert estimate("PS(X, Y)", BOW, tables, model=model, draws=20).bounds == approx((0, 0.8))
