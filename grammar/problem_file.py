"""Problem files (.ctf): a graph, assumptions, and any number of questions and derivations."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ctfcalc.errors import InputError, suggestion
from ctfcalc.grammar.assumptions import parse_available, parse_domain, parse_monotonic
from ctfcalc.grammar.expressions import Query, is_statement, parse_query, parse_statement, parse_variables
from ctfcalc.grammar.graphs import KEYWORDS as GRAPH_KEYWORDS
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.grammar.parsing import BRACKET, ESCAPE, Reading
from ctfcalc.grammar.vocabulary import with_values
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.available import Available
from ctfcalc.terms.events import Statement
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.formula import Formula
from ctfcalc.terms.known import Defined, Definitions
from ctfcalc.terms.premises import Premises

LONGEST_FILE = 50_000_000  # characters
KEYWORDS = ("graph", "available", "domain", "binary", "monotonic", "define")
RELATIONS = {"≤": "<=", "≥": ">="}
BINARY = ("0", "1")
PIECE = re.compile(
    rf"{BRACKET.pattern}|\n|(?P<semicolon>;)|"
    rf"(?P<equals>[<>]?=|[≤≥])|(?:[^\s\ufeff\"#()\[\]{{}};=<>≤≥]|[<>](?!=))+",
    re.DOTALL,
)
KEYWORD = re.compile(rf"((?ai:{'|'.join(KEYWORDS)}))\b\s*:?")
GRAPH = re.compile(r'(?:\s|#.*)*+(?:\{(?P<text>[\s\S]*)\}|"(?P<file>(?:[^"\\]|\\.)+)")')
HOW_TO_GIVE_A_GRAPH = 'Write graph { X -> Y }, or graph "study.dagitty".'


class WrittenLine(NamedTuple):
    """An expression, and where it starts in the file."""

    query: Query
    number: int
    text: str
    offset: int
    relation: str = "="  # to the line above: or else ">=" or "<="

    @property
    def formula(self) -> Formula:
        return self.query.formula


class WrittenChain(NamedTuple):
    """A query, and the lines after it that start with `=`, `>=` or `<=`."""

    lines: tuple[WrittenLine, ...]


class StatementLine(NamedTuple):
    statement: Statement
    number: int
    text: str
    offset: int


@dataclass(frozen=True)
class ProblemFile:
    graph: Graph
    premises: Premises  # as they are written; `binary` is among the domains
    entries: tuple[WrittenChain | StatementLine, ...]


class _Span(NamedTuple):
    """One entry of the file, without the comments round it. `follows` is the relation that came before it, if any."""

    start: int
    end: int
    follows: str


class _Splitter:
    """An entry ends at `;` or `=`, or with its line unless a bracket is open or an operator joins the next line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans: list[_Span] = []
        self.open: _Span | None = None  # the entry being read, which is empty just after `=`
        self.is_expression = False
        self.depth = 0
        self.margin = 0  # the indentation of the last line that began something new
        self.last = ""

    def split(self) -> list[_Span]:
        line_start: int | None = 0  # None once the line has had a piece
        for piece in PIECE.finditer(self.text):
            if piece[0] == "\n":
                line_start = piece.end()
            elif piece[0][0] != "#":
                self._take(piece, None if line_start is None else piece.start() - line_start)
                line_start = None
        self._close()
        return self.spans

    def _take(self, piece: re.Match[str], indentation: int | None) -> None:
        kind = piece.lastgroup
        if kind == "equals" and (indentation is not None or not self.open or (self.is_expression and not self.depth)):
            self._close()
            self.open, self.is_expression = _Span(piece.end(), piece.end(), RELATIONS.get(piece[0], piece[0])), True
        elif kind == "semicolon" and not self.depth:
            self._close()
        else:
            if indentation is not None and not self._continues(piece[0], indentation):
                self._close()
                self.margin = indentation
            self._extend(piece)
        self.last = piece[0]

    def _continues(self, first: str, indentation: int) -> bool:
        """Whether a line that starts with `first` carries on the open entry."""
        if not self.open:
            return False
        if self.depth or self.last == "*" or self.last[-1] in "+-−/,|=" or first[0] in "+*/{|":
            return True
        return first[0] in "-−" and self.is_expression and indentation > self.margin

    def _extend(self, piece: re.Match[str]) -> None:
        if not self.open:
            self.open, self.is_expression = _Span(0, 0, ""), not KEYWORD.match(self.text, piece.start())
        start, end, follows = self.open
        self.open = _Span(start if start < end else piece.start(), piece.end(), follows)
        self.is_expression &= not is_statement(piece[0])
        self.depth = max(0, self.depth + (piece.lastgroup == "opens") - (piece.lastgroup == "closes"))

    def _close(self) -> None:
        if self.open:
            self.spans.append(self.open)
        self.open, self.depth = None, 0


class Passage(NamedTuple):
    """Where one entry stands. `keyword` is empty for a statement or an expression, which `follows` a relation."""

    keyword: str
    start: int
    body: int  # where the text after the keyword starts
    end: int
    follows: str


def passages(text: str) -> Iterator[Passage]:
    """The entries of a problem file, unparsed."""
    for start, end, follows in _Splitter(text).split():
        keyword = KEYWORD.match(text, start, end)
        if keyword and not follows and not is_statement(text[start:end]):
            yield Passage(keyword[1].lower(), start, keyword.end(), end, follows)
        else:
            yield Passage("", start, start, end, follows)


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self.text, self.source = text, source
        self.settings: dict[str, list[_Span]] = {keyword: [] for keyword in KEYWORDS}  # what follows each keyword
        self.questions: list[_Span] = []
        for keyword, _, body, end, follows in passages(text):
            (self.settings[keyword] if keyword else self.questions).append(_Span(body, end, follows))

    def inside(self, span: _Span) -> str:
        return self.text[span.start : span.end]

    def reading(self, span: _Span) -> Reading:
        return Reading(self.text, self.source, span.start)

    def graph(self, load: Callable[[str], Graph] | None) -> Graph:
        first, *others = self.settings["graph"]
        if others:
            raise InputError("there is a second graph", "Keep one.", self.text, others[0].start, self.source)
        found = GRAPH.match(self.text, first.start, first.end)
        if found and found.end() == first.end and found["text"] is not None:
            with Reading(self.text, self.source, found.start("text")):
                return parse_graph(found["text"])
        with self.reading(first):
            if found and found.end() < first.end:
                offset = found.end() - first.start
                raise InputError("text follows the graph", "Start a new line here.", offset=offset)
            if not found and self.inside(first).startswith("{"):
                raise InputError("the graph's brace is not closed", 'Add "}" after its last edge.')
            if not found or load is None:
                raise InputError("the graph cannot be read from this", HOW_TO_GIVE_A_GRAPH)
            return load(ESCAPE.sub(r"\1", found["file"]))

    def available(self, graph: Graph) -> Available:
        found = []
        for span in self.settings["available"]:
            with self.reading(span):
                found.append(parse_available(self.inside(span), graph))
        return parse_available([label for each in found for label in each.labels()], graph) if found else Available()

    def domains(self, graph: Graph) -> dict[str, tuple[str, ...]]:
        """A bare `binary` covers the variables that have no domain of their own."""
        declared: dict[str, tuple[str, ...]] = {}
        for span, keyword in sorted((span, word) for word in ("domain", "binary") for span in self.settings[word]):
            with self.reading(span):
                if keyword == "domain":
                    domains = [parse_domain(self.inside(span), graph)]
                else:
                    domains = [(variable, BINARY) for variable in parse_variables(self.inside(span), graph)]
                for variable, values in domains:
                    if declared.setdefault(variable, values) != values:
                        raise InputError(f"{variable_text(variable)} already has another domain", "Keep one.")
        if any(span.start == span.end for span in self.settings["binary"]):
            return dict.fromkeys(graph.measured, BINARY) | declared
        return declared

    def monotonic(self, graph: Graph) -> Iterator[tuple[str, str]]:
        for span in self.settings["monotonic"]:
            with self.reading(span):
                pair = parse_monotonic(self.inside(span), graph)
            yield pair

    def definitions(self) -> dict[str, Defined]:
        defined: dict[str, Defined] = {}
        for span in self.settings["define"]:
            from ctfcalc.grammar.definitions import add_definition, parse_definition

            with self.reading(span):
                add_definition(defined, *parse_definition(self.inside(span)))
        return defined

    def check_colours(self) -> None:
        pieces = PIECE.finditer(self.text) if "\x1b[" in self.text else ()
        for piece in pieces:
            if piece[0][0] not in '"#' and "\x1b" in piece[0]:
                offset, fix = self.text.index("\x1b", piece.start()), "Save the file again as plain text."
                raise InputError("the file holds a terminal's colour codes", fix, self.text, offset, self.source)

    def check_keywords(self) -> None:
        for span in self.questions:
            found = re.match(r"(\w{4,})(?:$|[:\s]+[\w{\"])", self.inside(span))
            if found and not span.follows and not is_statement(self.inside(span)):
                with self.reading(span):
                    in_graph = found[1].lower() in GRAPH_KEYWORDS
                    fix = "Put it inside graph { ... }." if in_graph else suggestion(found[1], KEYWORDS)
                    raise InputError(f"a line cannot start with {found[1]}", f"{fix} A comment starts with #.")

    def entries(self, graph: Graph, definitions: Definitions) -> Iterator[WrittenChain | StatementLine]:
        chain: list[WrittenLine] = []
        number, counted, chosen = 1, 0, dict[str, str]()
        for span in self.questions:
            number, counted = number + self.text.count("\n", counted, span.start), span.start
            text = self.inside(span)
            if chain and not span.follows:
                yield WrittenChain(tuple(chain))
                chain = []
            with self.reading(span):
                if span.follows and not chain:
                    raise InputError(
                        f"no expression comes before this {span.follows}", "Write the query on the line above."
                    )
                if span.follows or not is_statement(text):
                    chain.append(
                        WrittenLine(
                            parse_query(text, graph, (), definitions, chosen),
                            number,
                            text,
                            span.start,
                            span.follows or "=",
                        )
                    )
                    continue
                statement = parse_statement(text, graph)
            yield StatementLine(statement, number, text, span.start)
        if chain:
            yield WrittenChain(tuple(chain))


def parse_problem_file(
    text: str, source: str = "", load_graph: Callable[[str], Graph] | None = None, graph: Graph | None = None
) -> ProblemFile:
    """The problem that the text states. `source` names its file in errors.

    `load_graph` reads the file of `graph "name"`. A `graph` that is given here replaces the file's own.

    >>> [line.number for line in parse_problem_file("graph { X -> Y }\\nP(y_x)\\n  = P(y | x)").entries[0].lines]
    [2, 3]
    """
    if len(text) > LONGEST_FILE:
        raise InputError(f"the file is longer than {LONGEST_FILE:,} characters", "Split it.", source=source)
    reader = _Reader(re.sub(r"\r\n?", "\n", text), source)
    reader.check_colours()
    reader.check_keywords()
    if graph is None:
        if not reader.settings["graph"]:
            raise InputError("the problem has no graph", HOW_TO_GIVE_A_GRAPH, reader.text, 0, source)
        graph = reader.graph(load_graph)
    premises = Premises(
        reader.available(graph), reader.domains(graph), frozenset(reader.monotonic(graph)), reader.definitions()
    )
    return ProblemFile(
        graph, premises, tuple(reader.entries(with_values(graph, premises.domains), premises.definitions))
    )
