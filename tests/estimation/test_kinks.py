"""Intervals for an estimand with `max`, at a tie of its operands and away from it."""

from itertools import product

import numpy as np
import pytest

import ctfcalc
from ctfcalc.estimation.kinks import drawn_maximum
from ctfcalc.estimation.result import Origin
from ctfcalc.estimation.spans import constant, exact


def test_a_sum_of_maxima_is_covered_at_a_tie_where_the_plain_bootstrap_fails():
    generator, misses = np.random.default_rng(0), np.zeros(2)
    for _ in range(100):
        seen = generator.normal(size=(6, 1))  # the truth is 0 in each stratum
        drawn = seen + generator.normal(size=(6, 200))
        span = drawn_maximum([exact(seen, "w"), constant(0)], [exact(drawn, "w"), constant(0)])
        misses += [np.quantile(lows.sum(0), 0.025) > 0 for lows in (span.low, drawn.clip(min=0))]
    assert misses[0] <= 5 and misses[1] > 30


def test_an_operand_that_clearly_leads_is_drawn_alone():
    seen = np.array([[9.0], [-9.0]])
    drawn = seen + np.random.default_rng(0).normal(size=(2, 100))
    span = drawn_maximum([exact(seen, "w"), constant(0)], [exact(drawn, "w"), constant(0)])
    assert span.low == pytest.approx(drawn.clip(min=0)) and span.high == pytest.approx(span.low)


def estimated(rise, **options):
    """X raises the chance of M by `rise`, and M that of Y by 0.6."""
    cells = list(product((0, 1), repeat=3))
    counts = [round(1000 * (0.5 + (2 * m - 1) * rise * x) * (0.8 if m == y else 0.2)) for x, m, y in cells]
    table = dict(zip("XMY", map(list, zip(*cells, strict=True)), strict=True), n=counts)
    query = "P(M[X=0]=0, Y[X=0]=0, Y[X=1]=1)"
    return ctfcalc.estimate(query, "X -> M -> Y", table, counts="n", domains="binary", monotonic="X -> Y", **options)


@pytest.mark.parametrize("estimator", ["counting", "robust", "regression"])
def test_each_estimator_allows_for_a_tie(estimator):
    """The rise is one standard error below 0, so plain draws would end near 0.015."""
    assert 0.035 < estimated(-0.02, estimator=estimator, draws=200).interval[1] < 0.06


def test_a_flat_maximum_is_not_put_down_to_the_graph():
    found = estimated(-0.3)
    assert (found.estimate, found.interval, found.origin) == (0, None, Origin.SAMPLE)
