"""Printing and parsing back is the identity, whatever the names."""

from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import parse_query, parse_statement
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.grammar.vocabulary import unambiguous
from ctfcalc.graphs.graph import Graph, edge
from ctfcalc.terms import formula as f
from ctfcalc.terms.events import Event, Statement, walk
from tests.support.awkward_formulas import HOSTILE, QUICK, counterfactuals, events, formulas, names


@QUICK
@given(formulas)
def test_formulas(formula):
    graph = Graph(tuple({"X", *HOSTILE, *(event.variable for event in _everything(formula))}))
    assert parse_query(str(formula), None, {"Q1"}).formula == formula
    assert parse_query(unambiguous(str(formula), graph), graph, {"Q1"}).formula == formula


def _everything(formula):
    yield from walk(f.events_in(formula))
    for inner in f.subformulas(formula):
        yield from (Event(variable) for variable, _ in f.free_values(inner).union(getattr(inner, "names", ())))


@settings(QUICK, max_examples=40)
@given(counterfactuals, counterfactuals, st.lists(counterfactuals | events, max_size=1))
def test_statements(left, right, conditions):
    statement = Statement((left,), (right,), tuple(conditions))
    assert parse_statement(str(statement), None) == statement


@st.composite
def graphs(draw):
    variables = draw(st.lists(names, min_size=3, max_size=5, unique_by=str.casefold))
    kinds = st.sampled_from(["", "->", "<->", "--", "o->", "<-o", "o-o"])
    edges = [edge(a, kind, b) for a, b in combinations(variables, 2) if (kind := draw(kinds))]
    a, b, c = sorted(variables[:3])
    latent, unsure = (draw(st.frozensets(st.sampled_from(each))) for each in (variables, [(a, b, c), (b, a, c)]))
    return Graph(tuple(variables), tuple(edges), latent, draw(st.sampled_from(["", "cpdag", "pag"])), unsure)


@QUICK
@given(graphs())
def test_graphs(graph):
    assert parse_graph(str(graph)) == graph


def _outcome(text):
    try:
        graph = parse_graph(text)
    except InputError as error:
        return error.cause
    return graph.variables, graph.edges


STATEMENTS = st.lists(st.sampled_from(["A", "o", " o", "é1 ", "latent", "7"]), min_size=1, max_size=3).flatmap(
    lambda chain: st.sampled_from(["->", " -> ", "<->", " "]).map(lambda arrow: arrow.join(chain))
)


@QUICK
@given(st.lists(STATEMENTS, min_size=1, max_size=3), st.sampled_from([";", "\n", " ;\r\n"]))
def test_the_short_cut_for_plain_graphs_agrees_with_the_grammar(statements, separator):
    text = separator.join(statements)
    assert _outcome(text) == _outcome(text + "\n# a comment needs the grammar")
