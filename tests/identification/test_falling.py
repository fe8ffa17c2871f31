"""An effect that falls with its cause is one that rises when the cause's two values are swapped."""

import pytest

import ctfcalc
from ctfcalc.terms.premises import Falling
from ctfcalc.terms.substitution import substitute
from tests.support.proposals import monotone_problem
from tests.support.strategies import assume, for_all

SWAP = {"0": "1", "1": "0"}


@for_all(8, monotone_problem)
def test_verdicts_mirror_those_of_a_rising_effect(problem, graph, values, rng):
    assume(len(problem.monotonic) == 1)
    ((cause, effect),) = problem.monotonic
    mirrored = substitute(problem.query, {(cause, old): new for old, new in SWAP.items()})
    try:
        rises = ctfcalc.identify(problem.query, graph, domains="binary", monotonic=[(cause, effect)], derive=False)
    except ctfcalc.InputError:
        assume(False)
    falls = ctfcalc.identify(mirrored, graph, domains="binary", monotonic=[Falling((cause, effect))], derive=False)
    assert rises.verdict == falls.verdict or "unknown" in (rises.verdict, falls.verdict)


@pytest.mark.parametrize(
    "declared", [["X -> Y falls"], ["X -> M", "M -> Y", "X -> Y falls"], ["X -> M falls", "X -> Y falls"]]
)
def test_random_models_keep_to_it(declared):
    model = ctfcalc.random_model("X -> M -> Y; X -> Y", monotonic=declared)
    assert model.evaluate("P(Y[X=1] > Y[X=0])") == 0
    assert len(declared) == 3 or model.evaluate("P(Y[X=1] < Y[X=0])") > 0


def test_counter_models_keep_to_it():
    query = "P(Y[X=0]=1, Y[X=1]=0)"
    answer = ctfcalc.identify(query, "X -> Y; X <-> Y", domains="binary", monotonic="X -> Y falls", countermodels=True)
    assert [model.evaluate("PNS(X, Y)") for model in answer.countermodels.models] == [0, 0]
    assert "never raises" in str(answer)


@pytest.mark.parametrize(("way", "is_right"), [(" falls", True), ("", False)])
def test_a_written_proof_needs_the_right_way(way, is_right):
    assert bool(ctfcalc.check(f"graph {{ X -> Y }}; monotonic X -> Y{way}\nPNS(X, Y)\n = 0")) == is_right


def test_the_complier_effect_needs_an_instrument_that_goes_its_way():
    graph = "Z -> X -> Y; X <-> Y"
    assert ctfcalc.identify("LATE(X, Y, Z)", graph, monotonic="Z -> X").verdict == "identified"
    assert ctfcalc.identify("LATE(X, Y, Z)", graph, monotonic="Z -> X falls").verdict == "undefined"
    assert ctfcalc.identify("LATE(X, Y, Z: 1 -> 0)", graph, monotonic="Z -> X falls").verdict == "identified"


def test_bounds_keep_to_it():
    bounds = ctfcalc.bounds("ATE(X, Y)", "X -> Y; X <-> Y", domains="binary", monotonic="X -> Y falls")
    model = ctfcalc.random_model("X -> Y; X <-> Y", monotonic="X -> Y falls")
    assert model.evaluate(bounds.upper) == 0 > model.evaluate("ATE(X, Y)") >= model.evaluate(bounds.lower)
    found = ctfcalc.estimate("ATE(X, Y)", "X -> Y; X <-> Y", model.sample(500), monotonic="X -> Y falls", draws=0)
    assert found.bounds[0] < found.bounds[1] == pytest.approx(0, abs=1e-6)
