"""The independences that a graph implies, and their tests."""

import itertools

import numpy as np
from pytest import approx

from ctfcalc.estimation.fit.independences import implied_independences
from ctfcalc.estimation.fit.testing import fit, holm
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.graphs.separation.paths import is_separated
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Event, Statement
from tests.support import generators
from tests.support.strategies import for_all


@for_all(60, lambda rng: [generators.graph(rng, 3, 6)])
def test_each_pair_that_can_be_separated_gets_a_minimal_set(graph, rng):
    found = {each.left + each.right: each.given for each in implied_independences(graph)}
    events = list(map(Event, graph.variables))
    for a, b in itertools.combinations(events, 2):
        others = [event for event in events if event not in (a, b)]
        sets = (each for size in range(len(others) + 1) for each in itertools.combinations(others, size))
        separating = [each for each in sets if is_separated(graph.diagram, Statement((a,), (b,), each))]
        minimal = [each for each in separating if not any(set(other) < set(each) for other in separating)]
        assert found.get((a, b)) in (minimal or [None])


@for_all(60, lambda rng: [generators.graph(rng, 3, 6)])
def test_with_selection_and_gaps_each_statement_holds_among_the_rows_that_show_it(graph, rng):
    incomplete = rng.sample(graph.variables, 2)
    flags = {name: f"R{name}" for name in incomplete}
    causes = [f"{cause} -> {flag}" for flag in ["Sel", *flags.values()] for cause in rng.sample(graph.variables, 2)]
    graph = parse_graph("; ".join([str(graph), *causes, "selected Sel", *(f"missing {v}: R{v}" for v in flags)]))
    found = {each.left + each.right: each for each in implied_independences(graph)}
    for each in found.values():
        shown = {event.variable for event in each.left + each.right + each.given if not event.value}
        assert {event.variable for event in each.given if event.value} == {"Sel", *map(flags.get, shown & set(flags))}
        assert is_separated(graph.diagram, each)
    complete = [Event(name) for name in sorted(set(graph.variables) - {"Sel", *flags})]
    for a, b in itertools.combinations(complete, 2):
        others = [event for event in complete if event not in (a, b)]
        sets = (each for size in range(len(others) + 1) for each in itertools.combinations(others, size))
        statements = (Statement((a,), (b,), (*each, Event("Sel", (), "1"))) for each in sets)
        assert (a, b) in found or not any(is_separated(graph.diagram, each) for each in statements)


def test_a_class_implies_what_all_its_members_do():
    def implied(text):
        return list(map(str, implied_independences(parse_graph(text))))

    assert implied("A -- B -- C") == ["A _||_ C | B"]
    assert implied("learned pag; A o-> B; C o-> B") == ["A _||_ C"]
    assert implied("A -- B -- C; unsure A, B, C") == []


def test_holms_correction_leaves_out_what_was_not_tested():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])) == approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)


def test_the_true_graph_passes_and_a_missing_edge_is_found():
    table = random_model("A -> B -> C -> D; A -> D", 2, 1).sample(20_000)
    assert fit("A -> B -> C -> D; A -> D", table)
    result = fit("A -> B -> C -> D", table)
    assert not result and str(result.failures[0].statement) == "A _||_ D | C"
    assert result.text().startswith("The graph does not fit the data")


def test_each_statement_gets_the_test_that_suits_its_columns():
    rng = np.random.default_rng(0)
    table = {"A": rng.normal(size=300), "B": rng.normal(size=300), "C": rng.choice(["u", "v"], 300)}
    table["D"] = rng.integers(15, size=300)
    result = fit("A -> B -> C; B -> D; A -> D", table)
    assert {check.test for check in result.checks} == {"nonlinear"} and "15 whole numbers of D" in result.text()
    assert [check.test for check in fit("C; D", table).checks] == ["haldane"]
    assert [check.test for check in fit("A; B", table, test="fisherz").checks] == ["fisherz"]
    assert "The graph implies no independence" in fit("A -> B", table).text()
