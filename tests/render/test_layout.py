"""Derivations are brief and true, and typeset as an author would set them."""

import random
import re

import pytest

import ctfcalc
from ctfcalc.calculus.explain.outline import outline
from ctfcalc.errors import InputError
from ctfcalc.render.boxes import Sign, SumSign
from ctfcalc.render.formats import render
from ctfcalc.render.latex.math import spell, width
from ctfcalc.render.notation import Notation
from ctfcalc.render.style import Style
from ctfcalc.render.wrapping import wrap
from ctfcalc.terms.algebra import equal
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import Ratio, Value, product, summation, term
from tests.support import generators, shapes
from tests.support.latex import compiled, needs_pdflatex
from tests.support.strategies import assume, results_of

MEDIATION = "C -> X -> W -> Y; X -> Y; C -> W; C -> Y"


def plan(periods):
    graph, query, _ = shapes.plan(periods)
    return ctfcalc.identify(query, graph)


def test_ten_periods_take_80_lines():
    text = plan(10).text()
    assert len(text.splitlines()) <= 80
    assert "as in Lemma" in text and re.search(r"P\(Y_\{s_\d\} = 1\)", text)


def test_a_named_world_is_the_world():
    text = plan(5).text(width=1000)
    assert "write s_1 for A0 = 1, A1 = 1, A2 = 1, A3 = 1; s_2 for s_1, A4 = 1." in text
    assert "  P(Y_{s_2} = 1)\n" in text


def test_a_world_is_not_named_like_a_value():
    query = "P(Y[A=1, B=1, C=1, D=1]=1)"
    text = ctfcalc.identify(query, "S -> A -> Y; B -> Y; C -> Y; D -> Y; S -> Y").text()
    assert "write t_1 for" in text


def test_an_expression_is_proved_term_by_term():
    main, *lemmas = outline(ctfcalc.identify("NDE(X, Y, W)", MEDIATION).derivation, brief=True)
    assert [line.cites for line in main.lines] == [(1, 2), ()]  # the last line takes out the common factor
    assert [str(lemma.start) for lemma in lemmas] == ["E(Y[W=W[X=0], X=1])", "E(Y[X=0])"]


def test_unrelated_variables_are_not_taken_for_periods():
    answer = ctfcalc.identify("E(V2[V1=1]) - E(V4[V3=1])", "V0 -> V1 -> V2; V0 -> V2; V5 -> V3 -> V4; V5 -> V4")
    assert "as in Lemma" not in answer.text()


def test_every_line_of_a_brief_outline_holds_in_a_model():
    def two_terms(rng, names):
        return f"{generators.effect(rng, names)} - {generators.effect(rng, names)}"

    def check(graph, query, rng):
        answer = ctfcalc.identify(query, graph, effort=rng.choice([0, 1]), try_binary=False)
        assume(answer.derivation)
        model, lemmas = generators.model_of(graph.diagram, rng), outline(answer.derivation, brief=True)
        assert equal([lemmas[0].start, *(line.formula for line in lemmas[0].lines)][-1], answer.formula)
        lines = [(lemma.start, line) for lemma in lemmas for line in lemma.lines]
        assert all(generators.agree(start, line.formula, model, rng, tries=1) for start, line in lines)
        assert {number for _, line in lines for number in line.cites} == set(range(1, len(lemmas)))
        return len(lemmas)

    assert max(results_of(check, lambda rng: generators.graph_with(rng, two_terms, 4, 5), 40)) > 3


def test_indexes_are_subscripts_and_lists_are_in_causal_order():
    latex = plan(2).latex()
    assert r"P(Y = 1 \mid l_{0}, A_{0} = 1, l_{1}, A_{1} = 1)" in latex
    assert "l_{1[A_{0}{=}1]}" in latex


def test_a_label_is_typeset():
    assert r"\text{CDE}{(}X, Y, W{=}w{)}" in ctfcalc.identify("CDE(X, Y, W=w)", MEDIATION).latex()


def test_no_two_variables_or_values_look_alike():
    rng, pool = random.Random(0), ["A", "A0", "A_0", "A00", "A_00", "A_x", "Ax", "X", "A_1", "a0", "a_0", "A1"]
    for _ in range(200):
        names = rng.sample(pool, 5)
        events = [Event(name, (), value) for name in names for value in ("", name.lower() + "'", name.lower() + "1")]
        events += [Event(name, (Event("X", (), "x"),)) for name in names if name != "X"]
        notation = Notation(Style(), events, order=names)
        assert len({spell(notation.box(event)) for event in events}) == len(events), names


def test_no_line_ends_in_the_sign_of_a_sum():
    long = term([Event(f"V{n}", (), "1") for n in range(3)])
    for body in (Ratio(long, long), product([Value("Y", "y"), Ratio(long, long)]), product([long, long])):
        formula = summation([("Y", "y"), ("Z", "z")], body)
        box = Notation(Style(), [formula]).box(formula)
        for room in range(80, 250, 5):
            for line in wrap([box], room, width, split_names=True):
                assert not isinstance(line[-1], SumSign) and Sign("over") not in line[-1:]


@pytest.mark.parametrize(
    ("given", "characters", "points"), [(80, 80, 386.4), ("240", 240, 240), ("8.5 CM", 50, 241.8), ("column", 48, 234)]
)
def test_widths(given, characters, points):
    assert (Style(width=given).characters, Style(width=given).points) == (characters, pytest.approx(points, abs=0.1))


@pytest.mark.parametrize("given", ["wide", "0", "-5", "1cm", ""])
def test_a_bad_width_is_refused(given):
    with pytest.raises(InputError):
        Style(width=given)


@needs_pdflatex
def test_two_columns(tmp_path):
    answers = [plan(3), plan(10), ctfcalc.identify("CtfDE(X, Y, W) - CtfIE(X, Y, W) - CtfSE(X, Y)", MEDIATION)]
    source = render(answers, "latex", standalone=True, width="column")
    assert "twocolumn" in source
    compiled(source, tmp_path)
