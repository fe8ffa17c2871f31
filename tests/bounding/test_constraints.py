"""What a graph implies for the data, and the tests of it in `fit`."""

import json
from itertools import combinations

import numpy as np
import pytest

from ctfcalc import check, constraints, fit, random_model, separated
from ctfcalc.render.formats import render
from ctfcalc.terms.formula import difference, free_values
from tests.support.strategies import results_of

VERMA, IV = "A -> B -> C -> D; B <-> D", "Z -> X -> Y; X <-> Y"


def test_verma():
    independence, equality = constraints(VERMA)
    assert str(independence) == "C _||_ A | B" and equality.derivation
    side = "sum[b](P(D=d | A={0}, B=b, C=c) * P(B=b | A={0}))"
    assert str(equality) == side.format("a") + " = " + side.format("a'")


def test_a_hidden_cause_of_many_needs_one_independence_for_each():
    found = constraints("A; latent U; " + "; ".join(f"U -> Z{number:02}" for number in range(20)))
    assert len(found) == 20 and not any("independences" in str(note) for note in found.notes)


def test_the_instrumental_inequalities():
    found = constraints(IV, domains="binary")
    expected = {f"P(X={x}, Y={y} | Z=0) + P(X={x}, Y={1 - y} | Z=1) <= 1" for x in (0, 1) for y in (0, 1)}
    assert set(map(str, found)) == expected and check(render(found, "ctf"))
    assert [each["kind"] for each in json.loads(render(found, "json"))["constraints"]] == ["inequality"] * 4
    assert "declare the domains of X, Y, Z" in constraints(IV).text()


def test_an_instrument_with_many_values_gets_pearls_inequalities():
    z, y = np.arange(3000) % 13, coins(0, 3000)(0.5)
    x = (np.arange(3000) % 101 == 0).astype(int)
    result = fit(IV, {"Z": z.astype(str).astype(object) + "z", "X": x, "Y": y})
    assert result and len(result.checks) == 2 * 13 * 12
    assert not fit(IV, {"Z": z.astype(str).astype(object) + "z", "X": x, "Y": y | (z == 3)})


def test_experiments_and_monotonicity_add_inequalities():
    assert len(constraints("X -> Y; X <-> Y", "obs, do(X)", "binary")) == 4
    assert len(constraints("X -> Y", domains="binary", monotonic="X -> Y")) == 1


def graph(rng):
    pairs = list(combinations("ABCDE", 2))
    edges = [f"{a} -> {b}" for a, b in pairs if rng.random() < (0.9 if ord(b) - ord(a) == 1 else 0.15)]
    return "; ".join([*"ABCDE", *edges, *(f"{a} <-> {b}" for a, b in pairs if rng.random() < 0.2)]), rng.randrange(99)


def kinds_that_hold(text, seed, _):
    found, model = constraints(text, domains="binary"), random_model(text, seed=seed)
    for each in found.constraints[:12]:
        if each.kind == "independence":
            assert separated(each.statement, text)
            continue
        excess = difference(*each.sides)
        names = {pair: str(pair[1].count("'") % 2) for pair in free_values(excess) if not pair[1].isdigit()}
        value = model.evaluate(excess, names)
        assert value == 0 if each.kind == "equality" else value <= 0
    return {each.kind for each in found}


def test_every_constraint_holds_in_a_random_model():
    assert set().union(*results_of(kinds_that_hold, graph, 16)) == {"independence", "equality", "inequality"}


def coins(seed, rows):
    generator = np.random.default_rng(seed)
    return lambda chance: (generator.random(rows) < chance).astype(int)


def verma_table(seed, direct):
    coin = coins(seed, 2000)
    a, u = coin(0.5), coin(0.5)
    c = coin(0.3 + 0.4 * (b := coin(0.2 + 0.3 * a + 0.3 * u)))
    return {"A": a, "B": b, "C": c, "D": coin(0.1 + 0.2 * c + 0.4 * u + direct * a)}


def instrument_table(seed, direct):
    """Hardly anyone is treated, so the inequalities are nearly tight."""
    coin = coins(seed, 2000)
    z, u = coin(0.5), coin(0.5)
    return {"Z": z, "X": coin(0.01 * u), "Y": coin(0.3 + 0.2 * u + direct * z)}


@pytest.mark.parametrize(
    ("text", "table", "kind"), [(VERMA, verma_table, "equality"), (IV, instrument_table, "inequality")]
)
def test_fit_holds_its_level_and_finds_a_direct_effect(text, table, kind):
    assert sum(not fit(text, table(seed, 0)) for seed in range(20)) <= 3
    assert {each.kind for each in fit(text, table(0, 0.2)).failures} == {kind}
