"""Stata and Parquet files keep what their cells mean."""

import gzip
import io
import struct

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ctfcalc import estimate
from ctfcalc.errors import InputError
from tests.support.table_files import content, read

CELLS = {"k": [3, None, 1], "x": [0.5, 2.0, None], "t": ["a", None, "b"]}
EXPECTED = {"k": ["3", None, "1"], "x": ["0.5", "2", None], "t": ["a", None, "b"]}
STAND_IN, DOT_A = 1234567, 2147483622  # pandas writes no extended missing value, so one is patched in


def stata(cells, version=118, **labels):
    pd.DataFrame(cells).to_stata(stream := io.BytesIO(), write_index=False, version=version, value_labels=labels)
    return stream.getvalue().replace(struct.pack("<i", STAND_IN), struct.pack("<i", DOT_A))


@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_each_version_of_stata_is_read(version):
    saved = stata(CELLS, version)
    assert content(read(saved)) == content(read(gzip.compress(saved))) == EXPECTED


def test_single_precision_gives_the_numbers_as_typed():
    assert read(stata({"dose": np.float32([0.1, 0.3, np.nan])}))["dose"].labels == ("0.1", "0.3")


def test_a_query_may_name_labels_or_codes():
    saved = stata(
        {"X": [0] * 4 + [1] * 4, "Y": [0, 0, 0, 1, 0, 1, 1, 1]}, X={0: "placebo", 1: "drug"}, Y={0: "no", 1: "yes"}
    )
    assert read(saved)["X"].labels == ("placebo", "drug")
    assert read(saved, types={"X": "number"})["X"].labels == ("0", "1")
    for query in ("ATE(X, Y)", "ATE(X: placebo -> drug, Y=yes)", "ATE(X: placebo -> drug, Y)", "ATE(X: 0 -> 1, Y=1)"):
        assert estimate(query, "X -> Y", io.BytesIO(saved), draws=0).estimate == pytest.approx(0.5), query


def test_codes_with_one_label_stay_apart_and_a_partly_labelled_column_is_numbers():
    table = read(stata({"a": [3, 2, 1], "b": [4, 7, 1]}, a={1: "low", 2: "other", 3: "other"}, b={1: "low", 7: "high"}))
    assert content(table) == {"a": ["3 (other)", "2 (other)", "low"], "b": ["4", "7", "1"]}
    assert "1 (low), 7 (high)" in table.notes[-1]


def test_an_extended_missing_value_is_missing_unless_it_is_kept():
    saved = stata({"Y": np.int32([1, STAND_IN, 0])}, Y={0: "no", 1: "yes", STAND_IN: "not at home"})
    assert content(table := read(saved)) == {"Y": ["yes", None, "no"]}
    assert ".a (not at home) was read as a missing cell" in table.notes[0]
    assert content(read(saved, not_missing=".a")) == {"Y": ["yes", "not at home", "no"]}
    assert content(read(stata({"Y": np.int32([7, STAND_IN])}))) == {"Y": ["7", None]}


@pytest.mark.parametrize(("code", "label"), [(3, "Refused"), (-99, "keine Angabe")])
def test_a_label_for_no_answer_is_refused_until_it_is_named(code, label):
    saved = stata({"Y": [2, 1, code]}, Y={1: "yes", 2: "no", code: label})
    with pytest.raises(InputError, match=rf"has {code} \({label}\) in row 3"):
        read(saved)["Y"]
    for mark in (code, label, f"Y={code}"):
        assert content(read(saved, missing=mark)) == {"Y": ["no", "yes", None]}
        assert read(saved, not_missing=[mark])["Y"].size == 3


def test_parquet_is_read_with_its_named_index():
    pytest.importorskip("pyarrow")
    pl.DataFrame(CELLS).write_parquet(stream := io.BytesIO())
    frame = pd.DataFrame(CELLS)
    for saved in (stream.getvalue(), frame.set_index("k").to_parquet(), frame.set_axis([5, 2, 9]).to_parquet()):
        assert content(read(saved)) == EXPECTED
    assert read("PAR1,b\n2,3\n").names == ("PAR1", "b")


def test_parquet_names_the_library_that_it_needs(monkeypatch):
    monkeypatch.setattr("ctfcalc.formats.tables.files.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read(b"PAR1....PAR1")
