"""Declared domains, monotonicity, named effects, and failures that cancel."""

from dataclasses import replace

import pytest

import ctfcalc
from ctfcalc.api import as_formula
from ctfcalc.calculus import kernel
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.identification.solve import Options, can_be_proved, solve
from ctfcalc.identification.undefined import why_undefined
from ctfcalc.models.random import random_model
from ctfcalc.terms.algebra import equal
from tests.support import generators
from tests.support.damage import accepts, damaged
from tests.support.generators import agree
from tests.support.strategies import assume, for_all

BOW = "X -> Y; X <-> Y"
BACK_DOOR = "Z -> X -> Y; Z -> Y"
FAIRNESS = "X -> W -> Y; X -> Y; Z -> W; Z -> Y; X <-> Z"
TRIAL = ["obs", "do(X)"]


def test_the_effect_on_the_treated_needs_a_binary_treatment():
    answer = ctfcalc.identify("P(y_x | x')", BOW, TRIAL)
    assert answer.verdict == "not_identifiable"
    assert answer.if_binary.estimand == ctfcalc.parse("(P(y_x) - P(y, x)) / P(x')", BOW)
    assert dict(answer.if_binary.derivation.problem.domains) == {"X": ("x", "x'")}
    assert ctfcalc.identify("P(y_x | x')", BOW, TRIAL, "binary").estimand == answer.if_binary.estimand
    assert ctfcalc.identify("P(Y[X=1]=1 | X=0)", BOW, TRIAL, {"X": [0, 1, 2]}).verdict == "not_identifiable"


@pytest.mark.parametrize(
    ("query", "graph", "available", "formula"),
    [  # Tian & Pearl 2000
        ("PNS(X, Y)", "X -> Y", ["obs"], "P(Y=1 | X=1) - P(Y=1 | X=0)"),
        ("PN(X, Y)", "X -> Y", ["obs"], "(P(Y=1 | X=1) - P(Y=1 | X=0)) / P(Y=1 | X=1)"),
        ("PS(X, Y)", "X -> Y", ["obs"], "(P(Y=1 | X=1) - P(Y=1 | X=0)) / (1 - P(Y=1 | X=0))"),
        ("PNS(X, Y)", BOW, TRIAL, "P(Y[X=1]=1) - P(Y[X=0]=1)"),
        ("PN(X, Y)", BOW, TRIAL, "(P(Y=1) - P(Y[X=0]=1)) / P(X=1, Y=1)"),
        ("PS(X, Y)", BOW, TRIAL, "(P(Y[X=1]=1) - P(Y=1)) / P(X=0, Y=0)"),
        ("PN(X, Y)", BACK_DOOR, ["obs"], "(P(Y=1) - P(Y[X=0]=1)) / P(X=1, Y=1)"),
        ("PN(X, Y | Z=1)", BACK_DOOR, ["obs"], "1 - P(Y=1 | X=0, Z=1) / P(Y=1 | X=1, Z=1)"),
        ("PS(X, Y)", "X -> M -> Y; X <-> Y", ["obs"], "(P(Y[X=1]=1) - P(Y=1)) / P(X=0, Y=0)"),
    ],
)
def test_monotonicity_identifies_the_probabilities_of_causation(query, graph, available, formula):
    answer = ctfcalc.identify(query, graph, available, {"X": [0, 1], "Y": [0, 1]}, monotonic="X -> Y")
    model = random_model(
        answer.graph, {v: 2 + (v in "ZM") for v in answer.graph.variables}, seed=2, monotonic=[("X", "Y")]
    )
    assert model.evaluate(answer.estimand) == model.evaluate(formula) == model.evaluate(query)
    assert "monotonicity" in {step.rule for step in answer.derivation}
    assert ctfcalc.identify(query, graph, available, "binary").verdict == "not_identifiable"
    assert ctfcalc.identify(query, graph, available, monotonic="X -> Y").if_binary.verdict == "identified"


def test_the_probability_of_necessity_is_as_small_as_the_published_formula():
    answer = ctfcalc.identify("PN(X, Y)", BOW, TRIAL, "binary", monotonic="X -> Y")
    assert answer.estimand == ctfcalc.parse("(P(Y[X=0]=0) - P(Y=0)) / P(X=1, Y=1)", BOW)


@pytest.mark.parametrize(
    ("query", "graph", "value"),
    [
        ("P(B=0, B[A=0]=1, B[A=1]=1)", "A -> B; A <-> B", "0"),
        ("P(A=1 | B=0, B[A=0]=1)", "A -> B", "1"),
        ("P(Y[X=1]=1, Y[X=0]=0) + P(Y[X=1]=1, Y[X=0]=1)", "X -> Y", "P(Y=1 | X=1)"),
        ("sum[y](y * P(Y[Y=y]=y))", "Y", "1"),
    ],
)
def test_binary_identities(query, graph, value):
    assert ctfcalc.identify(query, graph, domains="binary").estimand == ctfcalc.parse(value, graph)


def test_a_domain_can_make_a_condition_impossible():
    query = "P(A=1 | B[A=0]=0, B[A=1]=0, B=1)"
    assert ctfcalc.identify(query, "A -> B", domains="binary").verdict == "undefined"
    assert ctfcalc.identify(query, "A -> B").estimand == 0


def test_a_value_that_depends_on_an_undeclared_domain_is_unknown():
    assert ctfcalc.identify("sum[z](P(Z[Z=z]=z))", "Z").verdict == "unknown"
    assert ctfcalc.identify("sum[z](P(Z[Z=z]=z))", "Z", domains={"Z": [1, 2, 3]}).estimand == 3


def test_a_value_outside_its_domain_is_refused():
    with pytest.raises(ctfcalc.InputError, match="2 is not in the domain of X"):
        ctfcalc.identify("P(Y[X=2]=1)", BOW, domains="binary")
    with pytest.raises(ctfcalc.InputError, match="3 values of X"):
        ctfcalc.identify("P(y_x, y_{x'} | x'')", BOW, domains="binary")


def test_failures_cancel_only_where_they_do():
    confounded = "X -> W -> Y; X -> Y; W <-> Y"
    assert ctfcalc.identify("NDE(X, Y, W)", confounded).verdict == "not_identifiable"
    assert equal(
        ctfcalc.identify("NDE(X, Y, W) + TIE(X, Y, W)", confounded).formula,
        ctfcalc.identify("ATE(X, Y)", confounded).formula,
    )
    assert ctfcalc.identify("ATE(X, Y)", BOW).verdict == "not_identifiable"
    assert ctfcalc.identify("P(y_x | x') * P(x') - P(y_x, x')", BOW).estimand == 0


@pytest.mark.parametrize("effect", ["NDE", "NIE", "TIE", "CDE", "CtfDE", "CtfIE"])
def test_mediation_effects_have_their_value(effect):
    answer = ctfcalc.identify(f"{effect}(X, Y, W{'=1' * (effect == 'CDE')})", FAIRNESS)
    model = random_model(answer.graph, 3, seed=4)
    values = dict.fromkeys(answer.derivation.problem.query_values & {("X", "x")}, 0)
    assert model.evaluate(answer.formula, values) == model.evaluate(answer.query, values) != 0


def test_the_recanting_witness_is_named():
    graph = "X -> R -> M -> Y; R -> Y; X -> Y"
    answer = ctfcalc.identify("PSE(X, Y, X -> R -> Y)", graph, "all")
    assert (answer.verdict, answer.witness.kind, answer.witness.variables) == (
        "not_identifiable",
        "recanting witness",
        ("R",),
    )
    assert ctfcalc.identify("PSE(X, Y, X -> R -> Y, X -> R -> M -> Y)", graph).verdict == "identified"


@pytest.mark.parametrize(
    ("rule", "before", "after", "domains"),
    [
        ("complement", "P(X=1)", "1 - P(X=0)", {}),
        ("complement", "P(X=1)", "1 - P(X=0)", {"X": ("0", "1", "2")}),
        ("complement", "P(X=1 | Y=1)", "1 - P(X=0)", {"X": ("0", "1")}),
        ("complement", "P(X=x)", "1 - P(X=0)", {"X": ("0", "1")}),
        ("case split", "sum[x](P(Y=1 | x))", "P(Y=1 | X=0) + P(Y=1 | X=1)", {"X": ("0", "1", "2")}),
        ("monotonicity", "P(Y[X=0]=0, Y[X=1]=1)", "0", {}),
        ("monotonicity", "P(Y[X=x]=1, Y[X=x']=0)", "0", {}),
        ("monotonicity", "P(Y[X=0, Z=0]=1, Y[X=1, Z=0]=0)", "0", {}),
    ],
)
def test_the_kernel_refuses(rule, before, after, domains):
    graph = ctfcalc.parse_graph(BACK_DOOR)
    step = Step(rule, as_formula(before, graph), as_formula(after, graph))
    problem = Problem(step.before, graph.diagram).assuming(domains=domains, monotonic=frozenset({("X", "Y")}))
    assert not accepts(kernel.check_step, step, problem)


@for_all(120, generators.problem, 3, 4)
def test_estimands_and_damaged_steps_under_assumptions(problem, graph, rng):
    edges = graph.diagram.directed_edges()
    monotonic = frozenset(rng.sample(edges, min(len(edges), rng.randint(0, 2))))
    domains = {variable: tuple("012"[: rng.choice([2, 2, 2, 3])]) for variable in graph.variables}
    problem = problem.assuming(domains=domains, monotonic=monotonic)
    if not can_be_proved(problem) or why_undefined(problem):
        return
    answer = solve(problem, graph, Options())
    model = random_model(graph, domains, rng.randrange(1000), monotonic)
    assert agree(problem.query, answer.formula, model, rng)
    for step in answer.derivation:
        for tried in (step, *(step._replace(after=damaged(rng, step.after, graph.variables)) for _ in range(3))):
            if step.rule in ("complement", "case split", "monotonicity") and accepts(kernel.check_step, tried, problem):
                assert agree(tried.before, tried.after, model, rng)


def test_necessity_and_sufficiency_is_the_risk_difference():  # Tian & Pearl 2000
    answer = ctfcalc.identify("PNS(X, Y)", BACK_DOOR, domains="binary", monotonic="X -> Y")
    assert answer.estimand == ctfcalc.parse("sum[z]((P(Y=1 | X=1, z) - P(Y=1 | X=0, z)) * P(z))", BACK_DOOR)


def test_a_graphs_own_domains_count_as_declared():
    graph = replace(ctfcalc.parse_graph(BOW), domains={"X": ("no", "yes"), "Y": ("ill", "well")})
    assert ctfcalc.identify("P(Y[X=yes]=ill | X=no)", graph, TRIAL).verdict == "identified"
    with pytest.raises(ctfcalc.InputError, match="maybe is not in the domain of X"):
        ctfcalc.identify("P(Y[X=maybe]=ill)", graph)
    with pytest.raises(ctfcalc.InputError, match="Y has no mean"):
        ctfcalc.identify("E(Y[X=yes])", graph)
    with pytest.raises(ctfcalc.InputError, match="order of the values of X"):
        ctfcalc.identify("P(Y[X=yes]=ill)", graph, monotonic="X -> Y")


def test_a_remedy_may_need_an_experiment_and_a_binary_variable():
    remedies = ctfcalc.identify("P(Y[X=0]=1 | X=1)", BOW, remedies=True).remedies
    assert [remedy.changes for remedy in remedies if remedy.kind == "both"] == [("do(X)", "X")]


def test_the_binary_attempt_works_on_a_long_chain():
    graph = " -> ".join(f"V{i}" for i in range(1000)) + "; V0 <-> V1"
    answer = ctfcalc.identify("P(V999[V0=1]=1 | V0=0)", graph, ["obs", "do(V0)"], derive=False, try_binary=True)
    assert (answer.verdict, answer.if_binary.verdict) == ("not_identifiable", "identified")


def test_a_line_with_a_name_for_any_value_is_not_refuted_by_counter_models():
    graph = ctfcalc.parse_graph(BOW)
    line = Problem(as_formula("P(x)", graph), graph.diagram).about(as_formula("P(y_x) * P(y_x)", graph))
    assert solve(line, graph, Options(try_binary=False)).verdict == "unknown"


@pytest.mark.parametrize("domains", [{"A": [0, 1], "L": [0, 1]}, "binary"])
def test_declaring_more_keeps_a_proof(domains):
    graph = "C -> A; C -> L; C -> M; C -> Y; A -> L -> M -> Y; A -> M; A -> Y; L -> Y"
    answer = ctfcalc.identify("NDE(A, Y, M)", graph, domains=domains, monotonic="A -> L")
    model = random_model(graph, 2, seed=1, monotonic="A -> L")
    assert model.evaluate(answer.formula) == model.evaluate(answer.query)


def necessity_with_few_declarations(rng):
    """A problem that its declarations identify from two small tables, and its graph."""
    graph = generators.graph(rng, 3, 5)
    assume(edges := graph.diagram.directed_edges())
    x, y = rng.choice(edges)
    query = rng.choice([f"P({y}[{x}=0]=0 | {x}=1, {y}=1)", f"P({y}[{x}=1]=1 | {x}=0)"])
    return query, graph, [f"P({x}, {y})", f"P({y} | do({x}))"], f"{x} -> {y}"


@for_all(12, necessity_with_few_declarations)
def test_declaring_more_keeps_a_proof_from_partial_data(query, graph, available, pair, rng):
    pairs = [pair, *(f"{a} -> {b}" for a, b in graph.diagram.directed_edges() if rng.random() < 0.8)]
    assert ctfcalc.identify(query, graph, available, "binary", monotonic=pairs).verdict == "identified"


@pytest.mark.parametrize(
    ("query", "graph"),
    [
        ("P(Y[X=0]=1, Z=1 | Y[X=1]=1)", "X -> M -> Y -> Z"),
        ("P(Y[X=0]=0, Y=0 | M=0)", "X -> M -> Y; X -> Y"),
        ("P(Y=0 | Z=0, Z[X=1]=1)", "X -> M -> Y -> Z; X -> Y"),
    ],
)
def test_monotonicity_is_used_across_a_mediator(query, graph):
    answer = ctfcalc.identify(query, graph, domains="binary", monotonic="X -> Y")
    model = random_model(graph, 2, seed=1, monotonic="X -> Y")
    assert model.evaluate(answer.formula) == model.evaluate(answer.query)
