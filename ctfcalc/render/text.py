"""Plain text for a terminal."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, zip_longest
from typing import Any

from ctfcalc.render.boxes import SIGNS, Box, Fenced, FractionBox, Name, RowBox, Scripted, Sign, SumSign, joined
from ctfcalc.render.document import (
    Abridgement,
    AlignedLines,
    Block,
    Equation,
    Heading,
    Items,
    Paragraph,
    Tabular,
    Text,
    justification,
    pieces_in,
)
from ctfcalc.render.formats import blocks_of, is_mathematics
from ctfcalc.render.notation import Notation
from ctfcalc.render.style import Style
from ctfcalc.render.wrapping import fits_beside, on_one_line, reason_column, rows_as_items, wrap
from ctfcalc.terms.explicit import quoted
from ctfcalc.terms.names import is_number

ASCII_SIGNS = {key: text if text.isascii() else f" {key} " for key, text in SIGNS.items()}
ASCII_SIGNS |= {"sum": "sum", "dot": " * "}
PLAIN_NAME = re.compile(r"\w+")
NOT_ASCII = re.compile(r"[^\0-\x7f]")
SHORT_SCRIPT = re.compile(r"[^\W_]|[0-9]+")
BOLD = "\x1b[1m{}\x1b[0m"
RULE = 40  # the length of the line between two results
NARROWEST_REASON = 24
GAP = 3  # the spaces between columns


def inert(text: str) -> str:
    """The text with each control character written as its escape, so that it cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def columns(text: str) -> int:
    """The columns that the text takes in a terminal."""
    if text.isascii():
        return len(text)
    others = NOT_ASCII.findall(text)
    return len(text) + sum(-1 if unicodedata.combining(c) else unicodedata.east_asian_width(c) in "WF" for c in others)


def spell(box: Box, signs: dict[str, str] = SIGNS, tight: bool = False) -> str:
    """The box on one line. Scripts are `tight`: their signs have no spaces."""
    match box:
        case Name(text):
            return text if PLAIN_NAME.fullmatch(text) or is_number(text) else inert(quoted(text))
        case Sign(key):
            return signs[key].strip() if tight else signs[key]
        case RowBox(items):
            return "".join([spell(item, signs, tight) for item in items])
        case Fenced(inner, brackets):
            return brackets[0] + spell(inner, signs, tight) + brackets[1]
        case Scripted(base, below, above, marks):
            return spell(base, signs, tight) + marks + _script("_", below, signs) + _script("^", above, signs)
        case SumSign(names):
            return signs["sum"] + _script("_", names, signs)
        case FractionBox():
            return spell(on_one_line(box), signs, tight)
    return inert(box.text)


def _script(mark: str, box: Box | None, signs: dict[str, str]) -> str:
    if box is None:
        return ""
    text = spell(box, signs, tight=True)
    return mark + (text if SHORT_SCRIPT.fullmatch(text) else f"{{{text}}}")


class _TextWriter:
    def __init__(self, blocks: list[Block], style: Style) -> None:
        self.notation = Notation(style, pieces_in(blocks))
        self.width = style.characters
        self.signs = ASCII_SIGNS if style.ascii else SIGNS

    def line(self, text: Text) -> str:
        return spell(self.notation.box(text), self.signs)

    def measure(self, box: Box) -> int:
        return columns(spell(box, self.signs))

    def wrapped(self, boxes: list[Box], room: int) -> list[str]:
        known: dict[int, tuple[Box, str]] = {}  # holds each box, so that no other gets its id

        def spelled(box: Box) -> str:
            if id(box) not in known:
                text = "".join(map(spelled, box.items)) if type(box) is RowBox else spell(box, self.signs)
                known[id(box)] = box, text
            return known[id(box)][1]

        if columns(whole := "".join(map(spelled, boxes)).strip()) <= room:
            return [whole]
        return ["".join(map(spelled, line)).strip() for line in wrap(boxes, room, lambda box: columns(spelled(box)))]

    def hanging(self, boxes: list[Box], first: str, others: str) -> list[str]:
        lines = self.wrapped(boxes, self.width - max(len(first), len(others)))
        return [first + lines[0], *(others + line for line in lines[1:])]

    def items(self, items: Iterable[Text]) -> list[str]:
        return [line for item in items for line in self.hanging(self.notation.runs(item), "  - ", "    ")]

    def equation(self, sides: tuple[Text, ...]) -> list[str]:
        first, *others = boxes = list(map(self.notation.box, sides))
        if columns(whole := "  " + spell(joined(boxes, "="), self.signs)) <= self.width:
            return [whole]
        following = (line for box in others for line in self.hanging([box], "    = ", " " * 8))
        return [*self.hanging([first], "  ", " " * 8), *following]

    def chain(self, chain: AlignedLines) -> Iterator[str]:
        yield from self.hanging([self.notation.box(chain.start)], "  ", " " * 8)
        formulas = [
            self.hanging([self.notation.box(line.formula)], f"   {self.signs[line.relation]}", " " * 8)
            for line in chain.lines
        ]
        reasons = [self.notation.runs(justification(line)) for line in chain.lines]
        widths = [max(map(columns, rows)) for rows in formulas]
        lengths = [sum(map(self.measure, reason)) for reason in reasons]
        column = int(reason_column(widths, lengths, self.width - GAP, NARROWEST_REASON)) + GAP
        room = self.width - column
        fitting = [fits_beside(reason, room, self.measure) for reason in reasons]
        beside = sum(fits and width + GAP <= column for fits, width in zip(fitting, widths, strict=True))
        for rows, width, reason, fits in zip(formulas, widths, reasons, fitting, strict=True):
            if not fits or 3 * beside < 2 * len(reasons):  # a column that serves few lines only gets in the way
                yield from [*rows, *self.hanging(reason, " " * 12, " " * 12)]
                continue
            said = [""] * len(rows) * (width + GAP > column) + self.wrapped(reason, room)
            for left, right in zip_longest(rows, said, fillvalue=""):
                yield (left + " " * (column - columns(left)) + right).rstrip()

    def table(self, table: Tabular) -> list[str]:
        rows = [list(map(self.line, cells)) for cells in (table.header, *table.rows)]
        widths = [max(map(columns, cells)) + GAP for cells in zip(*rows, strict=True)]
        if sum(widths) - GAP + 2 > self.width:
            return self.items(rows_as_items(table))
        padded = ([cell + " " * (w - columns(cell)) for cell, w in zip(cells, widths, strict=True)] for cells in rows)
        return [("  " + "".join(cells)).rstrip() for cells in padded]

    def abridged(self, blocks: list[Block], longest: int) -> Iterator[Block]:
        """The blocks, with its abridgement for each run that would take more than `longest` lines."""
        rest = iter(blocks)
        for block in rest:
            if isinstance(block, Abridgement):
                run = list(islice(rest, block.count))
                lines = accumulate(len(self.block(each)) + 1 for each in run)
                yield from block.blocks() if any(count > longest for count in lines) else run
            else:
                yield block

    def block(self, block: Block) -> list[str]:
        match block:
            case Heading(text) | Paragraph(text):
                return self.hanging(self.notation.runs(text), "", "")
            case Items(items):
                return self.items(items)
            case Equation(sides):
                return self.equation(sides)
            case AlignedLines():
                return list(self.chain(block))
            case Tabular():
                return self.table(block)
        return []


def _leads_into(above: Block, block: Block) -> bool:
    """Whether no blank line belongs between the two."""
    if isinstance(block, Heading | Paragraph):
        return False
    return (
        above.level > 1
        if isinstance(above, Heading)
        else isinstance(above, Paragraph) and str(above.text).endswith(":")
    )


def write_text(result: Any, **choices: Any) -> str:
    style = Style(**choices)
    blocks = blocks_of(result, abridgements=bool(style.longest))
    writer = _TextWriter(blocks, style)
    if is_mathematics(result):
        return writer.line(result)
    lines: list[str] = []
    above: Block | None = None
    for block in writer.abridged(blocks, style.longest) if style.longest else blocks:
        if written := writer.block(block):
            if above and isinstance(block, Heading) and block.level == 1:
                lines += ["", "-" * RULE]
            lines += [""] if above and not _leads_into(above, block) else []
            lines += [BOLD.format(line) for line in written] if style.bold and isinstance(block, Heading) else written
            above = block
    return "\n".join(lines)
