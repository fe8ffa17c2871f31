"""The LaTeX compiles with the base packages, stays inside the margins, and keeps names as text."""

import random
import re
from fractions import Fraction
from string import ascii_letters

import pytest

from ctfcalc.render.document import Equation, Heading, Items, Paragraph, Tabular
from ctfcalc.render.latex import write_blocks
from ctfcalc.render.latex.characters import Respelling
from ctfcalc.render.style import NOTATIONS, Style
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import Number, Power, Ratio, addition, negative, product, summation, term
from ctfcalc.terms.names import numbered_name
from ctfcalc.terms.phrase import say
from tests.support.latex import AWKWARD, compiled, in_article, needs_pdflatex, needs_poppler, pdf_text


def random_event(rng, names, depth, size):
    chosen = sorted(rng.sample(names, rng.choice([0, 1, 2, size]))) if depth else []
    world = tuple(
        random_event(rng, names, depth - 1, 1)._replace(variable=name, value="")
        if rng.random() < 0.2
        else Event(name, (), rng.choice(["0", numbered_name(name, 1)]))
        for name in chosen
    )
    name = rng.choice(names)
    return Event(name, world, rng.choice(["1", rng.choice(names), numbered_name(name, rng.randrange(5))]))


def random_formula(rng, names, depth, size):
    kind = rng.randrange(7) if depth else 0
    if kind == 0:
        sides = ([random_event(rng, names, 3, size) for _ in range(rng.choice([1, 1, 2, size]))] for _ in "ab")
        return term(*sides)
    one, other = (random_formula(rng, names, depth - 1, size) for _ in "ab")
    summed = [(name, numbered_name(name, 0)) for name in rng.sample(names, rng.choice([1, size]))]
    return [
        product([one, other]),
        product([Number(Fraction(-2, 3)), one]),
        addition([one, negative(other)]),
        Ratio(one, other),
        Power(one, 2),
        summation(summed, product([one, other])),
    ][kind - 1]


def random_blocks(rng, names, size):
    formula = random_formula(rng, names, 3, size)
    events = tuple(random_event(rng, names, 2, size).counterfactual for _ in range(size))
    sentence = say(" ".join(rng.sample(names, 4)), " holds, since ", Statement(events, events[:1], events), ".")
    cells = [tuple(rng.sample(names, 3)) for _ in range(4)]
    return [
        Heading(say(rng.choice(names), Event(rng.choice(names))), rng.randint(1, 3)),
        Equation((random_formula(rng, names, 0, size), formula)),
        Paragraph(sentence),
        Items((rng.choice(names), random_formula(rng, names, 1, size))),
        Tabular(cells[0], tuple(cells[1:])),
    ]


@needs_pdflatex
@pytest.mark.parametrize(
    "names", [list(ascii_letters[26:]), [f"Var{n}" for n in range(30)], AWKWARD], ids=lambda n: n[0]
)
def test_random_documents_fit_a_plain_article(names, tmp_path):
    rng = random.Random(0)
    fragments = [
        write_blocks(random_blocks(rng, names, size), Style(notation)) for notation in NOTATIONS for size in (2, 9)
    ]
    compiled(in_article("\n".join(fragments)), tmp_path)


@needs_pdflatex
def test_huge_shapes_break_across_pages(tmp_path):
    names = [f"V{n}" for n in range(400)]
    events = [Event(name, (), name.lower()) for name in names]
    nested = tower = term(events[:1])
    deep = Event("V0", (), "1")
    for name in names[1:50]:
        deep = Event(name, (deep,))
        tower = Ratio(nested, addition([nested, tower]))
    chain = summation([(e.variable, e.value) for e in events], product(term([e], events[:3]) for e in events))
    formulas = [chain, term([Event("Y", tuple(sorted(events)), "y")]), term([deep._replace(value="1")]), tower]
    blocks = [*(Equation((nested, formula)) for formula in formulas), Tabular(("a", "b"), (("1", "2"),) * 150)]
    log = compiled(write_blocks(blocks, Style(standalone=True)), tmp_path)
    assert int(re.search(r"\((\d+) pages", log)[1]) > 3


@needs_pdflatex
@needs_poppler
def test_a_command_in_a_name_is_printed(tmp_path):
    name = r"\input{x} 5% #1 & $"
    compiled(write_blocks([Equation((Event(name),)), Paragraph(name)], Style(standalone=True)), tmp_path)
    text = pdf_text((tmp_path / "page.pdf").read_bytes())
    assert text.replace(" ", "").count(name.replace(" ", "")) == 2


def test_transliterated_names_stay_distinct():
    respell = Respelling()
    assert [respell(name) for name in ("Ma", "马", "妈", "马", "Größe")] == ["Ma", "Ma2", "Ma3", "Ma2", "Größe"]
