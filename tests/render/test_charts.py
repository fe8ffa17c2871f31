"""The charts of an estimate."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

from ctfcalc.estimation.estimate import estimate
from ctfcalc.render.document import Axis, Chart, Mark
from ctfcalc.render.formats import blocks_of, render
from ctfcalc.render.pictures.charts import chart_svg, lay_out_chart
from tests.support.latex import pdf_text
from tests.support.tools import needs

NAME = "<b>5%_&$#{x}"


@pytest.fixture(scope="module")
def curve():
    z, x, y = np.random.default_rng(0).normal(size=(3, 600))
    x = x + 3 * np.sign(x)
    graph = f'"{NAME}" -> X -> Y; "{NAME}" -> Y'
    return estimate("E(Y[X=x])", graph, {NAME: z, "X": x, "Y": x + y + z}, derive=False)


def test_a_point_stands_where_the_ticks_say():
    chart = Chart(Axis("across", -1, 5), Axis("up", 0, 1e-6), (Mark("dots", [(2, 4e-7)], "blue"),), "")
    root = ElementTree.fromstring(chart_svg(lay_out_chart(chart), ""))
    dot, ticks = root.find("{*}circle"), {each.text: each for each in root.findall("{*}text")}
    assert dot.get("cx") == ticks["2"].get("x")
    assert float(dot.get("cy")) == approx(float(ticks["4e−07"].get("y")) - 4)


def test_the_curve_breaks_off_where_there_is_no_estimate(curve):
    chart = next(each for each in blocks_of(curve) if isinstance(each, Chart))
    runs = [mark.points for mark in chart.marks if mark.kind == "dots"]
    known = [(float(row.values[0][1]), row.estimate) for row in curve.rows if row.estimate is not None]
    assert len(runs) == 2 and runs[0] + runs[1] == known and len(known) < len(curve.rows)


def test_names_stay_text_in_the_report_and_the_notebook(curve):
    for page in (render(curve, "html"), curve._repr_html_()):
        pictures = [ElementTree.fromstring(each) for each in re.findall("<svg.*?</svg>", page, re.DOTALL)]
        titles = [each.find("{*}title").text.split()[0] for each in pictures]
        assert titles[:3] == ["Dose-response", "Overlap.", "Balance,"]
        assert any(
            NAME.startswith(each.text.rstrip("…")) and "&" in each.text for each in pictures[2].iter() if each.text
        )


@needs("pdflatex", "pdftotext", tex_files=["tikz.sty"])
def test_the_charts_are_printed(curve):
    printed = pdf_text(render(curve, "pdf"))
    assert "Dose-response curve" in printed and "fitted chance of X near" in printed
