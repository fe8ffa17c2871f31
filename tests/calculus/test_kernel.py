"""The kernel accepts only what holds. Damaged proofs are judged by exact evaluation."""

import random
from dataclasses import replace

import pytest
from hypothesis import given

import ctfcalc
from ctfcalc.api import as_formula
from ctfcalc.calculus import kernel
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import RULES
from ctfcalc.calculus.kernel.steps import Certificate, Step
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.identification.solve import Options, solve
from ctfcalc.terms.algebra import equal, expand, tidy
from ctfcalc.terms.formula import Term, addition, product, ratio
from tests.support import generators
from tests.support.damage import accepts, damaged
from tests.support.generators import agree, examples


def damaged_derivation(rng, derivation, graph):
    derivation = Certificate(derivation.problem, derivation.steps, derivation.estimand, derivation.parts)
    kind, steps = rng.choice(["step", "step", "edge", "rule", "missing", "estimand"]), list(derivation.steps)
    index = rng.randrange(len(steps))
    if kind == "edge":
        a, b = sorted(rng.sample(graph.variables, 2))
        wider = Graph(graph.variables, (*graph.edges, Edge(a, rng.choice(["->", "<->"]), b)))
        return derivation._replace(problem=replace(derivation.problem, diagram=wider.diagram))
    if kind == "estimand":
        return derivation._replace(estimand=damaged(rng, derivation.estimand, graph.variables))
    if kind == "missing":
        del steps[index]
    elif kind == "rule":
        steps[index] = steps[index]._replace(rule=rng.choice([*RULES, "magic"]))
    else:
        side = rng.choice(["before", "after"])
        steps[index] = steps[index]._replace(**{side: damaged(rng, getattr(steps[index], side), graph.variables)})
    return derivation._replace(steps=tuple(steps))


def complete_diagram(names):
    pairs = [(a, b) for index, b in enumerate(names) for a in names[:index]]
    return Graph(tuple(names), tuple(Edge(a, kind, b) for a, b in pairs for kind in ("->", "<->"))).diagram


def holds(step, problem, rng):
    """Only Rules 2 and 3 may lean on the graph, so the others are tried in a model with every edge."""
    names = sorted(problem.diagram.variables)
    if step.rule in ("independence", "exclusion"):
        return agree(step.before, step.after, generators.model_of(problem.diagram, rng), rng)
    return agree(step.before, step.after, generators.model_of(complete_diagram(names), rng), rng, tries=2)


def proofs(count, most=5):
    rng = random.Random(0)
    while count:
        problem, graph = generators.problem(rng, 3, most)
        if isinstance(problem.query, Term):
            derivation = solve(problem, graph, Options(effort=rng.randint(0, 1), try_binary=False)).derivation
            if derivation:
                count -= 1
                yield rng, derivation, graph


def test_a_damaged_proof_is_rejected_unless_it_is_still_valid():
    verdicts = []
    for rng, derivation, graph in proofs(60):
        for _ in range(12):
            broken = damaged_derivation(rng, derivation, graph)
            verdicts.append(accepts(kernel.check, broken))
            if verdicts[-1] and broken[:3] != (derivation.problem, derivation.steps, derivation.estimand):
                model = generators.model_of(broken.problem.diagram, rng)
                assert agree(broken.problem.query, broken.estimand, model, rng)
                assert all(agree(step.before, step.after, model, rng, tries=2) for step in broken.steps)
    assert 0.5 < verdicts.count(False) / len(verdicts) < 1


def test_a_damaged_step_that_passes_its_rule_holds():
    passed = 0
    for rng, derivation, graph in proofs(50, most=3):
        for step in derivation:
            for _ in range(6):
                sides = [damaged(rng, side, graph.variables) if rng.random() < 0.6 else side for side in step[1:]]
                changed = Step(
                    step.rule if rng.random() < 0.8 else rng.choice(list(RULES)), *sides[:: rng.choice([1, -1])]
                )
                if changed != step and accepts(kernel.check_step, changed, derivation.problem):
                    passed += 1
                    assert holds(changed, derivation.problem, rng), changed
    assert passed > 50


@pytest.mark.parametrize(
    ("rule", "before", "after", "graph"),
    [
        ("consistency", "P(x | z_x)", "P(x | z)", "X -> Z"),  # an event left of the bar rewrites a condition
        ("consistency", "P(y_x, x_y)", "P(y, x_y, x')", "X -> Y"),
        ("independence", "P(y | z, w)", "P(y | z)", "X -> Y; Y <-> Z; W -> Z"),
        ("independence", "P(y)", "P(y | x, x')", "X; Y"),  # an impossible condition
        ("independence", "P(y)", "P(y | X[X=1]=0)", "X; Y"),
        ("exclusion", "P(y_{x,z})", "P(y_z)", "X -> Z -> Y; X -> Y"),
        ("conditioning", "P(y_z)", "sum[z](P(y_z | z) * P(z))", "Z -> Y"),  # captures z
        ("marginalisation", "1", "sum[z](P(z | x, x'))", "X -> Z"),
        ("contradiction", "0", "P(x, x')", "X"),
        ("unnesting", "P(Y[W=W[X=0]]=1)", "sum[w](P(Y[W=w]=1, W[X=1]=w))", "X -> W -> Y"),
        ("algebra", "P(y)", "P(y) + P(y | x, x') - P(y | x, x')", "X -> Y"),
        ("effectiveness", "P(Z[Z=1]=1)", "P(Z[Z=1]=1 | X=0, X=1)", "X; Z"),  # "contradiction" would make this 0
        ("effectiveness", "E(Z[Z=1])", "E(Z[Z=1] | X[X=0]=1)", "X; Z"),
        ("algebra", "P(y)", "P(y) * P(x, x') / P(x, x')", "X; Y"),
        ("algebra", "P(y)", "P(y) * (P(x) - P(y)) / (P(x) - P(y))", "X; Y"),
        ("algebra", "P(x, x') * (1 / P(x, x'))", "P(x, x') / P(x, x')", "X"),  # 0, and then 1 by cancelling
        ("algebra", "P(y | x, x') * P(x, x')", "P(y | x, x') * P(x, x') + P(y | x, x') - P(y | x, x')", "X; Y"),
    ],
)
def test_traps(rule, before, after, graph):
    graph = ctfcalc.parse_graph(graph)
    step = Step(rule, as_formula(before, graph), as_formula(after, graph))
    assert not accepts(kernel.check_step, step, Problem(step.before, graph.diagram))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(P(y) + P(z)) / (P(x) - P(y))", "P(y) / (P(x) - P(y)) - P(z) / (-P(y) + P(x)) + 2 * P(z) / (P(x) - P(y))"),
        ("sum[z](P(x) * P(y | z, Z=1) * P(z, Z=1))", "P(x) * sum[z'](P(z', Z=1) * P(y | z', Z=1))"),
    ],
)
def test_algebra_may_move_what_could_be_undefined(before, after):
    graph = ctfcalc.parse_graph("X; Y; Z")
    step = Step("algebra", as_formula(before, graph), as_formula(after, graph))
    assert accepts(kernel.check_step, step, Problem(step.before, graph.diagram))


def test_the_estimand_must_be_defined():
    graph = ctfcalc.parse_graph("X; Y")
    query, estimand = (as_formula(text, graph) for text in ("P(y)", "P(y) * P(X=0, X=1) / P(X=0, X=1)"))
    with pytest.raises(InvalidStep, match="the steps end in"):
        kernel.check(Certificate(Problem(query, graph.diagram), (), estimand))


def test_a_step_keeps_to_the_declared_domains():
    graph = ctfcalc.parse_graph("X; Y")
    step = Step("independence", as_formula("P(y)", graph), as_formula("P(y | X=5)", graph))
    with pytest.raises(InvalidStep, match="outside its declared domain"):
        kernel.check_step(step, Problem(step.before, graph.diagram).assuming(domains={"X": ("0", "1")}))


def test_a_summed_name_is_never_assumed_to_differ():
    graph = ctfcalc.parse_graph("X")
    query = as_formula("sum[x](P(X=x, X=1))", graph)
    step = Step("contradiction", query.body, as_formula("0", graph))
    with pytest.raises(InvalidStep, match="step 1"):
        kernel.check(Certificate(Problem(query, graph.diagram), (step,), step.after))


def test_the_estimand_must_be_available():
    graph = ctfcalc.parse_graph("X -> Y")
    query = as_formula("P(y_x)", graph)
    with pytest.raises(InvalidStep, match="not available"):
        kernel.check(Certificate(Problem(query, graph.diagram), (), query))


@examples(100)
@given(generators.generators)
def test_algebra_keeps_the_value(rng):
    graph = generators.graph(rng, 3, 3)
    a, b, c = (generators.query(rng, graph.variables) for _ in range(3))
    formula = rng.choice(
        [product([addition([a, b]), c]), ratio(product([a, c]), product([c, b])), product([a, ratio(b, a)])]
    )
    model = generators.model_of(graph.diagram, rng)
    assert agree(formula, tidy(formula), model, rng)
    assert equal(product([addition([a, b]), c]), addition([product([c, b]), product([a, c])]))
    assert not equal(addition([a, a]), a) or expand(a) == as_formula("0", graph)
