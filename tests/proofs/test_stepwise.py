"""The public rules, applied one step at a time."""

import subprocess
import sys

import pytest

import ctfcalc
from ctfcalc import calculus as c
from ctfcalc.calculus.kernel.rules import RULES

BACK_DOOR = "Z -> X -> Y; Z -> Y"
FRONT_DOOR = "X -> Z -> Y; X <-> Y"
MEDIATION = "X -> W -> Y; X -> Y; X <-> W"


def test_the_papers_first_example():
    d = c.by_conditioning(c.start("P(y_x | x')", BACK_DOOR), "Z")
    d = c.by_exclusion(d, to="P(y_x | z_x, x')")
    d = c.by_consistency(d, add="z")
    d = c.by_exclusion(d, drop="X")
    d = c.by_independence(d, drop="x'", add="x")
    assert not d.is_complete
    d = c.by_consistency(d)
    assert d.is_complete and len(d) == 6
    assert d.expression == ctfcalc.parse("sum[z](P(y | z, x) * P(z | x'))", BACK_DOOR)
    assert "Rule 2" in str(d) and "align" in d.latex()


def test_the_papers_second_example():
    d = c.by_chain_rule(c.by_unnesting(c.start("P(y_{x', W_x})", MEDIATION, ["obs", "do(X)"])), "W")
    d = c.by_consistency(c.by_independence(d, drop="w_x", add="w, x'"))
    assert d.is_complete and d.expression == ctfcalc.parse("sum[w](P(y | w, x') * P(w_x))", MEDIATION)


def test_the_front_door_by_pearls_rules():
    d = c.by_conditioning(c.start("P(y | do(x))", FRONT_DOOR), "Z[X=x]")
    for wanted in ("P(z | x)", "P(y | do(x, z))", "P(y | do(z))"):
        d = c.by_do_calculus(d, wanted)
    d = c.by_conditioning(d, "X[Z=z]")
    d = c.by_do_calculus(c.by_do_calculus(d, "P(y | x', z)", rule=2), "P(x')", rule=3)
    assert d.is_complete and d.expression == ctfcalc.identify("P(y | do(x))", FRONT_DOOR).estimand


def test_the_front_door_by_the_numbers_of_pearls_rules():
    """Pearl 1995, section 4.3."""
    d = c.by_conditioning(c.start("P(y | do(x))", FRONT_DOOR), "Z")
    for rule, line in ((2, "P(y | do(x), z)"), (2, "P(y | do(x, z))"), (3, "P(y | do(z))")):
        d = c.by_do_calculus(d, rule=rule)
        assert d.expression == ctfcalc.parse(f"sum[z]({line} P(z | x))", FRONT_DOOR)
    d = c.by_do_calculus(c.by_do_calculus(c.by_conditioning(d, "X"), rule=2), rule=3)
    assert d.is_complete and d.expression == ctfcalc.identify("P(y | do(x))", FRONT_DOOR).estimand
    assert "P(y | do(x))" in str(d) and "do(" not in d.text(notation="Y_x")


@pytest.mark.parametrize(
    ("query", "step", "result"),
    [
        ("P(y, z)", c.by_chain_rule, "P(y | z) * P(z)"),
        ("P(y | z) * P(z)", c.by_chain_rule, "P(y, z)"),
        ("P(y | do(x))", lambda d: c.by_conditioning(d, "Z"), "sum[z](P(y_x | z_x) P(z_x))"),
        ("P(y | do(x))", lambda d: c.by_conditioning(d, "Z[]"), "sum[z](P(y_x | z) P(z))"),
        ("P(y | do(x))", lambda d: c.by_conditioning(d, "X"), "sum[x'](P(y_x | x') P(x'))"),
        ("P(y | do(x))", lambda d: c.by_marginalisation(d, "Z"), "sum[z](P(y_x, z_x))"),
        ("P(y_x)", lambda d: c.by_conditioning(d, "Z"), "sum[z](P(y_x | z) P(z))"),
        ("E(Y | do(x), z)", lambda d: c.by_do_calculus(d, rule=2), "E(Y | x, z)"),
        ("P(y | do(x), z)", lambda d: c.by_do_calculus(d, rule=2, add="Z"), "P(y | do(x, z))"),
        ("P(y | do(x, z))", lambda d: c.by_do_calculus(d, rule=2, drop="Z"), "P(y | do(x), z)"),
        ("P(z)", lambda d: c.by_do_calculus(d, rule=3, add="X=1"), "P(z | do(X=1))"),
        ("P(z | do(y), x)", lambda d: c.by_do_calculus(d, rule=3), "P(z | x)"),
        ("P(y | z)", c.by_conditional, "P(y, z) / P(z)"),
        ("P(y | z, x)", lambda d: c.by_conditional(d, "X"), "P(y, x | z) / P(x | z)"),
        ("P(y, z) / P(z)", c.by_conditional, "P(y | z)"),
        ("P(y)", lambda d: c.by_marginalisation(d, "Z, X"), "sum[z, x](P(y, z, x))"),
        ("P(x) * sum[k](P(y, Z=k))", c.by_marginalisation, "P(x) * P(y)"),
        ("P(x) * sum[k](P(y, Z=k))", lambda d: c.by_marginalisation(d, term="sum[k](P(y, Z=k))"), "P(x) * P(y)"),
        ("sum[z](P(y | z) * P(z))", c.by_conditioning, "P(y)"),
        ("sum[z](P(y | z) * P(z))", lambda d: c.by_conditioning(d, to="P(y)"), "P(y)"),
        ("P(y | z)", lambda d: c.by_conditioning(d, "Z"), "sum[z'](P(y | z, z') * P(z' | z))"),
        ("E(Y | x)", c.by_expectation, "sum[y](y * P(y | x))"),
        ("sum[y](y * P(y | x))", c.by_expectation, "E(Y | x)"),
        ("P(x_x, y)", c.by_effectiveness, "P(y)"),
        ("P(x, y | x)", c.by_repetition, "P(y | x)"),
        ("P(z) + P(x, x')", c.by_contradiction, "P(z)"),
        ("sum[z](P(z, Z=1, y))", c.by_merging, "P(Z=1, y)"),
        ("P(y_x | x', z)", c.by_independence, "P(y_x | z)"),
        ("P(z_x) - P(z_y)", lambda d: c.by_exclusion(d, term=2), "P(z_x) - P(z)"),
        ("P(z_x) - P(z_y)", lambda d: c.by_rule(d, "exclusion", "P(z)", term="P(z_y)"), "P(z_x) - P(z)"),
        ("P(x) * (P(y) - P(z))", lambda d: c.by_algebra(d, "P(x) P(y) - P(x) P(z)"), "P(x) P(y) - P(x) P(z)"),
    ],
)
def test_one_step(query, step, result):
    assert step(c.start(query, BACK_DOOR)).expression == ctfcalc.parse(result, BACK_DOOR)


def test_algebra_cancels_by_default():
    d = c.by_algebra(c.by_exclusion(c.start("P(y) * P(z_x) / P(z)", BACK_DOOR)))
    assert str(d.estimand) == "P(Y=y)"


@pytest.mark.parametrize(
    ("query", "step", "message"),
    [
        ("P(y_x)", lambda d: c.by_independence(d, add="x"), "Y[X=x] <- Z -> X is open"),
        ("P(y_x | x')", c.by_independence, "Y[X=x] <- Z -> X is open"),
        ("P(y_x)", lambda d: c.by_exclusion(d, drop="X"), "X is an ancestor of Y, by X -> Y"),
        ("P(y_x | x')", lambda d: c.by_consistency(d, drop="X"), "only given X=x, and no event says so"),
        ("P(x | y_x)", lambda d: c.by_consistency(d, to="P(x | y)"), "no other condition says so"),
        ("P(y | do(x))", lambda d: c.by_do_calculus(d, "P(y | x)"), "out of X are cut, but the path Y <- Z -> X"),
        ("P(y | do(x))", lambda d: c.by_do_calculus(d, "P(y | x)", rule=3), "by one use of rule 3"),
        ("P(y | do(x))", lambda d: c.by_do_calculus(d, rule=2), "the path Y <- Z -> X"),
        ("P(y | do(x))", lambda d: c.by_do_calculus(d, rule=1), "by one use of rule 1"),
        ("P(y | do(x))", lambda d: c.by_do_calculus(d, rule=4), "no rule 4"),
        ("P(y_x | x')", lambda d: c.by_do_calculus(d, rule=3), "by one use of rule 3"),
        ("P(y_x)", c.by_unnesting, "changes nothing"),
        ("P(y_x)", c.by_contradiction, "A counterfactual has one value"),
        ("P(y_x)", lambda d: c.by_algebra(d, "P(y)"), "does not follow by algebra"),
        ("P(y_x)", lambda d: c.by_exclusion(d, term=2), "no term 2"),
        ("P(y_x)", lambda d: c.by_exclusion(d, term="P(z)"), "Its terms are 1: P(Y[X=x]=y)"),
        ("P(y_x)", lambda d: c.by_rule(d, "exclsion", "P(y)"), "Did you mean exclusion?"),
        ("P(y | x, x')", lambda d: d, "undefined"),
    ],
)
def test_a_refusal_says_why(query, step, message):
    with pytest.raises(ctfcalc.InputError) as refusal:
        step(c.start(query, BACK_DOOR))
    assert message in str(refusal.value)


def test_a_found_derivation_can_be_continued():
    found = ctfcalc.identify("P(y | do(x))", "X -> Y").derivation
    assert c.by_conditional(found).expression == ctfcalc.parse("P(y, x) / P(x)", "X -> Y")


def test_graph_operations():
    """Correa & Bareinboim 2025, Figures 4a and 4b."""
    assert str(c.exclude("Y[X=x, Z=z]", "X -> Z -> Y")) == "Y[Z=z]"
    assert list(map(str, c.ancestors("Y[X=x, W=w]", "Z -> X -> W -> Y; Z -> Y"))) == ["Z", "Y[W=w]"]
    edges = {f"{a} -> {b}" for a, b in c.amwn("Y[X=x] _||_ Y", "X -> Y").edges}
    assert edges == {"X -> Y", "U(Y) -> Y", "U(Y) -> Y[X=x]"}


def test_the_kernel_imports_nothing_that_searches_or_parses():
    code = "import sys, ctfcalc.calculus.kernel; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "ctfcalc.calculus.kernel.rules" in loaded
    assert not [name for name in loaded if name.startswith(("ctfcalc.identification", "ctfcalc.grammar", "lark"))]


def test_every_rule_is_documented(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "reference" / "rules.md").read_text(encoding="utf-8")
    assert not [name for name in [*RULES, *c.__all__] if f"`{name}" not in page]
