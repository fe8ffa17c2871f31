"""A chart laid out as outlines and labels, and those as SVG or TikZ."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ctfcalc.estimation.grid import round_numbers
from ctfcalc.render.document import Axis, Chart
from ctfcalc.render.latex.characters import escape, settable
from ctfcalc.render.pictures.labels import Run
from ctfcalc.render.pictures.scene import TONES
from ctfcalc.render.pictures.svg import markup_text, path_points
from ctfcalc.render.pictures.tikz import SCALE, colour

WIDTH, HEIGHT, ROW = 400, 190, 20  # of the frame, and of a named row in it
TOP, BOTTOM, RIGHT, GAP = 26, 42, 24, 6
FONT, DOT, MOST_TICKS = 12, 3.2, 7
LONGEST_NAME, LONGEST_TITLE = 130, 340
GRID, INK = "E4E7EB", TONES["plain"][0]


class Outline(NamedTuple):
    """One point is a dot. A `fill` closes the outline."""

    points: tuple[complex, ...]
    line: str
    fill: str = ""
    width: float = 1.0
    is_dashed: bool = False


class Caption(NamedTuple):
    text: str
    place: complex
    anchor: str = "middle"  # or "start" or "end"


class ChartLayout(NamedTuple):
    size: complex
    outlines: list[Outline]
    labels: list[Caption]


def _width(text: str) -> float:
    return 1.1 * max(Run(each, FONT, 0).width for each in (text, settable(text)))


def _shortened(text: str, room: float) -> str:
    kept = text[: int(room)]
    while _width(kept) > room:
        kept = kept[:-1]
    return kept + "…" * (kept != text)


def _ticks(axis: Axis) -> list[tuple[float, str]]:
    if axis.names:
        return [(-place, _shortened(name, LONGEST_NAME)) for place, name in enumerate(axis.names)]
    numbers = round_numbers(axis.low, axis.high, MOST_TICKS)
    return [(each, f"{abs(each) if axis.is_mirrored else each:z.12g}".replace("-", "−")) for each in numbers]


def lay_out_chart(chart: Chart) -> ChartLayout:
    x, y = chart.across, chart.up
    rows = _ticks(y)
    left, height = 2 * GAP + max(_width(text) for _, text in rows), ROW * len(y.names) or HEIGHT

    def at(across: float, up: float) -> complex:
        down = (y.high - min(max(up, y.low), y.high)) / (y.high - y.low)
        return complex(left + WIDTH * (across - x.low) / (x.high - x.low), TOP + height * down)

    outlines = [Outline((at(x.low, up), at(x.high, up)), GRID) for up, _ in rows]
    labels = [Caption(text, at(x.low, up) - GAP, "end") for up, text in rows]
    for across, text in _ticks(x):
        outlines.append(Outline((at(across, y.low), at(across, y.low) + 4j), INK))
        labels.append(Caption(text, at(across, y.low) + 14j))
    labels.append(Caption(_shortened(x.title, LONGEST_TITLE), at((x.low + x.high) / 2, y.low) + 31j))
    labels.append(Caption(_shortened(y.title, LONGEST_TITLE), complex(GAP, TOP / 2 - 2), "start"))
    for kind, points, tone in chart.marks:
        (line, fill), placed = TONES[tone], tuple(at(*point) for point in points)
        if kind in ("dots", "rings"):
            outlines += [Outline((each,), line, line if kind == "dots" else "FFFFFF") for each in placed]
        elif kind in ("area", "bar"):
            outlines.append(Outline(placed, line if kind == "bar" else fill, fill, 0.6))
        else:
            outlines.append(Outline(placed, line, "", 1.0 if kind == "dashes" else 1.6, kind == "dashes"))
    outlines.append(Outline((at(x.low, y.high), at(x.low, y.low), at(x.high, y.low)), INK))
    return ChartLayout(complex(left + WIDTH + RIGHT, TOP + height + BOTTOM), outlines, labels)


def _elements(layout: ChartLayout) -> Iterator[str]:
    for points, line, fill, width, is_dashed in layout.outlines:
        pen = f'stroke="#{line}" stroke-width="{width}" fill="{f"#{fill}" if fill else "none"}"'
        if len(points) == 1:
            yield f'<circle cx="{points[0].real:.1f}" cy="{points[0].imag:.1f}" r="{DOT}" {pen}/>'
        else:
            dashes = ' stroke-dasharray="4 3"' * is_dashed
            yield f'<{"polygon" if fill else "polyline"} points="{path_points(*points)}" {pen}{dashes}/>'
    for text, place, anchor in layout.labels:
        position = f'x="{place.real:.1f}" y="{place.imag + FONT / 3:.1f}" text-anchor="{anchor}"'
        yield f'<text {position} fill="#{INK}">{markup_text(text)}</text>'


def chart_svg(layout: ChartLayout, description: str) -> str:
    width, height = round(layout.size.real), round(layout.size.imag)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="{FONT}">',
            f"<title>{markup_text(description)}</title>",
            f'<rect width="{width}" height="{height}" rx="6" fill="#FFFFFF"/>',
            *_elements(layout),
            "</svg>",
        ]
    )


def chart_tikz(layout: ChartLayout, room: float) -> str:
    """A `tikzpicture` that is at most `room` points wide."""
    lines = [f"\\useasboundingbox (0,0) rectangle ({path_points(layout.size)});"]
    for points, line, fill, width, is_dashed in layout.outlines:
        options = [f"draw={colour(line)}", f"line width={width * SCALE:.2f}pt", *["dashed"] * is_dashed]
        options += [f"fill={colour(fill)}"] if fill else []
        ending = f" circle ({DOT * SCALE:.1f}pt)" if len(points) == 1 else " -- cycle" * bool(fill)
        lines.append(f"\\path[{', '.join(options)}] {' -- '.join(f'({path_points(p)})' for p in points)}{ending};")
    for text, place, anchor in layout.labels:
        side = {"start": "mid west", "middle": "mid", "end": "mid east"}[anchor]
        lines.append(f"\\node[anchor={side}] at ({path_points(place)}) {{{escape(text)}}};")
    style = f"x={SCALE}pt, y=-{SCALE}pt, font=\\footnotesize\\sffamily, inner sep=0pt"
    body = "\n".join([f"\\begin{{tikzpicture}}[{style}]", *lines, "\\end{tikzpicture}"])
    return f"\\scalebox{{{min(1, room / SCALE / layout.size.real):.4f}}}{{{body}}}"
