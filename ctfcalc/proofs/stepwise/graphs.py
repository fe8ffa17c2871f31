"""The graph operations behind the rules, on text."""

from __future__ import annotations

from typing import Any, NamedTuple

from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import is_statement, parse_events
from ctfcalc.graphs import network
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.identification.stepwise import one_diagram
from ctfcalc.inputs import as_graph, as_statement
from ctfcalc.terms.events import Event
from ctfcalc.terms.phrase import Latent


class Amwn(NamedTuple):
    """Nodes and directed edges. `str` gives a node's text."""

    nodes: list[Event | Latent]
    edges: list[tuple[Event | Latent, Event]]


def _read(text: str, graph: Any) -> tuple[Diagram, list[Event]]:
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}", 'Write counterfactuals as in "Y[X=x], Z".')
    graph = as_graph(graph)
    if is_statement(text):
        statement = as_statement(text, graph)
        events = statement.left + statement.right + statement.given
    else:
        events = parse_events(text, graph)
    return one_diagram(graph), [event.counterfactual for event in events]


def exclude(counterfactual: str, graph: Any) -> Event:
    """The counterfactual without the settings that cannot reach it (Correa & Bareinboim 2025, Lemma 2.3).

    >>> print(exclude("Y[X=x, Z=z]", "X -> Z -> Y"))
    Y[Z=z]
    """
    diagram, events = _read(counterfactual, graph)
    if len(events) != 1:
        raise InputError(f"expected one counterfactual, not {len(events)}", 'Write it as in "Y[X=x]".')
    return network.exclude(diagram, events[0])


def ancestors(counterfactuals: str, graph: Any) -> list[Event]:
    """The counterfactuals and their ancestors, in causal order (Correa & Bareinboim 2025, Definition 2.4).

    >>> print(*ancestors("Y[X=x, W=w]", "Z -> X -> W -> Y; Z -> Y"))
    Z Y[W=w]
    """
    return network.counterfactual_ancestors(*_read(counterfactuals, graph))


def amwn(counterfactuals: str, graph: Any) -> Amwn:
    """The ancestral multi-world network of some counterfactuals, or of a statement.

    This is Algorithm 1 of Correa & Bareinboim (2025). A latent is listed only if it has two children or more.

    >>> print(*(f"{a} -> {b}" for a, b in amwn("Y[X=x], X", "X -> Y; X <-> Y").edges), sep="; ")
    U(X, Y) -> X; U(X, Y) -> Y[X=x]
    """
    diagram, events = _read(counterfactuals, graph)
    built = network.Network(diagram)
    for event in events:
        built.node(event)
    labels = [built.label(node) for node in range(len(built))]
    copies: dict[str, list[Event]] = {}
    for label in labels:
        copies.setdefault(label.variable, []).append(label)
    latents = [Latent((variable,)) for variable in copies if len(copies[variable]) > 1]
    latents += [Latent((a, b)) for a, b in diagram.bidirected_edges() if a in copies and b in copies]
    directed = [(labels[parent], label) for node, label in enumerate(labels) for parent in built.parents(node)]
    hidden = [(latent, copy) for latent in latents for variable in latent.variables for copy in copies[variable]]
    return Amwn([*labels, *latents], [*directed, *hidden])
