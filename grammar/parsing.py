"""What the readers share: parsing, quoted names, and errors that point into the text."""

import re
from typing import Any

from lark import Token, UnexpectedToken

from ctfcalc.errors import InputError
from ctfcalc.grammar.lalr import Parser

ESCAPE = re.compile(r'\\(["\\])')
BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|#[^\r\n]*|(?P<opens>[(\[{])|(?P<closes>[)\]}])', re.DOTALL)
PRIMES = str.maketrans({"′": "'", "’": "'", "″": "''", "∗": "*", "^": ""})


def parse(parser: Parser, text: str, start: str) -> Any:
    """What the parser's builder makes of the text."""
    try:
        return parser.parse(text, start)
    except UnexpectedToken as error:
        from ctfcalc.grammar.mistakes import diagnose

        raise diagnose(text, error.token, start) from None


def spelling(token: Token) -> str:
    """The name that a word or a quoted string spells."""
    text: str = token.value
    if text[0] != '"':
        return text if text.isalnum() else text.translate(PRIMES)
    if text == '""':
        raise fault(token, "there is nothing between the quotes", "Write a name between them.")
    return ESCAPE.sub(r"\1", text[1:-1])


def fault(token: Token, cause: str, fix: str) -> InputError:
    """An error at the token. `Reading` adds the text."""
    return InputError(cause, fix, offset=token.start_pos)


class Reading:
    """A block whose errors point into `text`. The block reads the part of it that begins at `start`."""

    def __init__(self, text: str, source: str = "", start: int = 0) -> None:
        self.text, self.source, self.start = text, source, start

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError) and not error.source:
            error.text, error.offset, error.source = self.text, self.start + (error.offset or 0), self.source
