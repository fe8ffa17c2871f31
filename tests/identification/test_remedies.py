import itertools
from dataclasses import replace

import pytest

import ctfcalc
from ctfcalc.grammar.assumptions import parse_available
from ctfcalc.graphs.graph import graph_of
from ctfcalc.identification.countermodels.search import find_countermodels
from ctfcalc.identification.decide.decision import is_identified
from ctfcalc.identification.remedies import find_remedies
from ctfcalc.identification.solve import can_be_proved
from ctfcalc.identification.trials import CUT_SHORT
from ctfcalc.terms.available import Available, Distribution
from tests.support import shapes
from tests.support.problems import failing_problem, problem
from tests.support.strategies import for_all

BOW = "X -> Y; X <-> Y"


def changes(asked, kind, judge=is_identified):
    return [remedy.changes for remedy in find_remedies(asked, judge) if remedy.kind == kind]


def subsets(items):
    return [chosen for size in range(len(items) + 1) for chosen in itertools.combinations(items, size)]


def with_experiments(asked, experiments):
    added = (Distribution(frozenset(held)) for held in experiments)
    return asked.assuming(available=Available((*asked.available.distributions, *added)))


def without_edges(asked, absent):
    graph = graph_of(asked.diagram)
    return replace(asked, diagram=replace(graph, edges=[e for e in graph.edges if str(e) not in absent]).diagram)


def test_the_bow():
    remedies = find_remedies(problem(BOW, "ATE(X, Y)"), is_identified)
    assert [str(remedy.description) for remedy in remedies] == [
        "The experiment do(X), with all other variables measured.",
        "Ruling out the hidden common cause X <-> Y.",
    ]


def test_a_surrogate_experiment_and_either_edge():
    asked = problem("Z -> X -> Y; Z <-> X; Z <-> Y", "P(Y[X=1]=1)")
    assert changes(asked, "experiments") == [("do(X)",), ("do(Z)",)]
    assert sorted(changes(asked, "edges")) == [("X <-> Z",), ("Y <-> Z",)]


def test_observations_can_be_the_remedy():
    assert changes(problem("X -> Y", "P(X=1)", ["do(X)"]), "experiments") == [("obs",)]


def test_that_no_experiment_can_is_said_only_when_shown():
    assert changes(problem("X -> Y", "PNS(X, Y)"), "experiments") == [()]
    assert changes(problem("X -> Y", "PNS(X, Y)", domains="binary"), "experiments") == [()]
    assert changes(problem(BOW, "P(Y[X=1]=1 | X=0)", domains="binary"), "experiments") == []


def test_only_the_variables_that_must_be_binary():
    def has_no_pair(asked):
        return find_countermodels(asked) is None

    asked = problem(f"Z -> {BOW}", "P(y_x | x')", ["obs", "do(X)"])
    assert changes(asked, "binary", has_no_pair) == [("X",)]
    assert changes(asked.assuming(domains={"X": ("0", "1", "2")}), "binary", has_no_pair) == []


@for_all(120, failing_problem, "ABCDFG", 7)
def test_every_remedy_works_and_none_inside_it_does(asked, graph, rng):
    offered = changes(asked, "experiments")
    assert offered and (offered == [()]) != is_identified(asked.assuming(available=Available(every_experiment=True)))
    for texts in filter(None, offered):
        held = [tuple(sorted(each.held)) for each in parse_available(texts, graph_of(asked.diagram)).distributions]
        for inside in itertools.product(*([None, *subsets(own)] for own in held)):
            kept = [own for own in inside if own is not None]
            assert is_identified(with_experiments(asked, kept)) == (kept == held)
    offered = changes(asked, "edges")
    every_edge = [str(each) for each in graph_of(asked.diagram).edges if each.kind == "<->"]
    assert bool(offered) == is_identified(without_edges(asked, every_edge))
    for absent in offered:
        assert [inside for inside in subsets(absent) if is_identified(without_edges(asked, inside))] == [absent]


def test_a_remedy_of_very_many_changes_is_given_up_and_the_answer_says_so():
    graph, query, _ = shapes.hub(40)
    answer = ctfcalc.identify(query, graph, remedies=True)
    assert [remedy.changes for remedy in answer.remedies] == [("do(X)",)]
    assert answer.verdict == "not_identifiable" and answer.notes == (CUT_SHORT,)


def test_effort_multiplies_the_budget_and_a_finished_search_has_no_note(monkeypatch):
    monkeypatch.setattr("ctfcalc.identification.trials.WORK", 0)
    graph, query, _ = shapes.hub(8)
    cut, whole = (ctfcalc.identify(query, graph, remedies=True, effort=effort) for effort in (1, 50))
    assert set(cut.remedies) < set(whole.remedies)
    assert (cut.notes, whole.notes) == ((CUT_SHORT,), ())


def test_a_large_graph_takes_few_decisions():
    graph = "; ".join([BOW, *(f"V{i} -> V{i + 1}; V{i} <-> V{i + 2}" for i in range(498)), "V498 -> X; V499 -> X"])
    asked = []
    remedies = find_remedies(problem(graph, "P(Y[X=1]=1)"), lambda each: asked.append(each) or is_identified(each))
    assert [remedy.changes for remedy in remedies] == [("do(X)",), ("X <-> Y",)]
    assert len(asked) < 30


@pytest.mark.parametrize(
    ("graph", "query", "expected"),
    [
        ("X -> Y", "PN(X, Y)", [("X -> Y", "Y")]),
        (f"Z -> {BOW}", "E(Y[X=1] - Y[X=0] | X[Z=1]=1, X[Z=0]=0)", [("Z -> X", "X")]),
        ("A -> L -> M -> Y; A -> M; A -> Y; L -> Y", "NDE(A, Y, M)", [("A -> L", "L"), ("A -> L falls", "L")]),
        ("X -> Y", "P(Y[X=0]=1, Y[X=1]=0)", [("X -> Y falls", "Y")]),
        (BOW, "PN(X, Y)", []),
        (BOW, "ATE(X, Y)", []),
    ],
)
def test_monotonicity_is_named_where_it_identifies_the_query(graph, query, expected):
    assert changes(problem(graph, query), "monotonic", can_be_proved) == expected
    for pair, binary in expected:
        assert ctfcalc.identify(query, graph, monotonic=pair, domains={binary: [0, 1]}).verdict == "identified"
        assert changes(problem(graph, query, domains="binary"), "monotonic", can_be_proved).count((pair,)) == 1
