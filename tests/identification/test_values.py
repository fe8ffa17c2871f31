"""Selection, gaps and data at one value, against textbook formulas and exact evaluation."""

import random

import pytest

import ctfcalc
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.inputs import as_graph, as_premises, as_problem, as_query
from ctfcalc.models.random import random_model
from ctfcalc.terms.formula import terms_in
from tests.support import generators
from tests.support.generators import agree
from tests.support.strategies import assume, for_all

BACK_DOOR = "Z -> X -> Y; Z -> Y"
CASE_CONTROL = "X -> Y -> S; selected S"
AT_RANDOM = "X -> Y; X -> R; missing Y: R"
BOTH_GAPS = "missing X: RX; missing Y: RY"
ODDS_RATIO = "P(Y=1 | X=1{0}) * P(Y=0 | X=0{0}) / (P(Y=0 | X=1{0}) * P(Y=1 | X=0{0}))"


def assert_right(answer, seed=1):
    assert answer.verdict == "identified"
    assert all(map(answer.available.has, terms_in(answer.formula)))
    assert agree(answer.query, answer.formula, random_model(answer.graph, 2, seed), random.Random(seed), 2)


@pytest.mark.parametrize(
    ("query", "graph", "available", "formula", "steps"),
    [
        ("P(x, y)", AT_RANDOM, "obs", "P(y | x, R=1) * P(x)", 2),
        ("P(y)", AT_RANDOM, "obs", "sum[x](P(y | x, R=1) * P(x))", 2),
        ("P(y)", "Y -> Z -> R; missing Y: R", "obs", "sum[z](P(y | z, R=1) * P(z))", 2),
        ("P(y_x)", "X -> Y; X -> S; selected S", "obs", "P(y | x, S=1)", 3),
        ("P(y_x)", f"{BACK_DOOR}; Z -> S; selected S", "obs, P(Z)", "sum[z](P(y | x, z, S=1) * P(z))", 3),
        ("P(y_x | S=1)", f"{BACK_DOOR}; Z -> S; selected S", "obs", "sum[z](P(y | x, z, S=1) * P(z | S=1))", 5),
        ("P(y_x | x')", f"{BACK_DOOR}; X -> S; selected S", "obs", "sum[z](P(y | x, z, S=1) * P(z | x', S=1))", 5),
        ("ATE(X, Y)", "X -> Y; X <-> Y", "do(X=1), do(X=0)", "E(Y[X=1]) - E(Y[X=0])", 0),
        (ODDS_RATIO.format(""), CASE_CONTROL, "obs", ODDS_RATIO.format(", S=1"), 4),
        (ODDS_RATIO.format(", z"), f"{CASE_CONTROL}; Z -> Y; Z -> S", "obs", ODDS_RATIO.format(", z, S=1"), 4),
        (ODDS_RATIO.format(""), f"RX <- X -> Y -> RY; {BOTH_GAPS}", "obs", ODDS_RATIO.format(", RX=1, RY=1"), 8),
    ],
)
def test_textbook_formulas(query, graph, available, formula, steps):
    answer = ctfcalc.identify(query, graph, available)
    assert_right(answer)
    assert answer.estimand == ctfcalc.parse(formula, answer.graph)
    assert len(answer.derivation) <= steps


@pytest.mark.parametrize(
    ("query", "graph", "available"),
    [
        ("P(x, y)", f"X -> Y -> RX; X -> RY; {BOTH_GAPS}", "obs"),  # by division
        ("P(x, y, RX=0, RY=0)", f"X -> Y -> RX; X -> RY; {BOTH_GAPS}", "obs"),  # by complement
        ("P(R=0 | y)", "Y -> R; missing Y: R", "obs, P(Y)"),
        ("P(y_x)", CASE_CONTROL, "obs, P(Y)"),
        # Two sums over RB stand alike in this estimand, and only their neighbours tell them apart.
        ("P(D[B=1]=1)", "A -> B -> C -> D -> RB -> RD; A -> RB; B <-> D; missing B: RB; missing D: RD", "obs"),
        ("P(y_x)", "W -> X -> Y; A -> S; B -> S; W <-> Y; W <-> A; X <-> B; selected S", "obs"),
        ("P(y_x)", "W -> Z -> X -> Y; W <-> X; W <-> Y", "do(Z=1)"),  # any one value of Z will do
        ("P(y_x)", "W -> Z -> X -> Y; W <-> X; W <-> Y", "P(X, Y | W, Z=1), P(W)"),
        ("P(Y[X=1]=1) - P(Y=1)", "X -> Y; X <-> Y", "obs, do(X=1)"),
        ("NDE(X, Y, M)", "X -> M -> Y; X -> Y; M -> R; X -> S; selected S; missing Y: R", "obs"),
        ("NDE(X, Y, M)", "X -> M -> Y; X -> Y; X <-> M", "P(Y | X=1, M), P(Y | X=0, M), P(M | do(X=0))"),
    ],
)
def test_other_moves(query, graph, available):
    assert_right(ctfcalc.identify(query, graph, available))


def test_a_constructed_proof_keeps_to_the_one_arm():
    graph = "A -> C -> F -> G; B -> C -> D -> F; A <-> G; F <-> G; D <-> G"
    assert_right(ctfcalc.identify("P(G[A=1, B=1, D=0]=0)", graph, "do(D=0)", effort=0))


def test_the_effect_on_the_untreated_from_one_arm():
    assert_right(ctfcalc.identify("P(Y[X=1]=1 | X=0)", "X -> Y; X <-> Y", "obs, do(X=1)", {"X": [0, 1]}))


@pytest.mark.parametrize(
    ("query", "graph", "available"),
    [
        ("P(y | x)", CASE_CONTROL, "obs"),
        ("P(Y=1 | X=1) / P(Y=1 | X=0)", CASE_CONTROL, "obs"),
        (ODDS_RATIO.format(""), f"{CASE_CONTROL}; X -> S", "obs"),
        ("P(y)", "Y -> R; missing Y: R", "obs"),
        ("P(Y[X=0]=1)", "X -> Y", "do(X=1)"),
        ("P(y_x)", "X -> Y", "do(X=1)"),
        ("P(S=1)", "X; S; selected S", "obs"),
    ],
)
def test_such_data_is_never_taken_for_whole(query, graph, available):
    for derive in (True, False):
        assert ctfcalc.identify(query, graph, available, derive=derive).verdict == "not_identifiable"


@pytest.mark.parametrize(
    ("before", "after", "holds"),
    [
        ("P(y | x)", "P(y, R=1 | x) / P(R=1 | x, y)", True),
        ("P(y | x)", "P(y, R=1 | x) / P(R=1 | y)", False),
        ("P(y | x)", "P(y, R=1) / P(R=1 | x, y)", False),
        ("P(Y=1)", "P(Y=1, Y=0) / P(Y=0 | Y=1)", False),  # 0 / 0
        ("P(X=1, Y=1)", "P(X=1, Y=1, Y[X=1]=0) / P(Y[X=1]=0 | X=1, Y=1)", False),
    ],
)
def test_the_kernel_divides_only_by_what_is_not_zero(before, after, holds):
    graph = as_graph(AT_RANDOM)
    before, after = (as_query(text, graph).formula for text in (before, after))
    assert Rule.CONDITIONAL.holds(before, after, as_problem(before, graph, as_premises(graph))) == holds


def test_written_proofs_may_divide_by_the_chance_of_being_seen():
    right = "P(x, y) = P(x, y, R=1) / P(R=1 | x, y) = P(x, y, R=1) / P(R=1 | x)"
    assert ctfcalc.check(f"graph {{ {AT_RANDOM} }}\n{right}").verdict == "correct"
    assert ctfcalc.check(f"graph {{ {AT_RANDOM} }}\nP(y) = P(y | R=1)").verdict == "wrong"


@pytest.mark.parametrize(
    ("graph", "ending"),
    [
        ("X -> Y", "a probability above 0."),
        ("X -> Y; S; selected S", "seen in full."),
        (AT_RANDOM, "seen in full."),
        (f"X -> Y; X -> RX -> RY; {BOTH_GAPS}", "each pattern of gaps."),  # it sums over RX
    ],
)
def test_positivity_speaks_of_what_is_seen(graph, ending):
    [stated] = [line for line in map(str, ctfcalc.identify("P(y)", graph).assumptions) if "Positivity" in line]
    assert stated.endswith(ending)


def test_a_hundred_variables_with_gaps():
    chain = " -> ".join(f"V{i}" for i in range(100))
    gaps = "; ".join(f"V{(i + 31) % 100} -> R{i}; missing V{i}: R{i}" for i in range(0, 100, 2))
    answer = ctfcalc.identify("P(V60 | do(V50))", f"{chain}; V48 -> V56; {gaps}")
    assert answer.verdict == "identified"
    assert len(terms_in(answer.formula)) < 12


def test_a_hard_proof_in_a_corner_of_a_large_graph():
    corner = "X2 -> Z3 -> Z2 -> S; X2 -> Y; Z1 -> X1 -> Y; Z2 <-> Y; Z1 <-> S; Z1 <-> Y; selected S"
    far = "; ".join(f"V{i + 2} -> V{i + 1} -> V{i}; V{i + 2} -> V{i}" for i in range(90))
    answer = ctfcalc.identify("P(Y | do(X1, X2))", f"{far}; V0 -> Y; {corner}", "obs, P(Z2)")
    assert answer.verdict == "identified"
    assert "V9" not in str(answer.formula)


def imperfect_problem(rng):
    """A query, with some of selection, gaps, one arm of a trial, and an outside margin."""
    graph, query = generators.graph_with(rng, generators.query, 3, 4)
    names, lines, available = graph.variables, [str(graph)], ["obs"]

    def indicator(name, causes, statement):
        edges = (f"{cause} {rng.choice(['->', '->', '<->'])} {name}" for cause in rng.sample(causes, rng.randint(0, 2)))
        lines.extend([name, *edges, statement])

    if rng.random() < 0.5:
        indicator("S", names, "selected S")
    for name in rng.sample(names, rng.choice([0, 1, 1, 2])):
        indicator(f"R{name}", [other for other in names if other != name], f"missing {name}: R{name}")
    if rng.random() < 0.5:
        available.append(f"do({rng.choice(names[:-1])}{rng.choice(['', '=1', '=0'])})")
    if rng.random() < 0.5:
        first, second, third = rng.sample(names, 3)
        available.append(f"P({first}, {second}{rng.choice(['', f' | {third}=1'])})")
    return query, "; ".join(lines), available


@for_all(80, imperfect_problem)
def test_estimands_are_right(query, graph, available, rng):
    answer = ctfcalc.identify(query, graph, available, effort=rng.choice([0, 1]))
    assume(answer.verdict == "identified")
    assert_right(answer, rng.randrange(10**6))
