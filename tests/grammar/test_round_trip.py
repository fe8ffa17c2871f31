"""Printing and parsing back is the identity, whatever the names."""

from fractions import Fraction
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import parse_query, parse_statement
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.graphs.graph import Graph, edge
from ctfcalc.terms import formula as f
from ctfcalc.terms.events import Event, Statement, walk
from ctfcalc.terms.names import is_number
from ctfcalc.terms.values import normal_value

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
HOSTILE = ["X", "x", "x'", "x*", "x*'", "y_x", "P", "E", "do", "sum", "value", "o", "latent", "_", "1", "-2.5", "a b"]
HOSTILE += ["a.b", '"', "\\", "#", "_||_", "a\nb", "é", "शिक्षा", "x′", "²", "]"]
names = st.sampled_from(HOSTILE[:3]) | st.sampled_from(HOSTILE) | st.text(min_size=1, max_size=3)
values = names.map(normal_value).filter(bool)
pairs = st.tuples(names, values.filter(lambda value: not is_number(value)))


def _worlds(inner):
    settings = st.builds(Event, names, st.just(()), values) | st.builds(Event, names, inner, st.just(""))
    return st.lists(settings, max_size=2, unique_by=lambda event: event.variable).map(lambda each: tuple(sorted(each)))


worlds = st.recursive(st.just(()), _worlds, max_leaves=3)
counterfactuals = st.builds(Event, names, worlds, st.just(""))
events = st.builds(Event, names, worlds, values)
terms = st.builds(
    f.term, st.lists(events, min_size=1, max_size=2) | st.tuples(counterfactuals), st.lists(events, max_size=1)
)
numbers = st.sampled_from([-2, -1, Fraction(-1, 2), Fraction(2, 3), 1, 3]).map(
    lambda number: f.Number(Fraction(number))
)
leaves = terms | numbers | pairs.map(lambda pair: f.Value(*pair)) | st.builds(f.Part, st.just("Q1"), st.tuples(pairs))


@st.composite
def _sums(draw, inner):
    body = draw(inner)
    free = sorted(pair for pair in f.free_values(body) if not is_number(pair[1]))
    return f.summation(draw(st.sets(st.sampled_from(free) | pairs if free else pairs, min_size=1, max_size=2)), body)


def _compounds(inner):
    several = st.lists(inner, min_size=2, max_size=3)
    not_number = inner.filter(lambda formula: not isinstance(formula, f.Number))
    ratios = st.builds(f.ratio, inner, not_number) | st.builds(f.ratio, not_number, inner)
    return (
        several.map(f.product) | several.map(f.addition) | ratios | st.builds(f.power, inner, st.just(2)) | _sums(inner)
    )


formulas = st.recursive(leaves, _compounds, max_leaves=6)


@QUICK
@given(formulas)
def test_formulas(formula):
    graph = Graph(tuple({"X", *HOSTILE, *(event.variable for event in _everything(formula))}))
    assert parse_query(str(formula), None, {"Q1"}).formula == formula
    assert parse_query(str(formula), graph, {"Q1"}).formula == formula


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
