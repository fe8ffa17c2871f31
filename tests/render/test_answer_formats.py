"""Every part of an answer reaches text, LaTeX and JSON."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest

from ctfcalc import api
from ctfcalc.identification.answer import Case, Remedy, Witness
from ctfcalc.render.document import Tabular
from ctfcalc.render.formats import blocks_of, render
from ctfcalc.render.style import NOTATIONS
from ctfcalc.terms.formula import Definition, Part
from ctfcalc.terms.phrase import say
from tests.support.latex import AWKWARD, compiled, in_article, needs_pdflatex

FRONT_DOOR = "X -> Z -> Y; X <-> Y"
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"
BOW = "X -> Y; X <-> Y"


def full_answer():
    """An answer with a marker in each field."""
    plain = api.identify("P(y_x)", FRONT_DOOR)
    graph = api.parse_graph("Left -> Right")

    def inner(marker):
        return replace(plain, notes=(say(f"{marker}note"),), assumptions=(say(f"{marker}assumption"),))

    return replace(
        inner("main"),
        label="mainlabel",
        formula=Part("Partname", (("X", "x"),)),
        parts=(Definition("Partname", (("X", "x"),), api.as_formula("P(X=x, Y=partvalue)", FRONT_DOOR)),),
        witness=Witness("hedge", say("mainwitness")),
        remedies=(Remedy("experiments", ("do(X)",), say("mainremedy")),),
        if_binary=inner("binary"),
        alternatives=(inner("other"),),
        cases=(Case((graph.edges,), inner("case")),),
    )


@pytest.mark.parametrize("format", ["text", "latex", "json"])
def test_every_field_is_shown(format):
    shown = render(full_answer(), format)
    markers = ["".join(pair) for pair in product(["main", "binary", "other", "case"], ["note", "assumption"])]
    markers += ["mainlabel", "Partname", "partvalue", "mainwitness", "mainremedy", "Left"]
    assert [marker for marker in markers if marker not in shown] == []


def test_json_steps_parse_back_to_the_derivation():
    answer = api.identify("P(y_x)", FRONT_DOOR)
    record = json.loads(render(answer, "json"))
    assert api.as_formula(record["estimand"], FRONT_DOOR) == answer.formula
    for step, written in zip(answer.derivation, record["steps"], strict=True):
        assert (written["rule"], api.as_formula(written["before"], FRONT_DOOR)) == (step.rule, step.before)
        assert api.as_formula(written["after"], FRONT_DOOR) == step.after
    assert ["z"] in [step["for_all"] for step in record["steps"]]


@pytest.mark.parametrize("width", [40, 72, 100])
def test_text_fits_its_width_and_loses_nothing(width):
    def characters(text):
        return sorted(re.findall(r"\w", text))

    for graph in (FRONT_DOOR, NAPKIN):
        answer = api.identify("P(y_x)", graph)
        text = answer.text(width=width)
        assert max(map(len, text.splitlines())) <= width
        assert characters(text) == characters(answer.text(width=10_000))


def test_the_tables_of_counter_models_give_the_stated_values():
    answer = api.identify("P(Y[X=1]=1)", BOW, countermodels=True)
    tables = [block for block in blocks_of(answer) if isinstance(block, Tabular)]
    about_y = [table for table in tables if "Y" in (str(table.header[0]), str(table.header[1])[0])]
    for table, model, value in zip(about_y, answer.countermodels.models, answer.countermodels.values, strict=True):
        rows = [list(map(str, cells)) for cells in (table.header, *table.rows)]
        rows = rows if rows[0][0] == "Y" else list(zip(*rows, strict=True))
        priors = list(map(Fraction, model.record()["latents"][0]["weights"]))
        at_one = [weights for response, *weights in rows[1:] if response.split()[-1] == "1"]
        assert sum(p * Fraction(w) for weights in at_one for p, w in zip(priors, weights, strict=True)) == value
        assert f" {value} " in answer.text()


@needs_pdflatex
def test_real_answers_compile_inside_the_margins(tmp_path):
    answers = [
        full_answer(),
        api.identify("P(y_x)", NAPKIN),
        api.identify("P(y_x)", NAPKIN, effort=0),
        api.identify("ATE(X, Y)", BOW, countermodels=True, remedies=True),
        api.identify("P(y_x)", "X -> Y; " + "; ".join(f"X <- Z{n} -> Y" for n in range(40))),
        api.separated("Y_{x,w} _||_ X | Z, W", "W -> Z -> Y; X -> Y; Z <-> X"),
    ]
    names = [json.dumps(name, ensure_ascii=False) for name in AWKWARD if name.isprintable()]
    for x, z, y in zip(names[::3], names[1::3], names[2::3], strict=False):
        answers.append(api.identify(f"P({y} | do({x}))", f"{x} -> {z} -> {y}; {x} <-> {y}"))
    compiled(render(answers, "latex", standalone=True), tmp_path)
    fragments = [answer.latex(notation=notation) for answer in answers for notation in NOTATIONS]
    compiled(in_article("\n".join(fragments)), tmp_path)
