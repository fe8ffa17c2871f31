"""Inequalities in `check`, and what the kernel refuses."""

import pytest

from ctfcalc import InputError, check, identify, random_model
from ctfcalc.calculus.kernel import inequality, proof
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.inputs import as_graph, as_premises, as_problem, as_query
from ctfcalc.terms.formula import ZERO
from tests.support.strategies import results_of

BOW, IV = "graph { X -> Y; X <-> Y }\n", "graph { Z -> X -> Y; X <-> Y }\nbinary\n"


@pytest.mark.parametrize(
    "text",
    [
        BOW + "P(y_x) >= P(x, y)",
        BOW + "P(x, y) <= P(y_x) ≤ 1",
        BOW + "P(y_x)\n  <= P(x, y) + 1 - P(x)",
        BOW + "P(y_x) >= P(y_x, x) = P(y, x) >= 0",
        BOW + "binary\nPNS(X, Y) >= max(0, P(Y=1) - P(Y[X=0]=1))",
        BOW + "binary\nPN(X, Y) <= min(1, P(Y[X=0]=0) / P(X=1, Y=1))",
        BOW + "binary\nmonotonic X -> Y\nATE(X, Y) >= 0",
        IV + "ATE(X, Y) >= P(X=1, Y=1 | Z=1) + P(X=0, Y=0 | Z=0) - 1",
        IV + "P(X=0, Y=0 | Z=0) + P(X=0, Y=1 | Z=1) <= 1",
    ],
)
def test_a_true_inequality_is_accepted(text):
    report = check(text)
    assert report and report.derivations and ("≥" in report.text() or "≤" in report.text())


@pytest.mark.parametrize(
    "text",
    [
        BOW + "P(y_x) >= P(y | x)",
        BOW + "P(y_x) <= P(x, y)",
        BOW + "binary\nATE(X, Y) >= 0",
        BOW + "binary\nPNS(X, Y) >= max(0, P(Y=1) - P(Y[X=1]=1))",
        IV + "ATE(X, Y) >= P(X=1, Y=1 | Z=1) + P(X=0, Y=0 | Z=0) - 0.9",
        IV.replace("Y }", "Y; Z -> Y }") + "P(X=0, Y=0 | Z=0) + P(X=0, Y=1 | Z=1) <= 1",
    ],
)
def test_a_false_inequality_gets_a_model(text):
    (fault,) = check(text).faults
    first, second = fault.counterexample.values
    assert fault.verdict == "wrong" and (first < second) == (fault.relation == ">=")


def test_max_is_no_query():
    with pytest.raises(InputError, match="belong in a bound"):
        identify("max(P(y_x), 0)", "X -> Y")


def formulas(*texts, monotonic=None):
    graph = as_graph("X -> Y; X <-> Y")
    read = [as_query(text, graph).formula for text in texts]
    return as_problem(read[0], graph, as_premises(graph, None, "binary", monotonic)), *read


@pytest.mark.parametrize(
    ("larger", "smaller", "reversal"),
    [
        ("P(X=1, Y=1)", "P(Y=1)", None),
        ("P(Y=1 | X=1)", "P(Y=1 | X=0)", None),
        ("E(Y)", "1", None),
        ("P(Y[X=1]=1)", "P(Y[X=0]=1)", "P(Y[X=0]=1, Y[X=1]=0)"),
    ],
)
def test_the_kernel_refuses_a_slack_that_may_be_negative(larger, smaller, reversal):
    problem, *sides = formulas(*filter(None, [larger, smaller, reversal]))
    start = inequality.gap(*sides[:2], sides[2:])
    with pytest.raises(InvalidStep):
        inequality.by_slack(proof.by_steps(problem, start, (), start), *sides[:2], sides[2:])


def test_only_the_kernel_makes_an_inequality_and_only_from_the_difference():
    problem, one, other = formulas("P(X=1)", "P(Y=1)")
    same = proof.by_steps(problem, one, (), one)
    with pytest.raises(InvalidStep):
        inequality.by_slack(same, one, other)
    with pytest.raises(TypeError):
        inequality.Inequality(None, one, ZERO, same)


def shapes(rng):
    form = "A"
    for _ in range(rng.randint(1, 3)):
        inner = rng.choice(["A", "B", "P(X=0)", "(P(X=1) - 0.5)", "(0 - 2)", "3"])
        outer = rng.choice(
            ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "max({}, {})", "min({}, {})", "({} - {})**2"]
        )
        form = outer.format(*rng.sample([form, inner], 2))
    ends = [rng.choice(each) for each in (["P(X=1, Y=1)", "P(Y=1)", "1"], ["P(X=0, Y=0)", "P(Y=0)", "1"])]
    return (
        form.replace("A", "P(Y=1)").replace("B", "P(Y=0)"),
        form.replace("A", ends[0]).replace("B", ends[1]),
        rng.random() < 0.5,
    )


def is_accepted(*case):
    problem, formula, bound, *terms = formulas(*case[:2], "P(Y=1)", "P(X=1, Y=1)", "P(Y=0)", "P(X=0, Y=0)", "1")
    facts = []
    for a, b in (0, 1), (2, 3), (4, 0), (4, 2):
        start = inequality.gap(terms[a], terms[b])
        facts.append(inequality.by_slack(proof.by_steps(problem, start, (), start), terms[a], terms[b]))
    try:
        found = inequality.by_parts(proof.by_steps(problem, formula, (), formula), facts, bound, case[2], tidied=False)
        for model in (random_model("X -> Y; X <-> Y", seed=seed) for seed in range(4)):
            assert model.evaluate(found.larger) >= model.evaluate(found.smaller)
    except (InvalidStep, ZeroDivisionError):
        return False
    return formula != bound


def test_what_the_kernel_concludes_from_parts_holds_in_models():
    assert sum(results_of(is_accepted, shapes, 200)) > 12
