from fractions import Fraction

import pytest

import ctfcalc
from ctfcalc.errors import InputError
from ctfcalc.models.functions import structural_model
from ctfcalc.models.random import random_model
from ctfcalc.terms.formula import Definition, Part, Sum
from tests.support.problems import Units, problem, random_graph, random_query
from tests.support.strategies import for_all

BACK_DOOR = "Z -> X -> Y; Z -> Y"


@for_all(25, lambda rng: [random_graph(rng, "ABC", 1), [random_query(rng, "ABC") for _ in range(6)]])
def test_terms_equal_a_count_over_units(graph, texts, rng):
    model = random_model(graph, seed=rng.randrange(1000))
    units = Units(model.record())
    for text in texts:
        events, given = query = problem(graph, text).query
        if condition := units.probability(given):
            assert model.evaluate(query) == units.probability(events + given) / condition
        else:
            with pytest.raises(ZeroDivisionError):
                model.evaluate(query)


def test_an_identity_holds_and_a_false_one_does_not():
    model = random_model(BACK_DOOR, 3)
    treated = model.evaluate("P(y_x | x')", {("Y", "y"): 2, ("X", "x"): 1, ("X", "x'"): 0})
    assert treated == model.evaluate("sum[z](P(Y=2 | X=1, Z=z) * P(Z=z | X=0))")
    assert treated == model.evaluate(ctfcalc.parse("P(Y[X=1]=2 | X=0)", model.graph))
    assert treated != model.evaluate("sum[z](P(Y=2 | X=1, Z=z) * P(Z=z))")


def test_arithmetic_and_expectations():
    model = random_model(BACK_DOOR, {"Y": ["-1", "0.5", "4"]})
    low, middle, high = (model.evaluate(f"P(Y[X=1]={value} | Z=0)") for value in ("-1", "0.5", "4"))
    assert model.evaluate("E(Y[X=1] | Z=0)") == -low + middle / 2 + 4 * high
    assert model.evaluate("sum[y](y * y * P(Y[X=1]=y | Z=0))") == low + middle / 4 + 16 * high
    assert model.evaluate("(1 - P(Y[X=1]=4 | Z=0))**2 / 3") == (1 - high) ** 2 / 3
    assert model.evaluate("sum[x](P(X[X=x]=1))") == 1


def test_a_zero_factor_beats_an_impossible_condition():
    model = random_model(BACK_DOOR)
    assert model.evaluate("sum[x](P(X=x, X=0) * P(Y=1 | X=x, X=0))") == model.evaluate("P(Y=1, X=0)")
    with pytest.raises(ZeroDivisionError):
        model.evaluate("sum[x](P(X=x) * P(Y=1 | X=x, X=0))")


def test_named_parts():
    model = random_model(BACK_DOOR, 3)
    body = problem(BACK_DOOR, "P(Y=1 | X=x, Z=z) * P(Z=z)").query
    formula = Sum((("Z", "w"),), Part("Q", (("X", "2"), ("Z", "w"))))
    parts = [Definition("Q", (("X", "x"), ("Z", "z")), body)]
    assert model.evaluate(formula, parts=parts) == model.evaluate("P(Y[X=2]=1)")


def test_a_long_chain_in_two_worlds():
    functions = {f"V{i}": ([f"V{i - 1}", f"N{i}"], lambda parent, noise: parent ^ noise) for i in range(1, 200)}
    model = structural_model({"V0": lambda N0: N0, **functions}, {f"N{i}": 0.1 for i in range(200)})
    assert model.evaluate("PNS(V0, V199)") == (1 + Fraction(4, 5) ** 199) / 2


def test_monotonicity_holds_along_a_path():
    graph, defiers = "X -> M -> Y; X -> Y; Z -> Y; M <-> Y", "P(Y[X=0]=1, Y[X=1]=0)"
    assert random_model(graph, 3, monotonic=["X -> Y"]).evaluate(defiers) == 0
    assert random_model(graph, 3).evaluate(defiers) > 0


@pytest.mark.parametrize(
    ("query", "message"), [("P(Y=7)", "Y has no value 7"), ("E(X)", "not a number"), ("P(Q=1)", "Q")]
)
def test_what_the_model_lacks_is_named(query, message):
    with pytest.raises(InputError, match=message):
        random_model(BACK_DOOR, {"X": ["low", "high"]}).evaluate(query)


@pytest.mark.parametrize(
    ("graph", "sizes", "message"),
    [
        ("; ".join(f"X{i} -> Y" for i in range(40)), 2, "a mechanism for Y"),
        ("X -> Y", 0, "0 values"),
        ("X -> Y", {"Q": 3}, "no variable Q"),
    ],
)
def test_an_unworkable_random_model_is_refused(graph, sizes, message):
    with pytest.raises(InputError, match=message):
        random_model(graph, sizes)


def test_a_formula_about_a_variable_that_the_model_lacks_is_refused():
    graph = "X -> Y; differs trial: Y"
    with pytest.raises(InputError, match="@trial"):
        random_model(graph).evaluate(ctfcalc.identify("P(Y=1)", graph).query)
