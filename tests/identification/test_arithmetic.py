"""Queries with the user's own sums and ratios."""

import pytest

import ctfcalc
from ctfcalc.api import as_formula
from ctfcalc.terms.algebra import equal
from ctfcalc.terms.keys import key

BACK_DOOR = "Z -> X -> Y; Z -> Y"


@pytest.mark.parametrize("derive", [True, False])
@pytest.mark.parametrize(
    ("query", "graph", "assumed"),
    [
        ("ATE(Z, Y) / ATE(Z, X)", "Z; X -> Y", {}),  # an instrument that does not move the treatment
        ("1 / (ATE(X, Y) - NDE(X, Y, W) - TIE(X, Y, W))", "X -> W -> Y; X -> Y; W <-> Y", {}),
        ("1 / (1 - sum[y](P(y)))", BACK_DOOR, {}),
        ("1 / (P(y_x) - sum[z](P(y | x, z) * P(z)))", BACK_DOOR, {}),
        ("1 / (1 - P(Y=0) - P(Y=1))", BACK_DOOR, {"domains": "binary"}),
        ("1 / P(Y[X=0]=1, Y[X=1]=0)", "X -> Y", {"monotonic": "X -> Y"}),
        ("sum[z](P(y | z, Z=1) * P(z))", BACK_DOOR, {}),
        ("sum[x](P(x, y_x | X[X=x]=0))", BACK_DOOR, {}),
    ],
)
def test_dividing_by_what_is_always_zero_is_undefined(query, graph, assumed, derive):
    assert ctfcalc.identify(query, graph, derive=derive, **assumed).verdict == "undefined"


@pytest.mark.parametrize("derive", [True, False])
@pytest.mark.parametrize(
    ("query", "estimand"),
    [
        ("sum[z](P(y | z, Z=1) * P(z, Z=1))", "P(y, Z=1)"),  # a zero factor makes up for the impossible condition
        ("sum[z](P(y, Z=1 | z) * P(z))", "P(y, Z=1)"),
        ("sum[x](P(x) * P(Z[X=x]=1, X[X=x]=0))", "P(X=0) * P(Z=1)"),
        ("sum[z](P(y, z) + P(x, z))", "P(y) + P(x)"),
        ("P(y) * sum[z](P(z) * (1 - P(x | z)))", "P(y) * (1 - P(x))"),
        ("ATE(Z, Y) / ATE(Z, X)", "(E(Y | Z=1) - E(Y | Z=0)) / (E(X | Z=1) - E(X | Z=0))"),
    ],
)
def test_what_cancels_is_cancelled(query, estimand, derive):
    assert equal(ctfcalc.identify(query, BACK_DOOR, derive=derive).formula, as_formula(estimand, BACK_DOOR))


def test_a_key_grows_no_faster_than_its_formula():
    text = "P(y) / (3 - " * 10 + "P(y_x)" + ")" * 10
    assert len(repr(key(as_formula(text, BACK_DOOR)))) < 20 * len(text)


def test_a_mean_is_not_folded_into_a_joint_probability():
    graph = "A -> B; A -> C -> D -> F; B <-> D; A <-> D"
    answer = ctfcalc.identify("E(D[A=A[]] | C[A=A[], B=B[A=1]]=0) - P(F[D=0]=0)", graph, effort=0)
    model = ctfcalc.random_model(graph, seed=1)
    assert model.evaluate(answer.formula) == model.evaluate(answer.query)
    total = ctfcalc.identify("sum[a](E(D | a, C=0) * P(a, C=0))", graph)
    assert model.evaluate(total.formula) == model.evaluate("E(D | C=0) * P(C=0)")
