"""Documents: lists of blocks that belong to no format. Each format has one writer for all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import Formula
from ctfcalc.terms.phrase import Phrase, Piece, say

if TYPE_CHECKING:
    from ctfcalc.calculus.explain.outline import Line

Text = Phrase | Piece  # a `str` is plain text; `say(text)` turns any of them into a phrase


@dataclass(frozen=True, slots=True)
class Heading:
    """Level 1 opens a result with its verdict, level 2 is a section and level 3 a part of one."""

    text: Text
    level: int = 2


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: Text


@dataclass(frozen=True, slots=True)
class Items:
    items: tuple[Text, ...]


@dataclass(frozen=True, slots=True)
class Equation:
    """Displayed mathematics: its sides, joined by `=`. It may have just one."""

    sides: tuple[Text, ...]


@dataclass(frozen=True, slots=True)
class AlignedLines:
    """`start`, and lines that each equal the one before, with their rules and reasons."""

    start: Formula
    lines: tuple[Line, ...]
    diagram: Diagram | None = None  # the one in which the lines' statements hold


@dataclass(frozen=True, slots=True)
class Tabular:
    header: tuple[Text, ...]
    rows: tuple[tuple[Text, ...], ...]


@dataclass(frozen=True, slots=True)
class Picture:
    """The graph or, given a statement, its network. Formats without pictures leave it out."""

    graph: Graph
    statement: Statement | None = None
    variables: tuple[str, ...] = ()  # those of an obstacle, as in `Witness`
    district: tuple[str, ...] = ()
    network: str = "amwn"


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    names: tuple[str, ...] = ()  # in place of numbers: those of the rows at 0, -1, and so on
    is_mirrored: bool = False  # sizes grow on both sides of 0


class Mark(NamedTuple):
    kind: str  # "line", "dashes", "area", "bar", "dots" or "rings"
    points: Sequence[tuple[float, float]]
    tone: str


@dataclass(frozen=True, slots=True)
class Chart:
    """Marks on two axes. Formats without pictures leave it out."""

    across: Axis
    up: Axis
    marks: tuple[Mark, ...]
    caption: str


@dataclass(frozen=True, slots=True)
class Abridgement:
    """What may stand in place of the next `count` blocks. Only a writer that asks for these gets them."""

    count: int
    blocks: Callable[[], list[Block]]


Block = Heading | Paragraph | Items | Equation | AlignedLines | Tabular | Picture | Abridgement | Chart


def section(title: Text, items: Iterable[Text]) -> list[Block]:
    """A list under a heading, or nothing if it is empty."""
    listed = tuple(items)
    return [Heading(title), Items(listed)] if listed else []


def justification(line: Line) -> Phrase:
    """The title of the line's rule, and its reason."""
    from ctfcalc.calculus.explain.reasons import justified

    return justified(line.rule, line.because)


def causal_order(blocks: Iterable[Block]) -> list[str]:
    """The variables of the document's first graph, each after its causes."""
    for block in blocks:
        if isinstance(block, Picture):
            return list(block.graph.settled_part.variables)
        if isinstance(block, AlignedLines) and block.diagram:
            return list(block.diagram.variables)
    return []


def pieces_in(blocks: Iterable[Block]) -> Iterator[Piece]:
    """All the prose and mathematics of the blocks."""
    for block in blocks:
        match block:
            case Heading(text) | Paragraph(text):
                yield from say(text).pieces
            case Items(texts) | Equation(texts):
                yield from say(*texts).pieces
            case AlignedLines(start, lines):
                yield start
                for line in lines:
                    yield from say(line.formula, line.because).pieces
            case Tabular(header, rows):
                for row in (header, *rows):
                    yield from say(*row).pieces
            case Picture(graph):
                yield from map(Event, graph.variables)
