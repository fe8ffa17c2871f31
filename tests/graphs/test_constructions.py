"""The constructions of the paper's Table 1, and the walk over sets of worlds."""

from collections import Counter
from functools import partial
from itertools import pairwise, product

import networkx as nx
import pytest

import ctfcalc
from ctfcalc.errors import InputError
from ctfcalc.graphs.constructions import CONSTRUCTIONS
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.paths import is_separated, open_path, path_in
from ctfcalc.identification.other_networks import separated_on
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import probability
from ctfcalc.terms.phrase import Latent
from tests.support.statements import ACROSS_WORLDS, FIGURE_4B, graph_and_statement
from tests.support.strategies import results_of


def explicit_graph(network):
    """The network in networkx, with its latents, and each node named by its label."""
    graph = nx.DiGraph()
    for node, variable in enumerate(network.variable):
        causes = [Latent(tuple(sorted({variable, other}))) for other in (variable, *network.diagram.siblings[variable])]
        graph.add_edges_from(
            (cause, network.label(node)) for cause in causes + list(map(network.label, network.parents(node)))
        )
    return graph


def labelled_sides(network, statement):
    left, right, given = (
        {network.label(node) for node in map(network.node, side) if isinstance(node, int)}
        for side in (statement.left, statement.right, statement.given)
    )
    return left - given, right - given, given


def assert_open(path, network, statement):
    left, right, given = labelled_sides(network, statement)
    graph = explicit_graph(network)
    assert path.nodes[0] in left and path.nodes[-1] in right
    assert len(set(path.nodes)) == len(path.nodes)
    for (a, b), arrow in zip(pairwise(path.nodes), path.arrows, strict=True):
        assert graph.has_edge(*((a, b) if arrow == "->" else (b, a)))
    for node, arrows in zip(path.nodes[1:-1], pairwise(path.arrows), strict=True):
        assert given & {node, *nx.descendants(graph, node)} if arrows == ("->", "<-") else node not in given


def test_the_walk_over_sets_of_worlds_agrees_with_the_network():
    def check(graph, statement, rng):
        network = Network(graph.diagram)
        path = open_path(graph.diagram, statement)
        assert (path is None) == is_separated(graph.diagram, statement) == (path_in(network, statement) is None)
        if path:
            assert_open(path, network, statement)
        return path is None

    verdicts = Counter(results_of(check, partial(graph_and_statement, fewest=2, most=8), 3000))
    assert min(verdicts[True], verdicts[False]) > 500


def test_a_long_path_has_its_labels():
    names = [f"V{number}" for number in range(5000)]
    chain = Graph(edges=tuple(Edge(a, "->", b) for a, b in pairwise(names)))
    world = (Event("V0", (), "1"),)
    path = open_path(chain.diagram, Statement((Event("V1", world),), (Event("V4999", world),)))
    assert path.nodes == tuple(Event(name, world) for name in names[1:])


@pytest.mark.parametrize("name", CONSTRUCTIONS)
def test_no_construction_claims_a_false_independence(name):
    def check(graph, statement, rng):
        try:
            result = separated_on(statement, graph, name)
        except InputError as error:
            assert name in ("twin", "swig") and "does not apply" in error.cause
            return None
        assert (result.verdict != "not_separated") == is_separated(graph.diagram, statement)
        network = CONSTRUCTIONS[name].build(graph.diagram, statement)
        left, right, given = labelled_sides(network, statement)
        assert bool(result) == (not left & right and nx.is_d_separator(explicit_graph(network), left, right, given))
        if result.path:
            assert_open(result.path, network, statement)
        return result.verdict

    verdicts = Counter(results_of(check, partial(graph_and_statement, fewest=2, most=6, nesting=0.15), 500))
    assert min(verdicts["separated"], verdicts["not_separated"]) > 50
    assert bool(verdicts["unknown"]) == (name in ("twin", "kplet"))


def test_the_counterfactual_graph_is_right_in_exact_models():
    def observing_statement(rng):
        graph, statement = graph_and_statement(rng, 4, 4, nesting=0.1)
        left, right = statement.left[0], statement.right[0]
        # Merges need a condition that observes what a world sets, and often the response as well.
        likely = [*(setting for setting in left.world if setting.value), Event(left.variable), *statement.given[:2]]
        given = tuple(each._replace(value=each.value or rng.choice("01")) for each in likely if rng.random() < 0.7)
        return graph, Statement((left,), (right,), given)

    def is_beyond_the_amwn(graph, statement, rng):
        (left,), (right,), given, seed = statement.left, statement.right, statement.given, rng.randrange(4000)
        try:
            if not separated_on(statement, graph, "counterfactual") or is_separated(graph.diagram, statement):
                return False
        except InputError:
            assert seed % 20 or random_model(graph, 2, seed).evaluate(probability(given)) == 0
            return False
        model = random_model(graph, 2, seed)
        for one, other in product("01", repeat=2):
            a, b = left._replace(value=one), right._replace(value=other)
            both, first, second, neither = (model.evaluate(probability([*e, *given])) for e in ([a, b], [a], [b], []))
            assert both * neither == first * second
        return True

    assert sum(results_of(is_beyond_the_amwn, observing_statement, 4000)) > 25


def test_the_plain_3_plet_network_misses_what_the_amwn_finds():
    missed = ctfcalc.separated(ACROSS_WORLDS, FIGURE_4B, network="kplet")
    assert missed.verdict == "unknown"
    assert str(missed.path) == "Y[W=w, X=x] <- Z[W=w, X=x] <- U(Z) -> Z -> X"
    assert "misses this independence" in str(missed.notes[0])
    assert ctfcalc.separated(ACROSS_WORLDS, FIGURE_4B)
    assert ctfcalc.separated(ACROSS_WORLDS, FIGURE_4B, network="kplet-excluded")


def test_values_in_the_condition_merge_nodes():
    statement, graph = "Y[X=1] _||_ Z | X={}, Y", "X -> Y; Z <-> Y"
    assert ctfcalc.separated(statement.format(1), graph, network="counterfactual")
    assert ctfcalc.separated(statement.format(0), graph, network="counterfactual").verdict == "unknown"
    assert not ctfcalc.separated(statement.format(1), graph)


@pytest.mark.parametrize(
    ("network", "statement", "cause"),
    [
        ("twin", ACROSS_WORLDS, "holds one intervention, and the statement has 2"),
        ("swig", "Y[X=x] _||_ W", "single world"),
        ("swig", "Y[W=W[X=x]] _||_ X", "single world"),
        ("counterfactual", "Y _||_ Z | X=1, W=0, W[X=1]=1", "impossible"),
        ("triplet", ACROSS_WORLDS, "there is no network"),
    ],
)
def test_a_construction_says_when_it_does_not_apply(network, statement, cause):
    with pytest.raises(InputError, match=cause):
        ctfcalc.separated(statement, FIGURE_4B, network=network)


def test_a_learned_graph_keeps_its_assumptions():
    asked = ("A _||_ B", "learned cpdag; A -> C; B -> C")
    assert ctfcalc.separated(*asked, network="twin").assumptions == ctfcalc.separated(*asked).assumptions
