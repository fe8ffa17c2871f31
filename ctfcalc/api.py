"""The public functions. Each takes text wherever it takes a query or a graph."""

from __future__ import annotations

import os
from typing import Any

from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.decide.definedness import why_undefined
from ctfcalc.identification.request import identify, separated
from ctfcalc.inputs import as_graph, as_problem, as_query
from ctfcalc.terms.algebra import is_single_valued
from ctfcalc.terms.formula import Formula, terms_in

__all__ = ["adjust", "as_formula", "as_graph", "draw", "identify", "parse", "parse_graph", "read_graph", "separated"]


def parse_graph(text: str) -> Graph:
    """The graph that the text describes, in ctfcalc's own syntax or in another tool's."""
    return as_graph(text)


def read_graph(path: str | os.PathLike[str], coding: str | None = None) -> Graph:
    """The graph in a file, whose format is recognised from its content. `coding` is that of an adjacency matrix."""
    from ctfcalc.formats import graph_files

    return graph_files.read_graph(path, coding)


def as_formula(query: Any, graph: Any) -> Formula:
    return as_query(query, as_graph(graph)).formula


def parse(text: str, graph: Any = None) -> Any:
    """The query as a sympy expression. Only the explicit form can be read without a graph.

    A query that has no value, such as `u - u` where u conditions on an impossible event, is left unevaluated.
    """
    from ctfcalc.grammar.expressions import parse_query
    from ctfcalc.terms.symbolic import Unevaluated, to_sympy

    graph = None if graph is None else as_graph(graph)
    formula = parse_query(text, graph).formula
    terms = terms_in(formula)
    if graph is None or graph.is_class:
        at_risk = not all(is_single_valued(each.given) for each in terms)
    else:
        at_risk = why_undefined(as_problem(formula, graph)) is not None
    return Unevaluated(formula) if at_risk and terms != [formula] else to_sympy(formula)


def draw(graph: Any, statement: Any = None, network: str = "amwn", **style: Any) -> Any:
    """A picture of the graph or, with a separation statement, of that statement's network."""
    from ctfcalc.render.pictures import drawing as pictures

    return pictures.draw(as_graph(graph), statement, network, **style)


def adjust(query: Any, graph: Any, covariates: Any = None, *, avoid: Any = (), limit: int = 100) -> Any:
    """The verdict on an adjustment set, with a proof or the reason, or else up to `limit` minimal sets.

    `covariates=None` stands for the set that the graph marks as adjusted, if any. Listed sets leave out `avoid`.

    >>> adjust("P(y | do(x))", "A -> X -> Y; A -> B -> Y").sets
    (('A',), ('B',))
    """
    from ctfcalc.identification.adjustment.sets import find_adjustment_sets

    return find_adjustment_sets(query, graph, covariates, avoid, limit)
