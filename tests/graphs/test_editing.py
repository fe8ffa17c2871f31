import pytest

from ctfcalc.api import parse_graph
from ctfcalc.errors import InputError
from ctfcalc.graphs.editing import with_edge, with_latent, without_edge, without_variable


def edge(text):
    return parse_graph(text).edges[0]


@pytest.mark.parametrize(
    ("before", "added", "after"),
    [
        ("A -> B", "B -> C", "A -> B -> C"),
        ("A -> B", "A -> B", "A -> B"),
        ("A -- B", "B -> A", "B -> A"),
        ("A -> B", "A <-> B", "A -> B; A <-> B"),
        ("A <-> B", "A -> B", "A -> B; A <-> B"),
        ("learned cpdag; A -- B", "A <-> B", "learned cpdag; A -- B; A <-> B"),
        ("learned cpdag; A -> B", "B -> A", "learned cpdag; B -> A"),
        ("learned pag; A o-> B", "A <-> B", "learned pag; A <-> B"),
        ("learned pag; A o-o B", "B -> A", "learned pag; B -> A"),
        ("learned cpdag; A -- B -- C; unsure A, B, C", "A -> C", "learned cpdag; A -- B -- C; A -> C"),
    ],
)
def test_an_edge_is_added_or_settles_another(before, added, after):
    assert with_edge(parse_graph(before), edge(added)) == parse_graph(after)


def test_a_drawn_edge_is_not_reversed_silently():
    with pytest.raises(InputError, match="cycle"):
        with_edge(parse_graph("A -> B"), edge("B -> A"))


def test_removing_an_edge_keeps_its_ends_and_drops_its_triples():
    graph = parse_graph("learned cpdag; A -- B -- C; unsure A, B, C")
    assert without_edge(graph, edge("B -- A")) == parse_graph("learned cpdag; A; B -- C")
    with pytest.raises(InputError, match="It has A -- B"):
        without_edge(graph, edge("A -> B"))


def test_a_latent_variable_is_projected_away():
    graph = parse_graph("U -> X; U -> Y")
    assert with_latent(graph, "U").diagram.bidirected_edges() == [("X", "Y")]
    with pytest.raises(InputError, match="no variable V"):
        with_latent(graph, "V")


def test_a_variable_goes_with_its_edges_and_marks():
    assert without_variable(parse_graph("A -- B -- C; unsure A, B, C"), "C") == parse_graph("A -- B")
    marked = without_variable(parse_graph("dag { X [exposure] Y [outcome] X -> Y }"), "X")
    assert (marked.variables, marked.exposures, marked.outcomes) == (("Y",), (), ("Y",))
