"""The statements of a graph that say where the data come from."""

import pytest

import ctfcalc
from ctfcalc.errors import InputError
from ctfcalc.grammar.problem_file import parse_problem_file
from ctfcalc.graphs.editing import without_variable

EDGES = "Z -> X -> Y; X -> S; Z -> RY"
MARKED = f"{EDGES}; differs trial: Z, Y; differs twin:; selected S; missing Y: RY"


def test_statements_are_read_and_written():
    graph = ctfcalc.parse_graph(MARKED)
    assert graph.differs == {"trial": {"Y", "Z"}, "twin": set()}
    assert (graph.selected, graph.missing, graph.indicators) == ({"S"}, {"Y": "RY"}, {"S", "RY"})
    assert ctfcalc.parse_graph(str(graph)) == graph != ctfcalc.parse_graph(EDGES)
    assert parse_problem_file(f"graph {{\n{graph}\n}}").graph == graph
    assert ctfcalc.parse_graph("X\nY\nR\nmissing X, Y: R").missing == {"X": "R", "Y": "R"}
    assert ctfcalc.parse_graph("missing -> selected -> differs").variables == ("missing", "selected", "differs")


def test_an_indicator_needs_no_edges():
    graph = ctfcalc.parse_graph("X -> RX; Y; missing X: RX; missing Y: RY")
    assert set(graph.variables) == {"X", "Y", "RX", "RY"}


def test_a_removed_variable_takes_its_marks_along():
    graph = without_variable(without_variable(ctfcalc.parse_graph(MARKED), "Y"), "S")
    assert graph.statements() == ["differs trial: Z", "differs twin:"]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("differs trial: W", "no variable W"),
        ("differs trial Z", "needs a colon"),
        ("differs Z", "needs a colon"),
        ("differs: Z", "takes only names"),
        ("differs trial: Z Y", "comma is missing"),
        ('differs "a b": Z', "cannot be called"),
        ("differ trial: Z", "Did you mean differs"),
        ("selected T", "no variable T"),
        ("selected S=1", "takes only names"),
        ("selected S; latent S", "indicator S is latent"),
        ("missing Y: R_Y", "Did you mean RY"),
        ("missing Y:", "one indicator"),
        ("missing Y: RY; missing Y: S", "already has the indicator RY"),
        ("missing Y: Y", "also has gaps"),
        ("missing Y: RY; latent Y", "Y is latent"),
    ],
)
def test_a_faulty_statement_is_refused_at_its_place(statements, message):
    with pytest.raises(InputError, match=message) as caught:
        ctfcalc.parse_graph(f"{EDGES}; {statements}")
    assert caught.value.offset > len(EDGES)


def test_an_indicator_is_binary():
    with pytest.raises(InputError, match="S is an indicator"):
        ctfcalc.identify("P(y_x)", MARKED, domains={"S": [0, 1, 2]})
