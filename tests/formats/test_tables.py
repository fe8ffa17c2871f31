import argparse
import io
import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctfcalc.cli.table_options import add_table_options, table_from
from ctfcalc.errors import InputError
from ctfcalc.formats.tables import read_table
from tests.support.table_files import content

CELLS = {"k": [3, None, 1], "x": [0.5, 2.0, None], "t": ["None", None, "b"], "f": [True, None, False]}
EXPECTED = {"k": ["3", None, "1"], "x": ["0.5", "2", None], "t": ["None", None, "b"], "f": ["True", None, "False"]}
SOURCES = {
    "dict": lambda: CELLS,
    "records": lambda: [dict(zip(CELLS, row, strict=True)) for row in zip(*CELLS.values(), strict=True)],
    "pandas": lambda: pd.DataFrame(CELLS),
    "nullable": lambda: pd.DataFrame(CELLS).convert_dtypes(),
    "categories": lambda: pd.DataFrame(CELLS).astype("category").assign(t=lambda f: f.t.cat.add_categories("*")),
    "polars": lambda: pl.DataFrame(CELLS),
    "lazy polars": lambda: pl.LazyFrame(CELLS).with_columns(pl.col("t").cast(pl.Categorical)),
}


def grid(name):
    rows = itertools.product(["Admitted", "Rejected"], ["Male", "Female"], "ABC")
    return pd.DataFrame(rows, columns=["Admit", "Gender", "Dept"]).assign(**{name: range(0, 120, 10)})


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_gives_the_same_columns(name):
    table = read_table(SOURCES[name]())
    assert content(table) == EXPECTED
    assert [column.is_categorical for column in table.columns] == [True, False, True, True]
    assert table.complete().tolist() == [True, False, False]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.integers(-3, 3) | st.integers(-(2**62), 2**62) | st.floats(allow_infinity=False), min_size=1))
def test_codes_lead_back_to_the_numbers(cells):
    column = read_table({"x": np.array(cells)})["x"]
    np.testing.assert_array_equal(np.append(column.levels, np.nan)[column.codes], np.array(cells, dtype=float))
    assert set(column.codes.tolist()) - {-1} == set(range(column.size))
    assert (np.diff(np.sign(column.levels)) >= 0).all()


def test_a_few_whole_numbers_are_categories_unless_declared():
    columns = {"few": [5, -1, 5.0] * 20, "many": [7, *range(59)], "late": [1] * 59 + [1.5]}
    table = read_table(columns)
    assert [column.is_categorical for column in table.columns] == [True, False, False]
    assert (table["few"].labels, table["few"].code("5.0"), table["few"].numbers[1]) == (("-1", "5"), 1, -1)
    table = read_table(columns, types={"few": "number", "many": "category"})
    assert [column.is_categorical for column in table.columns] == [False, True, False]


def test_an_array_is_not_copied_and_needs_no_pandas():
    array = np.random.default_rng(0).normal(size=(20, 3))
    assert read_table(array).names == ("X1", "X2", "X3")
    assert read_table(array).matrix() is array
    np.testing.assert_array_equal(read_table(pd.DataFrame(array), columns=["X3", "X1"]).matrix(), array[:, [2, 0]])
    program = "import sys, numpy; from ctfcalc.formats.tables import read_table; read_table(numpy.eye(3)).columns"
    subprocess.run([sys.executable, "-c", f"{program}; assert 'pandas' not in sys.modules"], check=True)


def test_a_masked_cell_is_missing():
    assert content(read_table(np.ma.masked_equal([[4, 9], [9, 2]], 9))) == {"X1": ["4", None], "X2": [None, "2"]}


def test_words_that_differ_in_case_or_padding_are_one_category():
    table = read_table({"sex": ["Male", " male", "Male ", "Female", "Male."], "test": ["+", "-", "+", "-", "+"]})
    assert content(table) == {"sex": ["Male", "Male", "Male", "Female", "Male"], "test": ["+", "-", "+", "-", "+"]}
    assert "male was read as Male" in table.notes[0]
    assert read_table({"gene": ["AA", "Aa", "aa"]}, types={"gene": "category"})["gene"].labels == ("AA", "Aa", "aa")


def test_a_name_finds_its_column_in_any_case_but_never_twice():
    table = read_table({"SEX": [2, 1], "a": [1, 1], "A": [3, 4]})
    assert content(table.select(["sex", "A", "a"])) == {"sex": ["2", "1"], "A": ["3", "4"], "a": ["1", "1"]}
    with pytest.raises(InputError, match="sex and Sex both fit"):
        table.select(["sex", "Sex"])


@pytest.mark.parametrize("name", ["Freq", "n", "Anzahl"])
def test_counts_are_never_read_as_cases(name):
    with pytest.raises(InputError, match=f"--counts {name}"):
        read_table(grid(name), columns=["Admit", "Gender"])
    table = read_table(grid(name), counts=name)
    assert (table.names, table.rows, table.size) == (("Admit", "Gender", "Dept"), 11, 660)
    assert (content(table)["Dept"][0], table.counts[0]) == ("B", 10)
    assert read_table(grid(name), counts=False).size == 12


def test_counts_are_found_in_a_table_that_lost_a_column_or_gained_shares():
    for frame in (grid("Freq").drop(columns="Dept"), grid("n").assign(share=lambda f: f.n / 660), grid("Anzahl")[1:]):
        with pytest.raises(InputError, match="table of counts"):
            read_table(frame)


def test_probabilities_are_not_read_as_cases():
    with pytest.raises(InputError, match="--weights p"):
        read_table({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "p": [0.1, 0.2, 0.3, 0.4]})


def test_an_outcome_named_count_is_a_variable():
    rng = np.random.default_rng(0)
    assert read_table({"dose": rng.normal(size=50), "arm": [0, 1] * 25, "count": rng.poisson(9, 50)}).size == 50


def test_weights_do_not_add_to_the_size_and_empty_rows_leave_no_category():
    table = read_table({"x": ["a", "b", "c"], "w": [2.5, 0, 100]}, weights="w")
    assert (table.size, table.weights.tolist(), table["x"].labels) == (2, [2.5, 100], ("a", "c"))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ({"x": [2, 1], "c": [1, -2]}, {"counts": "c"}, "count -2 in the column c, row 2, is negative"),
        ({"x": [2, 1], "c": [1, 0.5]}, {"counts": "c"}, "--weights c"),
        ({"x": [2, 1], "c": [1, None]}, {"weights": "c"}, "row 2, is missing"),
        ({"x": [2, 1], "c": [0, 0]}, {"counts": "c"}, "zero"),
        ({"x": [2, 1], "c": [1, 1]}, {"counts": "c", "weights": "c"}, "both"),
        ({"smoking": [1]}, {"columns": ["smokng"]}, "Did you mean smoking"),
        ({"smoking": [1]}, {"rename": {"smokng": "s"}}, "Did you mean smoking"),
        ({"a": [1], "b": [2]}, {"rename": {"a": "b"}}, "both named b"),
        ({"a": [1]}, {"types": {"a": "numbr"}}, "Did you mean number"),
        ({"a": ["x", "y"]}, {}, "holds text"),
        ({"a": ["AA", "Aa"]}, {}, "keep them apart"),
        ({"a": ["x", "?"]}, {}, "may mark a missing cell"),
        ({"a": [[1], [2]]}, {}, "neither numbers nor text"),
        ({"a": [1], "b": [1, 2]}, {}, "b has 2 cells"),
        (np.array([[2, 2], [3, np.inf]]), {}, "X2 has an infinite cell in row 2"),
        (pd.DataFrame([[2, 3]], columns=["a", "a"]), {}, "both named a"),
        (np.zeros(3), {}, "shape"),
        (pd.DataFrame({"a": []}), {}, "no rows"),
        (7, {}, "not a table"),
    ],
)
def test_bad_input_names_its_cause(source, options, message):
    with pytest.raises(InputError, match=message):
        read_table(source, **options).matrix()


def test_the_command_options_reach_the_reader(monkeypatch):
    text = b"Quit smoking,age,other,k\n1,30,x,2\n*,40,y,3\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    add_table_options(parser := argparse.ArgumentParser())
    words = ["--column", "Quit smoking=qsmk", "--columns", "age, qsmk", "--missing", "*", "--counts", "k"]
    table = table_from(parser.parse_args([*words, "--type", "age=number"]), "-")
    assert content(table) == {"age": ["30", "40"], "qsmk": ["1", None]}
    assert (table.size, table["age"].is_categorical) == (5, False)
    with pytest.raises(InputError, match="two parts"):
        table_from(parser.parse_args(["--column", "qsmk"]), "-")
