"""What the readers share: Lark parsers, quoted names, and errors that point into the text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken
from lark.common import LexerConf
from lark.lexer import Lexer

from ctfcalc.errors import InputError

ESCAPE = re.compile(r'\\(["\\])')
BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|#[^\r\n]*|(?P<opens>[(\[{])|(?P<closes>[)\]}])', re.DOTALL)
PRIMES = str.maketrans({"′": "'", "’": "'", "″": "''", "∗": "*", "^": ""})


class Scanner(Lexer):
    """The grammar's terminals as one pattern. It counts no lines, which makes it faster than Lark's own lexer."""

    def __init__(self, conf: LexerConf) -> None:
        terminals = sorted(conf.terminals, key=lambda terminal: -terminal.priority)
        groups = [f"(?P<{terminal.name}>{terminal.pattern.to_regexp()})" for terminal in terminals]
        self._pattern = re.compile("|".join([*groups, r"(?P<STRAY>[\s\S])"]))
        self._ignored = frozenset(conf.ignore)

    def lex(self, text: str) -> Iterator[Token]:  # type: ignore[override]
        ignored = self._ignored
        for match in self._pattern.finditer(text):
            if (kind := match.lastgroup) not in ignored:
                yield Token(kind or "", match[0], match.start())


def build_parser(grammar: str, starts: list[str], builder: Transformer | None = None, extension: str = "") -> Lark:
    paths = [Path(__file__).with_name(f"{name}.lark") for name in (grammar, extension) if name]
    rules = "".join(path.read_text(encoding="utf-8") for path in paths)
    options = {"parser": "lalr", "lexer": Scanner, "maybe_placeholders": False}
    return Lark(rules, source_path=str(paths[0]), start=starts, transformer=builder, **options)


def parse(parser: Lark, text: str, start: str) -> Any:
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
