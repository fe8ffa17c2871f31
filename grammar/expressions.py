"""Queries, separation statements and lists of events or variables, from text."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import NamedTuple, TypeVar

from ctfcalc.errors import InputError
from ctfcalc.grammar.events import EventReader
from ctfcalc.grammar.formulas import FormulaReader
from ctfcalc.grammar.parsing import Reading
from ctfcalc.grammar.syntax import LONGEST_EXPRESSION, EquationNode, Response, clause_tree, expression_tree, item_list
from ctfcalc.grammar.vocabulary import vocabulary_of
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import Formula
from ctfcalc.terms.known import Definitions
from ctfcalc.terms.populations import among

Result = TypeVar("Result")
INDEPENDENCE = re.compile(r'"(?:[^"\\]|\\.)*+"?|#[^\r\n]*|(_\|\|_|[⊥⟂⫫]|\\perp|\\indep)', re.DOTALL)
ACTION = re.compile(r'"(?:[^"\\]|\\.)*+"?|#[^\r\n]*|\b(do)\s*\(', re.DOTALL | re.IGNORECASE)


class Query(NamedTuple):
    formula: Formula
    label: str = ""  # the text, if it holds a named effect
    along: tuple[Edge, ...] = ()  # the edges of a path-specific effect
    binary: tuple[tuple[str, tuple[str, str]], ...] = ()  # the variables that LATE takes to have just these values


def _in_any_notation(text: str, graph: Graph | None, read: Callable[[str], Result]) -> Result:
    """Text that is an error as it stands may be printed mathematics."""
    try:
        return read(text)
    except InputError as refusal:
        with Reading(text):
            if len(text) > LONGEST_EXPRESSION:
                raise
            from ctfcalc.grammar.printed import read_printed

            return read_printed(text, vocabulary_of(graph), read, refusal)


def parse_query(
    text: str,
    graph: Graph | None,
    parts: Container[str] = (),
    definitions: Definitions | None = None,
    chosen: dict[str, str] | None = None,
) -> Query:
    """The expression as it is written, with its shorthand and its named effects expanded.

    With no graph there is no shorthand. `parts` holds the names of an estimand's named parts. `chosen` notes the
    variable that each rule sets, so that a later line of a derivation may write `y_{g(z)}`.

    >>> print(parse_query("P(Y | do(X=1), Z=z)", None).formula)
    P(Y[X=1]=y | Z[X=1]=z)
    """

    def read(spelled: str) -> tuple[FormulaReader, Formula]:
        reader = FormulaReader(graph, parts, definitions, chosen)
        return reader, reader.read(expression_tree(spelled))

    reader, formula = _in_any_notation(text, graph, read)
    if graph is not None and graph.differs:
        formula = among(formula, graph.differs)
    if not reader.has_effect:
        return Query(formula)
    return Query(formula, text.strip(), tuple(dict.fromkeys(reader.along)), tuple(reader.binary))


def is_statement(text: str) -> bool:
    """Whether the text has a sign of independence, outside quotes and comments."""
    return any(INDEPENDENCE.findall(text))


def has_do(text: str) -> bool:
    """Whether the text has `do(...)`, outside quotes and comments."""
    return any(ACTION.findall(text))


def parse_statement(text: str, graph: Graph | None) -> Statement:
    """A separation statement. It is about counterfactuals, so only a condition keeps a value of its own.

    >>> print(parse_statement("Y[X] ⊥ X | Z=z", None))
    Y[X=x] _||_ X | Z=z
    """

    def read(spelled: str) -> Statement:
        if not is_statement(spelled):
            raise InputError("this is not a separation statement", "Write it as in Y[X=x] _||_ X | Z.")
        clause, reader = clause_tree(spelled), EventReader(graph)
        world, given = reader.split_condition(clause.given or [])
        sides = [reader.under(world, side, reader.counterfactual) for side in (clause.left, clause.right or [])]
        sides.append(reader.under(world, given, reader.written))
        return Statement(*(tuple(dict.fromkeys(side)) for side in sides))

    return _in_any_notation(text, graph, read)


def parse_events(text: str, graph: Graph | None) -> tuple[Event, ...]:
    """Events between commas, as inside `P(...)`. Blank text has none."""
    with Reading(text):
        return tuple(map(EventReader(graph).event, item_list(text))) if text.strip() else ()


def bare_variables(text: str, graph: Graph | None) -> set[str]:
    """The variables of the events between commas that have no subscript, not even the empty one of `Z[]`."""
    with Reading(text):
        items = item_list(text) if text.strip() else []
        plain = (item for item in items if isinstance(item, Response | EquationNode) and item.subscript is None)
        return {event.variable for event in map(EventReader(graph).event, plain) if not event.world}


def parse_variables(text: str, graph: Graph | None, by_value: bool = False) -> tuple[str, ...]:
    """Measured variables between commas. Blank text has none. With `by_value`, x' stands for X."""
    with Reading(text):
        reader, items = EventReader(graph), item_list(text) if text.strip() else []
        return tuple(dict.fromkeys(reader.variable(item, by_value) for item in items))
