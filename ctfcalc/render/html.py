"""The report: one HTML file with its mathematics, pictures, style and script inside. Notebooks show its body."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from typing import Any

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.render import mathml, text
from ctfcalc.render.boxes import Box, RowBox, Sign, Words, joined
from ctfcalc.render.document import (
    AlignedLines,
    Block,
    Chart,
    Equation,
    Heading,
    Items,
    Paragraph,
    Picture,
    Tabular,
    Text,
    causal_order,
    justification,
    pieces_in,
)
from ctfcalc.render.formats import blocks_of
from ctfcalc.render.latex import write_latex
from ctfcalc.render.latex.math import width
from ctfcalc.render.notation import Notation
from ctfcalc.render.pictures.charts import chart_svg, lay_out_chart
from ctfcalc.render.pictures.drawing import figure, illustrated
from ctfcalc.render.pictures.layout import lay_out
from ctfcalc.render.pictures.svg import markup_text, svg
from ctfcalc.render.style import Style
from ctfcalc.render.wrapping import reason_column, wrap
from ctfcalc.terms.events import Statement

ROOM = 560.0  # of a line, in the points of `width`, which is a generous estimate
INDENT = 30.0
PADDING = 25.0  # round an equation

NetworkHandle = Callable[[Diagram, Statement], str]


def _asset(name: str) -> str:
    return files("ctfcalc.render").joinpath(name).read_text("utf-8")


def _math(boxes: Iterable[Box], displayed: bool = False) -> str:
    attribute = ' displaystyle="true"' if displayed else ""
    return f"<math{attribute}>{mathml.spell(RowBox(tuple(boxes)))}</math>"


class _HtmlWriter:
    def __init__(self, blocks: Sequence[Block], style: Style, handle: NetworkHandle | None = None) -> None:
        self.notation = Notation(style, pieces_in(blocks), order=causal_order(blocks))
        self.handle = handle

    def prose(self, said: Text) -> str:
        """Browsers do not break mathematics, so a long formula is written in pieces."""
        return "".join(
            markup_text("".join(box.text for box in run if isinstance(box, Words))) if is_words else _math(run)
            for whole in self.notation.runs(said)
            for line in ([[whole]] if isinstance(whole, Words) else wrap([whole], ROOM / 2, width))
            for is_words, run in groupby(line, lambda box: isinstance(box, Words))
        )

    def side(self, said: Text, follows: bool, room: float = ROOM, relation: str = "=") -> str:
        """One side of an equation, in as many rows as it needs."""
        first, *others = wrap([self.notation.box(said)], room - INDENT, width)
        rows = [f"<div>{_math([Sign(relation), *first] if follows else first, True)}</div>"]
        rows += [f'<div class="continued">{_math(line, True)}</div>' for line in others]
        return f'<div class="side{" follows" * follows}">{"".join(rows)}</div>'

    def equation(self, sides: Sequence[Text]) -> str:
        whole = joined(list(map(self.notation.box, sides)), "=")
        if width(whole) <= ROOM - PADDING:
            return f'<div class="equation">{_math([whole], True)}</div>'
        rows = "".join(self.side(side, place > 0, ROOM - PADDING) for place, side in enumerate(sides))
        return f'<div class="equation long">{rows}</div>'

    def chain(self, chain: AlignedLines, pictures: Sequence[Picture]) -> str:
        """Each network stands under the first line that rests on it."""
        waiting = {picture.statement: picture for picture in pictures}
        reasons = list(map(justification, chain.lines))
        widest = max(width(self.notation.box(formula)) for formula in [chain.start, *(x.formula for x in chain.lines)])
        beside = reason_column([widest], [width(self.notation.box(reason)) for reason in reasons], ROOM - INDENT)
        rows = [self.side(chain.start, False)]
        for line, reason in zip(chain.lines, reasons, strict=True):
            named = ""
            if self.handle and chain.diagram and line.statement:
                named = f' data-network="{escape(self.handle(chain.diagram, line.statement))}"'
            rows.append(self.side(line.formula, True, relation=line.relation))
            rows += [f'<div class="reason"{named}>{self.prose(reason)}</div>']
            if line.statement in waiting:
                rows.append(self.picture(waiting.pop(line.statement)))
        return f'<div class="chain{" beside" * bool(beside)}">\n' + "\n".join(rows) + "\n</div>"

    def table(self, table: Tabular) -> str:
        def cells(tag: str, texts: Iterable[Text]) -> str:
            return "<tr>" + "".join(f"<{tag}>{self.prose(each)}</{tag}>" for each in texts) + "</tr>"

        body = "\n".join(cells("td", each) for each in table.rows)
        return (
            f'<div class="table"><table><thead>{cells("th", table.header)}</thead><tbody>{body}</tbody></table></div>'
        )

    def picture(self, picture: Picture) -> str:
        scene = figure(picture)
        if isinstance(scene, str):
            return f'<p class="left-out">{scene}</p>'
        layout = lay_out(scene, self.notation)
        drawn = svg(layout, text.spell(self.notation.box(scene.caption)))
        return self.framed(drawn, layout.size.real, scene.caption)

    def framed(self, drawn: str, pixels: float, caption: Text) -> str:
        frame = f'<div class="drawing" style="--width:{pixels:.0f}px">{drawn}</div>'
        return f"<figure>{frame}<figcaption>{self.prose(caption)}</figcaption></figure>"

    def block(self, block: Block, pictures: Sequence[Picture]) -> str:
        match block:
            case Heading(said, level):
                return f"<h{level}>{self.prose(said)}</h{level}>"
            case Paragraph(said):
                return f"<p>{self.prose(said)}</p>"
            case Items(items):
                return "<ul>" + "".join(f"<li>{self.prose(item)}</li>" for item in items) + "</ul>"
            case Equation(sides):
                return self.equation(sides)
            case AlignedLines():
                return self.chain(block, pictures)
            case Tabular():
                return self.table(block)
            case Chart():
                layout = lay_out_chart(block)
                return self.framed(chart_svg(layout, block.caption), layout.size.real, block.caption)
        assert isinstance(block, Picture)
        return self.picture(block)


def _article(result: Any, blocks: Sequence[Block], style: Style) -> str:
    blocks = illustrated(blocks)
    groups: list[tuple[Block, list[Picture]]] = []
    for block in blocks:
        if isinstance(block, Picture) and block.statement and groups and isinstance(groups[-1][0], AlignedLines):
            groups[-1][1].append(block)
        else:
            groups.append((block, []))
    writer = _HtmlWriter(blocks, style)
    body = "\n".join(writer.block(*group) for group in groups)
    verdict = escape(str(getattr(result, "verdict", "")))
    # The last two classes keep a notebook's MathJax from reading a name as LaTeX.
    return f'<article class="ctfcalc tex2jax_ignore mathjax_ignore" data-verdict="{verdict}">\n{body}\n</article>'


def fragments(blocks: Sequence[Block], style: Style, handle: NetworkHandle | None = None) -> list[str]:
    """The HTML of each block, for a page that draws networks on demand: a step carries its network's `handle`."""
    writer = _HtmlWriter(blocks, style, handle)
    return [writer.block(block, ()) for block in blocks]


def notebook_html(result: Any) -> str:
    return f"<style>{_asset('report.css')}</style>\n{_article(result, blocks_of(result), Style())}"


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def write_html(result: Any, **choices: Any) -> str:
    choices["standalone"] = False  # the button copies a fragment, to paste into a paper
    blocks, style = blocks_of(result), Style(**choices)
    notation = Notation(style, pieces_in(blocks[:1]))
    title = text.spell(notation.box(blocks[0].text)) if blocks and isinstance(blocks[0], Heading) else "Report"
    sheet, script = _asset("report.css") + _asset("page.css"), _asset("report.js")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src {_allowed(script)}">
<title>{markup_text(title)} · ctfcalc</title>
<style>{sheet}</style>
</head>
<body>
<header><span>ctfcalc</span><button id="copy" type="button" aria-live="polite">Copy LaTeX</button></header>
{_article(result, blocks, style)}
<details id="source"><summary>LaTeX source</summary>
<pre id="latex">{escape(write_latex(result, **choices))}</pre>
</details>
<script>{script}</script>
</body>
</html>"""
