"""Pictures as SVG and TikZ, and the command that draws them."""

import random
import re
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

import ctfcalc
from ctfcalc.cli.main import main
from ctfcalc.errors import InputError
from ctfcalc.graphs.constructions import CONSTRUCTIONS
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.render.notation import Notation
from ctfcalc.render.pictures.drawing import draw
from ctfcalc.render.pictures.layout import lay_out
from ctfcalc.render.style import Style
from tests.support.statements import ACROSS_WORLDS, FIGURE_4B, random_graph, random_statement

FIGURE_6A = "W -> Z -> Y; X -> Y; Z <-> X"
SVG = "{http://www.w3.org/2000/svg}"


def drawn(graph, *arguments, **keywords):
    return draw(ctfcalc.parse_graph(graph), *arguments, **keywords)


def edges(drawing, tone=None):
    names = [str(node.label) for node in drawing.scene.nodes]
    return {f"{names[e.tail]} {e.kind} {names[e.head]}" for e in drawing.scene.links if tone in (None, e.tone)}


def toned(drawing, tone):
    return {str(node.label) for node in drawing.scene.nodes if node.tone == tone}


def elements(drawing, tag):
    return ElementTree.fromstring(drawing.svg()).findall(f".//{SVG}{tag}")


def labels(drawing):
    return ["".join(text.itertext()) for text in elements(drawing, "text")]


def layout(drawing):
    return lay_out(drawing.scene, Notation(Style(), [node.label for node in drawing.scene.nodes]))


def test_figure_5():
    plain, excluded, amwn = (drawn(FIGURE_4B, ACROSS_WORLDS, name) for name in ("kplet", "kplet-excluded", "amwn"))
    assert edges(plain, "red") == {"Z -> X", "U(Z) -> Z", "U(Z) -> Z[W=w, X=x]", "Z[W=w, X=x] -> Y[W=w, X=x]"}
    assert "may miss an independence" in plain.caption
    assert sorted(labels(excluded)) == ["UW", "UY", "W", "Wx′", "X", "Y", "Yw", "Yx′", "Z"]
    assert not edges(excluded, "red")
    assert edges(amwn) == {"Z -> X", "Z -> Y[W=w]"}
    assert [toned(amwn, tone) for tone in ("blue", "gold", "given")] == [{"Y[W=w]", "W[X=x']"}, {"X"}, {"Z"}]


def test_figure_6():
    amwn = drawn(FIGURE_6A, "Y[X=x, W=w] _||_ X | Z, W")
    assert edges(amwn, "red") == {"U(X, Z) -> X", "U(X, Z) -> Z[W=w]", "Z[W=w] -> Y[W=w, X=x]"}
    assert edges(amwn) - edges(amwn, "red") == {"W -> Z", "U(X, Z) -> Z", "U(Z) -> Z", "U(Z) -> Z[W=w]"}


def test_a_swig_splits_the_treatment():
    swig = drawn("Z -> X -> Y; Z -> Y", "Y[X=x]", "swig")
    assert edges(swig) == {"Z -> X", "X=x -> Y[X=x]", "Z -> Y[X=x]"}
    shapes = {str(shape.node.label): shape for shape in layout(swig).shapes}
    assert shapes["X=x"].centre - shapes["X"].centre == pytest.approx(shapes["X"].size.real)


def test_the_counterfactual_graph_of_an_event():
    graph = drawn("X -> W -> Y; D -> Z -> Y; X <-> Y", "Y[X=x]=y, X=x', Z[D=d]=z, D=d", "counterfactual")
    directed = {"D=d -> Z=z", "Z=z -> Y[X=x]=y", "X=x -> W[X=x]", "W[X=x] -> Y[X=x]=y"}
    assert edges(graph) == {*directed, "U(X, Y) -> X=x'", "U(X, Y) -> Y[X=x]=y"}


def test_the_marks_of_a_learned_class():
    pag = drawn("learned pag; A o-> C; B o-> C; C -> D; A o-o E")
    assert (len(elements(pag, "circle")), len(elements(pag, "polygon"))) == (4, 3)
    assert [link.note for link in pag.scene.links] == ["", "", "v", ""]
    assert pag.tikz().count("{Circle") == 4
    cpdag = drawn("learned cpdag; A -- B -- C; unsure A, B, C")
    assert (len(elements(cpdag, "path")), len(elements(cpdag, "polygon"))) == (3, 0)


def test_positions_and_marks_are_kept():
    positions = {"X": (0, 2), "Y": (4, 2), "U": (1, 0)}
    graph = ctfcalc.parse_graph("X -> Y; X <- U -> Y; latent U")
    drawing = draw(replace(graph, positions=positions, exposures=("X",), outcomes=("Y",)))
    x, y, u = (shape.centre for shape in layout(drawing).shapes)
    assert (y - x).real > 0 and (y - x).imag == 0
    assert (u - x) / (y - x) == pytest.approx((1 - 2j) / 4)
    assert labels(drawing) == ["X", "exposure", "Y", "outcome", "U"]
    assert toned(drawing, "latent") == {"U"}


@pytest.mark.parametrize(
    "positions", [{"A": (0, 0), "B": (0, 1)}, dict.fromkeys("ABC", (1.0, 1.0)), {"A": (0, 0), "B": (0, float("nan"))}]
)
def test_missing_or_useless_positions_are_supplied(positions):
    shapes = layout(draw(replace(ctfcalc.parse_graph("A -> B -> C"), positions=positions))).shapes
    assert all(abs(one.centre - other.centre) > 34 for one, other in combinations(shapes, 2))


def test_the_obstacle_is_marked():
    graph = "Z -> X -> Y; X <-> Y"
    drawing = drawn(graph, obstacle=ctfcalc.identify("P(y_x)", graph).witness)
    assert edges(drawing, "red") == {"X -> Y", "X <-> Y"}
    assert (toned(drawing, "red"), toned(drawing, "gold")) == ({"X"}, {"Y"})


def test_subscripts_follow_the_notation_and_symbols():
    drawing = drawn("dose -> Y", "Y[dose=1]", symbols={"dose": "theta"})
    base, *script = elements(drawing, "tspan")
    assert [span.text for span in script] == ["θ", "=", "1"]
    assert float(script[0].get("dy")) > 0 and float(script[0].get("font-size")) < float(base.get("font-size"))
    assert r"{$Y_{{\theta}{=}1}$}" in drawing.tikz()
    assert labels(drawn("X -> Y", "Y[X=x]", notation="Y(x)")) == ["Y(x)"]


def test_nodes_never_overlap_and_stay_inside_the_picture():
    chance, count = random.Random(4), 0
    for _ in range(25):
        graph = random_graph(chance, chance.randint(2, 6))
        statement = random_statement(chance, graph, nesting=0.1)
        for name in CONSTRUCTIONS:
            try:
                shapes, strokes, _, corner, size = layout(draw(graph, statement, name))
            except InputError as error:
                assert "does not apply" in error.cause
                continue
            count += 1
            for one, other in combinations(shapes, 2):
                apart, room = one.centre - other.centre, (one.size + other.size) / 2
                assert abs(apart.real) > room.real - 0.1 or abs(apart.imag) > room.imag - 0.1
            for point in [shape.centre for shape in shapes] + [stroke.at(0.5) for stroke in strokes]:
                assert 0 < (point - corner).real < size.real and 0 < (point - corner).imag < size.imag
    assert count > 100


def test_an_edge_goes_round_a_node_in_its_way():
    graph = replace(
        ctfcalc.parse_graph("A -> B -> C; A -> C; A <-> C"), positions={"A": (0, 0), "B": (1, 0), "C": (2, 0)}
    )
    shapes, strokes, *_ = layout(draw(graph))
    middles = [stroke.at(0.5) for stroke in strokes if (stroke.link.tail, stroke.link.head) == (0, 2)]
    assert all(abs(middle - shapes[1].centre) > 20 for middle in middles)
    assert abs(middles[0] - middles[1]) > 10


def test_names_stay_text():
    names = ["<script>", '"]; x', r"\input{x}", "a & b", "年齢"]
    drawing = draw(Graph(edges=tuple(Edge(a, "->", b) for a, b in pairwise([*names, "bell\a"]))))
    assert labels(drawing) == [*names, r"bell\x07"]
    assert r"\input" not in drawing.tikz()


def test_a_very_long_label_is_cut_off():
    (label,) = labels(draw(Graph(("word" * 500,))))
    assert label.endswith("…") and 20 < len(label) < 100


def test_a_graph_past_the_limit_is_refused():
    large = Graph(tuple(f"V{number}" for number in range(1201)))
    with pytest.raises(InputError, match="more than 1,200 nodes"):
        large.svg()
    assert large._repr_svg_() is None
    assert labels(draw(large, "V1 _||_ V2")) == ["V1", "V2"]


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", "<svg "), ("a.TEX", r"\documentclass"), ("a.tikz", r"\begin{tikzpicture}")]
)
def test_the_command_picks_the_format_from_the_file(name, start, tmp_path, capsys):
    assert main(["draw", "Y[X=x] _||_ X", "-g", FIGURE_6A, "--network", "twin", "-o", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_text("utf-8").startswith(start)
    assert capsys.readouterr().err.startswith("The twin network for Y_x")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-g", "X -> Y", "-o", "a.png"], "cannot draw into a .png file"),
        (["-g", "X -> Y", "--network", "swig"], "needs a statement"),
        (["-g", "X -> Y", "--obstacle", "P(y_x)"], "its verdict is identified"),
        (["Y _||_ X", "-g", "X -- Y"], "needs one diagram"),
        (["Y _||_ Q", "-g", "X -> Y"], "no variable Q"),
    ],
)
def test_the_command_refuses_bad_input(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["draw", *words]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_manual_has_its_images():
    docs = Path(__file__).parents[2] / "docs"
    shown = set(re.findall(r"\(\.\./images/(.+?)\)", (docs / "guides/pictures.md").read_text("utf-8")))
    assert shown and shown <= {path.name for path in (docs / "images").iterdir()}
