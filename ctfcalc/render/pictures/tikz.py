"""A layout as TikZ, with named nodes and styles so that an author can go on editing it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ctfcalc.render.latex.math import spell
from ctfcalc.render.pictures.layout import HEIGHT, NOTE_HEIGHT, PictureLayout, PlacedNode, Stroke
from ctfcalc.render.pictures.scene import ENDS, TONES

PREAMBLE = "\\usepackage{tikz}\n\\usetikzlibrary{arrows.meta,shapes.misc}"
SCALE = 0.68  # TeX points for each unit of the layout, so that labels of 10 or 11 points fit
LARGEST = 4000 + 4000j  # points; TeX's arithmetic overflows not far past this
TIPS = {"": "", "arrow": "{Stealth[length=6pt]}", "circle": "{Circle[open,length=5pt]}"}


def colour(code: str) -> str:
    return "{{rgb,255:red,{};green,{};blue,{}}}".format(*bytes.fromhex(code))


def _styles(layout: PictureLayout) -> list[str]:
    styles = [
        f"vertex/.style={{draw, rounded rectangle, minimum height={HEIGHT * SCALE:.0f}pt, inner sep=1pt}}",
        "note/.style={font=\\scriptsize\\sffamily, text=black!65, inner sep=0pt}",
    ]
    for tone in sorted({shape.node.tone for shape in layout.shapes}):
        line, fill = map(colour, TONES[tone])
        styles.append(f"{tone} node/.style={{vertex, draw={line}, fill={fill}{', dashed' * (tone == 'latent')}}}")
    for tone in sorted({stroke.link.tone for stroke in layout.strokes}):
        styles.append(f"{tone} edge/.style={{color={colour(TONES[tone][0])}{', line width=1.1pt' * (tone == 'red')}}}")
    return styles


def _curve(places: Sequence[str]) -> str:
    if len(places) == 2:
        return " -- ".join(places)
    segments = zip(places[1::3], places[2::3], places[3::3], strict=True)
    return places[0] + "".join(f" .. controls {one} and {other} .. {end}" for one, other, end in segments)


def _node(number: int, shape: PlacedNode, at: Callable[[complex], str]) -> str:
    options = f"{shape.node.tone} node, {'rectangle, ' * shape.node.is_fixed}"
    options += "double, double distance=1.4pt, " * shape.node.is_selected
    # TikZ takes a rounded rectangle's ends from its minimum width less the inner separation.
    width = shape.size.real * SCALE + (0 if shape.node.is_fixed else 2)
    text = f"\\node[{options}minimum width={width:.0f}pt] (n{number}) at {at(shape.centre)} {{${spell(shape.label)}$}};"
    below = shape.centre + (HEIGHT + NOTE_HEIGHT) * 0.5j
    return text + (f" \\node[note] at {at(below)} {{{shape.node.note}}};" if shape.node.note else "")


def _edge(stroke: Stroke, at: Callable[[complex], str]) -> str:
    link = stroke.link
    options = f"{link.tone} edge, {'-'.join(TIPS[mark] for mark in ENDS[link.kind])}{', dashed' * link.is_dashed}"
    text = f"\\draw[{options}] {_curve([f'(n{link.tail})', *map(at, stroke.points[1:-1]), f'(n{link.head})'])};"
    return text + (f" \\node[note] at {at(stroke.note_place)} {{{link.note}}};" if link.note else "")


def _shrinkage(layout: PictureLayout, room: complex) -> float:
    return min(1, room.real / SCALE / layout.size.real, room.imag / SCALE / layout.size.imag)


def fitted(layout: PictureLayout, room: complex) -> str:
    """The picture, scaled down if it exceeds the room, which is in points."""
    return f"\\scalebox{{{_shrinkage(layout, room) / _shrinkage(layout, LARGEST):.4f}}}{{{tikz(layout)}}}"


def tikz(layout: PictureLayout) -> str:
    """A `tikzpicture`, which needs PREAMBLE."""
    shrink = _shrinkage(layout, LARGEST)

    def at(point: complex) -> str:
        moved = (point - layout.corner) * SCALE * shrink
        return f"({moved.real:.1f},{moved.imag:.1f})"

    options = ["x=1pt, y=-1pt, semithick", *_styles(layout)]
    if shrink < 1:
        options.append(f"every node/.append style={{scale={shrink:.3f}}}")
    dots = f"densely dotted, thick, color={colour(TONES['gold'][0])}"
    body = [
        f"\\useasboundingbox (0,0) rectangle {at(layout.corner + layout.size)};",
        *(_node(number, shape, at) for number, shape in enumerate(layout.shapes)),
        *(_edge(stroke, at) for stroke in layout.strokes),
        *(f"\\draw[{dots}] {_curve(list(map(at, arc)))};" for arc in layout.arcs),
    ]
    opening = "\\begin{tikzpicture}[" + ",\n    ".join(options) + "]"
    return "\n  ".join([opening, *body]) + "\n\\end{tikzpicture}"


def tikz_document(layout: PictureLayout) -> str:
    page = layout.size * SCALE * _shrinkage(layout, LARGEST) + (2 + 2j)
    return "\n".join(
        [
            "\\documentclass{article}",
            f"\\usepackage[papersize={{{page.real:.0f}pt,{page.imag:.0f}pt}},margin=0pt]{{geometry}}",
            "\\usepackage{amsmath}",
            PREAMBLE,
            "\\pagestyle{empty}\n\\begin{document}\n\\noindent",
            tikz(layout),
            "\\end{document}",
        ]
    )
