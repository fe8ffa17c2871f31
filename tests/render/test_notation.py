"""Formulas in the papers' notation, as text and as LaTeX."""

import pytest

from ctfcalc import api
from ctfcalc.errors import InputError
from ctfcalc.render.formats import render

GRAPH = api.parse_graph('Z -> X -> W -> Y; X -> Y; age -> qsmk -> wt; X1; "blood pressure"; A; a')


def shown(text, format="text", **style):
    return render(api.as_formula(text, GRAPH), format, **style)


@pytest.mark.parametrize(
    ("query", "text", "latex"),
    [
        ("P(y_x | x')", "P(y_x | x')", r"P(y_{x} \mid x')"),
        ("P(Y[X=1]=1 | X=0)", "P(Y_{X=1} = 1 | X = 0)", r"P(Y_{X{=}1} = 1 \mid X = 0)"),
        ("P(y'_{x', W_x})", "P(y'_{x',W_x})", "P(y'_{x', W_{x}})"),
        ("P(Y[X=x0]=y1)", "P(Y_{x_0} = y_1)", "P(Y_{x_{0}} = y_{1})"),
        ("P(Y[X=x*]=y)", "P(y_{x*})", "P(y_{x^{*}})"),
        ("E(Y[X=x] | Z=high)", "E[Y_x | Z = high]", r"E[Y_{x} \mid Z = \mathrm{high}]"),
        ("P(wt=wt_ | age=age_)", "P(wt | age)", r"P(\mathrm{wt} \mid \mathrm{age})"),
        ('P("blood pressure"="a, b")', 'P("blood pressure" = "a, b")', r"P(\text{blood pressure} = \text{a, b})"),
        ("P(wt[qsmk=qsmk[]]=1)", "P(wt_{qsmk[]} = 1)", r"P(\mathrm{wt}_{\mathrm{qsmk}[]} = 1)"),
    ],
)
def test_terms(query, text, latex):
    assert (shown(query), shown(query, "latex")) == (text, latex)


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("sum[z](P(y | z) * P(z))", "Σ_z P(y | z) P(z)"),
        ("sum[z](P(y | z)) * P(x)", "(Σ_z P(y | z)) P(x)"),
        ("sum[z](P(y | z) - P(z))", "Σ_z (P(y | z) - P(z))"),
        ("P(x) - (P(y) - P(z))", "P(x) - (P(y) - P(z))"),
        ("P(x) * (P(y) + P(z))", "P(x) (P(y) + P(z))"),
        ("P(x) / (P(y) * P(z))", "P(x) / [P(y) P(z)]"),
        ("(P(x) / P(y)) * P(z)", "(P(x) / P(y)) P(z)"),
        ("sum[z](P(y, z)) / P(x)", "[Σ_z P(y, z)] / P(x)"),
        ("(P(x) + P(y))**2", "(P(x) + P(y))^2"),
        ("-P(x) + 2 * P(y)", "-P(x) + 2 P(y)"),
    ],
)
def test_brackets_keep_the_meaning(formula, text):
    assert shown(formula) == text


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("P(A=a', a=a'')", "P(A = a', a = a'')"),
        ("P(X=x1 | X1=x1)", "P(X = x1 | X1 = x1)"),
        ("P(X=x0) + P(X=x_0)", "P(X = x0) + P(X = x_0)"),
        ("P(X=x | Z=x)", "P(X = x | Z = x)"),
    ],
)
def test_a_value_stands_alone_only_if_it_has_one_reading(formula, text):
    assert shown(formula) == text


@pytest.mark.parametrize(
    ("notation", "query", "text"),
    [
        ("Y(x)", "P(Y[X=1]=1, y_x)", "P(Y(X=1) = 1, y(x))"),
        ("superscript", "P(y'_x)", "P(y'^x)"),
        ("do", "P(y_x | z_x)", "P(y | do(x), z)"),
        ("do", "E(Y[X=1])", "E[Y | do(X = 1)]"),
        ("do", "P(y_x | z)", "P(y_x | z)"),
        ("do", "P(y_{W_x})", "P(y_{W_x})"),
    ],
)
def test_notations(notation, query, text):
    assert shown(query, notation=notation) == text


def test_symbols_rename_variables_and_their_values():
    symbols = {"qsmk": "T", "wt": "Theta", "age": "L_1"}
    query = "P(wt[qsmk=qsmk']=wt_ | age=age_, qsmk=1)"
    assert shown(query, symbols=symbols) == "P(θ_{t'} | l_1, T = 1)"
    assert shown(query, "latex", symbols=symbols) == r"P({\theta}_{t'} \mid l_{1}, T = 1)"


@pytest.mark.parametrize("symbols", [{"X": r"\input"}, {"X": "a}b"}, {"X": ""}, {"X": "Y"}, {"X": "T", "Y": "T"}])
def test_a_symbol_that_is_markup_or_ambiguous_is_refused(symbols):
    with pytest.raises(InputError):
        shown("P(y_x)", symbols=symbols)


def test_ascii_text():
    assert shown("sum[z](P(y | z) * P(z))", ascii=True) == "sum_z P(y | z) P(z)"
