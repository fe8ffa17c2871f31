"""Boxes in LaTeX's math mode, and an upper estimate of their width in 10 point Computer Modern."""

import math
import re
import unicodedata
from functools import lru_cache

from ctfcalc.render.boxes import Box, Fenced, FractionBox, Name, RowBox, Scripted, Sign, SumSign, Words
from ctfcalc.render.latex.characters import MATH, escape, settable
from ctfcalc.terms.names import is_number

# Each sign's LaTeX, and its width in points.
SIGNS = {
    ",": (", ", 4.5),
    "|": (r" \mid ", 8.4),
    "=": (" = ", 13.4),
    "has": (" = ", 13.4),
    "is": ("{=}", 7.8),
    "+": (" + ", 12.3),
    "-": (" - ", 12.3),
    "negative": ("{-}", 7.8),
    "times": (r"\, ", 1.7),
    "over": (" ", 0.0),
    "dot": (r" \cdot ", 7.3),
    "@": ("{@}", 7.8),
    "/": (r" \mathbin{\big/} ", 10.3),
    "sum": (r"\sum ", 17.8),
    "_||_": (r" \mathrel{\perp\!\!\!\perp} ", 21.8),
    "->": (r" \to ", 15.6),
    "<-": (r" \leftarrow ", 15.6),
    "<->": (r" \leftrightarrow ", 15.6),
    "--": (r" \mathrel{\text{---}} ", 15.6),
    "o->": (r" \mathrel{{\circ}\!{\to}} ", 19.0),
    "<-o": (r" \mathrel{{\leftarrow}\!{\circ}} ", 19.0),
    "o-o": (r" \mathrel{{\circ}\!{-}\!{\circ}} ", 20.1),
    "!=": (r" \ne ", 13.4),
    "<": (" < ", 13.4),
    ">": (" > ", 13.4),
    "<=": (r" \le ", 13.4),
    ">=": (r" \ge ", 13.4),
    **{bracket: (f"{{{bracket}}}", 3.9) for bracket in "()[]"},
    **{f"tall {bracket}": (f"\\Big{bracket}", 6.0) for bracket in "()[]"},
    "_": (r"\_", 3.6),
    "^": (r"{}^{\wedge}", 6.0),
    "'": ("{}'", 2.9),
    "*": ("{}^{*}", 4.6),
    "break": ("", 0.0),
}
LETTER_AND_DIGITS = re.compile(r"[A-Za-z][0-9]*")
UPRIGHT = {" ijl.,;:'|![]": 3.4, "frstI()-": 4.0, "acez": 4.5, "gov0123456789*/{}": 5.0, "bdhknpquxy_": 5.6, "w": 7.3}
UPRIGHT |= {"ABCDEFGHJKLNOPQRSTUVXYZ&+=<>": 7.9, "m#%": 8.4}
UPRIGHT_WIDTHS = {character: points for characters, points in UPRIGHT.items() for character in characters}
ITALIC = {"ilt": 3.7, "bcejoqrs": 4.9, "adgpvyzI": 5.3, "fhknux": 6.0, "wAJLSTZ": 7.5, "BCEFGOPQRUVY": 8.1}
ITALIC |= {"mDHKNX": 9.2}
ITALIC_WIDTHS = {letter: points for letters, points in ITALIC.items() for letter in letters}
WIDEST_LIMITS = 60.0  # wider names stand beside the sign of their sum, not under it
WIDEST_CHARACTER = 11.2
SCRIPT_SCALE = 0.84
MOST_STOREYS = 2  # of fractions in fractions


@lru_cache(maxsize=65536)
def _name(text: str) -> str:
    if LETTER_AND_DIGITS.fullmatch(text):
        return text
    if is_number(text):
        return f"{{{text}}}" if text.startswith("-") else text
    if text.isalpha() and text in MATH:
        return f"{{{MATH[text]}}}"
    return f"\\mathrm{{{text}}}" if text.isascii() and text.isalnum() else f"\\text{{{escape(text)}}}"


def _storeys(box: Box) -> int:
    match box:
        case FractionBox(numerator, denominator):
            return 1 + max(_storeys(numerator), _storeys(denominator))
        case RowBox(items):
            return max([_storeys(item) for item in items], default=0)
        case Fenced(inner, _, True) | Scripted(inner):
            return _storeys(inner)
    return 0


def spell(box: Box) -> str:
    match box:
        case Name(text):
            return _name(text)
        case Sign(key):
            return SIGNS[key][0]
        case RowBox(items):
            return "".join([spell(item) for item in items])
        case Fenced(inner, brackets, tall):
            size = ("\\bigg" if _storeys(inner) else "\\Big") if tall else ""
            return f"{size and size + 'l'}{brackets[0]}{spell(inner)}{size and size + 'r'}{brackets[1]}"
        case Scripted(base, below, above, marks):
            text = f"{{{spell(base)}}}" if isinstance(base, Scripted) or base == RowBox(()) else spell(base)
            text += "^{" + marks.replace("'", r"\prime") + "}" if "*" in marks else marks
            return text + (f"_{{{spell(below)}}}" if below else "") + (f"^{{{spell(above)}}}" if above else "")
        case SumSign(names):
            return ("\\sum\\nolimits" if width(names) > WIDEST_LIMITS else "\\sum") + f"_{{{spell(names)}}}"
        case FractionBox(numerator, denominator):
            return f"\\frac{{{spell(numerator)}}}{{{spell(denominator)}}}"
    return f"\\text{{{escape(box.text)}}}"


@lru_cache(maxsize=65536)
def _text_width(text: str, in_math: bool) -> float:
    if in_math and LETTER_AND_DIGITS.fullmatch(text):
        return ITALIC_WIDTHS.get(text[0], WIDEST_CHARACTER) + 5 * len(text[1:])
    if text.isascii() and text.isdigit():
        return 5.0 * len(text)
    letters = (unicodedata.normalize("NFD", character)[0] for character in settable(text))
    return 1 + sum(UPRIGHT_WIDTHS.get(letter, WIDEST_CHARACTER) for letter in letters)


def width(box: Box) -> float:
    """The box's width in points. A fraction that is too tall to read counts as too wide for any line."""
    match box:
        case Name(text) | Words(text):
            return _text_width(text, isinstance(box, Name))
        case Sign(key):
            return SIGNS[key][1]
        case RowBox(items):
            return sum([width(item) for item in items])
        case Fenced(inner, _, tall):
            return width(inner) + (15.0 if tall else 7.8)
        case Scripted(base, below, above, marks):
            scripts = [SCRIPT_SCALE * width(script) for script in (below, above) if script]
            return width(base) + 0.5 + max([4.1 * len(marks), *scripts])
        case SumSign(names):
            points = width(names)
            return 3.4 + (15.0 + SCRIPT_SCALE * points if points > WIDEST_LIMITS else max(14.5, SCRIPT_SCALE * points))
    return math.inf if _storeys(box) > MOST_STOREYS else 5.8 + max(width(box.numerator), width(box.denominator))
