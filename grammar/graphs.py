"""Graph text to a `Graph`."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Token

from ctfcalc.errors import InputError, suggestion
from ctfcalc.grammar.lalr import Parser
from ctfcalc.grammar.parsing import Reading, fault, parse, spelling
from ctfcalc.graphs.graph import POPULATION, UNSETTLED, CycleError, Edge, Graph, MarkError, edge
from ctfcalc.terms.explicit import variable_text

LONGEST_GRAPH = 50_000_000  # characters
CLASSES = ("cpdag", "pag")
KEYWORDS = ("latent", "learned", "unsure", "differs", "selected", "missing")
WITH_COLON = {"differs": "differs trial: Z, W", "missing": "missing Y: RY"}
PLAIN = re.compile(r"(?:[;\s]*+\w++(?: *+<?-> *+\w++)*+ *+(?:[;\r\n]|\Z))++[;\s]*+")
PLAIN_EDGE = re.compile(r"\b(\w++) *+(<?->) *+(?=(\w+))")
DRAWN_ARROWS = str.maketrans({"→": "->", "←": "<-", "↔": "<->"})


class _Declaration(NamedTuple):
    keyword: Token
    names: list[Token]
    colon: Token | None = None
    later: Sequence[Token] = ()  # the names after the colon


class _StatementBuilder:
    start = chain = names = list

    def declaration(self, parts: list[Any]) -> _Declaration:
        return _Declaration(*parts)


@cache
def _parser() -> Parser:
    return Parser(["graph"], ["start"], _StatementBuilder())


@lru_cache(maxsize=64)
def _kind(arrow: str) -> str:
    """The arrow as `edge` takes it, however long its shaft."""
    kind = re.sub("-+", "-", arrow.strip().translate(DRAWN_ARROWS))
    return "--" if kind == "-" else kind


class _GraphStatements:
    """What the statements have said so far, and where."""

    def __init__(self) -> None:
        self.variables: dict[str, None] = {}
        self.edges: dict[Edge, Token] = {}
        self.latent: dict[str, Token] = {}
        self.unsure: list[list[Token]] = []
        self.learned = ""
        self.differs: dict[str, frozenset[str]] = {}
        self.selected: set[str] = set()
        self.missing: dict[str, str] = {}
        self.marked: dict[str, Token] = {}  # the variables that those three name

    def add_chain(self, tokens: list[Token]) -> None:
        left = spelling(tokens[0])
        self.variables[left] = None
        for index in range(1, len(tokens), 2):
            arrow, right = tokens[index], spelling(tokens[index + 1])
            self.variables[right] = None
            drawn = edge(left, _kind(arrow.value), right)
            if left == right and drawn.kind != "->":
                raise _edge_fault(arrow, f"the edge {drawn} joins a variable to itself", "Remove it.")
            self.edges.setdefault(drawn, arrow)
            left = right

    def _mark(self, names: Sequence[Token]) -> list[str]:
        self.marked.update({spelling(name): name for name in names})
        return list(map(spelling, names))

    def _differs(self, populations: list[Token], variables: Sequence[Token]) -> None:
        for token in populations:
            if not POPULATION.fullmatch(name := spelling(token)):
                raise fault(token, f"a population cannot be called {token}", "Use letters, digits and _.")
            self.differs[name] = self.differs.get(name, frozenset()).union(self._mark(variables))

    def _missing(self, variables: list[Token], colon: Token, indicators: Sequence[Token]) -> None:
        if len(indicators) != 1:
            raise fault(colon, "missing takes one indicator", "Write missing X: RX; missing Y: RY.")
        [indicator] = self._mark(indicators)
        for token, variable in zip(variables, self._mark(variables), strict=True):
            if (known := self.missing.setdefault(variable, indicator)) != indicator:
                raise fault(token, f"{token} already has the indicator {variable_text(known)}", "Keep one.")

    def declare(self, keyword: Token, names: list[Token], colon: Token | None, later: Sequence[Token]) -> None:
        match keyword.lower():
            case "differs" if colon:
                self._differs(names, later)
            case "missing" if colon:
                self._missing(names, colon, later)
            case word if word in WITH_COLON:
                raise fault(keyword, f"{word} needs a colon", f"Write it as in {WITH_COLON[word]}.")
            case word if colon:
                nearest = suggestion(word, WITH_COLON)
                fix = nearest if nearest.endswith("?") else "Only differs and missing take one."
                raise fault(colon, f"no colon belongs after {keyword} {names[0]}", fix)
            case "selected":
                self.selected.update(self._mark(names))
            case "latent":
                self.latent.update({spelling(name): name for name in names})
            case "unsure":
                if len({spelling(name) for name in names}) != 3 or len(names) != 3:
                    raise fault(keyword, "unsure takes three different variables", "Write unsure A, B, C.")
                self.unsure.append(names)
            case "learned":
                kind = names[0].lower()
                if kind not in CLASSES or len(names) > 1:
                    raise fault(names[-1], f"a graph cannot be learned as {names[-1]}", "Write cpdag or pag.")
                if self.learned not in ("", kind):
                    raise fault(keyword, f"the graph is already a learned {self.learned}", "Remove one of the lines.")
                self.learned = kind
            case word:
                nearest = suggestion(word, KEYWORDS)
                joined = variable_text(f"{spelling(keyword)} {spelling(names[0])}")
                fix = f"Put an arrow or a semicolon between them, or quote a name that has spaces: {joined}."
                cause = f"nothing stands between {keyword} and {names[0]}"
                raise fault(names[0], cause, nearest if nearest.endswith("?") else fix)

    def _check_declared_names(self) -> None:
        for token in (token for triple in self.unsure for token in triple):
            if (name := spelling(token)) not in self.variables and name not in self.latent:
                fix = suggestion(name, self.variables) or "Draw its edges."
                raise fault(token, f"the graph has no variable {token}", fix)
        unmarked = [variable for variable in self.variables if variable not in self.marked]
        for name in self.missing.values():  # an indicator needs no edges, unless it looks like a slip for a drawn one
            if name not in self.variables and "?" not in suggestion(name, unmarked):
                self.variables[name] = None
        for name, token in self.marked.items():
            if name not in self.variables and name not in self.latent:
                nearest = suggestion(name, self.variables)
                fix = f"Draw its edges or, if it has none, write {token} as a statement of its own."
                raise fault(token, f"the graph has no variable {token}", f"{nearest} {fix}" if "?" in nearest else fix)
        if alone := [name for name in self.latent if name not in self.variables]:
            folded = {variable.casefold(): variable for variable in self.variables if variable not in self.latent}
            for name in alone:
                if name.casefold() in folded:
                    fix = f"Did you mean {variable_text(folded[name.casefold()])}?"
                    raise fault(self.latent[name], f"the graph has no variable {variable_text(name)}", fix)

    def _check_unsettled_edges(self) -> None:
        for unsettled, other in clashing_edges(self.edges):
            raise _edge_fault(self.edges[unsettled], f"the graph has both {unsettled} and {other}", "Keep one of them.")

    def graph(self) -> Graph:
        if not self.variables and not self.latent and not self.marked:
            raise InputError("the graph is empty", "Write its edges, as in Z -> X -> Y; Z -> Y.")
        self._check_declared_names()
        self._check_unsettled_edges()
        triples = (map(spelling, triple) for triple in self.unsure)
        unsure = frozenset((min(a, c), b, max(a, c)) for a, b, c in triples)
        try:
            variables = (*self.variables, *self.latent)
            drawn = (variables, tuple(self.edges), frozenset(self.latent), self.learned, unsure)
            return Graph(*drawn, differs=self.differs, selected=frozenset(self.selected), missing=self.missing)
        except MarkError as error:
            error.offset = self.marked[error.variable].start_pos
            raise
        except CycleError as error:
            error.offset = max(self.edges[Edge(a, "->", b)].start_pos or 0 for a, b in pairwise(error.cycle))
            if len(error.cycle) == 3:
                error.fix += f" For a hidden common cause write {edge(error.cycle[0], '<->', error.cycle[1])}."
            raise


def clashing_edges(edges: Collection[Edge]) -> Iterator[tuple[Edge, Edge]]:
    """Each edge of unknown direction, with another between the same variables. Only `<->` may stand beside it."""
    for unsettled in edges:
        if unsettled.kind in UNSETTLED:
            others = (edge(unsettled.left, kind, unsettled.right) for kind in ("->", "<-", "<-o", *UNSETTLED))
            yield from ((unsettled, other) for other in others if other != unsettled and other in edges)


def _edge_fault(arrow: Token, cause: str, fix: str) -> InputError:
    return InputError(cause, fix, offset=(arrow.start_pos or 0) + len(arrow) - len(arrow.lstrip()))


def _plain_graph(text: str) -> Graph | None:
    """A short cut for what programs mostly write: plain names, `->` and `<->`. A fault is left for the grammar."""
    if PLAIN.fullmatch(text):
        with suppress(InputError):
            return Graph(tuple(re.findall(r"\w+", text)), tuple(PLAIN_EDGE.findall(text)))
    return None


def parse_graph(text: str, source: str = "", known: Collection[str] = ()) -> Graph:
    """The graph that the text draws. `source` names the text's file in errors. A statement may mark `known` variables.

    >>> parse_graph("X <- U -> Y; latent U")
    <Graph U -> X; U -> Y; latent U>
    """
    with Reading(text, source):
        if len(text) > LONGEST_GRAPH:
            raise InputError(f"the graph is longer than {LONGEST_GRAPH:,} characters", "Check that it is graph text.")
        if plain := _plain_graph(text):
            return plain
        statements = _GraphStatements()
        for statement in parse(_parser(), text, "start"):
            if isinstance(statement, _Declaration):
                statements.declare(*statement)
            else:
                statements.add_chain(statement)
        statements.variables.update({name: None for name in statements.marked if name in known})
        return statements.graph()
