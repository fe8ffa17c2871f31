"""Populations, selection and gaps in pictures and in prose."""

import ctfcalc
from tests.support.latex import compiled, in_article
from tests.support.tools import needs

ALL = "Z -> X -> Y; Z -> S; X -> R; differs trial: Z, Y; selected S; missing Y: R"


def test_the_graph_has_its_marks():
    drawing = ctfcalc.draw(ALL)
    nodes = {node.label.variable: (number, node) for number, node in enumerate(drawing.scene.nodes)}
    assert {link.head for link in drawing.scene.links if link.tail == nodes["trial"][0]} == {nodes[v][0] for v in "ZY"}
    assert nodes["trial"][1].is_fixed and [name for name in nodes if nodes[name][1].is_selected] == ["S"]
    assert "Y only when R = 1" in drawing.caption
    assert drawing.svg().count("<rect") == 1 + len(nodes) + 1 and drawing.tikz().count("double,") == 1


def test_a_report_shows_the_network_of_a_transport():
    graph = "Z -> X -> Y; Z -> Y; X <-> Y; differs trial: Z; differs other: Y"
    page = ctfcalc.identify("P(y | do(x), z)", graph, "do(X)@trial").html()
    assert "population trial" in page and "No path is open" in page and "Red: an open path" not in page


def test_an_open_path_names_the_population():
    text = ctfcalc.check("graph { Z -> Y; differs trial: Z }\nP(y) = P@trial(y)").text()
    assert "Y ← Z ← population trial" in " ".join(text.split())


@needs("pdflatex")
def test_counter_models_speak_of_populations(tmp_path):
    graph = "X -> Y; X <-> Y; differs site_1: Y; differs Zürich: X, Y"
    answer = ctfcalc.identify("P(y | do(x))", graph, "obs, do(X)@site_1, obs@Zürich", countermodels=True)
    assert "In site_1, the probabilities of Y" in answer.text() and "@" not in answer.text()
    assert compiled(in_article(answer.latex()), tmp_path)
