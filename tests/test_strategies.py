"""A property test that fails reports a small case."""

import pytest
from hypothesis import find

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.solve import Options, solve
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import term
from tests.support import generators
from tests.support.strategies import assume, drawn, results_of


def test_a_false_claim_shrinks_to_the_bow():
    tried = []

    def has_no_hedge(graph, query, rng):
        answer = solve(Problem(query, graph.diagram), graph, Options(derive=False, try_binary=False))
        tried.extend([graph] if answer.witness else [])
        assert not answer.witness

    def effect(rng):
        graph = generators.graph(rng, 2, 8)
        assume(tried or len(graph.edges) > 10)
        return graph, term([Event(graph.variables[-1], (Event("A", (), "0"),), "0")])

    with pytest.raises(AssertionError, match="Graph: "):
        results_of(has_no_hedge, effect, 50)
    assert len(tried[0].edges) > 10 and len(tried[-1].edges) <= 3


def test_a_drawn_graph_shrinks():
    graph = find(drawn(generators.graph, 3, 8), lambda graph: graph.edges, settings=generators.examples(50))
    assert (len(graph.variables), len(graph.edges)) == (3, 1)


def test_assumptions_that_no_case_meets_are_a_failure():
    with pytest.raises(AssertionError, match="only 0 of 2"):
        results_of(lambda rng: assume(False), lambda rng: (), 2)
