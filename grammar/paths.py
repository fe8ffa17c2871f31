"""The paths from a cause to an outcome: their mediators, and the response along some of them."""

from collections import defaultdict
from itertools import pairwise

from ctfcalc.errors import InputError
from ctfcalc.grammar.events import EventReader
from ctfcalc.grammar.parsing import fault
from ctfcalc.grammar.syntax import Item, Route
from ctfcalc.graphs.diagram import Diagram, reach
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.events import Event, World
from ctfcalc.terms.explicit import variable_text

LONGEST_PATH = 100  # edges; each is a level of nesting
MOST_SETTINGS = 100_000


def possible_arrows(graph: Graph) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Each variable's children and its parents, with both ways for an edge whose direction is unknown."""
    forwards: dict[str, list[str]] = defaultdict(list)
    backwards: dict[str, list[str]] = defaultdict(list)
    for left, kind, right in graph.edges:
        ways = [] if kind == "<->" else [(left, right), (right, left)] if kind in ("--", "o-o") else [(left, right)]
        for tail, head in ways:
            forwards[tail].append(head)
            backwards[head].append(tail)
    return forwards, backwards


def mediators_between(graph: Graph, cause: str, outcome: str) -> set[str]:
    """The measured variables that are on a directed path from cause to outcome, or may be if directions are unknown."""
    forwards, backwards = possible_arrows(graph)
    return (reach([cause], forwards, avoiding={outcome}) & reach([outcome], backwards, avoiding={cause})) - graph.latent


def _diagram(reader: EventReader) -> Diagram:
    if reader.graph is None:
        raise InputError("an effect along paths needs a graph", "Give the graph too.")
    return reader.graph.diagram


def read_path(item: Item, cause: str, outcome: str, reader: EventReader) -> list[str]:
    start, end = variable_text(cause), variable_text(outcome)
    tokens = [item.head, *item.rest] if isinstance(item, Route) else []
    path = [reader.named(token) for token in tokens]
    if path[:1] != [cause] or path[-1] != outcome:
        fix = f"Write each path in full, as in {start} -> ... -> {end}."
        raise fault(item.head, f"this is not a path from {start} to {end}", fix)
    if len(path) - 1 > LONGEST_PATH:
        raise fault(item.head, f"the path has more than {LONGEST_PATH} edges", "Mark some of its variables latent.")
    parents = _diagram(reader).parents
    for token, (tail, head) in zip(tokens, pairwise(path), strict=False):
        if tail not in parents[head]:
            raise fault(token, f"the graph has no edge {Edge(tail, '->', head)}", "Follow the graph's arrows.")
    return path


def response_along(paths: list[list[str]], before: Event, after: Event, reader: EventReader) -> World:
    """The outcome's settings when the cause is `after` along the paths, and `before` along all others.

    This is the recursive substitution of Shpitser (2013). It follows whole paths, so they need not be all the
    paths that their edges form.
    """
    diagram = _diagram(reader)
    affected = diagram.descendants([before.variable])
    count = 0

    def settings(ending_here: list[list[str]]) -> World:
        nonlocal count
        through: dict[str, list[list[str]]] = defaultdict(list)
        for path in ending_here:
            through[path[-2]].append(path[:-1])
        world = []
        for parent in sorted(affected.intersection(diagram.parents[ending_here[0][-1]])):
            if parent == before.variable:
                world.append(after if parent in through else before)
            else:
                world.append(Event(parent, settings(through[parent]) if parent in through else (before,)))
        count += len(world)
        if count > MOST_SETTINGS:
            raise InputError(f"the effect expands to more than {MOST_SETTINGS:,} settings", "Choose fewer paths.")
        return tuple(world)

    return settings(paths)
