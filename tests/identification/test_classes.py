"""Identification and separation on CPDAGs and PAGs."""

import random
from collections import Counter
from functools import partial

import pytest

from ctfcalc import identify, parse_graph, separated
from ctfcalc.calculus.kernel import check
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.identification.classes import search
from ctfcalc.identification.classes.equality import NormalForm, normal_form
from ctfcalc.models.random import random_model
from tests.support import class_checks
from tests.support.shapes import causes, clique
from tests.support.strategies import results_of

EFFECT = "P(Y=1 | do(X=1))"
DENSE = "E -> C -> A -> D -> B -> F; E -> B; C -> D; C -> B; C -> F; A -> B; A -> F; D -> F"


def described(answer):
    """Each case's estimand or verdict, and its descriptions."""
    return {
        str(case.answer.formula or case.answer.verdict): [", ".join(map(str, edges)) for edges in case.orientations]
        for case in answer.cases
    }


def said(answer):
    return " ".join(map(str, answer.notes + answer.assumptions))


def test_groups_are_those_of_the_member_dags():
    verdicts = Counter(each.verdict for each in results_of(class_checks.check_cpdag, class_checks.cpdag_problem, 56))
    assert verdicts["identified"] > 10 < verdicts["not_identifiable"]


@pytest.mark.parametrize(
    ("graph", "query"),
    [
        ("A -- C -- D -- A -- B -- C; unsure B, A, D; unsure B, C, D", "E(A[C=1]) - E(A[C=0])"),
        ("B -- D -- A -- E -- C; unsure A, D, B; unsure A, E, C; unsure D, A, E", "P(A=1 | do(B=1))"),
        ("A -- D -- B; C -- E; unsure A, D, B", "P(B[A=1]=1 | E=0)"),
        ("C -- B -- D -- E; A; latent D", "P(E[B=1]=1 | C=0)"),
    ],
)
def test_groups_with_unsure_triples_and_latent_variables(graph, query):
    class_checks.check_cpdag(parse_graph(f"learned cpdag; {graph}"), query, [], random.Random(0))


def test_total_effects_follow_perkovic():
    assert set(results_of(class_checks.check_perkovic, class_checks.cpdag_with_knowledge, 100)) == {True, False}


def test_a_pag_is_sound_and_identifies_what_adjustment_does():
    answers = [answer for own in results_of(class_checks.check_pag, class_checks.hidden_problem, 60) for answer in own]
    answers += class_checks.check_pag(parse_graph(DENSE), "P(C=1 | do(E=1))", random.Random(0))
    assert len(answers) > 65 and {answer.verdict for answer in answers} == {"identified", "not_identifiable"}


def test_each_mag_falls_under_a_case_that_is_right_for_it():
    small_problem = partial(class_checks.hidden_problem, sizes=(4, 5))
    assert any(answer.cases for answer in results_of(class_checks.check_pag_members, small_problem, 16))


def test_separation_holds_when_it_does_in_every_member():
    assert set(results_of(class_checks.check_separation, class_checks.cpdag_statement, 100)) == {
        "separated",
        "not_separated",
    }


def test_cases_have_the_shortest_descriptions():
    answer = identify(EFFECT, "X -- Z -- Y; X -- Y")
    assert answer.verdict == "not_identifiable" and answer.witness.kind == "directions"
    assert described(answer) == {
        "P(Y=1)": ["Y -> X"],
        "P(Y=1 | X=1)": ["X -> Y, X -> Z"],
        "sum[z](P(Y=1 | X=1, Z=z) * P(Z=z))": ["X -> Y, Z -> X"],
    }
    assert described(identify(EFFECT, "X -- A -- B -- Y; X -- C")) == {"P(Y=1)": ["A -> X"], "P(Y=1 | X=1)": ["X -> A"]}


def test_branches_are_not_merged_by_pairs():
    answer = identify("P(C[B=1]=1)", "B -- A -- C", ["obs", "do(A)"])
    assert answer.verdict == "unknown" and len(answer.cases) == 2
    assert "experiments may show" in said(answer)


@pytest.mark.parametrize(("kind", "into"), [("--", "->"), ("o-o", "o->")])
def test_edges_that_do_not_matter_are_not_branched_on(kind, into, monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 20)
    graph = causes(12, kind, into)
    for query, verdict in [(EFFECT, "identified"), ("ETT(X, Y)", "identified"), ("PNS(X, Y)", "not_identifiable")]:
        answer = identify(query, graph)
        assert answer.verdict == verdict and not answer.cases
    assert identify("P(Z1 | do(Z2))", graph, ["do(Z2)"]).verdict == "identified"


def test_a_treatment_inside_a_large_clique_needs_only_its_own_edges(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 20)
    graph = clique("XABCDEFGHIJK").replace("X -- A", "A -> X") + "; X -> Y; A -> Y; W -> Y"
    assert str(identify(EFFECT, graph).formula) == "sum[a](P(Y=1 | A=a, X=1) * P(A=a))"


def test_a_spent_budget_is_unknown_and_names_the_marks(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 10)
    answer = identify(EFFECT, clique("XYABCDE"), ["obs", *(f"do({name})" for name in "YABCDE")])
    assert answer.verdict == "unknown" and "Settle" in str(answer.notes[0]) and "A -- X" in str(answer.notes[0])
    assert described(answer)["unknown"] == ["X -> Y"]


def test_counter_models_stand_when_the_budget_is_spent(monkeypatch):
    monkeypatch.setattr(search, "BUDGET", 10)
    answer = identify(EFFECT, clique("XYABCDE"), countermodels=True)
    assert answer.verdict == "not_identifiable" and "too large" in said(answer)
    assert len(set(answer.countermodels.values)) == 2


def test_an_unsure_triple_is_read_both_ways():
    graph = "X -> Z; Z -- Y"
    assert str(identify(EFFECT, graph).formula) == "P(Y=1 | X=1)"
    # With the collider X and Y are independent, so the chain's estimand is right there too.
    answer = identify(EFFECT, f"{graph}; unsure X, Z, Y")
    assert str(answer.formula) == "P(Y=1 | X=1)"
    assert len(identify("P(Y=1 | do(Z=1))", f"{graph}; unsure X, Z, Y").cases) == 2
    check(answer.derivation)


@pytest.mark.parametrize(
    ("one", "other", "is_equal"),
    [
        ("sum[z](P(y | x, z) * P(z))", "sum[w](P(y | x, w) * P(w))", True),
        ("sum[z](E(Y | x, z) * P(z))", "sum[w, z](E(Y | x, w, z) * P(w, z))", True),
        ("sum[z](P(y | x, z) * P(z))", "P(y | x)", False),
        ("P(y | do(x))", "sum[z](P(y | x, z) * P(z))", True),
    ],
)
def test_normal_forms(one, other, is_equal):
    graph = parse_graph("W -> Z -> X -> Y; W -> Y")
    formulas = [parse_query(text, graph).formula for text in (one, other)]
    first, second = (NormalForm(normal_form(each, Problem(each, graph.diagram), graph.variables)) for each in formulas)
    assert first.equals(second) == is_equal


def test_a_learned_graph_states_its_assumptions_and_why_an_effect_is_nil():
    answer = identify("ATE(Y, X)", "learned cpdag; X -> Y <- W")
    assert str(answer.formula) == "0"
    assert "such as PC learns. PC assumes no hidden confounders" in said(answer)
    assert "nil only because the learned graph has no directed path from Y to X" in said(answer)
    assert "nil" not in said(identify("ATE(X, Y)", "learned cpdag; X -> Y <- W"))
    assert "FCI" in said(identify(EFFECT, "learned pag; X o-o Y"))


def test_a_pag_fails_on_an_invisible_edge_and_not_on_a_visible_one():
    answer = identify(EFFECT, "X o-o Y", remedies=True)
    assert described(answer) == {"P(Y=1)": ["Y o-> X"], "not_identifiable": ["X -> Y"]}
    assert "X <-> Y" in said(answer.cases[1].answer) and answer.remedies[0].changes == ("do(X)",)
    assert str(identify(EFFECT, "A o-> X <-o B; X -> Y").formula) == "P(Y=1 | X=1)"


def test_adjustment_in_a_dense_pag():
    truth = parse_graph(DENSE)
    for query in ("ATE(B, F)", "P(F[B=1]=1 | B=0)", "P(F=1 | do(B=1), E=0)"):
        answer = identify(query, class_checks.fci(truth))
        assert "generalised adjustment criterion" in said(answer)
        assert class_checks.is_right(answer, random_model(truth, 3, 0))


def test_binary_variables_are_tried_on_the_class():
    answer = identify("P(Y[X=1]=1 | X=0)", "X -> Y; X <-> Y; A -- B", ["obs", "do(X)"])
    assert answer.verdict == "not_identifiable" and answer.if_binary.verdict == "identified"


def test_a_condition_that_some_directions_make_impossible():
    answer = identify("P(A=1 | Y[X=1]=1, Y=0)", "X -- Y; A")
    assert str(answer.formula) == "P(A=1)"


def test_an_open_path_names_its_directions():
    found = separated("Y[X=1] _||_ X", "X -- Y")
    assert found.verdict == "not_separated" and "open if Y -> X" in str(found.notes[0])
    assert separated("Y[X=1] _||_ X", "A o-> X <-o B; X -> Y")
    assert not separated("Y[X=1] _||_ X", "learned pag; X -> Y")
