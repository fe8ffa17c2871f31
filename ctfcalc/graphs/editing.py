"""Small changes to a graph. Each returns a new graph."""

from collections.abc import Iterable
from dataclasses import replace

from ctfcalc.errors import InputError
from ctfcalc.graphs.graph import UNSETTLED, Edge, Graph, edge


def _replaces(graph: Graph, new: Edge, old: Edge) -> bool:
    """Whether `new` takes the place of `old`, which joins the same variables."""
    if graph.learned == "pag":  # one edge for each pair, since its marks speak of ancestry
        return True
    if "<->" in (new.kind, old.kind):
        return old.kind in ("o->", "o-o")
    return bool(graph.learned) or old.kind in UNSETTLED or new.kind in UNSETTLED


def with_edges(graph: Graph, edges: Iterable[Edge]) -> Graph:
    """The graph with the edges added, and with their ends if these are new.

    An edge settles one of unknown direction, and overrules a learned direction. Outside a PAG, a bidirected
    edge stands beside a directed or undirected one.
    """
    kept, unsure = list(graph.edges), graph.unsure
    for new in (edge(*each) for each in edges):
        ends = {new.left, new.right}
        kept = [old for old in kept if {old.left, old.right} != ends or not _replaces(graph, new, old)] + [new]
        if new.kind != "<->" or graph.learned == "pag":
            unsure = frozenset(triple for triple in unsure if {triple[0], triple[2]} != ends)  # now shielded
    return replace(graph, edges=tuple(kept), unsure=unsure)


def with_edge(graph: Graph, added: Edge) -> Graph:
    return with_edges(graph, [added])


def without_edge(graph: Graph, removed: Edge) -> Graph:
    """The graph without the edge. Its ends stay."""
    removed = edge(*removed)
    ends = {removed.left, removed.right}
    between = [each for each in graph.edges if {each.left, each.right} == ends]
    if removed not in between:
        graph.require(ends)
        raise InputError(f"the graph has no edge {removed}", f"It has {between[0]}." if between else "")
    unsure = graph.unsure
    if removed.kind != "<->" or len(between) == 1:
        unsure = frozenset((a, b, c) for a, b, c in unsure if ends not in ({a, b}, {b, c}))
    return replace(graph, edges=tuple(each for each in graph.edges if each != removed), unsure=unsure)


def with_latent(graph: Graph, *variables: str) -> Graph:
    """The graph with these variables unmeasured."""
    return replace(graph, latent=graph.latent.union(variables))


def without_variable(graph: Graph, removed: str) -> Graph:
    """The graph without the variable, its edges and its marks."""
    graph.require([removed])

    def others(variables: Iterable[str]) -> tuple[str, ...]:
        return tuple(variable for variable in variables if variable != removed)

    return replace(
        graph,
        variables=others(graph.variables),
        edges=tuple(each for each in graph.edges if removed not in (each.left, each.right)),
        latent=graph.latent - {removed},
        unsure=frozenset(triple for triple in graph.unsure if removed not in triple),
        exposures=others(graph.exposures),
        outcomes=others(graph.outcomes),
        adjusted=others(graph.adjusted),
        positions={variable: graph.positions[variable] for variable in others(graph.positions)},
        domains={variable: graph.domains[variable] for variable in others(graph.domains)},
        differs={population: variables - {removed} for population, variables in graph.differs.items()},
        selected=graph.selected - {removed},
        missing={variable: shows for variable, shows in graph.missing.items() if removed not in (variable, shows)},
    )
