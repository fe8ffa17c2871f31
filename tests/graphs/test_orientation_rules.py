"""Meek's and Zhang's rules, visible edges, and the members of a class."""

import itertools

import pytest

from ctfcalc import parse_graph
from ctfcalc.errors import InputError
from ctfcalc.graphs import meek
from ctfcalc.graphs.branches import whole_class
from ctfcalc.graphs.editing import with_edge
from ctfcalc.graphs.graph import Graph, edge
from ctfcalc.graphs.mag import pag_of
from ctfcalc.graphs.pag import visible_edges
from ctfcalc.graphs.pattern import Pattern, Reason
from tests.support import brute_classes
from tests.support.class_checks import edited_cpdag, hidden_diagram
from tests.support.strategies import for_all, results_of


def closed(text):
    pattern = Pattern.of(parse_graph(text))
    conflicts = meek.close(pattern)
    return pattern, conflicts


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("C -> A; A -- B", "Meek 1"),
        ("A -> C -> B; A -- B", "Meek 2"),
        ("C -> B <- D; C -- A -- D; A -- B", "Meek 3"),
        ("D -> C -> B; D -- A -- B; A -- C", "Meek 4"),
    ],
)
def test_each_of_meeks_rules_gives_its_reason(text, rule):
    pattern, conflicts = closed(text)
    assert pattern.is_directed(0, 1) and pattern.reasons[0, 1].rule == rule and not conflicts


@for_all(150, edited_cpdag)
def test_meeks_rules_direct_what_all_members_share(graph, experiments, rng):
    pattern, members = Pattern.of(graph), list(brute_classes.member_dags(graph))
    assert not meek.close(pattern)
    directed = {each for each in pattern.graph().edges if each.kind == "->"}
    shared = {each for each in members[0].edges if each.kind == "->" and all(each in m.edges for m in members)}
    assert directed <= shared if graph.unsure else directed == shared


def test_an_unsure_triple_directs_nothing():
    assert closed("C -> A; A -- B; unsure B, A, C")[0].is_undirected(0, 1)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("C -> A -- B <- D", "opposite"),
        ("C -> A -- B -- D <- E", "collider"),
        ("A -- B -> C -> D -> A", "cycle"),
    ],
)
def test_an_edge_in_conflict_stays_undirected(text, kind):
    pattern, conflicts = closed(text)
    assert kind in {conflict.kind for conflict in conflicts} and pattern.is_undirected(0, 1)
    assert meek.admit_member(pattern) and not meek.obstacles(pattern)


def test_directions_that_close_a_cycle_together_are_all_refused():
    pattern = Pattern("ABCD", [(0, 1), (1, 2), (0, 2), (2, 3)])
    conflicts = meek.orient(pattern, dict.fromkeys([(0, 1), (1, 2), (2, 0), (2, 3)], Reason("test")))
    assert [conflict.arc for conflict in conflicts] == [(0, 1), (1, 2), (2, 0)]
    assert pattern.graph() == parse_graph("A -- B -- C -- A; C -> D")


def random_mag(rng, sizes=(4, 5, 6)):
    return (brute_classes.true_mag(hidden_diagram(rng, sizes).diagram),)


def test_an_edge_is_visible_exactly_when_a_hidden_cause_beside_it_changes_the_mag():
    seen = set()

    def check(mag, rng):
        visible = visible_edges(Graph(mag.variables, mag.edges, learned="pag"))
        for a, kind, b in mag.edges:
            if kind == "->":
                changes = brute_classes.true_mag(with_edge(mag, edge(a, "<->", b)).diagram) != mag
                assert changes == (edge(a, kind, b) in visible)
                seen.add(changes)

    results_of(check, random_mag, 40)
    assert seen == {True, False}
    assert not visible_edges(parse_graph("A -> B -> C"))


@for_all(40, random_mag, (4, 5))
def test_choices_on_a_pag_leave_a_branch_exactly_when_an_equivalent_mag_has_them(mag, rng):
    root = whole_class(pag_of(Pattern.of(Graph(mag.variables, mag.edges, learned="pag"))).graph("pag"))
    members = [
        Pattern.of(Graph(mag.variables, each.edges, learned="pag")).marks for each in brute_classes.equivalent_mags(mag)
    ]
    arcs = [(a, b) for a, around in enumerate(root.pattern.marks) for b in around]
    for some, marks in itertools.product([rng.sample(arcs, min(3, len(arcs)))], itertools.product("->", repeat=3)):
        choices = [(a, b, mark) for (a, b), mark in zip(some, marks, strict=False)]
        fitting = [each for each in members if all(each[a][b] == mark for a, b, mark in choices)]
        branch = root.narrowed(choices)
        assert branch.member.marks in fitting if branch else not fitting


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A -- B -- C -- D -- A", "unsure"),
        ("A -> B -- C <- D", "new collider"),
        ("learned pag; A o-o B o-o C o-o D o-o A", "selection bias"),
        ("learned pag; A -> B -> C; A <-> C", "A, B, C contradict"),
        ("learned pag; A <-> B <-> C <-> D; B -> D; C -> A", "A, B, C, D contradict"),
        ("A o-> B o-o C <-o D", "unsure A, B, C"),
        ("learned pag; A -> B; A <-> B", "contradict each other"),
    ],
)
def test_a_class_with_no_member_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        whole_class(parse_graph(text))
