"""The separation walk on each way in which a path is open or blocked."""

from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.walk import open_walk
from ctfcalc.terms.events import Statement
from tests.support.equations import about, events


def walk(graph, *sides):
    network = Network(about(graph=graph).diagram)
    hops = open_walk(network, Statement(*map(events, sides)))
    return " ".join(f"{arrow} {network.variable[node]}" for arrow, node in hops)[3:]


def test_an_open_walk_is_found_unless_every_path_is_blocked():
    for graph, left, right, opening, blocking, expected in [
        ("X -> M -> Y", "x", "y", "w", "m", "X -> M -> Y"),
        ("X -> M -> Y", "y", "x", "", "m", "Y <- M <- X"),
        ("M -> X; M -> Y", "x", "y", "", "m", "X <- M -> Y"),
        ("X -> M; Y -> M", "x", "y", "m", "", "X -> M <- Y"),
        ("X -> M -> Z; Y -> M", "x", "y", "z", "w", "X -> M -> Z <- M <- Y"),
        ("X <-> M; M <-> Y", "x", "y", "m", "", "X <-> M <-> Y"),
        ("X <-> M; M -> Y", "x", "y", "", "m", "X <-> M -> Y"),
        ("X -> Y", "x", "y", "", "x", "X -> Y"),
        ("X -> Y", "x", "y", "", "y", "X -> Y"),
        ("X -> Y", "w, x", "y, z", "", "x", "X -> Y"),
        ("X -> Y", "y_x", "y_{x'}", "", "y_x", "Y <-> Y"),
        ("X -> Y", "y_x", "x", "y", "", "Y <-> Y <- X"),
        ("X", "x", "x", "X[X=1]=1", "x", "X"),
    ]:
        assert walk(graph, left, right, opening) == expected, (graph, left, right)
        assert walk(graph, left, right, blocking) == "", (graph, left, right)
    assert walk("X -> Y", "X[X=1]=1", "y", "") == ""
