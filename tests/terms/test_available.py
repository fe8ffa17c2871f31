"""Which terms can be read from data that is known at particular values."""

from dataclasses import replace

import pytest

import ctfcalc
from ctfcalc.calculus.kernel.form import InvalidStep, check_form
from ctfcalc.inputs import as_available, as_graph, as_premises, as_problem, as_query
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import summation, term

GRAPH = as_graph("X -> Y; X -> S; X -> R")
SELECTED = Distribution(given=frozenset("S"), fixed=frozenset({("S", "1")}))
WITH_GAPS = Distribution(gaps=frozenset({("Y", "R")}))


@pytest.mark.parametrize(
    ("source", "held", "lacking"),
    [
        ("P(X, Y | S=1)", ["P(y | S=1)", "P(y | x, S=1)"], ["P(y)", "P(y | S=0)", "P(y | s)", "P(y, S=1)", "P(S=1)"]),
        ("do(X=1)", ["P(y, s | do(X=1))", "E(Y[X=1])"], ["P(y | do(X=0))", "P(y | do(x))", "P(y | X=1)"]),
        ("P(Y | do(X=1), S)", ["P(y | do(X=1), s)"], ["P(y | do(X=1))", "P(y | do(x), s)"]),
        (SELECTED, ["P(y, r | x, S=1)"], ["P(y)", "P(y, S=1)", "P(y | S=0)", "P(y | do(x), S=1)"]),
        (
            WITH_GAPS,
            ["P(x, R=0)", "P(y, R=1)", "P(y | R=1)", "E(Y | x, R=1)", "P(x | y, R=1)", "P(y, R=1 | x)"],
            ["P(y)", "P(y, r)", "P(y | R=0)", "P(R=1 | y)", "P(x | y)", "E(Y)"],
        ),
    ],
)
def test_a_term_is_data_only_at_the_values_that_are_seen(source, held, lacking):
    available = as_available(source, GRAPH) if isinstance(source, str) else Available((source,))
    assert available.is_partial
    assert [text for text in held + lacking if available.has(as_query(text, GRAPH).formula)] == held


def test_a_term_is_data_only_in_its_own_population():
    graph = as_graph("X -> Y; differs a: X; differs b: Y")
    texts = ["P(y | X=1)", "P@a(y | X=1)", "P@b(y | X=1)"]
    for source, held in zip(["obs", "obs@a", "obs@b"], texts, strict=True):
        available = as_available(source, graph)
        assert not available.is_partial
        assert [text for text in texts if available.has(as_query(text, graph).formula)] == [held]


def test_labels_are_as_written():
    texts = ["P(X, Y | S=1)", "do(X=1)", "P(Y | do(X=high), R, S=0)"]
    assert as_available(texts, GRAPH).labels() == texts


def test_a_summed_name_cannot_pass_for_a_value_of_the_data():
    problem = as_problem(as_query("P(y)", GRAPH).formula, GRAPH, as_premises(GRAPH, "P(Y | X=high)"))
    with pytest.raises(InvalidStep, match="particular value"):
        check_form(summation([("X", "high")], term([Event("Y", (), "y")], [Event("X", (), "high")])), problem)


def test_statements_apply_to_the_users_tables_and_not_to_what_is_written_out():
    graph = as_graph("X -> Y; X -> S; X -> R; selected S; missing Y: R")
    premises = as_premises(graph, "obs, do(X), P(X, Y, R, S), do(Y)")
    problem = as_problem(as_query("P(y)", graph).formula, graph, premises)
    observed, trial, census, forced = problem.available.distributions
    assert observed == replace(SELECTED, gaps=WITH_GAPS.gaps)
    assert trial == replace(observed, held=frozenset("X"))
    assert (census.fixed, census.gaps, forced.gaps) == (frozenset(),) * 3
    assert problem.domains == {"R": ("0", "1"), "S": ("0", "1")}
    assert as_problem(problem.query, graph, problem.premises).premises == problem.premises


@pytest.mark.parametrize(
    ("available", "cause"), [("all", "all cannot be used"), ("do(S=0)", "no unit"), ("P(Y | S=2)", "not in the domain")]
)
def test_data_that_contradicts_the_selection(available, cause):
    with pytest.raises(ctfcalc.InputError, match=cause):
        ctfcalc.identify("P(y)", "X -> Y; X -> S; selected S", available)
