"""The report in a browser and as PDF, and results in a notebook."""

import subprocess
import sys
from itertools import pairwise

import pytest

import ctfcalc
from ctfcalc.errors import InputError
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.render.formats import render
from ctfcalc.render.pictures import drawing
from ctfcalc.render.typesetting import typeset
from ctfcalc.terms.explicit import quoted
from tests.support.browser import chromium, in_browser
from tests.support.latex import needs_pdflatex, needs_poppler, needs_tikz, pdf_text
from tests.support.tools import needs

BACK_DOOR = "Z -> X -> Y; Z -> Y"
HOSTILE = ["</pre><script>", '"]; x', r"\input{x}"]


@pytest.fixture(scope="module")
def hostile():
    z, x, y = map(quoted, HOSTILE)
    return ctfcalc.identify(f"P({y}[{x}=1]=1 | {x}=0)", f"{z} -> {x} -> {y}; {z} -> {y}")


@pytest.fixture(scope="module")
def long():
    graph = "V -> X; A -> B -> X -> M -> Y; X -> C -> Y; B -> D -> M; V -> Y; A <-> X; A <-> Y; C <-> V; D <-> Y"
    return ctfcalc.identify("P(Y[X=1]=1, M[X=1]=0 | V=1)", graph, effort=0)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report, and afterwards checks that it asked for nothing else and raised no error."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, path, events = context.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))

    def open_report(result):
        path.write_text(render(result, "html"), "utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert events == [path.as_uri()]


def overflowing(page):
    count = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
    return page.locator("html, article, .chain, .side, .equation").evaluate_all(count)


def copied(page):
    page.get_by_role("button", name="Copy LaTeX").click()
    page.get_by_role("button", name="Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


@in_browser
def test_the_report_shows_a_derivation_and_copies_its_latex(visit):
    answer = ctfcalc.identify("P(y_x | x')", BACK_DOOR)
    page = visit(answer)
    assert page.inner_text("h1") == "Identified from observational data"
    assert page.locator("article > figure svg").count() == 1
    assert page.locator(".reason:has-text('Rule 2') + figure svg").count() == 1
    base, script = (page.locator("h1 + .equation msub mi").nth(place).bounding_box() for place in (0, 1))
    assert script["x"] > base["x"] and script["y"] > base["y"] and script["height"] < base["height"]
    assert copied(page) == answer.latex()


@in_browser
def test_without_a_clipboard_the_button_selects_the_latex(visit):
    result = ctfcalc.separated("Y[X=x] _||_ X", BACK_DOOR)
    page = visit(result)
    page.evaluate("delete Navigator.prototype.clipboard")
    page.click("#copy")
    assert page.evaluate("getSelection().toString()") == result.latex()


@in_browser
def test_a_long_derivation_fits_the_page(visit, long):
    page = visit(long)
    assert page.locator(".reason").count() > 15
    assert page.locator(".chain figure").count() >= 3
    assert overflowing(page) == 0


@in_browser
def test_an_estimand_as_wide_as_the_page_is_not_cut_off(visit):
    effect = ctfcalc.identify("ATE(Gender: Male -> Female, Admit=Admitted)", "Dept -> Gender -> Admit; Dept -> Admit")
    assert overflowing(visit(effect)) == 0


@in_browser
def test_a_no_shows_its_obstacle_remedies_and_models(visit):
    page = visit(ctfcalc.identify("P(y_x)", "X -> Y; X <-> Y", countermodels=True, remedies=True))
    assert "Red: the obstacle" in page.inner_text("figcaption")
    assert {"What would identify it", "Counter-models"} <= set(page.locator("h2").all_inner_texts())
    assert page.locator("table").count() >= 2


@in_browser
def test_names_stay_text_in_the_browser(visit, hostile):
    page = visit(hostile)
    assert page.locator("script").count() == 1
    for selector in ("svg tspan", "math mi"):
        assert set(HOSTILE) <= set(page.locator(selector).all_text_contents())
    assert copied(page) == hostile.latex()


def test_a_large_graph_is_left_out_and_the_report_says_so():
    chain = Graph(edges=tuple(Edge(f"V{a}", "->", f"V{b}") for a, b in pairwise(range(61))))
    report = ctfcalc.identify("P(V1[V0=1]=1)", chain).html()
    assert "The graph is left out, because the picture would have more than 60 nodes" in report
    assert report.count("<svg") == 1  # the small network behind Rule 2


def test_the_report_pictures_the_network_that_was_chosen():
    report = render(ctfcalc.separated("Y[X=x] _||_ X", BACK_DOOR, network="kplet"), "html")
    assert "<figcaption>The k-plet network" in report and "ancestral multi-world" not in report


def test_networks_past_the_limit_are_left_out(long, monkeypatch):
    monkeypatch.setattr(drawing, "MOST_FIGURES", 2)
    report = long.derivation.html()
    assert (report.count("<svg"), report.count("are left out")) == (2, 1)


@needs_tikz
@needs_poppler
def test_the_pdf_has_the_pictures_and_names_stay_text(hostile, long):
    text = pdf_text(render([hostile, long, ctfcalc.identify("P(y_x)", "X -> Y; X <-> Y")], "pdf"))
    assert text.count("Causal diagram.") == 3
    assert " ".join(text.split()).count("The ancestral multi-world network") >= 4
    assert all(name.replace(" ", "") in text.replace(" ", "") for name in HOSTILE)


@needs_tikz
@needs_poppler
def test_a_drawing_is_one_page():
    graph = ctfcalc.parse_graph("learned pag; A o-> C; B o-> C; C -> D; A o-o E; unsure B, C, D")
    text = pdf_text(drawing.draw(graph).pdf())
    assert (sorted(text.replace(" ", "").replace("\n", "")), text.count("\f")) == (sorted("ABCDEv\f"), 1)


@needs_pdflatex
def test_a_missing_package_is_named():
    with pytest.raises(InputError, match=r"(?s)needs LaTeX's absent\.sty.*texlive-pictures"):
        typeset("\\documentclass{article}\\usepackage{absent}\\begin{document}\\end{document}")


@needs_pdflatex
def test_without_tikz_the_error_names_it(monkeypatch):
    monkeypatch.setenv("TEXINPUTS", ".")
    with pytest.raises(InputError, match=r"(?s)need TikZ, which your LaTeX lacks.*texlive-pictures"):
        typeset("\\RequirePackage{tikz}\\documentclass{article}\\begin{document}\\end{document}")


def test_without_latex_the_error_says_what_to_install(hostile, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="texlive-latex-base and texlive-pictures"):
        hostile.pdf()


@needs(modules=["nbclient", "ipykernel"])
def test_a_notebook_shows_pictures_and_mathematics(tmp_path, monkeypatch):
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        'import ctfcalc; graph = ctfcalc.parse_graph(\'"<script>" -> X -> Y; "<script>" -> Y\'); graph',
        'query = ctfcalc.parse("P(y_x | x\')", graph); query',
        "answer = ctfcalc.identify(query, graph); answer",
        "answer.derivation",
        "ctfcalc.separated('Y[X=x] _||_ X', graph)",
        "ctfcalc.api.draw(graph, 'Y[X=x] _||_ X', 'twin')",
    ]
    notebook = NotebookClient(new_notebook(cells=list(map(new_code_cell, cells))), timeout=120).execute()
    graph, query, answer, derivation, separation, twin = (cell.outputs[-1]["data"] for cell in notebook.cells)
    assert r"P(y_{x} \mid x')" in query["text/latex"]
    for markup in (graph["image/svg+xml"], twin["image/svg+xml"]):
        assert markup.startswith("<svg") and "&lt;script&gt;" in markup
    for shown in (answer, derivation, separation):
        assert "<svg" in shown["text/html"] and "<math" in shown["text/html"] and "<script" not in shown["text/html"]


def test_identify_imports_none_of_this():
    program = "import sys; from ctfcalc.cli.main import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    words = ["identify", "P(y_x | x')", "-g", BACK_DOOR, "--format", "latex"]
    loaded = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True).stderr.split()
    assert "ctfcalc.render.latex" in loaded
    unwanted = ("pygraphviz", "constructions", "pictures", "scene", "svg", "tikz", "html", "mathml", "pdf")
    assert not [module for module in loaded if module.endswith(unwanted)]
