"""The default tests reject a true independence at about their level, and a false one mostly. The benchmark has more."""

import numpy as np
import pytest

from ctfcalc import fit, parse_graph, read_table
from ctfcalc.discovery import fci, pc
from ctfcalc.discovery.independence.choice import independence_test, with_codes
from tests.support.independences import CATEGORY_KINDS, EFFECTS, MECHANISMS, categories, numbers, p_value, rejected


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("kind", CATEGORY_KINDS)
def test_level_and_power_on_categories(kind, random):
    shapes = [(2, 40), (5, 200), (10, 1000), (20, 2000)]
    assert np.mean([rejected(lambda s=shape: categories(kind, *s, random), 40) for shape in shapes]) <= 0.09
    assert rejected(lambda: categories(kind, 12, 2000, random, effect=0.3), 10) >= 0.9


def test_two_rare_values_neither_make_nor_hide_a_dependence(random):
    for effect in (0, 0.1):
        x, y = random.integers(3, size=(2, 3000))
        columns = {"X": x, "Y": np.where(random.random(3000) < effect, x, y)}
        columns["X"][0] = columns["Y"][int(effect > 0)] = 3
        assert (p_value(columns, {}) < 0.001) == bool(effect)


def test_one_meeting_of_rare_values_has_about_its_exact_p_value():
    cells = {"X": np.array([0, 0, 1, 1]), "Y": np.array([0, 1, 0, 1]), "n": np.array([4981, 9, 9, 1])}
    assert 0.01 < p_value(cells, {"counts": "n"}) < 0.04  # Fisher's exact test gives 0.02


@pytest.mark.parametrize("learn", [pc, fci])
def test_a_triangle_of_many_values_keeps_its_edges(learn, random):
    assert len(learn(categories("even", 15, 1000, random, effect=0.3)[0]).edges) == 3


def test_a_fork_of_many_values_fits(random):
    assert sum(not fit("Z -> X; Z -> Y", categories("even", 10, 5000, random)[0]) for _ in range(20)) <= 3


def test_codes_are_categories_and_counts_are_numbers(random):
    columns = {
        "code": random.integers(20, size=900),
        "count": random.poisson(7, 900),
        "age": random.integers(70, size=900),
    }
    assert [each.is_categorical for each in with_codes(read_table(columns), None).columns] == [True, False, False]
    assert "20 whole numbers of code were read as categories" in str(pc(columns))
    assert pc(columns, types={"code": "number"}).test == "fisherz"


@pytest.mark.parametrize("kind", MECHANISMS)
def test_level_under_curved_mechanisms(kind, random):
    assert rejected(lambda: numbers(kind, 600, random), 20, "nonlinear") <= 0.15


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("kind", ["no cause", "square", "by group"])
def test_power_against_curves_and_spread(kind, effect, random):
    assert p_value(*numbers(kind, 1500, random, effect), "nonlinear") < 0.001


def test_a_square_is_found(random):
    x = random.uniform(-2, 2, 2000)
    table = {"X": x, "Y": x**2 + 0.1 * random.normal(size=2000)}
    assert not fit("X; Y", table) and not fit("X; Y", table | {"Y": table["Y"] > 1})
    table["Z"] = np.cos(table["Y"]) + 0.2 * random.normal(size=2000)
    assert fit("X -> Y -> Z", table) and pc(table, "nonlinear") == parse_graph("learned cpdag; X -- Y; Y -- Z")


def test_a_weak_line_in_a_long_table_is_found(random, monkeypatch):
    monkeypatch.setattr("ctfcalc.discovery.independence.nonlinear.USUAL_ROWS", 200)
    x, noise = random.normal(size=(2, 20_000))
    assert not fit("X; Y", {"X": x, "Y": noise + 0.04 * x}) and fit("X; Y", {"X": x, "Y": noise})


def test_curves_with_counts_weights_and_gaps(random):
    columns, _ = numbers("no cause", 300, random)
    counts = random.integers(1, 4, 300)
    repeated = {name: each.repeat(counts) for name, each in columns.items()}
    assert p_value(columns | {"n": counts}, {"counts": "n"}, "nonlinear") == pytest.approx(
        p_value(repeated, {}, "nonlinear"), rel=1e-6
    )
    gappy = columns | {"X": np.where(np.arange(300) < 50, np.nan, columns["X"])}
    whole = {name: each[50:] for name, each in columns.items()}
    assert p_value(gappy, {}, "nonlinear") == pytest.approx(p_value(whole, {}, "nonlinear"))
    x, y = random.normal(size=(2, 6000))
    weights = np.where(x * y > 0, 1, 3)
    kept = random.random(6000) * weights < 1
    selected = {"X": x[kept], "Y": y[kept], "w": weights[kept]}
    assert fit("X; Y", selected, weights="w") and not fit("X; Y", selected)


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda table: table | {"X": table["Z0"] * 2 + 1}, "X is determined by that set"),
        (lambda table: table | {"X": table["X"] * 0 + 0.5}, "X is determined by that set"),
        (lambda table: {name: each[:4] for name, each in table.items()}, "the test has only 4 rows"),
    ],
)
def test_what_cannot_be_tested_is_said(change, doubt, random):
    [check] = fit("Z0 -> X; Z0 -> Y", change(numbers("square", 200, random)[0])).checks
    assert (check.p_value, check.doubt) == (None, doubt)


@pytest.mark.parametrize("name", ["fisherz", "mixed"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_linear_tests_allow_for_weights_that_are_heavy_in_the_tails(name, gaps, random):
    def make(effect=0):
        z, a, b = random.standard_normal((3, 1000))
        weights = 1 + 5.0 * (abs(a * b) > 0.7)
        kept = random.random(1000) * weights < 1
        x = np.digitize(a, [-0.8, 0.8]) if name == "mixed" else z + a
        y = np.where(random.random(1000) < gaps, np.nan, z + b + effect * a)
        return {"X": x[kept], "Y": y[kept], "Z": z[kept], "w": weights[kept]}, {"weights": "w"}

    assert rejected(make, 200, name) <= 0.09  # with Kish's size alone, about 0.2
    assert rejected(lambda: make(0.5), 10, name) >= 0.9


def test_the_quick_verdicts_on_weighted_rows_are_those_of_the_p_values(random):
    cells = random.standard_t(4, (300, 8))
    cells[:, 1:] += 0.3 * cells[:, :-1]
    columns = dict(zip("ABCDEFGH", cells.T, strict=True)) | {"w": 1 + np.abs(cells).max(1) ** 2}
    table = read_table(columns, weights="w")
    test, place = independence_test(table), table.names.index

    def slowly(x, y, given):
        return test.ask([(place(x), place(y), [*map(place, given)])])[0]

    assert pc(table, alpha=0.05).edges == pc(table, test=slowly, alpha=0.05).edges
