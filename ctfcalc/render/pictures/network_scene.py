"""The scene of a multi-world network, with its latents written out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ctfcalc.graphs.constructions import CounterfactualGraph, PlainWorlds, construction, swig_settings
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.paths import path_in
from ctfcalc.render.pictures.scene import POPULATIONS, Connector, Node, Scene, key, population_node
from ctfcalc.terms.events import Event, Root, Statement, World
from ctfcalc.terms.phrase import Latent, Phrase, listing, say

Position = tuple[float, float]

IN_ROWS = ("twin", "kplet", "kplet-excluded")  # the constructions that are drawn with a row for each world
ROW_HEIGHT = 1.15  # in widths of a column


def _latents(network: Network) -> Iterator[tuple[Latent, list[int]]]:
    """Each latent with two or more children in the network, and those children."""
    copies: dict[str, list[int]] = {}
    for node, variable in enumerate(network.variable):
        copies.setdefault(variable, []).append(node)
    for variable, nodes in copies.items():
        if len(nodes) > 1:
            yield Latent((variable,)), nodes
        for other in sorted(network.diagram.siblings[variable]):
            if variable < other and other in copies:
                yield Latent((variable, other)), nodes + copies[other]


def _settings(network: Network, node: int) -> list[Event]:
    """The node's parents that are set to constants."""
    inputs = zip(network.diagram.parents[network.variable[node]], network.sources[node], strict=True)
    return [Event(parent, (), source) for parent, source in inputs if isinstance(source, str)]


def _constants(network: Network, statement: Statement, name: str) -> dict[tuple[Event, World], Node]:
    """The node of each setting, by setting and world. Worlds share these, except in a twin or k-plet network."""
    if isinstance(network, PlainWorlds):
        return {(each, world): Node(each, is_fixed=True) for world in network.copies for each in world if each.value}
    if name == "swig":
        return {
            (each, ()): Node(each, is_fixed=True, right_of=network.variable.index(each.variable))
            for each in swig_settings(network.diagram, statement)
        }
    used = (each for node in range(len(network)) for each in _settings(network, node))
    return {(each, ()): Node(each, is_fixed=True) for each in used} if name == "counterfactual" else {}


def _grid(cells: Sequence[tuple[str, World]], latents: Iterable[list[int]], diagram: Diagram) -> list[Position]:
    """A row for each world and a column for each variable. Then each latent between the rows of its children."""
    rows = {world: row for row, world in enumerate(dict.fromkeys(world for _, world in cells))}
    places = [(float(diagram.rank[variable]), float(rows[world])) for variable, world in cells]
    taken = set(places)
    for children in latents:
        columns, levels = zip(*[places[child] for child in children], strict=True)
        x, y = (min(columns) + max(columns)) // 2 - 0.5, min(levels) + 0.5
        if min(columns) < max(columns):  # a bidirected edge's latent stands below all the rows
            x, y = x + 1, len(rows) - 0.5
        while (x, y) in taken:
            x += 1
        taken.add((x, y))
        places.append((x, y))
    return [(x, y * ROW_HEIGHT) for x, y in places]


def _caption(nodes: Sequence[Node], statement: Statement, name: str, is_open: bool, has_values: bool) -> Phrase:
    title, _, caveat = construction(name)
    tones = {node.tone for node in nodes}
    is_transport = "population" in tones and "gold" not in tones
    legend = key(
        (statement.left and tones & {"blue", "gold"} and not is_transport, "Blue and gold: the two sides."),
        (is_transport, "Blue: what is carried over."),
        ("given" in tones, "Grey: given."),
        (any(node.is_fixed and node.tone != "population" for node in nodes), "Square: set by intervention."),
        ("population" in tones, POPULATIONS),
        (is_open, "Red: an open path."),
        (statement.left and not is_open, "No path is open."),
        (is_open and caveat and (has_values or name != "counterfactual"), f"It may miss an independence: {caveat}."),
    )
    return say(f"The {title} for ", statement if statement.left else listing(statement.given), f".{legend}")


def network_scene(built: Network, statement: Statement, name: str) -> Scene:
    """The scene of a network that was `built` for the statement.

    A statement with only a condition stands for those events.
    """
    path = path_in(built, statement)
    tones = {built.node(event): "blue" for event in statement.left}
    tones |= {built.node(event): "gold" for event in statement.right}
    tones |= {built.node(event): "given" if statement.left else "blue" for event in statement.given}
    values = built.values if isinstance(built, CounterfactualGraph) else {}
    labels = [built.label(node) for node in range(len(built))]
    constants, latents = _constants(built, statement, name), dict(_latents(built))
    nodes = [Node(label._replace(value=values.get(n, "")), tones.get(n, "plain")) for n, label in enumerate(labels)]
    for number, label in enumerate(labels):
        if isinstance(label.variable, Root):
            nodes[number] = population_node(label.variable[1:])
    nodes += [*constants.values(), *(Node(latent, "latent") for latent in latents)]
    index: dict[object, int] = {identity: n for n, identity in enumerate([*labels, *constants, *latents])}
    arrows = [(index[latent], child) for latent, children in latents.items() for child in children]
    for node in range(len(built)):
        world = built.world[node] if isinstance(built, PlainWorlds) else ()
        arrows += [(parent, node) for parent in built.parents(node)]
        arrows += [(index[setting, world], node) for setting in _settings(built, node) if constants]
    if name in IN_ROWS:
        cells = [*zip(built.variable, built.world, strict=True), *((each.variable, at) for each, at in constants)]
        places = _grid(cells, latents.values(), built.diagram)
        nodes = [node._replace(position=place) for node, place in zip(nodes, places, strict=True)]
    marked = {frozenset((index[a], index[b])) for a, b in pairwise(path.nodes)} if path else set()
    if path and not marked:  # one node stands on both sides
        nodes[index[path.nodes[0]]] = nodes[index[path.nodes[0]]]._replace(tone="red")
    links = []
    for tail, head in arrows:
        is_hidden = nodes[tail].tone == "latent"
        tone = "red" if frozenset((tail, head)) in marked else "latent" if is_hidden else "plain"
        links.append(Connector(tail, "->", head, tone, is_hidden))
    return Scene(tuple(nodes), tuple(links), _caption(nodes, statement, name, path is not None, bool(values)))
