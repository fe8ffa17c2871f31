"""What algebra alone shows, and what is sure to be positive."""

import pytest

from ctfcalc.terms import algebra
from ctfcalc.terms.formula import ONE, ZERO, Part, Ratio, Sum, Value
from tests.support.equations import formula, judge, read


def equal(one, other, _):
    return algebra.equal(one, other)


def test_equal():
    table = """
    P(x) + P(x) = 2 * P(x)
    P(x) + P(x) != P(x)
    3 * P(x) - P(x) = 2 * P(x)
    P(x) + P(y) != 2 * P(x)
    2 * (P(x) + P(y)) = 2 * P(y) + 2 * P(x)
    2 * (P(x) + P(y)) != 2 * P(y) + P(x)
    (P(x) + 1)^2 = P(x) * P(x) + 2 * P(x) + 1
    (P(x) + 1)^3 != (P(x) + 1)^2
    (1 + 2)^2 = 9
    6 * P(x) / (2 * P(y)) = 3 * (P(x) / P(y))
    P(x) / (P(y) / P(z)) = P(x) * P(z) / P(y)
    (P(x) / P(y)) / P(z) = P(x) / (P(y) * P(z))
    P(x) * P(x) / P(x) = P(x)
    P(x) / (P(x) * P(x)) != 1
    P(x) / P(y) != 1
    E(X) * E(Y) / E(X) = E(Y)
    (E(X) + E(Y)) / E(Z) = E(X) / E(Z) + E(Y) / E(Z)
    E(X) * (1 / E(X)) != 1
    0 * P(x) = 0
    P(x) - P(x) = 0
    sum[z](P(z)) / sum[z'](P(z')) = 1
    sum[z](P(z)) / sum[z](P(z)^2) != 1
    sum[z](2 * P(x) * P(z) / P(y)) = 2 * P(x) * sum[z](P(z)) / P(y)
    sum[z](P(x) / P(z)) != P(x) / P(z)
    sum[z](P(z) / P(z)) != 1
    sum[x, z](P(x) * P(z)) = sum[z](P(z)) * sum[x](P(x))
    sum[x](3 * P(x) * sum[z](2 * P(z | x) / P(z))) = 6 * sum[x, z](P(x) * P(z | x) / P(z))
    sum[z](P(z) + P(y | z)) = sum[z](P(z)) + sum[z](P(y | z))
    sum[z](P(z) + P(y)) != sum[z](P(z)) + P(y)
    sum[x](sum[z](P(z | x) / P(z)) / P(x)) = sum[x, z](P(z | x) / (P(x) * P(z)))
    sum[x](sum[z](P(z | x) / P(z)) / P(x)) != sum[x, z](P(z | x) / P(z))
    sum[z](P(z))^2 = sum[z, z'](P(z) * P(z'))
    sum[z](P(z))^2 != sum[z](P(z)^2)
    sum[z](P(z)) * sum[z](P(y | z)) != sum[z](P(z) * P(y | z))
    sum[x](P(x | z) * sum[z](P(z | x))) != sum[x, z](P(x | z) * P(z | x))
    max(P(x) * (P(y) - P(z)), 0) = max(0, P(x) * P(y) - P(x) * P(z))
    max(P(x) * (P(y) - P(z)), 0) != max(0, P(x) * P(z) - P(x) * P(y))
    max(P(x), P(y)) != min(P(x), P(y))
    max(-P(x), -P(y)) != -max(P(x), P(y))
    max(P(x) + P(y), 0) != max(P(x), 0) + max(P(y), 0)
    sum[z](max(E(Y | z), 0)) != max(sum[z](E(Y | z)), 0)
    sum[z](P(z) * max(E(Y | z), 0)) != sum[z](P(z)) * max(E(Y | z), 0)
    sum[z](max(sum[z'](P(z_x | z')), 0)) != sum[z](max(sum[z'](P(z'_x | z)), 0))
    max(E(Y), 0) * (1 / max(E(Y), 0)) != 1
    """
    judge(equal, table, None)


def test_tidy():
    for before, after in [
        ("2 * P(x) * (3 * P(y) / P(x))", "6 * P(y)"),
        ("P(x) / (2 * P(y) / P(z))", "0.5 * (P(x) * P(z) / P(y))"),
        ("E(X) * (1 / E(Y))", "E(X) * (1 / E(Y))"),
        ("sum[x, z](P(y) * P(x) / P(z))", "P(y) * sum[x](P(x)) * sum[z](1 / P(z))"),
        ("sum[x](P(x | z) * sum[z](P(z | x)))", "sum[x](P(x | z) * sum[z](P(z | x)))"),
        ("sum[x](sum[z](P(z | x)) * sum[z](P(x | z)))", "sum[x, z](P(z | x) * sum[z](P(x | z)))"),
        ("P(x) + (P(y) + P(x)) - P(y)", "2 * P(x)"),
        ("(P(x) + P(x))^2", "(2 * P(x))^2"),
        ("(1 + 2)^2", "9"),
        ("sum[x](sum[z](P(z | x) / P(z)) / P(x))", "sum[x, z](P(z | x) / (P(x) * P(z)))"),
    ]:
        assert algebra.tidy(read(before)) == read(after), before
    with pytest.raises(ZeroDivisionError):
        algebra.tidy(Ratio(ONE, ZERO))
    assert algebra.expand(read("(P(x) + P(y)) / P(z)")) == read("P(x) / P(z) + P(y) / P(z)")


def test_multiplying_out_captures_no_name():
    for name in ("_0", "_1", "_2"):
        free, bound = Value("Z", name), Value("Z", "z")
        total = Sum((("Z", "z"),), Ratio(bound, free))
        assert not algebra.equal(total, Sum((("Z", "z"),), Ratio(free, bound)))
        assert algebra.free_values(algebra.expand(total)) == {("Z", name)}
    nested = read("sum[z](1 / sum[z'](E(Y | z) * E(X | z')^2))")
    assert not algebra.equal(nested, read("sum[z](1 / sum[z'](E(Y | z') * E(X | z')^2 * E(W | z) / E(W | z)))"))


def test_a_product_that_is_too_long_stays_whole(monkeypatch):
    table = """
    (P(x) + 1) * (P(y) + 1) {} P(x) * P(y) + P(x) + P(y) + 1
    (P(x) + 1) * (P(y) + 1) != (P(x) + 1) * (P(z) + 1)
    """
    for most, sign in ((4, "="), (3, "!=")):
        monkeypatch.setattr(algebra, "MOST_MONOMIALS", most)
        judge(equal, table.format(sign), None)


def test_is_positive():
    for good, bad in [
        ("P(y_x, y | x')", "P(y_x | y')"),
        ("P(y_x)", "P(X[X=0]=1)"),
        ("P(y)", "E(Y)"),
        ("0.5", "0"),
        ("max(P(x), P(y))", "max(P(x) - P(y), 0)"),
        ("P(x) + P(y)", "P(x) - P(y)"),
        (Part("Q1", ()), Value("X", "x")),
    ]:
        assert algebra.is_positive(formula(good)) and not algebra.is_positive(formula(bad)), bad
