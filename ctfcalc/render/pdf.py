"""The report for print: the LaTeX document, with its pictures in TikZ."""

from dataclasses import replace
from typing import Any

from ctfcalc.render.document import Chart, Picture, Text
from ctfcalc.render.formats import blocks_of
from ctfcalc.render.latex import LatexWriter, write_blocks
from ctfcalc.render.pictures.charts import chart_tikz, lay_out_chart
from ctfcalc.render.pictures.drawing import figure, illustrated
from ctfcalc.render.pictures.layout import lay_out
from ctfcalc.render.pictures.tikz import PREAMBLE, SCALE, fitted
from ctfcalc.render.style import Style
from ctfcalc.render.typesetting import typeset

TALLEST = 520  # points, which leaves room on the page for a caption
INSIDE = 0.98  # the share of the line inside a figure's frame
BESIDE = 0.58  # a picture up to this share of that has its caption beside it


def _minipage(share: float, body: str) -> str:
    return f"\\begin{{minipage}}{{{share:.2f}\\linewidth}}\n{body}\n\\end{{minipage}}"


def write_pdf(result: Any, **choices: Any) -> bytes:
    blocks, style = illustrated(blocks_of(result)), replace(Style(**choices), standalone=True)
    writer = LatexWriter(blocks, style)

    def picture(block: Picture | Chart) -> str:
        if isinstance(block, Chart):
            chart = lay_out_chart(block)
            room = INSIDE * writer.room
            return framed(chart_tikz(chart, room), chart.size.real, block.caption)
        scene = figure(block)
        if isinstance(scene, str):
            return writer.paragraph(scene)
        layout = lay_out(scene, writer.notation)
        return framed(fitted(layout, complex(INSIDE * writer.room, TALLEST)), layout.size.real, scene.caption)

    def framed(drawn: str, width: float, said: Text) -> str:
        is_beside = width * SCALE <= BESIDE * INSIDE * writer.room
        share = 0.96 - BESIDE if is_beside else 1
        drawn = "\\centering\n" + drawn
        caption = "\\small\\raggedright\\color{black!75}\n" + writer.paragraph(said, 1 / share)
        if is_beside:
            body = _minipage(BESIDE, drawn) + "\\hfill\n" + _minipage(share, caption)
        else:
            body = f"{drawn}\\par\\smallskip\n{caption}"
        return f"\\noindent\\fcolorbox{{black!20}}{{white}}{{{_minipage(INSIDE, body)}}}\\par\n"

    return typeset(write_blocks(blocks, style, picture, PREAMBLE))
