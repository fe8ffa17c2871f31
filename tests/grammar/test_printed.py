"""What the product prints, it reads."""

from contextlib import suppress

import pytest

import ctfcalc
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import parse_query, parse_statement
from ctfcalc.render import text
from ctfcalc.render.latex import math
from ctfcalc.render.notation import Notation
from ctfcalc.render.style import NOTATIONS, Style
from ctfcalc.terms.algebra import equal
from ctfcalc.terms.formula import free_values, terms_in
from ctfcalc.terms.keys import key
from tests.support import generators
from tests.support.strategies import for_all

GRAPH = ctfcalc.parse_graph("Z -> X -> W -> Y; Z -> Y; X -> Y; L0 -> A0 -> L1 -> A_1 -> Y; Age -> Y; differs trial: Z")


def printings(formula, graph):
    for notation in NOTATIONS:
        yield text.spell(Notation(Style(notation), [formula]).box(formula))
        yield text.spell(Notation(Style(notation, ascii=True), [formula]).box(formula), text.ASCII_SIGNS)
        yield math.spell(Notation(Style(notation), [formula], order=graph.variables).box(formula))


def assert_read_back(formula, graph):
    for printed in [str(formula), *printings(formula, graph)]:
        read = parse_query(printed, graph, chosen={"g": "X", "d": "X"}).formula
        assert key(read) == key(formula) or equal(read, formula) or agree(read, formula, graph), printed


def agree(one, other, graph):
    """Whether a sum that the reader places differently has the same value."""
    model, values = ctfcalc.random_model(graph.settled_part), dict.fromkeys(free_values(one), 0)
    values |= {("", f"{name}({cell})"): cell[0] for name in "gd" for cell in ("0", "1")}
    return model.evaluate(one, values) == model.evaluate(other, values)


def drawn_query(rng):
    graph = generators.graph(rng, 3, 5)
    return graph, generators.query(rng, graph.variables)


@for_all(15, drawn_query)
def test_every_line_of_a_derivation_is_read_in_each_notation(graph, query, rng):
    lines = [query]
    with suppress(InputError):
        if derivation := ctfcalc.identify(query, graph, "all", try_binary=False).derivation:
            lines += [derivation.estimand, *(step.after for step in derivation.steps[:3])]
    for line in filter(terms_in, lines):
        assert_read_back(line, graph)


@pytest.mark.parametrize(
    "query",
    [
        "sum[y](y * (P(y_x) - P(y))) / (1 - P(X=1))**2 - 1/2 * E(Y[X=x*, W=W[X=x']])",
        "sum[z](P(z)) * sum[w](P(w | z')) + sum[z](P(y | z) / P(z))",
        "P(Y[A0=a0, A_1=a_1]=y, L1[A0=a0']=l1 | L0=l0)",
        "P(Y[X=x_1]=y_0', Y[X=x_0]=y_1)",
        'P@trial(Y=high | do(X=-1), Age="over 50")',
        "beta * P(Y[X=1] > Y[X=0] | Age >= 50)",
        "E(Y[A0 ~ pi_1(L0), A_1 ~ q(A0, L1)])",
    ],
)
def test_indexes_marks_and_functions_are_read_in_each_notation(query):
    assert_read_back(parse_query(query, GRAPH).formula, GRAPH)


@pytest.mark.parametrize("query", ["P(Y[X=g(Z)]=y)", "E(Y[X=d(X)])", "sum[z](P(y | X=g(z), z) * P(z))"])
def test_a_rule_that_is_written_in_place_is_read(query):
    graph = ctfcalc.parse_graph("Z -> X -> Y; Z -> Y")
    assert_read_back(parse_query(query, graph).formula, graph)


@pytest.mark.parametrize(
    ("paper", "plain"),
    [
        (r"$\sum_z \Pr\left(Y=y \mid X=x, Z=z\right)\,\Pr(Z=z)$", "sum[z](P(y | x, z) * P(z))"),
        (r"\mathbb{E}\left[Y^{x=1} - Y^{x=0} \,\middle|\, X=1\right]", "ETT(X, Y)"),
        (r"\frac{P(y \mid \operatorname{do}(x))}{P(y)}", "P(y_x) / P(y)"),
        (r"E\{Y^{a_0, a_1} \mid L_0 \geq 2\}", "E(Y[A0=a0, A_1=a_1] | L0 >= 2)"),
        ("Σ_z [E[Y | x, z] - E[Y | z]] P(z) + P(y)", "sum[z]((E(Y | x, z) - E(Y | z)) * P(z)) + P(y)"),
        ("P(Y = y'_0, x*_1)", "P(Y=y_0', X=x_1*)"),
        (r"&= \sum_{z} P(y \mid z)\, P(z) && \text{Chain rule} \\*", "sum[z](P(y | z) * P(z))"),
        ("\\begin{align*}\n&P(y) \\\\*\n&\\qquad {}- P(x)\n\\end{align*}", "P(y) - P(x)"),
        (r"\text{ATE}{(}X\text{: 0} \to \text{1}, Y{)}", "ATE(X, Y)"),
        ("P(L_{1[a_0]} = 1)", "P(L1[A0=a0]=1)"),
    ],
)
def test_a_papers_notation_is_read(paper, plain):
    assert key(parse_query(paper, GRAPH).formula) == key(parse_query(plain, GRAPH).formula)


@pytest.mark.parametrize("statement", [r"Y^{x} \mathrel{\perp\!\!\!\perp} X \mid Z", "Y(x) ⊥ X | Z"])
def test_a_printed_statement_is_read(statement):
    assert parse_statement(statement, GRAPH) == parse_statement("Y_x _||_ X | Z", GRAPH)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (r"P(\bar{a})", r"\bar has no meaning"),
        ("E[Y^{1}]", "a power or a setting"),
        ("P(y_{g(z)})", "which variable g sets"),
        (r"\frac{P(y)}{P(x)", "not closed"),
        ("P(Y(1)=1)", "has no variable"),
    ],
)
def test_what_is_ambiguous_is_refused(bad, cause):
    with pytest.raises(InputError) as refusal:
        parse_query(bad, GRAPH)
    assert cause in refusal.value.cause


def test_an_error_points_into_the_latex():
    with pytest.raises(InputError) as refusal:
        parse_query(written := r"\sum_{z} P(y \mid z, Q=1)", GRAPH)
    assert written[refusal.value.offset] == "Q" and "--symbol" in refusal.value.fix
