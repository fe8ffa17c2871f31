"""LaTeX that needs only amsmath, with every line broken to fit the page."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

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
from ctfcalc.render.formats import blocks_of, is_mathematics
from ctfcalc.render.latex.characters import Respelling, escape
from ctfcalc.render.latex.math import spell, width
from ctfcalc.render.notation import Notation
from ctfcalc.render.style import Style
from ctfcalc.render.wrapping import fits_beside, reason_column, rows_as_items, wrap

Draw = Callable[[Picture | Chart], str | None]

# Lengths in points.
PAGE_WIDTH = 483.0  # A4, less the margins of PREAMBLE
FRAGMENT_WIDTH = 345.0  # the text of a plain article
WIDEST_TEXT = 540.0  # of two columns on A4
COLUMN_GAP = 18
VERTICAL = "top=14mm, bottom=16mm, footskip=20pt"
INDENT = 34.0  # of a list or a reason
CONTINUED = 24.0  # the indent of a formula's later rows
GAP = 12.0  # between columns

BELOW = r"&\qquad\quad "  # how a reason starts that stands below its line
RELATIONS = {"=": "&= ", ">=": r"&\ge ", "<=": r"&\le "}
MOST_ROWS = 40  # in one table, which cannot break across pages, or one alignment, which TeX holds in memory
DISPLAYS = (r"\begin{equation*}", r"\begin{align*}", r"\[")  # these continue the paragraph above
CLOSE_UP = "\\vspace{-\\baselineskip}\n"  # an alignment that opens a paragraph has an empty line above it
TIGHT_LIST = r"\begin{itemize}\setlength{\itemsep}{0pt}\setlength{\parskip}{0pt}"
HEADINGS = {1: ("section", 1.7), 2: ("subsection", 1.45), 3: ("subsubsection", 1.2)}  # and how much wider text is
PREAMBLE = r"""\documentclass[a4paper,fleqn%s]{article}
\usepackage[%s]{geometry}
\usepackage{amsmath}
\setlength{\mathindent}{0pt}
\setlength{\jot}{1pt}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.3\baselineskip}
\AtBeginDocument{\setlength{\abovedisplayskip}{4pt plus 2pt}\setlength{\belowdisplayskip}{4pt plus 2pt}}"""


def _preamble(room: float) -> str:
    """A page whose lines are `room` wide, in two columns if they fit."""
    if room >= PAGE_WIDTH:
        return PREAMBLE % ("", f"hmargin=20mm, {VERTICAL}")
    if 2 * room + COLUMN_GAP > WIDEST_TEXT:
        return PREAMBLE % ("", f"{VERTICAL}, textwidth={room:.1f}pt")
    return PREAMBLE % (",twocolumn", f"{VERTICAL}, textwidth={2 * room + COLUMN_GAP:.1f}pt, columnsep={COLUMN_GAP}pt")


def _joined_words(boxes: Iterable[Box]) -> list[Box]:
    """The boxes with neighbouring prose in one `Words`, and neighbouring mathematics in one `RowBox`."""
    runs: list[Box] = []
    for box in boxes:
        match runs[-1] if runs else None, box:
            case Words(before), Words(text):
                runs[-1] = Words(before + text)
            case RowBox(items), _ if not isinstance(box, Words):
                runs[-1] = RowBox((*items, box))
            case _:
                runs.append(box if isinstance(box, Words) else RowBox((box,)))
    return runs


def _math(boxes: Iterable[Box]) -> str:
    return "".join(map(spell, _joined_words(boxes))).removesuffix(r"\text{ }").strip()


def _inline(box: Box) -> str:
    """A relation at either end keeps its space, as the spelling's own spaces show."""
    math = spell(box)
    return f"${'{}' * (math[:1] in ('', ' '))}{math}{'{}' * math.endswith(' ')}$"


def _prose(boxes: Iterable[Box]) -> str:
    return "".join(escape(box.text) if isinstance(box, Words) else _inline(box) for box in _joined_words(boxes))


def _stacked(lines: Sequence[Iterable[Box]]) -> str:
    if len(lines) == 1:
        return _math(lines[0])
    return r"\begin{aligned}[t] &" + r" \\[-\jot] &".join(map(_math, lines)) + r" \end{aligned}"


def _aligned(rows: Sequence[str]) -> str:
    """The rows in one alignment, or in several if they are many. No page ends after a first row, or before a reason."""
    chunks = [[rows[0]]]
    for above, row in pairwise(rows):
        if len(chunks[-1]) >= (MOST_ROWS if row.startswith("&=") else 5 * MOST_ROWS):
            chunks.append([row])
        else:
            is_tied = len(chunks[-1]) == 1 or (row.startswith(BELOW) and not above.startswith(BELOW))
            chunks[-1].append((" \\\\*\n" if is_tied else " \\\\\n") + row)
    return "\n".join("\\begin{align*}\n" + "".join(chunk) + "\n\\end{align*}" for chunk in chunks)


class LatexWriter:
    def __init__(self, blocks: Sequence[Block], style: Style) -> None:
        self.notation = Notation(style, pieces_in(blocks), Respelling(), causal_order(blocks))
        self.room = style.points or (PAGE_WIDTH if style.standalone else FRAGMENT_WIDTH)
        self.room = min(self.room, PAGE_WIDTH) if style.standalone else self.room

    def wrapped(self, text: Text, room: float) -> list[list[Box]]:
        return wrap(self.notation.runs(text), room, width, split_names=True)

    def paragraph(self, text: Text, scale: float = 1.0) -> str:
        """TeX breaks these lines again. Since each one fits, it always can."""
        lines = (_prose(line).strip() for line in self.wrapped(text, (self.room - INDENT) / scale))
        return "\n".join(filter(None, lines))

    def items(self, items: Iterable[Text]) -> str:
        listed = [f"\\item[$\\bullet$] {self.paragraph(item)}" for item in items]
        return "\n".join([TIGHT_LIST, *listed, r"\end{itemize}"]) if listed else ""

    def side(self, text: Text, opening: str, label: float = 0) -> tuple[list[str], float]:
        """The rows of one side of an equation, and their width. `label` is the width of words in `opening`."""
        first, *others = lines = self.wrapped(text, self.room - CONTINUED - label)
        rows = [opening + _math(first), *(r"&\qquad {}" + _math(line) for line in others)]
        return rows, max(sum(map(width, line)) for line in lines) + label + (CONTINUED if others else width(Sign("=")))

    def equation(self, sides: tuple[Text, ...]) -> str:
        whole = joined(list(map(self.notation.box, sides)), "=")
        if width(whole) <= self.room:
            return f"\\begin{{equation*}}\n{spell(whole)}\n\\end{{equation*}}"
        return _aligned(
            [row for place, side in enumerate(sides) for row in self.side(side, "&= " if place else "&")[0]]
        )

    def chain(self, chain: AlignedLines, title: str = "") -> str:
        """A title runs in, as a lemma's does in print."""
        label = HEADINGS[3][1] * width(Words(f"{title}.")) + GAP if title else 0
        opening = rf"&\textbf{{{escape(title)}.}}\quad " if title else "&"
        if title and label + width(self.notation.box(chain.start)) > self.room - CONTINUED:
            rows, widest = self.side(chain.start, "&")
            rows, widest = [opening, *rows], max(widest, label)
        else:
            rows, widest = self.side(chain.start, opening, label)
        formulas = [self.side(line.formula, RELATIONS[line.relation]) for line in chain.lines]
        reasons = [self.notation.runs(justification(line)) for line in chain.lines]
        widest = max([widest, *(points for _, points in formulas)])
        room = self.room - widest - GAP
        beside = reason_column([widest], [sum(map(width, reason)) for reason in reasons], self.room - GAP) and all(
            fits_beside(reason, room, width) for reason in reasons
        )
        for (formula, _), reason in zip(formulas, reasons, strict=True):
            if beside:
                rows += [*formula[:-1], f"{formula[-1]} && {_stacked(wrap(reason, room, width, split_names=True))}"]
            else:
                said = wrap([Words("["), *reason, Words("]")], self.room - INDENT - GAP, width, split_names=True)
                rows += [*formula, *(BELOW + _math(line) for line in said)]
        return _aligned(rows)

    def table(self, table: Tabular) -> str:
        header, *body = rows = [list(map(self.notation.runs, cells)) for cells in (table.header, *table.rows)]
        widths = [max(sum(map(width, cell)) for cell in cells) + GAP for cells in zip(*rows, strict=True)]
        if sum(widths) > self.room:
            return self.items(rows_as_items(table))
        lines = []
        for start in range(0, len(body), MOST_ROWS):
            title, *others = (
                " & ".join(map(_prose, cells)) + r" \\" for cells in [header, *body[start : start + MOST_ROWS]]
            )
            lines += [rf"\[\begin{{tabular}}{{{'l' * len(header)}}}", title + r" \hline", *others]
            lines.append(r"\end{tabular}\]")
        return "\n".join(lines)

    def block(self, block: Block, picture: Draw | None) -> str | None:
        match block:
            case Heading(text, level):
                command, scale = HEADINGS[level]
                return f"\\{command}*{{{self.paragraph(text, scale)}}}"
            case Paragraph(text):
                return self.paragraph(text)
            case Items(items):
                return self.items(items)
            case Equation(sides):
                return self.equation(sides)
            case AlignedLines():
                return self.chain(block)
            case Tabular():
                return self.table(block)
        return picture(block) if picture and isinstance(block, Picture | Chart) else None


def _is_lemma(heading: Heading) -> bool:
    return isinstance(heading.text, str) and re.fullmatch(r"Lemma \d+", heading.text) is not None


def write_blocks(blocks: Sequence[Block], style: Style, picture: Draw | None = None, preamble: str = "") -> str:
    """`picture` gives the LaTeX of a picture, which may need more lines in the `preamble`."""
    writer = LatexWriter(blocks, style)
    parts = [r"\begingroup\raggedright\allowdisplaybreaks"]
    above: Block | None = None  # the last block that was written
    for block in blocks:
        if isinstance(block, AlignedLines) and isinstance(above, Heading) and _is_lemma(above):
            parts[-1] = "\n" + CLOSE_UP + writer.chain(block, str(above.text))
        elif written := writer.block(block, picture):
            is_opening = isinstance(above, Heading) and written.startswith(r"\begin{align*}")
            parts.append((CLOSE_UP if is_opening else "" if written.startswith(DISPLAYS) else "\n") + written)
        else:
            continue
        above = block
    parts.append(r"\par\endgroup")
    if style.standalone:
        parts = [_preamble(writer.room), *filter(None, [preamble]), r"\begin{document}", *parts, r"\end{document}"]
    return "\n".join(parts)


def write_latex(result: Any, picture: Draw | None = None, preamble: str = "", **choices: Any) -> str:
    blocks, style = blocks_of(result), Style(**choices)
    if is_mathematics(result) and not style.standalone:
        return spell(LatexWriter(blocks, style).notation.box(result))
    return write_blocks(blocks, style, picture, preamble)
