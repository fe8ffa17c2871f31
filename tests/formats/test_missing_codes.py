"""Codes for missing cells are refused until the user says what they are, and ordinary values are not."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from ctfcalc import estimate
from ctfcalc.cli.main import main
from ctfcalc.errors import InputError
from ctfcalc.formats.tables import read_table
from tests.support.independences import categories
from tests.support.table_files import content, read

RNG = np.random.default_rng(0)
BINARY, SCALE = [0, 1] * 50, [1, 2, 3, 4, 5] * 20
AGES, NORMAL = RNG.integers(18, 81, 300).tolist(), RNG.normal(10, 1, 300).round(1).tolist()
WIDE, INCOMES = RNG.normal(0, 100, 2000).round().tolist(), RNG.lognormal(8, 1, 300).round().tolist()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (NORMAL, [-99]),
        (NORMAL, [-9999, 999]),
        (NORMAL, [99.9]),
        (AGES, [-2147483648]),
        (NORMAL, [-1] * 3),
        (BINARY, [9] * 3),
        (BINARY, [99]),
        (BINARY, [9]),
        ([0, 1, 3, 4, 7, 10] * 6, [-9]),
        (SCALE[:37], [9] * 3),
        (AGES[:5], [999]),
        (INCOMES[:40], [-1] * 2),
        (BINARY, [-9] * 3),
        (SCALE, [8, 9, 9]),
        (SCALE, [77, 88, 99]),
        (SCALE, [-9, -8, -2, -1]),
        (AGES, [99] * 4),
        ([*AGES, 94, 98, 99], [998, 999]),
        ([each for each in WIDE if each != -99], [-99] * 100),
        ([0, *INCOMES], [-99]),
        (INCOMES, [9999999]),
        (["yes", "no"] * 9, [-99]),
    ],
    ids=lambda value: str(value[-1]),
)
def test_a_code_is_refused_and_either_advice_settles_it(values, codes):
    cells = {"Y": [*values, *codes]}
    with pytest.raises(InputError, match=f"column Y has .* in row {len(values) + 1}, which may be a code") as caught:
        read_table(cells).matrix()
    marks = re.findall(r" --missing='(.*?)'", caught.value.fix)
    assert set(marks) == {f"Y={code}" for code in codes}
    assert read_table(cells, missing=marks)["Y"].missing.sum() == len(codes)
    assert not read_table(cells, not_missing=marks)["Y"].has_missing


@pytest.mark.parametrize(
    "values",
    [
        [-1, 1],
        [-1, 0, 1],
        [-2, -1, 1, 2],
        [0, 9],
        [41, 99],
        [0, 1, 7],
        [1, 3, 9],
        [4, 6, 8],
        range(10),
        range(-1, 12),
        range(-99, 100),
        [*AGES, 91, 95, 99],
        [19, 29, 49, 99],
        [0, 0, 0, *range(100, 42000, 700), 99999],  # a cap
        WIDE,
    ],
    ids=lambda values: str(list(values)[-3:]),
)
def test_ordinary_values_pass(values):
    assert read_table({"Y": list(values) * 5})["Y"].size == len(set(values))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_matrix_is_checked_as_its_columns_are(precision):
    matrix = np.array([NORMAL, [*NORMAL[1:], 99.9]], precision).T
    with pytest.raises(InputError, match=r"X2 has 99\.9 in row 300"):
        read_table(matrix).matrix()
    assert np.isnan(read_table(matrix, missing=99.9).matrix()).sum() == 1


def test_counts_hold_no_codes_and_weigh_those_of_other_columns():
    assert read_table({"X": [0, 1, 2], "n": [3, 4, 999]}, counts="n").size == 1006
    with pytest.raises(InputError, match="X has 9 in row 3"):
        read_table({"X": [0, 1, 9], "n": [30, 40, 12]}, counts="n")["X"]


def test_a_mark_may_hold_for_one_column():
    table = read("a,b\n99,99\nNA,NA\n2,2\n", missing={"A": 99}, not_missing=["b=NA", "b = 99"])
    assert content(table) == {"a": [None, None, "2"], "b": ["99", "NA", "2"]}


@pytest.mark.parametrize("mark", [".a", ".z", ".M", "._"])
def test_the_marks_of_stata_and_sas_are_no_categories(mark, tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text(f"X,Y,n\n1,1,30\n1,0,30\n1,{mark},40\n0,1,50\n0,0,50\n")
    words = ["estimate", "ATE(X, Y=1)", "-g", "X -> Y", "--data", str(path), "--counts", "n", "--draws", "0"]
    assert main(words) == 2
    advice = re.search(r"Give (.*) if so", capsys.readouterr().err)[1]
    assert main([*words, *shlex.split(advice)]) == 0
    assert estimate("ATE(X, Y=1)", "X -> Y", path, counts="n", missing=mark, draws=0).estimate == pytest.approx(0)


ORDINARY = {
    "ages": lambda rng, size: rng.normal(50, 18, size).round().clip(18, 99),
    "top-coded": lambda rng, size: rng.lognormal(3.3, 0.8, size).round().clip(0, 99),
    "changes": lambda rng, size: rng.normal(rng.uniform(0, 30), 8, size).round(),
    "counts": lambda rng, size: rng.negative_binomial(1, rng.uniform(0.05, 0.6), size),
    "uneven codes": lambda rng, size: categories("random", 10, size, rng)[0]["X"],
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_chance_seldom_raises_an_alarm(kind):
    rng, alarms = np.random.default_rng(1), 0
    for size in [2, 12, 40, 200] * 100:
        try:
            read_table({"Y": ORDINARY[kind](rng, size)})["Y"]
        except InputError:
            alarms += 1
    assert alarms <= 2


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("row", [0, 1234, 39_999, 40_002])
@pytest.mark.parametrize("cell", [999, 99.9, -999.25, -9999, np.inf])
def test_one_code_anywhere_in_a_long_matrix_is_seen(order, row, cell):
    cells = np.array(np.random.default_rng(0).random((40_003, 3)), order=order)
    cells[5:9, 1] = np.nan
    read_table(cells).matrix()
    cells[row, 1] = cell
    with pytest.raises(InputError, match=f"column X2 .* row {row + 1}"):
        read_table(cells).matrix()


def test_a_code_in_single_precision_is_seen_beside_a_column_in_double():
    a, b = np.random.default_rng(0).random((2, 50))
    with pytest.raises(InputError, match=r"column a has 99\.9 in row 1"):
        read_table(pd.DataFrame({"a": np.r_[99.9, a[1:]].astype(np.float32), "b": b})).matrix()
