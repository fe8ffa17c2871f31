"""The kernel accepts only what holds. Damaged proofs are judged by exact evaluation."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pytest

import ctfcalc
from ctfcalc.api import as_formula
from ctfcalc.calculus import kernel
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import RULES
from ctfcalc.calculus.kernel.steps import Certificate, Step
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.identification.solve import Options, solve
from ctfcalc.proofs.checking.links import unchanged
from ctfcalc.proofs.checking.steps import Justifier
from ctfcalc.terms.algebra import equal, expand, tidy
from ctfcalc.terms.formula import Term, addition, product, ratio
from tests.support import generators
from tests.support.damage import accepts, damaged
from tests.support.equations import HARM, STUCK
from tests.support.generators import agree
from tests.support.strategies import assume, for_all, results_of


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


def proved(rng, most):
    """A problem about one term, its graph and its derivation."""
    problem, graph = generators.problem(rng, 3, most)
    assume(isinstance(problem.query, Term))
    derivation = solve(problem, graph, Options(effort=rng.randint(0, 1), try_binary=False)).derivation
    assume(derivation)
    return problem, graph, derivation


def verdicts_on_damaged_proofs(problem, graph, derivation, rng):
    verdicts = []
    for _ in range(12):
        broken = damaged_derivation(rng, derivation, graph)
        verdicts.append(accepts(kernel.check, broken))
        if verdicts[-1] and broken[:3] != (derivation.problem, derivation.steps, derivation.estimand):
            model = generators.model_of(broken.problem.diagram, rng)
            assert agree(broken.problem.query, broken.estimand, model, rng)
            assert all(agree(step.before, step.after, model, rng, tries=2) for step in broken.steps)
    return Counter(verdicts)


def test_a_damaged_proof_is_rejected_unless_it_is_still_valid():
    verdicts = sum(results_of(verdicts_on_damaged_proofs, partial(proved, most=5), 60), Counter())
    assert 0 < verdicts[True] < verdicts[False]


def damaged_steps_that_pass(problem, graph, derivation, rng):
    passed = 0
    for step in derivation:
        for _ in range(6):
            sides = [damaged(rng, side, graph.variables) if rng.random() < 0.6 else side for side in step[1:]]
            changed = Step(rng.choice(RULES) if rng.random() < 0.2 else step.rule, *sides[:: rng.choice([1, -1])])
            if changed != step and accepts(kernel.check_step, changed, derivation.problem):
                passed += 1
                assert holds(changed, derivation.problem, rng), changed
    return passed


def test_a_damaged_step_that_passes_its_rule_holds():
    assert sum(results_of(damaged_steps_that_pass, partial(proved, most=3), 50)) > 50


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


def three_queries(rng):
    graph = generators.graph(rng, 3, 3)
    return graph, *(generators.query(rng, graph.variables) for _ in range(3))


@for_all(100, three_queries)
def test_algebra_keeps_the_value(graph, a, b, c, rng):
    formula = rng.choice(
        [product([addition([a, b]), c]), ratio(product([a, c]), product([c, b])), product([a, ratio(b, a)])]
    )
    model = generators.model_of(graph.diagram, rng)
    assert agree(formula, tidy(formula), model, rng)
    assert equal(product([addition([a, b]), c]), addition([product([c, b]), product([a, c])]))
    assert not equal(addition([a, a]), a) or expand(a) == as_formula("0", graph)


@pytest.mark.parametrize("weight", ["{0}^2", "({0} / P(X=1))", "({0} + {0})", "sum[x](P(x) * {0})"])
def test_monotonicity_cannot_lean_on_a_condition_that_the_query_excuses(weight):
    """With M = X xor A and Y = M xor X xor B, the first line is P(B=1), and the last is 0."""
    excused = f"P(X=0 | {STUCK}) * {weight.format(f'P({STUCK})')}"
    direct = "Y[M=0, X=0]=1, Y[M=0, X=1]=0"
    lines = [f"{excused} + P({each})" for each in (direct, f"{direct} | {STUCK}", f"{HARM} | {STUCK}")]
    text = "graph { X -> M -> Y; X -> Y }; binary; monotonic X -> Y\n" + "\n = ".join([*lines, excused])
    assert [fault.verdict for fault in ctfcalc.check(text).faults] == ["wrong"]


def test_a_written_line_needs_a_proof_of_that_very_line(monkeypatch):
    monkeypatch.setattr(Justifier, "justify", lambda self, before, *_: unchanged(before, self.problem))
    assert ctfcalc.check("graph { X -> Y }; P(y) = P(y)")
    assert not ctfcalc.check("graph { X -> Y }; P(y) = P(y | x)")
