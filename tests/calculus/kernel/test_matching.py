"""Instances of a step's left side, and parts of a sum or a product."""

from ctfcalc.calculus.kernel.matching import match, replace_part, shape
from ctfcalc.terms.keys import key
from tests.support.equations import about, read


def test_only_ranging_names_take_other_values():
    problem = about("P(y)")
    for pattern, good, values, bad in [
        ("P(y | x)", "P(y | X=1)", {("X", "x"): "1"}, "P(Y=1 | X=1)"),
        ("P(y_x | x)", "P(Y[X=1]=y | X=1)", {("X", "x"): "1"}, "P(Y[X=1]=y | X=0)"),
        ("P(y_x)", "P(y_{x'})", {("X", "x"): "x'"}, "P(y_z)"),
        ("P(y_x)", "P(y_x)", {("X", "x"): "x"}, "P(Y[X=X[]]=y)"),
        ("P(y_x)", "P(y_x)", {("X", "x"): "x"}, "P(y_{x,z})"),
        ("P(X=1)", "P(X=1)", {}, "P(X=0)"),
        ("P(x, x'_z)", "P(X=0, X[Z=1]=1)", {("X", "x"): "0", ("X", "x'"): "1", ("Z", "z"): "1"}, "P(Z=0)"),
        ("P(x, x' | x)", "P(X=0, X=1 | X=0)", {("X", "x"): "0", ("X", "x'"): "1"}, "P(X=0, X=1 | X=2)"),
        ("P(x)", "P(X=1)", {("X", "x"): "1"}, "E(X)"),
        ("P(x)", "P(X=1)", {("X", "x"): "1"}, "P(X=1 | z)"),
        ("P(x, x'_z)", "P(X=1, X[Z=1]=0)", {("X", "x"): "1", ("X", "x'"): "0", ("Z", "z"): "1"}, "P(X=1, Z=0)"),
    ]:
        assert match(read(pattern), read(good), problem) == values, good
        assert match(read(pattern), read(bad), problem) is None, bad
    assert shape(read("P(y_x | z)")) == shape(read("P(Y[X=1]=0 | Z=0)")) != shape(read("P(y | z)"))


def test_a_part_is_replaced_wherever_it_stands():
    for whole, part, expected in [
        ("1 + P(x)", "P(x)", "1 + E(W)"),
        ("3 * P(x) * P(z) * P(y) * P(x)", "P(y) * P(x)", "3 * P(z) * P(x) * E(W)"),
        ("P(x) * P(y) / (P(z) * P(m))", "P(x) / P(z)", "E(W) * P(y) / P(m)"),
        ("sum[x, z](P(x) * P(y | x, z) * P(z))", "sum[z](P(y | x, z) * P(z))", "sum[x](P(x) * E(W))"),
        ("P(x) * P(y) * (1 + P(x) * P(y))", "P(x) * P(y)", "E(W) * (1 + E(W))"),
    ]:
        assert key(replace_part(read(whole), read(part), read("E(W)"))) == key(read(expected)), whole


def test_what_is_not_a_part_stays():
    for whole, part in [
        ("P(x) * P(z)", "P(x) * P(y)"),
        ("P(x) * P(z)", "P(x) * P(x)"),
        ("P(x) * P(z)", "2 * P(x)"),
        ("P(x) * P(z)", "P(x) / P(y)"),
        ("P(x) * P(z)", "sum[z](P(z))"),
        ("P(x) * P(z)", "1"),
        ("sum[z](P(z) * P(y | z))", "sum[z](P(z))"),
        ("sum[z](P(z) / P(y | z))", "sum[z](P(z))"),
    ]:
        assert replace_part(read(whole), read(part), read("E(W)")) == read(whole), (whole, part)
