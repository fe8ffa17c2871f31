"""Clearing an equation of its fractions."""

from ctfcalc.calculus.kernel import fractions
from ctfcalc.terms.algebra import equal
from tests.support.equations import about, read


def cleared(one, other):
    return fractions.cleared(read(one), read(other), about())


def test_both_sides_are_multiplied_by_the_least_common_denominator():
    for one, other, *expected in [
        ("P(y) / P(x)", "P(z)", "P(y)", "P(z) * P(x)"),
        ("P(y) / E(X)", "P(z) / E(X)", "P(y)", "P(z)"),
        ("P(y) / E(X)^2", "P(z)", "P(y)", "P(z) * E(X)^2"),
        ("1 / P(x) + 1 / P(y)", "P(z)", "P(y) + P(x)", "P(z) * P(x) * P(y)"),
        ("(P(y) / P(w)) / (P(x) / P(z))", "1", "P(y) * P(z)", "P(w) * P(x)"),
        ("P(z) * (P(y) / P(x))^2", "1 / P(x)", "P(z) * P(y) * P(y)", "P(x)"),
    ]:
        assert all(map(equal, cleared(one, other), map(read, expected))), one


def test_a_denominator_that_may_be_zero_is_left():
    assert cleared("P(z) * (1 / E(X))", "1")
    assert cleared("E(Z) * (1 / E(X))", "1") is None
    assert cleared("E(Z) * (1 / (P(y) * E(X)))", "1") is None
    assert cleared("sum[x](1 / E(Y | x)) + E(Z) * (1 / E(Y | x))", "1") is None
    assert cleared("P(x)", "P(y)") is None


def test_a_long_denominator_is_left(monkeypatch):
    monkeypatch.setattr(fractions, "MOST_DENOMINATORS", 2)
    assert cleared("(1 / P(x))^2", "1") and cleared("1 / P(x)^2", "1 / (P(y) * P(z))") is None
