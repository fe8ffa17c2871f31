"""Partial data, against published answers, a plain do-search and exact evaluation."""

import random

import pytest

import ctfcalc
from ctfcalc.identification.partial import chains, search
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Event, variables_in, world_of
from ctfcalc.terms.formula import events_in, term, terms_in
from tests.support import do_search, generators, published_partial
from tests.support.generators import agree
from tests.support.strategies import assume, for_all

SURROGATE = ("P(y | do(x))", "X -> Z -> Y; X <-> Y", "P(X, Z), P(Y | do(Z))")


def assert_right(answer, model=None):
    assert answer.verdict == "identified"
    assert all(map(answer.available.has, terms_in(answer.formula)))
    assert agree(answer.query, answer.formula, model or random_model(answer.graph, 2, seed=1), random.Random(0), 2)


def by_name(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.name for case in cases])


@by_name(published_partial.IDENTIFIED)
def test_published_estimands(case):
    answer = ctfcalc.identify(case.query, case.graph, case.available)
    model = random_model(answer.graph, 2, seed=1)
    assert_right(answer, model)
    if case.formula:
        assert agree(ctfcalc.api.as_formula(case.formula, answer.graph), answer.formula, model, random.Random(0), 2)


@by_name(published_partial.NOT_DERIVABLE)
def test_published_failures_are_shown_by_rank(case):
    answer = ctfcalc.identify(case.query, case.graph, case.available)
    assert (answer.verdict, answer.witness.kind) == ("not_identifiable", "rank")


@pytest.mark.parametrize("way", [{}, {"derive": False}, {"effort": 0}])
def test_surrogate_outcome(way):
    answer = ctfcalc.identify(*SURROGATE, **way)
    assert answer.estimand == ctfcalc.parse("sum[z](P(y | do(z)) * P(z | x))", answer.graph)
    assert (answer.derivation is None) == ("derive" in way)


@pytest.mark.parametrize(
    ("query", "graph", "available", "steps"),
    [
        ("P(y | do(x))", "Z -> X -> Y; Z -> Y; W -> Z; W -> Y; V -> W", "P(X, Y, Z)", 3),
        ("P(y | do(x))", "Z -> X -> Y; Z -> Y", "P(Y | X, Z), P(Z)", 3),
        ("ATE(X, Y)", "Z -> X -> Y; Z -> Y", "P(Y | X, Z), P(Z)", 3),
        ("P(y_x | x')", "Z -> X -> Y; Z -> Y", "P(Y | X, Z), P(Z | X)", 3),
        ("P(y | do(x))", "X -> Z -> Y; X <-> Y", "P(Y | X, Z), P(X, Z)", 9),
        ("NDE(X, Y, W)", "X -> W -> Y; X -> Y; X <-> W", "P(Y | X, W), P(W | do(X))", 9),
        ("E(X | y)", "X -> Y", "P(X), P(Y | X)", 5),
        ("P(y | do(x))", "W -> Z -> X -> Y; W <-> X; W <-> Y", "P(W), P(X, Y | W, Z)", 16),
        ("P(b, d | do(a))", "A -> B; C -> D; B <-> D", "P(D | A, B), P(A, B)", 5),  # no source has the product
    ],
)
def test_short_proofs(query, graph, available, steps):
    answer = ctfcalc.identify(query, graph, available)
    assert_right(answer, random_model(answer.graph, 3, seed=2))
    assert len(answer.derivation) <= steps


def test_a_failure_with_full_distributions_keeps_its_witness():
    answer = ctfcalc.identify("P(y | do(x))", "X -> Z -> Y; X <-> Z", SURROGATE[2], countermodels=True)
    assert (answer.verdict, answer.witness.kind) == ("not_identifiable", "hedge")
    assert answer.available.labels() == ["P(X, Z)", "P(Y | do(Z))"]
    assert len(set(answer.countermodels.values)) == 2
    for derive in (True, False):
        answer = ctfcalc.identify("P(y | do(x))", "X -> Z -> Y; X -> Y", SURROGATE[2], derive=derive)
        assert (answer.verdict, answer.witness.kind) == ("not_identifiable", "rank")


def test_an_outcome_that_nobody_measured_is_named():
    assert "has Y among" in str(ctfcalc.identify("P(y | do(x))", "X -> Z -> Y", "P(X, Z)").notes[0])


def test_cancelling_and_declared_domains():
    graph, data = "Z -> X -> Y; Z -> Y", "P(X, Y), P(Y | do(X))"
    assert ctfcalc.identify("P(Y[X=1]=1 | X=0)", graph, data).verdict == "not_identifiable"
    assert_right(ctfcalc.identify("P(Y[X=1]=1 | X=0)", graph, data, {"X": [0, 1]}))
    assert str(ctfcalc.identify("P(z) * P(x) / P(z)", graph, data).formula) == "P(X=x)"
    answer = ctfcalc.identify("PNS(X, Y)", graph, data, "binary", monotonic="X -> Y")
    assert_right(answer, random_model(graph, 2, seed=3, monotonic="X -> Y"))


def test_avoid_and_alternatives():
    problem = ("P(y | do(x))", "A -> X -> Y; A -> B -> Y", "P(A, X, Y), P(B, X, Y)")
    for avoided, other in ("AB", "BA"):
        assert variables_in(events_in(ctfcalc.identify(*problem, avoid=avoided).formula)) == {"X", "Y", other}
    assert "No estimand was found that avoids" in str(ctfcalc.identify(*problem, avoid="A, B").notes[0])
    answer = ctfcalc.identify(*problem, alternatives=3)
    assert [each.formula != answer.formula for each in answer.alternatives] == [True]
    assert_right(answer.alternatives[0])


def test_a_spent_budget_is_unknown_and_effort_raises_it(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 10)
    case = next(case for case in published_partial.IDENTIFIED if case.name == "THK every rule")
    answer = ctfcalc.identify(case.query, case.graph, case.available)
    assert (answer.verdict, "spent its budget" in str(answer.notes[0])) == ("unknown", True)
    assert ctfcalc.identify(case.query, case.graph, case.available, effort=10_000).verdict == "identified"


@pytest.mark.parametrize("query", ["P(y | do(x))", "ATE(X, Y)"])
def test_a_chain_of_chains(query, monkeypatch):
    monkeypatch.setattr(chains, "LONGEST", 4)
    graph, studies = do_search.relay(11, random.Random(0))
    answer = ctfcalc.identify(query, graph, studies)
    assert "chain rule" in [step.rule for step in answer.derivation]
    assert_right(answer)


def test_a_hundred_variables():
    graph, studies = do_search.relay(100, random.Random(0))
    answer = ctfcalc.identify("P(y | do(x))", graph, studies)
    assert answer.verdict == "identified"
    assert len(terms_in(answer.formula)) < 100


@for_all(20, generators.graph_with, do_search.sources, 4, 5)
def test_it_derives_what_do_search_does(graph, available, rng):
    model = generators.model_of(graph.diagram, rng)
    assume(available.is_partial)
    derivable = do_search.derivable(graph.diagram, available)
    shapes = rng.sample(sorted(derivable, key=lambda shape: list(map(sorted, shape))), 3) if len(derivable) > 2 else []
    for _ in range(3):
        roles = {name: rng.choice("ohg--") for name in graph.variables} | {rng.choice(graph.variables): "o"}
        shapes.append(tuple(frozenset(name for name in roles if roles[name] == role) for role in "ohg"))
    for outcomes, held, conditions in shapes:
        world = world_of(dict.fromkeys(held, "1"))
        query = term(*([Event(name, world, "0") for name in side] for side in (outcomes, conditions)))
        answer = ctfcalc.identify(query, graph, available)
        assert (answer.verdict == "identified") == ((outcomes, held, conditions) in derivable)
        if answer.verdict == "identified":
            assert_right(answer, model)


def partial_problem(rng):
    graph, query = generators.graph_with(rng, generators.query, 4, 5)
    return query, graph, do_search.sources(rng, graph.variables, counts=(3, 4, 5))


@for_all(60, partial_problem)
def test_counterfactual_estimands_are_right(query, graph, available, rng):
    answer = ctfcalc.identify(query, graph, available, effort=rng.choice([0, 1]))
    assume(answer.verdict == "identified")
    assert_right(answer, generators.model_of(graph.diagram, rng))
