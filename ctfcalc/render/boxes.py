"""Mathematics as it stands on the page, in no particular markup.

`notation.Notation` turns formulas into boxes. The writers of text, LaTeX and MathML only say how each kind of box is
spelled.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Name:
    """An identifier or a number, in the user's own characters. One letter is italic, and the rest upright."""

    text: str


@dataclass(frozen=True, slots=True)
class Words:
    """Prose."""

    text: str


@dataclass(frozen=True, slots=True)
class Sign:
    """A key of SIGNS."""

    key: str


@dataclass(frozen=True, slots=True)
class RowBox:
    items: tuple[Box, ...]


@dataclass(frozen=True, slots=True)
class Scripted:
    """`marks` is made of `'` and `*`. A box has marks or a script above, never both."""

    base: Box
    below: Box | None = None
    above: Box | None = None
    marks: str = ""


@dataclass(frozen=True, slots=True)
class Fenced:
    """`brackets` is `()` or `[]`. Tall ones group arithmetic, and the others hold arguments."""

    inner: Box
    brackets: str = "()"
    tall: bool = False


@dataclass(frozen=True, slots=True)
class FractionBox:
    numerator: Box
    denominator: Box
    is_factor: bool = False  # it stands in a product, so on one line it needs brackets


@dataclass(frozen=True, slots=True)
class SumSign:
    """The sign of a sum, with the names under it."""

    names: Box


Box = Name | Words | Sign | RowBox | Scripted | Fenced | FractionBox | SumSign

# Each sign in Unicode, with the spaces that it has on the main line.
SIGNS = {
    ",": ", ",
    "|": " | ",
    "=": " = ",
    "has": " = ",  # in an event, where no line breaks
    "is": "=",  # in a setting
    "+": " + ",
    "-": " - ",
    "negative": "-",
    "times": " ",
    "over": " ",  # between the sign of a sum and what is summed
    "dot": " · ",
    "@": "@",  # before a population
    "/": " / ",
    "sum": "Σ",
    "_||_": " ⊥ ",
    "->": " → ",
    "<-": " ← ",
    "<->": " ↔ ",
    "--": " — ",
    "o->": " o→ ",
    "<-o": " ←o ",
    "o-o": " o—o ",
    "!=": " ≠ ",
    "<": " < ",
    ">": " > ",
    "<=": " ≤ ",
    ">=": " ≥ ",
    # Line breaking leaves these:
    **{bracket: bracket for bracket in "()[]"},
    **{f"tall {bracket}": bracket for bracket in "()[]"},
    "_": "_",
    "^": "^",
    "'": "'",
    "*": "*",
    "break": "",
}


def row(*items: Box) -> Box:
    return items[0] if len(items) == 1 else RowBox(items)


def joined(items: list[Box], sign: str = ",") -> Box:
    separator = Sign(sign)
    return row(*[box for item in items for box in (separator, item)][1:])
