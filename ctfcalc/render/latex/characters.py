"""Any text as LaTeX that pdflatex sets with its base fonts, and that can do nothing but be text."""

import unicodedata
from functools import lru_cache

from ctfcalc.render.style import GREEK

MATH = {letter: f"\\{name}" for name, letter in GREEK.items()} | {
    "ς": r"\varsigma",
    "→": r"\to",
    "←": r"\leftarrow",
    "↔": r"\leftrightarrow",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "≈": r"\approx",
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "−": "-",
    "⊥": r"\perp",
    "²": "{}^2",
    "<": "<",
    ">": ">",
    "|": "|",
    "\\": r"\backslash",
    "{": r"\{",
    "}": r"\}",
}
SPELLED = {character: f"\\ensuremath{{{command}}}" for character, command in MATH.items()}
SPELLED |= {character: f"\\{character}" for character in "_%&#"}
SPELLED |= {character: f"\\texttt{{\\symbol{{{ord(character)}}}}}" for character in '$~^"`'}
SPELLED |= {character: f"{{{character}}}" for character in "[]*-"}  # no optional argument, star or dash arises
SPELLED |= {"–": "--", "—": "---", "…": r"\dots{}", "’": "'", "ı": r"{\i}"}
_LETTERS = ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L")
SPELLED |= {letter: f"{{\\{name}}}" for letter, name in zip("ßæÆœŒøØłŁ", _LETTERS, strict=True)}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)


@lru_cache(maxsize=4096)
def _native(character: str) -> str | None:
    """The character as LaTeX, if the base fonts have it."""
    if character in SPELLED:
        return SPELLED[character]
    if character.isascii():
        return character if character.isprintable() else None
    parts = unicodedata.normalize("NFD", character)
    base, marks = parts[0], parts[1:]
    return f"\\{ACCENTS[marks]}{{{base}}}" if base.isascii() and base.isalpha() and marks in ACCENTS else None


def _stand_in(character: str) -> str:
    from anyascii import anyascii

    spelled = anyascii(character)
    return spelled if spelled and spelled.isprintable() else f"(U+{ord(character):04X})"


def settable(text: str) -> str:
    """The text with each character that the base fonts lack transliterated, or else given by its code point."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(c if _native(c) else _stand_in(c) for c in unicodedata.normalize("NFC", text))


def escape(text: str) -> str:
    """The text for LaTeX's text mode."""
    return "".join([_native(character) or "" for character in settable(text)])


class Respelling:
    """Transliterates names that the base fonts lack, and numbers those that would then look the same."""

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}
        self._taken: set[str] = set()

    def __call__(self, name: str) -> str:
        if name not in self._spellings:
            spelling = plain = settable(name)
            number = 1
            while spelling in self._taken:
                number += 1
                spelling = f"{plain}{number}"
            self._spellings[name] = spelling
            self._taken.add(spelling)
        return self._spellings[name]
