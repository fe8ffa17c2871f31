"""Arithmetic on bounded parts: the bounds hold, stay within what the arithmetic allows, and are sharp if so called."""

import math
import random

import numpy as np
import pytest
from pytest import approx

from ctfcalc.estimation.arithmetic import combine, image
from ctfcalc.estimation.estimate import estimate
from ctfcalc.estimation.spans import constant, exact
from ctfcalc.terms.formula import ONE, Part, Power, Ratio, addition, difference, product

BOW = "X -> Y; X <-> Y"
TABLE = {"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [30, 10, 15, 45]}
RISK = "P(Y[X=1]=1)"  # from 0.45 to 0.85, while the ATE is from -0.25 to 0.75 and PNS from 0 to 0.75


@pytest.mark.parametrize(
    ("query", "bounds", "allowed"),
    [
        ("ATE(X, Y)**2", (0, 0.75**2), (0, 1)),
        ("ATE(X, Y) * ATE(X, Y)", (0, 0.75**2), (0, 1)),
        ("ATE(X, Y) * ATE(X: 1 -> 0, Y)", (-(0.75**2), 0), (-1, 0)),
        ("ATE(X, Y)**3", (-(0.25**3), 0.75**3), (-1, 1)),
        ("1 / ATE(X, Y)**2", (1 / 0.75**2, math.inf), (1, math.inf)),
        ("1 / (-PNS(X, Y))", (-math.inf, -1 / 0.75), (-math.inf, -1)),
        ("PNS(X, Y) / PNS(X, Y)**2", (1 / 0.75, math.inf), (1, math.inf)),
        ("ATE(X, Y) * P(X=1)", (-0.15, 0.45), (-1, 1)),
        (f"{RISK} * (1 - {RISK})", (0.85 * 0.15, 0.25), (0, 0.25)),
        (f"{RISK} * P(Y[X=1]=0)", (0.85 * 0.15, 0.25), (0, 0.25)),
        ("E(Y[X=1]) - E(Y[X=1])**2", (0.85 * 0.15, 0.25), (0, 0.25)),
        (f"{RISK} / (1 - {RISK})", (0.45 / 0.55, 0.85 / 0.15), (0, math.inf)),
        ("sum[y](P(Y[X=1]=y)**2)", (0.5, 0.85**2 + 0.15**2), (0.5, 1)),
    ],
)
def test_a_function_of_one_bounded_part_has_sharp_bounds(query, bounds, allowed):
    result = estimate(query, BOW, TABLE, counts="n", draws=40, derive=False)
    assert result.bounds == approx(bounds, abs=1e-9) and result.sharp
    assert allowed[0] <= result.interval[0] <= result.bounds[0] and result.bounds[1] <= result.interval[1] <= allowed[1]


def test_parts_that_are_bounded_apart_are_not_called_sharp():
    result = estimate("PN(X, Y) / (PN(X, Y) + PS(X, Y))", BOW, TABLE, counts="n", draws=20, derive=False)
    assert result.bounds == approx((0, 1)) == result.interval and not result.sharp


def test_a_range_from_empty_strata_keeps_to_the_arithmetic_too():
    """The risk is from 0.3 to 0.8, and the ATE from -0.075 to 0.425."""
    table = {"Z": [0, 0, 0, 0, 1, 1], "X": [0, 0, 1, 1, 0, 0], "Y": [0, 1] * 3, "n": [30, 30, 16, 24, 75, 25]}
    for query, bounds in {"ATE(X, Y)**2": (0, 0.425**2), f"{RISK} * (1 - {RISK})": (0.16, 0.25)}.items():
        assert estimate(query, "Z -> X -> Y; Z -> Y", table, counts="n", draws=20).bounds == approx(bounds)


def random_arithmetic(rng, depth):
    if not depth:
        return rng.choice([Part("a", ()), Part("a", ()), Part("b", ()), ONE])
    one, other = (random_arithmetic(rng, rng.randrange(depth)) for _ in range(2))
    made = [addition([one, other]), difference(one, other), product([one, other]), Ratio(one, other)]
    return rng.choice([*made, Power(one, rng.choice([2, 3]))])


def test_the_image_holds_every_value_and_is_no_wider_when_it_is_called_tight():
    rng, tight = random.Random(0), 0
    for _ in range(40):
        formula = random_arithmetic(rng, 4)
        ends = {name: sorted(rng.sample([-1.3, -0.4, 0, 0.3, 0.9, 2.1], 2)) for name in "ab"}
        grid = np.meshgrid(*(np.linspace(*pair, 201) for pair in ends.values()))
        values = combine(formula, {name: exact(each.ravel()) for name, each in zip(ends, grid, strict=True)})
        if not (defined := values.low[(values.low == values.high) & (abs(values.low) < 1e9)]).size:
            continue
        span, is_tight = image(formula, {name: constant(*pair) for name, pair in ends.items()})
        low, high = span.low.item(), span.high.item()
        assert low - 1e-6 <= defined.min() and defined.max() <= high + 1e-6, (formula, ends)
        if is_tight and max(-low, high) < 1e9:
            assert (low, high) == approx((defined.min(), defined.max()), abs=0.01), (formula, ends)
            tight += 1
    assert tight > 20
