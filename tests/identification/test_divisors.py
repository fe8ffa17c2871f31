"""A query that has no value in any model is never identified."""

import pytest

import ctfcalc

CHAIN = "Z -> X -> Y; Z -> Y"


@pytest.mark.parametrize("derive", [True, False])
@pytest.mark.parametrize(
    "divisor",
    [
        "E(Y) - P(Y=1)",
        "E(Y[X=1] | Z=0) - P(Y=1 | X=1, Z=0)",
        "1 - P(Y=0) - P(Y=1)",
        "P(X=0, Y=1) + P(X=1, Y=1) - E(Y)",
        "sum[y](y * y * P(Y=y)) - E(Y)",
        "ATE(X, Y) - ATE(X, Y=1)",
    ],
)
def test_a_divisor_that_declared_domains_make_zero(divisor, derive):
    assert ctfcalc.identify(f"P(Z=1) / ({divisor})", CHAIN, domains="binary", derive=derive).verdict == "undefined"
    assert ctfcalc.identify(f"P(Z=1) / ({divisor})", CHAIN, derive=derive).verdict == "identified"


@pytest.mark.parametrize(
    ("divisor", "keywords"),
    [
        ("P(Y=1 | X=1) * P(X=1) - P(X=1, Y=1)", {}),
        ("sum[z](P(Y=1, z)) - P(Y=1)", {}),
        ("E(Y) - sum[y](y * P(y))", {}),
        ("PNS(X, Y) - ATE(X, Y)", {"domains": "binary", "monotonic": "X -> Y"}),
        ("E(Y) - P(Y=1)", {"domains": "binary", "available": "P(X, Y)"}),
    ],
)
def test_other_divisors_that_are_always_zero(divisor, keywords):
    assert ctfcalc.identify(f"1 / ({divisor})", CHAIN, **keywords).verdict in ("undefined", "unknown")


def test_a_negative_power_divides_too():
    assert ctfcalc.identify("(E(Y) - P(Y=1))**-2", CHAIN, domains="binary").verdict == "undefined"


def test_binary_variables_are_no_remedy_if_they_leave_no_value():
    def if_binary(divisor):
        return ctfcalc.identify(f"P(Y[X=1]=1 | X=0) / ({divisor})", "X -> Y; X <-> Y", ["obs", "do(X)"]).if_binary

    assert if_binary("E(X)") and not if_binary("E(X) - P(X=1)")


def test_a_ratio_of_effects_says_that_it_needs_a_divisor():
    answer = ctfcalc.identify("ATE(Z, Y) / ATE(Z, X)", "Z -> X -> Y; X <-> Y")
    assert answer.verdict == "identified" and "divides by is not 0" in answer.text()
