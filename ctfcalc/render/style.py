"""The user's choices about how results are written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ctfcalc.errors import InputError, suggestion
from ctfcalc.terms.greek import GREEK

NOTATIONS = {"subscript": "Y_x", "brackets": "Y(x)", "superscript": "Y^x", "do": "do"}
SYMBOL = re.compile(r"\\?([^\W\d_][^\W_]*)(?:_(?:([^\W_]+)|\{([^\W_]+)\}))?")
LENGTH = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) *(pt|mm|cm|in|)")
POINTS = {"pt": 1.0, "mm": 2.845, "cm": 28.45, "in": 72.27, "": 4.83}  # in each unit; a bare number counts characters
COLUMN = "234pt"  # of a journal's two
NARROWEST = 150  # points; no page holds as many characters, so in LaTeX a bare number from here up is in points
CHARACTERS = 100  # in a line of text


def _length(width: int | str) -> tuple[float, str]:
    text = str(width).strip().lower()
    match = LENGTH.fullmatch(COLUMN if text == "column" else text)
    if not match or float(match[1]) < 1:
        raise InputError(f"{width!r} is not a width", "Write it as in 80 (characters), 8.5cm, 240pt or column.")
    if match[2] and float(match[1]) * POINTS[match[2]] < NARROWEST:
        raise InputError(f"a line of {width} is too narrow for a formula", f"Give at least {NARROWEST}pt.")
    return float(match[1]), match[2]


def symbol_parts(symbol: str) -> tuple[str, str]:
    """The base and the subscript of a user's symbol.

    >>> symbol_parts("A"), symbol_parts("theta_1")
    (('A', ''), ('θ', '1'))
    """
    match = SYMBOL.fullmatch(symbol)
    if not match or (symbol.startswith("\\") and match[1] not in GREEK):
        raise InputError(
            f"{symbol!r} is not a symbol",
            "Use letters and digits or a Greek letter's name, with a subscript if you like: A, L_1 or theta.",
        )
    subscript = match[2] or match[3] or ""
    return GREEK.get(match[1], match[1]), GREEK.get(subscript, subscript)


@dataclass(frozen=True)
class Style:
    notation: str = "subscript"  # a key of NOTATIONS, or its example
    symbols: Mapping[str, str] = field(default_factory=dict)  # for each variable, what to write in its place
    standalone: bool = False  # a whole LaTeX document, not a fragment
    width: int | str | None = None  # of a line: a number of characters, a length such as "8.5cm", or "column"
    bold: bool = False  # text marks its headings with a terminal's escape codes
    ascii: bool = False  # text spells its mathematical signs in ASCII
    longest: int | None = None  # text shortens a derivation of more lines than this

    def __post_init__(self) -> None:
        spellings = {spelling.lower(): name for name, example in NOTATIONS.items() for spelling in (name, example)}
        if self.notation.lower() not in spellings:
            raise InputError(f"there is no notation {self.notation!r}", suggestion(self.notation, NOTATIONS))
        object.__setattr__(self, "notation", spellings[self.notation.lower()])
        if self.width is not None:
            _length(self.width)
        owners: dict[tuple[str, str], str] = {}
        for variable, symbol in self.symbols.items():
            if (other := owners.setdefault(symbol_parts(symbol), variable)) != variable:
                raise InputError(f"{other} and {variable} both have the symbol {symbol}", "Give each its own.")

    @property
    def characters(self) -> int:
        """The width of a line of text."""
        number, unit = _length(self.width or CHARACTERS)
        return round(number * POINTS[unit] / POINTS[""])

    @property
    def points(self) -> float | None:
        """The width of a typeset line, if one was chosen."""
        if self.width is None:
            return None
        number, unit = _length(self.width)
        return number if not unit and number >= NARROWEST else max(NARROWEST, number * POINTS[unit])
