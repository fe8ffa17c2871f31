import itertools
from collections import Counter
from dataclasses import replace

import pytest

from ctfcalc.identification.countermodels.check import verified_values
from ctfcalc.identification.countermodels.search import find_countermodels
from ctfcalc.models.random import random_model
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Event, world_of
from tests.support.problems import BINARY, Units, failing_problem, problem
from tests.support.strategies import for_all

BOW = "X -> Y; X <-> Y"
RISING = {"domains": "binary", "monotonic": [("X", "Y")]}


def data(asked, units):
    """Every available probability."""
    names, sources = list(units.domains), asked.available.distributions
    if asked.available.every_experiment:
        sources = [
            Distribution(frozenset(held)) for n in range(len(names)) for held in itertools.combinations(names, n)
        ]
    for source in sources:
        held, given = sorted(source.held), sorted(source.given)
        shown = given + sorted(source.variables or set(names) - source.held)
        for values in itertools.product(*(units.domains[name] for name in held)):
            world = world_of(dict(zip(held, values, strict=True)))
            joint, totals = units.distribution([Event(name, world) for name in shown]), Counter()
            for row, weight in joint.items():
                totals[row[: len(given)]] += weight
            assert set(joint) == set(itertools.product(*(units.domains[name] for name in shown))), "not positive"
            yield {row: weight / totals[row[: len(given)]] for row, weight in joint.items()}


def assert_refutes(asked, pair):
    one, other = (Units(model.record()) for model in pair.models)
    assert one.domains == other.domains and set(one.domains) == set(asked.diagram.variables)
    assert all(tuple(one.domains[variable]) == values for variable, values in asked.domains.items())
    assert list(data(asked, one)) == list(data(asked, other))
    assert tuple(model.evaluate(asked.query, pair.names) for model in pair.models) == pair.values
    assert pair.values[0] != pair.values[1]
    for model, units in zip(pair.models, (one, other), strict=True):
        assert set(model.diagram.directed_edges()) <= set(asked.diagram.directed_edges())
        assert set(model.diagram.bidirected_edges()) <= set(asked.diagram.bidirected_edges())
        for x, y in asked.monotonic:
            for row in units.distribution([Event(y, world_of({x: value})) for value in units.domains[x]]):
                assert list(row) == sorted(row, key=units.domains[y].index)


@pytest.mark.parametrize(
    ("graph", "query", "assumptions"),
    [
        (BOW, "ATE(X, Y)", {}),
        (BOW, "E(Y[X=1]) / E(Y[X=0])", {}),
        (BOW, "sum[x](P(X=x) * E(Y[X=x]))", {}),
        (BOW, "E(Y[X=x]) - P(Y=y)", {}),
        (BOW, "P(Y[X=1]=1 | X=0)", {"available": ["all"]}),
        (BOW, "P(y_x | x')", {"domains": {"X": ("low", "mid", "high"), "Y": ("no", "yes")}}),
        (BOW, "ATE(X, Y)", RISING),
        (BOW, "PN(X, Y)", RISING),
        ("X -> Y", "PNS(X, Y)", {"available": ["all"], "domains": "binary"}),
        ("X -> Y", "PNS(X, Y)", {"monotonic": [("X", "Y")]}),
        ("X -> M -> Y; X <-> M", "ATE(X, Y)", RISING),
        ("X -> W -> Y; X -> Y; X <-> W", "NDE(X, Y, W)", {}),
        ("X -> W -> Y; X -> Y; X <-> W", "NIE(X, Y, W) / (E(Y | X=1) - E(Y | X=0))", {}),
        ("Z -> X -> Y; X <-> Y", "ATE(X, Y) - ATE(Z, Y) / ATE(Z, X)", {"domains": "binary"}),
        ("A -> D; B -> D", "P(B=0 | D=0, D[B=0]=0)", {}),
        ("Z -> X -> Y; Z -> Y", "P(Y[X=1]=1)", {"available": ["P(X, Y)"]}),
        ("Z -> X -> Y; Z -> Y", "P(Y[X=1]=1)", {"available": ["P(Y | X, Z)", "P(X)"]}),
        ("X -> Y", "P(Y=1)", {"available": ["P(Y | X)"]}),
        ("X -> Z -> Y; X <-> Y", "P(Y[X=1]=1)", {"available": ["P(X, Z)", "P(Y | X)"]}),
    ],
)
def test_a_pair_is_found(graph, query, assumptions):
    asked = problem(graph, query, **assumptions)
    assert_refutes(asked, find_countermodels(asked))


@pytest.mark.parametrize(
    ("graph", "query", "assumptions"),
    [
        ("Z -> X -> Y; Z -> Y", "ATE(X, Y)", {}),
        (BOW, "P(Y[X=1]=1) - P(Y[X=1]=1, X=0) - sum[x](P(Y[X=1]=1, X=x)) + P(Y[X=1]=1, X=0)", {}),
        (BOW, "P(Y[X=1]=1 | X=0)", {"available": ["all"], "domains": {"X": BINARY}}),
        ("X -> Y", "PNS(X, Y)", RISING),
        ("X -> Y", "P(Y[X=1]=1, Y[X=0]=0) - P(Y[X=1]=0, Y[X=0]=1)", {"domains": "binary"}),
        ("X -> Y", "P(X=1 | Y[X=0]=0, Y[X=1]=0, Y=1)", {"domains": "binary"}),
        ("X -> Z -> Y; X <-> Y", "P(Y[X=1]=1)", {"available": ["P(X, Z)", "P(Y | do(Z))"]}),
    ],
)
def test_no_pair_where_there_is_none(graph, query, assumptions):
    assert find_countermodels(problem(graph, query, **assumptions)) is None


@for_all(30, failing_problem, "ABCD")
def test_random_problems(asked, graph, rng):
    assert_refutes(asked, find_countermodels(asked))


def test_the_bow_is_readable():
    for model in find_countermodels(problem(BOW, "ATE(X, Y)")).models:
        assert all(each.total <= 8 and len(each.responses) <= 4 for each in model.mechanisms.values())


def test_a_small_obstacle_in_a_large_graph():
    graph = "; ".join([BOW, *(f"V{i} -> V{i + 1}; V{i} <-> V{i + 2}" for i in range(498)), "V498 -> X; V499 -> Y"])
    pair = find_countermodels(problem(graph, "ATE(X, Y)"))
    assert pair.relevant == ("X", "Y") and len(pair.models[0].mechanisms) == 502


def test_a_hedge_with_two_roots():
    chain = " -> ".join(f"V{i}" for i in range(10))
    assert find_countermodels(problem(f"{chain}; V0 <-> V6 <-> V3 <-> V4 <-> V8 <-> V1", "ATE(V0, V9)"))


def test_large_domains():
    asked = problem(BOW, "ATE(X, Y)", domains={"X": tuple(map(str, range(12))), "Y": tuple(map(str, range(100)))})
    assert find_countermodels(asked).models[0].domains == asked.domains


def test_verification_rejects_each_fault():
    asked = problem(BOW, "P(Y[X=1]=1)")
    one, other = find_countermodels(asked).models
    assert verified_values(asked, one, other, {})
    for changed in (
        problem(BOW, "P(Y[X=1]=1)", ["do(X)"]),
        problem(BOW, "P(Y[X=1]=1)", ["P(Y | do(X))", "P(X)"]),
        problem(BOW, "P(Y=1)"),
        problem(BOW, "P(Y[X=1]=1)", domains={"X": ("0", "1", "2")}),
        problem("X -> Y", "P(Y[X=1]=1)"),
        problem("X <-> Y", "P(Y[X=1]=1)"),
    ):
        assert verified_values(changed, one, other, {}) is None


@pytest.mark.parametrize(
    ("weights", "monotonic", "accepted"),
    [([1, 1, 1, 1], [], True), ([1, 1, 1, 1], [("X", "Y")], False), ([0, 0, 1, 0], [], False)],
)
def test_verification_needs_monotonicity_and_positivity(weights, monotonic, accepted):
    asked = problem("X -> Y", "P(Y[X=1]=1)", ["P(X)"], monotonic=monotonic)
    one = random_model("X -> Y")
    mechanism = one.mechanisms["Y"]._replace(weights=one.mechanisms["Y"].weights * weights + weights)
    other = replace(one, mechanisms={**one.mechanisms, "Y": mechanism})
    assert bool(verified_values(asked, one, other, {})) == accepted
