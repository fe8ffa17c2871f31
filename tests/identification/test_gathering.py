"""Estimands are simplified across terms, and so end in the formulas that their sources give."""

import pytest

import ctfcalc
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.render.formats import render
from ctfcalc.terms.keys import key
from tests.support import generators
from tests.support.generators import agree
from tests.support.strategies import assume, for_all

MEDIATION = "A -> M -> Y; A -> Y"
COVARIATES = f"{MEDIATION}; C -> A; C -> M; C -> Y"
FAIRNESS = "X <-> Z; Z -> W; Z -> Y; X -> W -> Y; X -> Y"
RISING = {"domains": "binary", "monotonic": "X -> Y"}
INSTRUMENT = "Z -> X -> Y; X <-> Y"
LATE = "E(Y[X=1] - Y[X=0] | X[Z=1]=1, X[Z=0]=0)"
UPTAKE = "P(X=1 | Z=1) - P(X=1 | Z=0)"
WALD = f"(E(Y | Z=1) - E(Y | Z=0)) / ({UPTAKE})"
EXCESS = "(P(Y=1 | X=1) - P(Y=1 | X=0))"


def assert_every_law_is_shown(answer):
    text = answer.text(width=1000)
    assert [step for step in answer.derivation if step.rule != "algebra" and step.rule.heading not in text] == []


@pytest.mark.parametrize(
    ("query", "graph", "options", "expected"),
    [
        ("NDE(A, Y, M)", COVARIATES, {}, "sum[c, m]((E(Y | A=1, c, m) - E(Y | A=0, c, m)) * P(m | A=0, c) * P(c))"),
        ("NIE(A, Y, M)", COVARIATES, {}, "sum[c, m](E(Y | A=0, c, m) * (P(m | A=1, c) - P(m | A=0, c)) * P(c))"),
        (
            "E(Y[A=1] - Y[A=1, M[A=0]] - Y[A=0, M[A=1]] + Y[A=0])",
            MEDIATION,
            {},
            "sum[m]((E(Y | A=1, m) - E(Y | A=0, m)) * (P(m | A=1) - P(m | A=0)))",
        ),
        ("CtfSE(X, Y)", FAIRNESS, {}, "sum[z](E(Y | X=0, z) * (P(z | X=1) - P(z | X=0)))"),
        (LATE, INSTRUMENT, {"domains": {"X": [0, 1], "Z": [0, 1]}, "monotonic": "Z -> X"}, WALD),
        ("PN(X, Y)", "X -> Y", RISING, f"{EXCESS} / P(Y=1 | X=1)"),
        ("PS(X, Y)", "X -> Y", RISING, f"{EXCESS} / P(Y=0 | X=0)"),
    ],
)
def test_the_estimand_is_the_published_formula(query, graph, options, expected):
    answer = ctfcalc.identify(query, graph, **options)
    assert key(answer.formula) == key(parse_query(expected, answer.graph).formula)
    assert ctfcalc.check(render(answer, "ctf"))
    assert_every_law_is_shown(answer)


def test_terms_from_different_experiments_are_left_apart():
    answer = ctfcalc.identify("NDE(A, Y, M)", f"{MEDIATION}; A <-> M", ["obs", "do(A)"])
    assert len(answer.derivation) == 3 and str(answer.formula).endswith(" - E(Y[A=0])")


def test_the_wald_ratio_is_checked_and_its_denominator_is_a_stated_assumption():
    header, stated = f"graph {{ {INSTRUMENT} }}; binary X, Z", "P(X = 1 | Z = 1) - P(X = 1 | Z = 0) is not 0."
    file = f"{header}; monotonic Z -> X\n{LATE} = {WALD}"
    assert ctfcalc.check(file) and stated in ctfcalc.check(file).text() and stated in ctfcalc.run(file)[0].text()
    assert len(ctfcalc.run(file)[0].text().splitlines()) <= 45
    assert ctfcalc.check(f"{header}\n{LATE} = {WALD}").verdict == "wrong"
    assert ctfcalc.check(file.replace("E(Y | Z=0)", "E(Y)")).verdict == "wrong"


@pytest.mark.parametrize(
    ("divisor", "verdict"), [(UPTAKE, "correct"), ("E(Y)", "correct"), ("P(X=1 | Z=1) - P(X[Z=1]=1)", "wrong")]
)
def test_a_line_may_divide_by_what_can_be_other_than_zero(divisor, verdict):
    report = ctfcalc.check(f"graph {{ {INSTRUMENT} }}\nP(Y=1) = P(Y=1) * ({divisor}) / ({divisor})")
    assert report.verdict == verdict and bool(report.derivations[0].problem.nonzero) == bool(report)


def contrast(rng):
    drawn = generators.graph(rng, 3, 4)
    x, m, y = sorted(rng.sample(drawn.variables, 3))
    graph = Graph(drawn.variables, tuple(dict.fromkeys([*drawn.edges, Edge(x, "->", m), Edge(m, "->", y)])))
    effects = [f"{name}({x}, {y}, {m})" for name in ("NDE", "NIE", "CtfDE", "CtfIE")]
    effects += [f"{name}({x}, {y})" for name in ("ETT", "CtfSE", "PN", "PS")]
    late = f"E({y}[{m}=1] - {y}[{m}=0] | {m}[{x}=1]=1, {m}[{x}=0]=0)"
    return graph, rng.choice([*effects, late, " / ".join(rng.sample(effects[:6], 2))]), (x, rng.choice([m, y]))


@for_all(20, contrast)
def test_a_gathered_estimand_has_the_value_of_its_query(graph, query, pair, rng):
    answer = ctfcalc.identify(query, graph, domains="binary", monotonic=" -> ".join(pair))
    assume(answer.verdict == "identified")
    model = ctfcalc.random_model(graph, 2, rng.randrange(1000), monotonic=[pair])
    assert agree(answer.query, answer.formula, model, rng)
    assert_every_law_is_shown(answer)
    assert ctfcalc.check(render(answer, "ctf"))
