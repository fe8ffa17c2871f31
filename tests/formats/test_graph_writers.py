from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctfcalc.cli.main import main
from ctfcalc.formats.graph_files import graph_from_text, read_graph
from ctfcalc.formats.graph_objects import graph_from_object
from ctfcalc.formats.graph_writers import to_networkx, write_graph
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.graphs.graph import Edge, Graph

AWKWARD = [
    '"]; x',
    "<script>",
    r"\input{x}",
    "end\\",
    'a\\"b',
    "node",
    "graph",
    "dag",
    "latent",
    "Unobserved Confounders",
    "a -> b",
    "7",
    "# é",
    "o",
]
TEXTS = st.sampled_from(AWKWARD) | st.text('ab\\"{}[],;# ', min_size=1, max_size=4).map(str.strip).filter(bool)


@st.composite
def graphs(draw):
    names = draw(st.lists(TEXTS, min_size=3, max_size=5, unique=True))
    learned = draw(st.sampled_from(["", "cpdag", "pag"]))
    kinds = ["->", "<->", *(["o->", "o-o"] if learned == "pag" else ["--"])]
    edges = [Edge(a, draw(st.sampled_from(kinds)), b) for a, b in pairwise(names)]
    some = st.sets(st.sampled_from(names)).map(lambda chosen: tuple(name for name in names if name in chosen))
    numbers = st.floats(-1e9, 1e9)
    return Graph(
        (*names, "alone"),
        tuple(edges),
        frozenset(() if learned else draw(some)),
        learned,
        frozenset([(min(names[0], names[2]), names[1], max(names[0], names[2]))] if learned else []),
        draw(some),
        draw(some),
        draw(some),
        {name: (draw(numbers), draw(numbers)) for name in draw(some)},
        {name: ("0", draw(st.sampled_from(AWKWARD))) for name in draw(some)},
    )


def marks(graph):
    return graph, graph.variables, graph.exposures, graph.outcomes, graph.adjusted, graph.positions, graph.domains


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(graphs())
def test_writing_and_reading_back_preserves_every_mark(graph):
    for name in ("dagitty", "dot"):
        assert marks(graph_from_text(write_graph(graph, name))) == marks(graph)
    assert marks(graph_from_object(to_networkx(graph))) == marks(graph)
    assert graph_from_text(write_graph(graph, "text")) == graph


def test_convert_takes_the_format_from_the_extension(tmp_path, capsys):
    assert main(["convert", "X -> Y; X <-> Y", "-o", str(tmp_path / "g.DOT")]) == 0
    assert (tmp_path / "g.DOT").read_text().startswith("digraph")
    assert read_graph(tmp_path / "g.DOT") == parse_graph("X -> Y; X <-> Y")
    assert main(["convert", str(tmp_path / "g.DOT"), "--latent", "X", "--to", "dagitty"]) == 0
    assert capsys.readouterr().out == "dag {\nX [latent]\nY\nX -> Y\nX <-> Y\n}\n"


def test_convert_takes_a_coding_and_says_what_text_leaves_out(tmp_path, capsys):
    (tmp_path / "m.csv").write_text("A,B\n0,0.5\n0,0\n")
    assert main(["convert", str(tmp_path / "m.csv"), "--coding", "columns"]) == 0
    assert main(["convert", "dag { X [exposure] }"]) == 0
    output = capsys.readouterr()
    assert output.out == "B -> A\nX\n"
    assert "exposures" in output.err


@pytest.mark.parametrize("output", ["g.txt", "g.gml"])
def test_convert_refuses_its_own_input_and_an_unknown_extension(output, tmp_path):
    (path := tmp_path / "g.txt").write_text("dag { X [exposure] }")
    assert main(["convert", str(path), "-o", str(tmp_path / output)]) == 2
    assert [each.read_text() for each in tmp_path.iterdir()] == ["dag { X [exposure] }"]
