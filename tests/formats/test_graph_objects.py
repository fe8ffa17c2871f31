"""The tests of another library's objects run where that library is installed."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ctfcalc.errors import InputError
from ctfcalc.formats.graph_objects import graph_from_object
from ctfcalc.grammar.graphs import parse_graph

pytestmark = pytest.mark.filterwarnings("ignore")


def test_networkx():
    network = nx.DiGraph([("U", "X"), ("X", "Y")])
    network.nodes["U"]["observed"] = "no"
    network.nodes["X"].update(latent=False, pos=np.array([1.0, 2.0]))
    graph = graph_from_object(network)
    assert (graph, graph.positions) == (parse_graph("U -> X -> Y; latent U"), {"X": (1, -2)})
    assert graph_from_object(nx.path_graph(2)) == parse_graph('"0" -- "1"')


def test_networkx_keys_and_defaults_are_read():
    network = nx.MultiDiGraph([("X", "Y", "directed", {}), ("X", "Y", "bidirected", {})])
    assert graph_from_object(network) == parse_graph("X -> Y; X <-> Y")
    assert graph_from_object(nx.DiGraph([("X", "Y")], edge={"dir": "back"})) == parse_graph("Y -> X")


def test_matrices_and_edge_lists():
    matrix = nx.to_pandas_adjacency(nx.DiGraph([("X1", "X2")]))
    edges = pd.DataFrame({"target": ["X2"], "source": ["X1"]})
    for thing in (
        matrix,
        matrix[::-1],
        matrix.to_numpy(),
        matrix.to_numpy() > 0,
        [[0, 1], [0, 0]],
    ):
        assert graph_from_object(thing, coding="rows") == parse_graph("X1 -> X2")
        with pytest.raises(InputError, match="coding="):
            graph_from_object(thing)
    for thing in (edges, edges.set_index("source"), {("X1", "X2")}):
        assert graph_from_object(thing) == parse_graph("X1 -> X2")
    assert graph_from_object(matrix * 0.3, coding="columns") == parse_graph("X2 -> X1")


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (nx.DiGraph([(1, "1")]), "two nodes are named"),
        (nx.DiGraph([("A", "B"), ("B", "A")]), "cycle"),
        (nx.DiGraph([("A", "B", {"time_lag": (1, 2)})]), "time lag"),
        ([("A", "=>", "B")], "is not an edge"),
        ([("A", "B", 0.5)], "with no weight"),
        (np.zeros((2, 3)), "not square"),
        (np.array([[0, np.nan], [0, 0]]), "not a number"),
        (pd.DataFrame([[0, None], [None, 0]], columns=["A", "B"]), "empty or not a number in row A, column B"),
        (pd.DataFrame([[0, 1], [0, 0]], index=["B", "C"], columns=["A", "B"]), "column A and no such row"),
        (nx.DiGraph([("A", "B", {"confounded": True})]), "confounded=true"),
        (nx.DiGraph([("A", "B", {"style": '"dashed"'})]), "A -> B is drawn"),
        (nx.DiGraph([("A", "B")], latents=["A"]), "the graph has latents"),
        (3, "not a graph"),
    ],
)
def test_refusals(thing, message):
    with pytest.raises(InputError, match=message):
        graph_from_object(thing)


def test_y0():
    build = pytest.importorskip("y0.graph").NxMixedGraph.from_str_edges
    mixed = build(nodes=["W"], directed=[("X", "Y")], undirected=[("Y", "X")])
    assert graph_from_object(mixed) == parse_graph("X -> Y; X <-> Y; W")
    assert graph_from_object(mixed.to_latent_variable_dag()).diagram.bidirected_edges()
    with pytest.warns(UserWarning, match="T_X"):
        assert graph_from_object(build(directed=[("T_X", "X")])) == parse_graph("X; differs source: X")


def test_causal_learn():
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    fci = pytest.importorskip("causallearn.search.ConstraintBased.FCI").fci
    data = np.random.default_rng(0).normal(size=(500, 3))
    data[:, 2] += data[:, 0] + data[:, 1]
    assert graph_from_object(pc(data, show_progress=False)) == parse_graph("learned cpdag; X1 -> X3 <- X2")
    assert graph_from_object(fci(data, show_progress=False)) == parse_graph("learned pag; X1 o-> X3; X2 o-> X3")


def test_pgmpy():
    base, models = pytest.importorskip("pgmpy.base"), pytest.importorskip("pgmpy.models")
    graph = graph_from_object(base.DAG([("U", "X"), ("X", "Y")], latents={"U"}, exposures={"X"}))
    assert (graph, graph.exposures) == (parse_graph("U -> X -> Y; latent U"), ("X",))
    assert graph_from_object(base.PDAG([("A", "B")], [("C", "D")])) == parse_graph("learned cpdag; A -> B; C -- D")
    assert graph_from_object(base.ADMG([("A", "B")], [("A", "B")])) == parse_graph("A -> B; A <-> B")
    assert graph_from_object(base.MAG([("A", "B", ">", "-")])) == parse_graph("learned pag; B -> A")
    network = models.DiscreteBayesianNetwork([("A", "B")])
    network.get_random_cpds(n_states=2, inplace=True)
    assert graph_from_object(network).domains == {"A": ("0", "1"), "B": ("0", "1")}
    with pytest.raises(InputError, match="no causal directions"):
        graph_from_object(models.DiscreteMarkovNetwork([("A", "B")]))


def test_dowhy():
    dowhy, gcm = pytest.importorskip("dowhy"), pytest.importorskip("dowhy.gcm")
    network = nx.DiGraph([("U", "X"), ("U", "Y"), ("X", "Y")])
    graph = graph_from_object(dowhy.CausalModel(pd.DataFrame({"X": [0], "Y": [1]}), "X", "Y", graph=network))
    assert (graph, graph.exposures, graph.outcomes) == (parse_graph("U -> X -> Y; U -> Y; latent U"), ("X",), ("Y",))
    assert graph_from_object(gcm.StructuralCausalModel(network)) == parse_graph("U -> X -> Y; U -> Y")
