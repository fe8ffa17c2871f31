"""Formulas as sympy expressions."""

import copy
import pickle
from itertools import permutations

import pytest
import sympy
from hypothesis import assume, given, settings

from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.models.random import random_model
from ctfcalc.terms.symbolic import Expectation, Probability, Summation, Unevaluated, ValueSymbol, from_sympy, to_sympy
from tests.support.awkward_formulas import QUICK, formulas

GRAPH = parse_graph("Z -> X -> Y; Z -> Y")
MIXED = "P(Z=1) * sum[z](P(Y=1 | X=1, z) * P(z))**2 / P(X=0) - 2 * sum[y](y * P(y_{X=0})) + E(Y) / 3"


def parse(text, graph=GRAPH):
    return to_sympy(parse_query(text, graph, {"Q1"}).formula)


@settings(QUICK, max_examples=100)
@given(formulas)
def test_text_and_pickles_give_an_equal_expression(formula):
    expression = to_sympy(formula)
    assume(not expression.has(sympy.zoo, sympy.nan))
    assert parse(str(expression), None) == expression
    assert to_sympy(from_sympy(expression)) == expression
    assert pickle.loads(pickle.dumps(expression)) == copy.deepcopy(expression) == expression


def test_max_and_min_are_read_as_sympy_prints_them():
    expression = parse("max(P(y) - P(x), 0) - 2 * min(P(y | x), P(z))")
    assert "Max(" in str(expression) and parse(str(expression)) == parse(str(expression), None) == expression


def test_arithmetic_cancels_in_any_order():
    atoms = [parse(text) for text in ("P(y_{X[]})", "P(y_x)", "sum[z](P(z))", "sum[x](P(x))", "E(Y)")]
    assert len({sympy.Mul(*order) + sympy.Add(*order) for order in permutations(atoms)}) == 1
    assert parse("P(y) * P(x) / P(x) - P(Y=y)") == 0


def test_sums_are_equal_up_to_their_names_and_order():
    assert parse("sum[a](P(y | Z=a) * P(Z=a))") == parse("sum[z](P(z) * P(y | z))")
    assert parse("sum[z](P(z, z'))") != parse("sum[z'](P(z, z'))")
    assert Summation(parse("P(y | z) * P(z)"), ValueSymbol("Z", "z")) == parse("sum[z](P(z) * P(y | z))")


def test_a_printed_sum_shadows_no_name():
    assert str(parse("sum[z](P(z) * sum[z](P(y | z)))")) == "sum[z](P(Z=z) * sum[z'](P(Y=y | Z=z')))"


def test_atoms_sees_inside_sums():
    expression = parse("E(Y) * sum[z](P(y | z) * sum[x](P(x, z)))")
    assert expression.atoms(Probability) == {parse("P(y | z)"), parse("P(x, z)")}
    assert expression.atoms(Expectation) == {parse("E(Y)")}


@pytest.mark.parametrize("replace", [lambda e, old, new: e.subs(old, new), lambda e, old, new: e.xreplace({old: new})])
def test_substitution_captures_nothing(replace):
    expression = parse("P(z) * sum[z](P(z) * P(y))")
    assert replace(expression, parse("P(y)"), parse("P(x | z)")) == parse("P(z) * sum[a](P(Z=a) * P(x | z))")
    assert replace(expression, parse("P(z)"), 2) == parse("2 * sum[z](P(z) * P(y))")


def test_substituting_a_value():
    expression = parse("P(z) * sum[z'](P(y_z | z'))")
    assert expression.subs(ValueSymbol("Z", "z"), 1) == parse("P(Z=1) * sum[z](P(Y[Z=1]=y | z))")
    assert expression.subs(ValueSymbol("Z", "z"), ValueSymbol("Z", "z'")) == parse("P(z') * sum[z](P(y_z' | z))")
    assert parse("y * P(y)").subs(ValueSymbol("Y", "y"), 2) == parse("2 * P(Y=2)")


@pytest.mark.parametrize("change", [sympy.simplify, sympy.expand, sympy.factor, sympy.together, sympy.cancel])
def test_sympy_keeps_the_meaning(change):
    model = random_model(GRAPH, 2, 0)
    assert model.evaluate(from_sympy(change(parse(MIXED)))) == model.evaluate(parse_query(MIXED, GRAPH).formula)


def test_unevaluated_does_not_cancel():
    formula = parse_query("P(y | x, x') - P(y | x, x')", GRAPH).formula
    assert from_sympy(Unevaluated(formula)) == parse_query(str(Unevaluated(formula)), GRAPH).formula == formula
    assert str(2 * Unevaluated(formula)) == f"2*({formula})"


def test_display():
    assert sympy.latex(parse("sum[z](P(z))")) == r"\sum_{z} P(z)"
    assert sympy.latex(parse("P(z) * sum[z](P(z))")) == r"P(z) \left(\sum_{z} P(z)\right)"
    assert parse("P(y_x)")._repr_latex_() == r"$\displaystyle P(y_{x})$"
    assert sympy.pretty(parse("P(y)")) == "P(Y=y)"


def test_numbers_are_exact_and_other_things_are_refused():
    assert str(from_sympy(0.1 * parse("P(y)"))) == "(1/10) * P(Y=y)"
    for foreign in (sympy.Symbol("a"), sympy.sqrt(parse("P(y)")), parse("P(y)") / 0, sympy.oo, float("nan"), [1], True):
        with pytest.raises(InputError):
            from_sympy(foreign)


def read(text):
    return to_sympy(parse_query(text, None).formula)


@pytest.mark.parametrize(
    "replace", [lambda whole, rule: whole.xreplace(rule), lambda whole, rule: whole.subs(rule, simultaneous=True)]
)
def test_values_and_terms_are_replaced_at_once(replace):
    y, a, b = ValueSymbol("Y", "y"), ValueSymbol("X", "a"), ValueSymbol("X", "b")
    assert replace(read("value(Y=y) * P(Y=y)"), {y: 1}) == read("P(Y=1)")
    for text in ("P(Y[X={0}]=y | X={1})", "value(X={0}) * sum[z](value(X={1}) * P(Y[X={0}]=y, Z=z))"):
        assert replace(read(text.format("a", "b")), {a: b, b: a}) == read(text.format("b", "a"))
    one, other, text = read("P(X=a)"), read("P(X=b)"), "P(X={}) * sum[z](P(X={}) * P(Z=z))"
    assert replace(read(text.format("a", "b")), {one: other, other: one}) == read(text.format("b", "a"))
    for new in (ValueSymbol("X", "x"), sympy.Symbol("x")):
        assert replace(read("sum[x](P(Y[X=a]=y, X=x))"), {a: new}) == read("sum[b](P(Y[X=x]=y, X=b))")
