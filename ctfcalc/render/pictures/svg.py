"""A layout as SVG. It has no ids, classes or style sheet, so any number of pictures can share a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from ctfcalc.render.pictures.labels import FONT_SIZE, runs
from ctfcalc.render.pictures.layout import NOTE_HEIGHT, NOTE_SIZE, PictureLayout, PlacedNode, Stroke, unit
from ctfcalc.render.pictures.scene import ENDS, TONES
from ctfcalc.render.text import inert

FONTS = "'Latin Modern Roman','STIX Two Text',Cambria,'Times New Roman',serif"
ARROW, CIRCLE = 9, 3.4  # the length of one and the radius of the other
RING = 3  # between the two rings of a selection node


def markup_text(text: str) -> str:
    """Text for XML or HTML. Characters that neither allows are written as their escapes."""
    return escape(inert(text))


def path_points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def _path(points: Sequence[complex], attributes: str) -> str:
    line = f"M{path_points(points[0])} {'C' if len(points) > 2 else 'L'}{path_points(*points[1:])}"
    return f'<path d="{line}" fill="none" {attributes}/>'


def _note(text: str, place: complex) -> str:
    return (
        f'<text x="{place.real:.1f}" y="{place.imag + NOTE_SIZE * 0.3:.1f}" font-family="sans-serif" '
        f'font-size="{NOTE_SIZE}" fill="#57606A" stroke="#FFFFFF" stroke-width="3" paint-order="stroke">{text}</text>'
    )


def _stroke(stroke: Stroke) -> Iterator[str]:
    link, points = stroke.link, list(stroke.points)
    colour = f"#{TONES[link.tone][0]}"
    pen = f'stroke="{colour}" stroke-width="{2 if link.tone == "red" else 1.2}"'
    for mark, end, before in zip(ENDS[link.kind], (0, -1), (1, -2), strict=True):
        tip = points[end]
        back = unit(stroke.points[before] - tip)
        if mark == "arrow":
            outline = (tip + back * ARROW * corner for corner in (0, 1 + 0.38j, 0.78, 1 - 0.38j))
            yield f'<polygon points="{path_points(*outline)}" fill="{colour}"/>'
            points[end] += back * ARROW * 0.7
        elif mark == "circle":
            centre = tip + back * (CIRCLE + 0.6)
            yield f'<circle cx="{centre.real:.1f}" cy="{centre.imag:.1f}" r="{CIRCLE}" fill="#FFFFFF" {pen}/>'
            points[end] = centre + back * CIRCLE
    yield _path(points, pen + (' stroke-dasharray="5 3.5"' if link.is_dashed else ""))
    if link.note:
        yield _note(link.note, stroke.note_place)


def _shape(shape: PlacedNode) -> Iterator[str]:
    node, label, centre, size = shape
    line, fill = TONES[node.tone]
    corner, dashes = centre - size / 2, ' stroke-dasharray="4 2.5"' if node.tone == "latent" else ""
    for inset in (0, RING) if node.is_selected else (0,):
        start, extent = corner + inset * (1 + 1j), size - 2 * inset * (1 + 1j)
        yield (
            f'<rect x="{start.real:.1f}" y="{start.imag:.1f}" width="{extent.real:.1f}" height="{extent.imag:.1f}" '
            f'rx="{shape.radius - inset:g}" fill="#{fill}" stroke="#{line}" stroke-width="1.2"{dashes}/>'
        )
    pieces, spans, shift = list(runs(label)), [], 0.0
    for run in pieces:
        slant = ' font-style="italic"' if run.is_italic else ""
        spans.append(f'<tspan dy="{run.shift - shift:.1f}" font-size="{run.size:.1f}"{slant}>')
        spans.append(f"{markup_text(run.text)}</tspan>")
        shift = run.shift
    base_line = centre.imag + FONT_SIZE * 0.32 - max(run.shift for run in pieces) * 0.4
    yield f'<text x="{centre.real:.1f}" y="{base_line:.1f}" fill="#{TONES["plain"][0]}">{"".join(spans)}</text>'
    if node.note:
        yield _note(node.note, centre + (size.imag + NOTE_HEIGHT) * 0.5j)


def svg(layout: PictureLayout, description: str) -> str:
    x, y, width, height = (
        f"{number:.0f}" for point in (layout.corner, layout.size) for number in (point.real, point.imag)
    )
    dots = f'stroke="#{TONES["gold"][0]}" stroke-width="1.8" stroke-dasharray="0.1 4" stroke-linecap="round"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
            f'viewBox="{x} {y} {width} {height}" font-family="{FONTS}" text-anchor="middle">',
            f"<title>{markup_text(description)}</title>",
            f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="6" fill="#FFFFFF"/>',
            *(element for stroke in layout.strokes for element in _stroke(stroke)),
            *(_path(arc, dots) for arc in layout.arcs),
            *(element for shape in layout.shapes for element in _shape(shape)),
            "</svg>",
        ]
    )
