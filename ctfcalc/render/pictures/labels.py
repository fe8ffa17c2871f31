"""A node's label as runs of text on one line, with subscripts made by size and shift."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ctfcalc.render.boxes import SIGNS, Box, Fenced, Name, RowBox, Scripted, Sign, Words
from ctfcalc.render.wrapping import wrap

FONT_SIZE, SMALLEST = 16.0, 8.0
SHRINK, DROP, RISE = 0.72, 0.22, 0.38  # of a script, in parts of its base's size
WIDEST = 500.0


class Run(NamedTuple):
    text: str
    size: float
    shift: float  # below the base line
    is_italic: bool = False

    @property
    def width(self) -> float:
        """An estimate that suits common serif fonts."""
        return self.size * sum(map(_ems, self.text))


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MW":
        return 1.0
    return 0.3 if character in " ,.′'()[]ijlt" else 0.75 if character.isupper() or character in "mw=" else 0.52


def runs(box: Box, size: float = FONT_SIZE, shift: float = 0.0) -> Iterator[Run]:
    match box:
        case Name(text) | Words(text):
            yield Run(text, size, shift, isinstance(box, Name) and len(text) == 1 and text.isalpha())
        case Sign(key):
            yield Run(SIGNS[key].strip(), size, shift)
        case RowBox(items):
            for item in items:
                yield from runs(item, size, shift)
        case Fenced(inner, brackets):
            yield from (Run(brackets[0], size, shift), *runs(inner, size, shift), Run(brackets[1], size, shift))
        case Scripted(base, below, above, marks):
            yield from runs(base, size, shift)
            if marks:
                yield Run(marks.replace("'", "′"), size, shift)
            for script, offset in ((below, DROP), (above, -RISE)):
                if script is not None:
                    yield from runs(script, max(SMALLEST, size * SHRINK), shift + size * offset)
        case _:
            raise TypeError(f"not a label: {box!r}")


def label_width(box: Box) -> float:
    return sum(run.width for run in runs(box))


def shortened(box: Box) -> Box:
    """The label, cut off with an ellipsis if it is too wide for a picture."""
    first, *others = wrap([box], WIDEST, label_width, split_names=True)
    return RowBox((*first, Words("…"))) if others else box
