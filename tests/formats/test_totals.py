"""Totals are found by their sums, whatever their label, and sums that merely agree are let pass."""

import itertools

import numpy as np
import pytest

from ctfcalc.errors import InputError
from ctfcalc.formats.tables import read_table
from tests.support.table_files import read

A, B = "a,0,0,80 a,0,1,20 a,1,0,5 a,1,1,5", "b,0,0,5 b,0,1,5 b,1,0,20 b,1,1,80"
MARGIN = "@,0,0,85 @,0,1,25 @,1,0,25 @,1,1,85"
SOUTH = "c,0,0,7 c,0,1,9 c,1,0,3 c,1,1,8 d,0,0,1 d,0,1,4 d,1,0,6 d,1,1,2"


def text(rows):
    return "\n".join(["Z,X,Y,Anzahl", *rows.split()])


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        *((f"{A} {B} {MARGIN.replace('@', label)}", 10) for label in ("Gesamt", "合計", "Итого", "")),
        (f"{MARGIN} {A} {B}", 2),
        (f"{A} {B} {MARGIN}".replace("a", "1").replace("b", "2").replace("@", "0"), 10),
        (f"{A} {B} {MARGIN} {SOUTH}", 10),
        (f"{A} a,Summe,,110 {B} b,Summe,,110 Insgesamt,,,220", 6),
        (f"{A} a_Ergebnis,,,110 {B} b_Ergebnis,,,110 Gesamtergebnis,,,220", 6),
        (f"a,,,110 {A} b,,,110 {B}", 2),
        (f"{A} {B} Yhteensä,,,220", 10),
        (f"{A} {B} ,,,220", 10),
    ],
)
def test_totals_are_refused(rows, line):
    with pytest.raises(InputError, match=f"line {line}, marked .* row of totals"):
        read(text(rows), counts="Anzahl", columns=["X", "Y"])


def test_a_label_that_the_user_vouches_for_is_a_category():
    assert read(text(f"{A} {B} {MARGIN}"), counts="Anzahl", not_missing="@").size == 440


def test_rounded_weights_add_up():
    with pytest.raises(InputError, match="marked Ensemble"):
        read("Z,X,w\na,0,12.3\na,1,20.6\nb,0,31.4\nb,1,35.8\nEnsemble,0,43.6\nEnsemble,1,56.4\n", weights="w")


@pytest.mark.parametrize("rows", [12, 6000])
@pytest.mark.parametrize("label", ["Summe", ""])
def test_a_last_row_of_sums_is_no_case(rows, label):
    doses = [3 + row * row % 17 for row in range(rows)]
    cases = "".join(f"{'mf'[row % 2]},{dose}\n" for row, dose in enumerate(doses))
    with pytest.raises(InputError, match=f"line {rows + 2}, marked"):
        read(f"sex,dose\n{cases}{label},{sum(doses)}\n")


def test_proportions_that_add_up_by_design_pass():
    rows = [(gene, sex, share * size) for gene, share in [(0, 1), (2, 1), (1, 2)] for sex, size in [(0, 37), (1, 41)]]
    assert read_table(dict(zip(["gene", "sex", "n"], zip(*rows, strict=True), strict=True)), counts="n").size == 312


def test_random_grids_pass_and_their_margins_do_not():
    rng = np.random.default_rng(0)
    for _ in range(100):
        counts = rng.integers(1, 100, [rng.integers(2, 5), 2, rng.integers(2, 4)])
        for grid in (counts, np.concatenate([counts, counts.sum(0, keepdims=True)])):
            cells = dict(zip("ZXY", np.array([*itertools.product(*map(range, grid.shape))]).T, strict=True))
            if grid is counts:
                assert read_table(cells | {"n": grid.ravel()}, counts="n").size == counts.sum()
            else:
                with pytest.raises(InputError, match="row of totals"):
                    read_table(cells | {"n": grid.ravel()}, counts="n")


def test_small_tables_of_cases_pass():
    rng = np.random.default_rng(0)
    for size in rng.integers(5, 30, 60):
        rows = (f"{rng.choice(['a', 'b'])},{rng.normal():.1f},{rng.lognormal(2):.0f}\n" for _ in range(size))
        assert read("g,x,y\n" + "".join(rows), counts=False).size == size


def test_a_count_outcome_beside_a_measurement_is_no_table_of_counts():
    rng = np.random.default_rng(0)
    for other in (rng.normal(size=200), [f"id{row}" for row in range(200)]):
        assert read_table({"Z": other, "X": [0, 1] * 100, "Y": rng.poisson(9, 200)}).size == 200


def test_weights_of_cases_that_happen_to_add_up_pass():
    cases = [(0, 0, 4), (0, 1, 4), (0, 1, 1), (0, 2, 4), (0, 2, 4), (0, 2, 1), (1, 0, 1), (1, 1, 4), (1, 1, 4)]
    cases += [(1, 2, 4), (1, 2, 1), (1, 2, 4)]
    assert read_table(dict(zip("XYw", zip(*cases, strict=True), strict=True)), weights="w").rows == 12
