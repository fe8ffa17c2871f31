"""The prompt's commands that change the graph, the assumptions and the notation."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from ctfcalc import api
from ctfcalc.cli.options import graph_from
from ctfcalc.cli.prompt.sheet import ASSUMPTIONS, Item, Sheet, graph_text, without_comments
from ctfcalc.cli.prompt.state import PromptState, Reply
from ctfcalc.errors import InputError
from ctfcalc.grammar.assumptions import parse_available, parse_domain, parse_monotonic
from ctfcalc.grammar.expressions import parse_variables
from ctfcalc.grammar.functions import function_name
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.grammar.problem_file import BINARY, GRAPH
from ctfcalc.graphs.editing import with_edges, with_latent, without_edge, without_variable
from ctfcalc.graphs.graph import Graph
from ctfcalc.inputs import as_definitions
from ctfcalc.terms.explicit import variable_text

ARROW = re.compile(r'"(?:[^"\\]|\\.)*+"|(->|<-|--|\bo-o\b|[→←↔])')
MOST_SHOWN = 30  # edges or variables


def describe_graph(graph: Graph) -> str:
    if not graph.variables:
        return "There is no graph yet."
    if max(len(graph.edges), len(graph.variables)) > MOST_SHOWN:
        return f'The graph has {len(graph.variables):,} variables and {len(graph.edges):,} edges; "graph" lists them.'
    return graph_text(graph)


def describe_assumptions(sheet: Sheet) -> str:
    stated = [without_comments(item.text).rstrip("; ") for item in sheet.of_kind(*ASSUMPTIONS)]
    return "\n".join(stated if sheet.of_kind("available") else ["available obs", *stated])


def _redrawn(state: PromptState, graph: Graph, *remarks: str) -> Reply:
    sheet, dropped = state.sheet.with_graph(graph)
    return state.on(sheet), [describe_graph(graph), *remarks, *dropped]


def _assumed(state: PromptState, sheet: Sheet) -> Reply:
    return state.on(sheet), [describe_assumptions(sheet)]


def _variables(text: str, graph: Graph) -> tuple[str, ...]:
    """Variables between commas, latent ones too."""
    return parse_variables(text, replace(graph, latent=frozenset()))


def graph(state: PromptState, text: str) -> Reply:
    if not text:
        return state, [graph_text(state.graph)]
    if text == "-":
        raise InputError("the prompt cannot read a graph from its own input", "Give its edges, or a file.")
    if as_in_a_file := GRAPH.fullmatch(text):
        name = as_in_a_file["file"]
        return _redrawn(state, api.read_graph(name) if name else parse_graph(as_in_a_file["text"]))
    return _redrawn(state, graph_from(Namespace(graph=text, edge=[], latent=[])))


def add(state: PromptState, text: str) -> Reply:
    old = state.sheet.graph
    added = parse_graph(text, known=(known := set(old.variables)))
    new = [variable for variable in added.variables if variable not in known]
    wider = replace(old, variables=(*old.variables, *new), learned=added.learned or old.learned)
    joined = with_latent(with_edges(wider, added.edges), *added.latent)
    remarks = [f"New: {', '.join(map(variable_text, new))}."] if known and new else []
    differs = {name: variables.union(old.differs.get(name, ())) for name, variables in added.differs.items()}
    joined = replace(
        joined,
        unsure=joined.unsure | added.unsure,
        differs={**old.differs, **differs},
        selected=old.selected | added.selected,
        missing={**old.missing, **added.missing},
    )
    return _redrawn(state, joined, *remarks)


def marking(keyword: str) -> Callable[[PromptState, str], Reply]:
    """The command that adds one kind of graph statement."""
    return lambda state, text: add(state, f"{keyword} {text}")


def _unmarked(state: PromptState, keyword: str, text: str) -> Reply:
    """The graph without its statement about one population or variable."""
    old, name = state.graph, text.partition(":")[0].strip()
    name = name if keyword == "differs" else ", ".join(_variables(name, old))
    if name not in (marks := getattr(old, keyword)):
        raise InputError(f"nothing says {keyword} {text}", 'Type "graph" to see what it says.')
    kept = marks - {name} if keyword == "selected" else {key: marks[key] for key in marks if key != name}
    changes: dict[str, Any] = {keyword: kept}
    return _redrawn(state, replace(old, **changes))


def remove(state: PromptState, text: str) -> Reply:
    if not has_arrow(text):
        return _redrawn(state, reduce(without_variable, _variables(text, state.graph), state.graph))
    return _redrawn(state, reduce(without_edge, parse_graph(text).edges, state.graph))


def has_arrow(text: str) -> bool:
    return any(ARROW.findall(text))


def latent(state: PromptState, text: str) -> Reply:
    return _redrawn(state, with_latent(state.graph, *_variables(text, state.graph)))


def measured(state: PromptState, text: str) -> Reply:
    return _redrawn(state, replace(state.graph, latent=state.graph.latent.difference(_variables(text, state.graph))))


def available(state: PromptState, text: str) -> Reply:
    parse_available(text, state.graph)
    return _assumed(state, state.sheet.with_available(text))


def domain(state: PromptState, text: str) -> Reply:
    return _assumed(state, state.sheet.with_domain(*parse_domain(text, state.graph)))


def binary(state: PromptState, text: str) -> Reply:
    sheet, variables = state.sheet, parse_variables(text, state.graph)
    for variable in variables:
        sheet = sheet.with_domain(variable, BINARY)
    return _assumed(state, sheet if variables or _bare_binary(sheet) else sheet.with_item(Item("binary", "binary")))


def _bare_binary(sheet: Sheet) -> list[Item]:
    """The lines that make every variable binary."""
    return [item for item in sheet.of_kind("binary") if not any(item.bodies)]


def monotonic(state: PromptState, text: str) -> Reply:
    sheet = state.sheet
    is_known = parse_monotonic(text, state.graph) in sheet.settings.premises.monotonic
    return _assumed(state, sheet if is_known else sheet.with_item(Item("monotonic", f"monotonic {text}")))


def _without_definition(sheet: Sheet, name: str) -> Sheet:
    going = [item for item in sheet.of_kind("define") if name in sheet.read(item).premises.definitions]
    return sheet.rewritten(lambda item: [] if item in going else [item])


def define(state: PromptState, text: str) -> Reply:
    """A new definition replaces the old one."""
    (name,) = as_definitions(text)
    return _assumed(state, _without_definition(state.sheet, name).with_item(Item("define", f"define {text}")))


def forget(state: PromptState, text: str) -> Reply:
    sheet, (kind, _, rest) = state.sheet, text.partition(" ")
    match kind.lower():
        case "domain" if rest:
            sheet = reduce(Sheet.without_domain, parse_variables(rest, state.graph), sheet)
        case "monotonic" if rest:
            pair = parse_monotonic(rest, state.graph)
            going = [item for item in sheet.of_kind("monotonic") if pair in sheet.read(item).premises.monotonic]
            sheet = sheet.rewritten(lambda item: [] if item in going else [item])
        case "differs" | "selected" | "missing" if rest:
            return _unmarked(state, kind.lower(), rest)
        case "define" if rest:
            sheet = _without_definition(sheet, function_name(rest.partition("(")[0].strip() or rest))
        case "binary" if not rest:
            going = _bare_binary(sheet)
            sheet = sheet.rewritten(lambda item: [] if item in going else [item])
        case _:
            raise InputError(
                f"cannot forget {text}", "Write forget domain X, forget monotonic X -> Y or forget binary."
            )
    if sheet.items == state.sheet.items:
        raise InputError(f"nothing says {text}", f"The assumptions are:\n{describe_assumptions(sheet)}")
    return _assumed(state, sheet)


def notation(state: PromptState, text: str) -> Reply:
    changed = replace(state, notation=text)
    changed.style()
    return changed, []


def symbol(state: PromptState, text: str) -> Reply:
    """Later symbols for a variable overrule earlier ones."""
    try:
        symbols = replace(state, symbols=(text,)).style(graph=state.graph)["symbols"]
    except InputError as error:
        raise InputError(error.cause.replace("--symbol", "symbol"), error.fix.replace("--symbol", "symbol")) from None
    changed = replace(state, symbols=(*state.symbols, *map("=".join, symbols.items())))
    changed.style()
    return changed, []
