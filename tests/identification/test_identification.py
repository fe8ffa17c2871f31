"""Verdicts, estimands and proofs, against published answers and against exact evaluation."""

import re

import pytest

import ctfcalc
from ctfcalc.calculus.explain.outline import outline
from ctfcalc.identification.solve import Options, solve
from ctfcalc.models.random import random_model
from ctfcalc.terms.algebra import equal
from ctfcalc.terms.events import walk
from ctfcalc.terms.formula import events_in, free_values, terms_in
from tests.support import generators, shapes
from tests.support.generators import agree
from tests.support.strategies import for_all

BACK_DOOR = "Z -> X -> Y; Z -> Y"
FRONT_DOOR = "X -> Z -> Y; X <-> Y"
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"
MEDIATION = "X -> W -> Y; X -> Y; X <-> W"
WAYS = [{}, {"effort": 0}, {"derive": False}]

TEXTBOOK = [  # Correa & Bareinboim 2025, Examples 1 and 2; Pearl 2009, chapter 3; Pearl & Mackenzie 2018
    ("P(y_x | x')", BACK_DOOR, ["obs"], "sum[z](P(y | z, x) * P(z | x'))", 3),
    ("P(y_{x', W_x})", MEDIATION, ["obs", "do(X)"], "sum[w](P(y | w, x') * P(w_x))", 4),
    ("P(y | do(x))", BACK_DOOR, ["obs"], "sum[z](P(y | z, x) * P(z))", 3),
    ("P(y | do(x))", FRONT_DOOR, ["obs"], "sum[z](P(z | x) * sum[x'](P(y | z, x') * P(x')))", 7),
    ("P(y | do(x))", NAPKIN, ["obs"], "sum[w](P(y, x | w, z) * P(w)) / sum[w](P(x | w, z) * P(w))", 10),
    ("ATE(X, Y)", BACK_DOOR, ["obs"], "sum[z]((E(Y | X=1, z) - E(Y | X=0, z)) * P(z))", 3),
]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("query", "graph", "available", "formula", "steps"), TEXTBOOK)
def test_textbook_formulas(query, graph, available, formula, steps, way):
    answer = ctfcalc.identify(query, graph, available, **way)
    assert answer.estimand == ctfcalc.parse(formula, graph)
    assert way or len(answer.derivation) <= steps


def test_natural_direct_effect_equals_equation_34():
    answer = ctfcalc.identify("P(y_{x', W_x}) - P(y_x)", MEDIATION, ["obs", "do(X)"])
    model, values = random_model(answer.graph, 3, seed=1), {("X", "x"): 0, ("X", "x'"): 2, ("Y", "y"): 1}
    published = model.evaluate("sum[w]((P(y | w, x') - P(y | w, x)) * P(w_x))", values)
    assert model.evaluate(answer.estimand, values) == published != 0


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("query", "graph", "estimand"),
    [
        ("P(Y[X=1]=1, X=1, Y=0)", "X -> Y", "0"),
        ("P(Y[Y=0]=0)", "X -> Y", "1"),
        ("E(Y[X=1] | X=1, Y=5)", "X -> Y; X <-> Y", "5"),
        ("E(Y[Y=2])", "X -> Y", "2"),
        ("E(Y[X=1] | X=1)", "X -> Y; X <-> Y", "E(Y | X=1)"),
        ("P(y_x) - P(y_x)", "X -> Y; X <-> Y", "0"),
        ("P(y_x) * P(x) / P(y_x)", "X -> Y; X <-> Y", "P(x)"),
        ("sum[s](P(A=1, A=s, B[A=0]=1 | B[A=A[]]=1, B[A=1]=0))", "A -> B", "0"),
        ("P(x, y) / P(y | x)", "X -> Y", "P(x)"),
        ("sum[y](P(y_x, x'))", "X -> Y; X <-> Y", "P(x')"),
        ("sum[y](y * P(y_x))", "X -> Y", "E(Y | x)"),
        ("sum[y](y * P(Y[X=1]=y, X=1, Y=3))", "X -> Y; X <-> Y", "3 * P(X=1, Y=3)"),
        ("P(Y[X=1, Z=1]=1) - P(Y[X=1, Z=0]=1)", "Z -> X -> Y; X <-> Y", "0"),
        ("P(Y[A=A[Z=0], B=B[]]=1)", "Z -> A -> B -> Y", "P(Y=1)"),
        ("P(y_x) * sum[x](P(X=x) * P(Y=y | X=x))", "X -> Y", "P(y | x) * P(y)"),
        ("P(y | do(x))", "X -> A -> B -> Y; C -> A; C -> B", "P(y | x)"),
    ],
)
def test_what_cancels_is_gone(query, graph, estimand, way):
    assert ctfcalc.identify(query, graph, **way).estimand == ctfcalc.parse(estimand, graph)


@pytest.mark.parametrize(
    ("query", "graph", "kind", "variables"),
    [
        ("P(Y[X=1]=1, Z[X=0]=1)", "X -> Z -> Y", "two values", ("X",)),
        ("P(y_x | x')", "X -> Y; X <-> Y", "two values", ("X",)),
        ("P(y | do(x))", "Z -> X -> Y; X <-> Y", "hedge", ("X", "Y")),
        ("E(Y[X=1]) - E(Y)", "X -> Y; X <-> Y", "hedge", ("X", "Y")),
    ],
)
def test_a_no_names_its_obstacle(query, graph, kind, variables):
    answer = ctfcalc.identify(query, graph)
    assert (answer.verdict, answer.witness.kind, answer.witness.variables) == ("not_identifiable", kind, variables)


@pytest.mark.parametrize(
    "query", ["P(Y=1 | X=1, Z=0, Z[X=1]=1)", "P(Y=1 | X=0, X=1) - P(Y=1 | X=0, X=1)", "P(Y=1) / P(X=1, Z=0, Z[X=1]=1)"]
)
def test_undefined_as_text_and_as_sympy(query):
    graph = ctfcalc.parse_graph("X -> Z -> Y")
    assert {ctfcalc.identify(asked, graph).verdict for asked in (query, ctfcalc.parse(query, graph))} == {"undefined"}


def test_distinct_names_are_stated_where_they_are_used():
    def states_it(query):
        return any("different values" in str(each) for each in ctfcalc.identify(query, BACK_DOOR).assumptions)

    assert states_it("P(x, x')")
    assert not states_it("P(y_x | x')")


def test_other_estimands_and_avoided_variables():
    graph = "W -> X -> M -> Y; W -> Y"
    answer = ctfcalc.identify("P(y | do(x))", graph, alternatives=3)
    mentioned = [
        {variable for term in terms_in(each.formula) for variable, _ in free_values(term)}
        for each in (answer, *answer.alternatives)
    ]
    assert mentioned == [{"W", "X", "Y"}, {"M", "X", "Y"}]
    assert ctfcalc.identify("P(y | do(x))", graph, avoid="W").estimand == answer.alternatives[0].estimand
    assert "avoids" in str(ctfcalc.identify("P(y | do(x))", graph, avoid="W, M").notes[0])


def test_observations_are_preferred_to_an_experiment():
    assert str(ctfcalc.identify("P(y_x)", "X -> Y", ["obs", "do(X)"]).estimand) == "P(Y=y | X=x)"


@for_all(250, generators.problem)
def test_estimands_and_steps_hold_in_a_model(problem, graph, rng):
    answers = [solve(problem, graph, Options(try_binary=False, **way)) for way in WAYS]
    assert len({answer.verdict for answer in answers}) == 1
    model = generators.model_of(problem.diagram, rng)
    for answer in answers:
        if answer.verdict == "undefined":
            with pytest.raises(ZeroDivisionError):
                model.evaluate(problem.query)
        if answer.verdict == "identified":
            assert all(map(problem.available.has, terms_in(answer.formula)))
            assert agree(problem.query, answer.formula, model, rng)
        for step in answer.derivation or ():
            assert agree(step.before, step.after, model, rng, tries=2)


@for_all(60, generators.graph_with, generators.effect, 5, 6)
def test_every_line_of_an_outline_holds_in_a_model(graph, query, rng):
    answer = ctfcalc.identify(query, graph, effort=0, try_binary=False)
    if answer.derivation:
        model, lemmas = generators.model_of(graph.diagram, rng), outline(answer.derivation)
        assert equal([lemmas[0].start, *(line.formula for line in lemmas[0].lines)][-1], answer.formula)
        assert all(agree(lemma.start, line.formula, model, rng, tries=1) for lemma in lemmas for line in lemma.lines)


def test_a_large_formula_is_not_repeated_for_each_simplification():
    graph, query, _ = shapes.napkins(4)
    derivation = ctfcalc.identify(query, graph).derivation
    main, *lemmas = outline(derivation, brief=True)
    assert len(main.lines) < len(outline(derivation)[0].lines)
    assert equal(main.lines[-1].formula, derivation.estimand)
    cited = {
        number
        for each in (main, *lemmas)
        for line in each.lines
        if line.cites
        for number in re.findall(r"\d+", str(line.because))
    }
    assert cited == {lemma.title.split()[1] for lemma in lemmas}


def test_a_long_proof_is_shown_as_lemmas():
    graph, query, _ = shapes.napkins(2)
    main, *lemmas = outline(ctfcalc.identify(query, graph).derivation)
    assert any(line.cites for line in main.lines)
    assert [lemma.title for lemma in lemmas] == [f"Lemma {number + 1}" for number in range(len(lemmas))]


@pytest.mark.parametrize("way", WAYS)
def test_named_parts_have_the_value_of_the_query(monkeypatch, way):
    monkeypatch.setattr("ctfcalc.identification.prove.construction.LONGEST_ESTIMAND", 10)
    monkeypatch.setattr("ctfcalc.identification.prove.c_factors.SMALL_DISTRICT", 0)
    graph, query, _ = shapes.napkins(2)
    answer = ctfcalc.identify(query, graph, **way)
    model = random_model(answer.graph, 2, seed=3)
    arbitrary = {
        (variable, name): 0 for variable in model.domains for name in (variable.lower(), variable.lower() + "'")
    }
    assert answer.parts
    assert model.evaluate(answer.formula, arbitrary, answer.parts) == model.evaluate(query)


@pytest.mark.parametrize("shape", shapes.SIZES)
def test_hard_shapes(shape):
    size = {shapes.dense: 40, shapes.experiments: 20, shapes.nesting: 30}.get(shape, min(shapes.SIZES[shape], 2000))
    graph, query, available = shape(size)
    answer = ctfcalc.identify(query, graph, available, try_binary=False)
    assert answer.verdict == ("not_identifiable" if shape is shapes.hedge else "identified")
    assert len(str(answer.formula)) < 100_000


def test_the_same_input_gives_the_same_proof():
    graph, query, _ = shapes.napkins(2)
    assert ctfcalc.identify(query, graph).derivation.steps == ctfcalc.identify(query, graph).derivation.steps


@pytest.mark.parametrize("available", [["obs", "do(X)"], ["all"]])
def test_alternatives_come_from_other_distributions_too(available):
    answer = ctfcalc.identify("P(y_x)", BACK_DOOR, available, alternatives=3)
    found = [each.estimand for each in (answer, *answer.alternatives)]
    assert found == [ctfcalc.parse(text, BACK_DOOR) for text in ("P(y_x)", "sum[z](P(y | x, z) * P(z))")]


def test_example_2_starts_with_unnesting():
    derivation = ctfcalc.identify("P(y_{x', W_x})", MEDIATION, ["obs", "do(X)"]).derivation
    assert [step.rule for step in derivation] == ["unnesting", "chain rule", "independence", "consistency"]


def test_the_proof_of_a_plan_grows_with_the_square_of_its_periods():
    def largest_line(periods):
        graph, query, _ = shapes.plan(periods)
        return max(len(list(walk(events_in(step.after)))) for step in ctfcalc.identify(query, graph).derivation)

    assert largest_line(40) <= 4 * largest_line(20)
