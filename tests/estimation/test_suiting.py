"""Which estimand the data get, and what is said when they reject its premises."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ctfcalc.estimation.estimate import estimate
from tests.support.studies import toss

TWO_CAUSES = "S -> X -> Y; S -> Y; A -> X; A -> Y"


def correlated(rows=4000):
    """A follows S, which the graphs do not show."""
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=rows)
    a = s ^ (rng.random(rows) < 0.1)
    x = toss(rng, s + a - 1)
    m = toss(rng, 2 * x - 1)
    return pd.DataFrame({"S": s, "A": a, "X": x, "M": m, "Y": 4 * x * a + rng.normal(size=rows)})


@pytest.mark.parametrize(
    ("query", "graph"),
    [("ATE(X, Y | S=1)", TWO_CAUSES), ("E(Y[X=1, M=M[X=0]] - Y[X=0] | S=1)", f"{TWO_CAUSES}; X -> M -> Y")],
)
def test_covariates_are_not_taken_to_be_independent(query, graph):
    result = estimate(query, graph, correlated())
    assert result.estimate == approx(3.6, abs=0.2) and not result.rejected
    assert result.answer.derivation.estimand == result.answer.formula
    assert not result.answer.derivation.problem.diagram.bidirected_edges()
    shortest = estimate(query, graph, correlated(), estimator="counting", draws=0)
    assert shortest.estimate == approx(2, abs=0.2) and list(map(str, shortest.rejected)) == ["A _||_ S"]


def test_a_trial_uses_covariates_for_precision():
    rng = np.random.default_rng(0)
    z, x = rng.normal(size=500), rng.integers(2, size=500)
    table = pd.DataFrame({"Z": z, "X": x, "Y": x + 3 * z + rng.normal(size=500)})
    adjusted, plain = (estimate("ATE(X, Y)", "X -> Y; Z -> Y", each) for each in (table, table[["X", "Y"]]))
    assert np.diff(adjusted.interval) < 0.4 * np.diff(plain.interval) and "Z=z" in str(adjusted.answer.formula)
    with_gaps = estimate("ATE(X, Y)", "X -> Y; Z -> Y", table.assign(Z=table.Z.where(z > 0)))
    assert with_gaps.estimate == plain.estimate


@pytest.mark.parametrize("derive", [True, False])
def test_the_headline_says_when_the_data_reject_a_premise(derive):
    graph = "A -> X -> Y"
    result = estimate("ATE(X, Y)", graph, correlated(), derive=derive)
    assert "but the data reject the independence A _||_ Y | X" in result.text(width=300).partition("\n")[0]
    assert not estimate("ATE(X, M)", "A -> X -> M", correlated(), derive=derive).rejected
