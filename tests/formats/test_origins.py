"""Populations, selection and gaps in other tools' graph files."""

from dataclasses import replace

import networkx
import pytest

from ctfcalc import parse_graph
from ctfcalc.errors import InputError
from ctfcalc.formats.graph_writers import to_networkx, write_graph
from ctfcalc.inputs import as_graph
from tests.support import generators
from tests.support.strategies import for_all


def marked(rng):
    graph = generators.graph(rng, 4, 5)
    names, flag = list(graph.variables), rng.choice(["R", "NA", "0", "seen y"])
    populations = rng.sample(["trial", "none", "yes", "2020", "Zürich"], rng.randint(0, 3))
    return (
        replace(
            graph,
            variables=(*names, flag),
            differs={name: frozenset(rng.sample(names, rng.randint(0, 2))) for name in populations},
            selected=frozenset(names[: rng.randint(0, 2)]),
            missing=dict.fromkeys(names[2 : rng.randint(2, 4)], flag),
        ),
    )


@for_all(30, marked)
def test_every_format_keeps_the_statements(graph, rng):
    network = to_networkx(graph)
    texts = [write_graph(graph, format) for format in ("text", "dagitty", "dot")]
    texts += ["\n".join(lines(network)) for lines in (networkx.generate_gml, networkx.generate_graphml)]
    for written in (network, *texts):
        assert as_graph(written) == graph


@pytest.mark.filterwarnings("ignore:read as marks")
@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("dag { S [selected] X -> S }", "selected S"),
        ("dag { S [s] X -> S }", "selected S"),
        ("digraph { S [description=S]; X -> S }", "selected S"),
        ("Graph Nodes:\nX;[S]\nGraph Edges:\n1. X --> S", "selected S"),
        ("<NODES>\nX\nS sb\n<EDGES>\nX -> S", "selected S"),
        ("digraph { A [description=S]; A -> X -> S }", "differs source: X"),
        ("digraph { A, B [description=T]; A -> X -> S; B -> S }", "differs source: X, S"),
        ("digraph { X [differs=true]; S [differs=false, missing=no]; X -> S }", "differs source: X"),
        ("""digraph { X [Differs="a; b"]; X -> S }""", "differs a: X; differs b: X"),
    ],
)
def test_other_tools_marks(text, statement):
    assert as_graph(text) == parse_graph(f"X -> S; {statement}")


def test_a_mark_of_a_difference_has_no_cause():
    with pytest.raises(InputError, match=r"T marks a difference.*has a cause"):
        as_graph("digraph { T [description=T]; X -> T -> Y }")
