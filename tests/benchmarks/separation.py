"""The paper's Table 1, measured: how separation on the AMWN grows, and networkx on the k-plet network beside it.

The diagrams are the AMWN's worst case. Every variable is an ancestor of the statement in every world, and each world
sets the root to its own value, so exclusion merges no copies. A full run also writes docs/images/separation.svg.
"""

import random
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

import ctfcalc
from ctfcalc.graphs.constructions import CONSTRUCTIONS
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.graphs.network import Network
from ctfcalc.graphs.separation.paths import path_in
from ctfcalc.terms.events import Event, Statement
from tests.benchmarks.harness import Row, best_time

PLOT = Path(__file__).parents[2] / "docs" / "images" / "separation.svg"
MOST_NODES = 100_000  # of a network that is built node by node


def two_parts(size, seed):
    """Two random diagrams, A and B, under the root R. The root is given, so no path between them is open."""
    chance, half = random.Random(seed), size // 2
    edges = []
    for part in "AB":
        names = [f"{part}{number}" for number in range(half - (part == "B"))]
        children = set()
        for number, name in enumerate(names[:-1]):
            first, second, sibling = (names[chance.randrange(number + 1, len(names))] for _ in range(3))
            edges += [Edge(name, "->", first), Edge(name, "->", second)]
            edges += [Edge(name, "<->", sibling)] if chance.random() < 0.2 else []
            edges += [] if name in children else [Edge("R", "->", name)]
            children |= {first, second}
    return Graph(edges=tuple(edges))


def statements(size, worlds):
    """One that holds and one that fails. Both mention the last variable of each part in every world."""
    settings = [(), *((Event("R", (), str(value)),) for value in range(1, worlds))]
    left, right = (tuple(Event(name, at) for at in settings) for name in (f"A{size // 2 - 1}", f"B{size // 2 - 2}"))
    middle = tuple(Event(f"{part}{size // 4}", settings[-1]) for part in "AB")
    return Statement(left, right, (Event("R"), *middle)), Statement(left, right, middle)


def kplet(graph, statement):
    """The arguments of networkx's test: the plain k-plet network with its latents, and the three sets."""
    network = CONSTRUCTIONS["kplet"].build(graph.diagram, statement)
    drawn = nx.DiGraph()
    for node, variable in enumerate(network.variable):
        latents = [frozenset((variable, other)) for other in (variable, *graph.diagram.siblings[variable])]
        drawn.add_edges_from((cause, node) for cause in (*network.parents(node), *latents))
    return drawn, *(set(map(network.node, side)) for side in (statement.left, statement.right, statement.given))


def beside_networkx(seed):
    graph = two_parts(1000, seed)
    for statement, holds in zip(statements(1000, 8), (True, False), strict=True):
        arguments = kplet(graph, statement)
        assert bool(ctfcalc.separated(statement, graph)) == nx.is_d_separator(*arguments) == holds
        yield Row(
            f"separation that {'holds' if holds else 'fails, with its open path'}: 1,000 variables, 8 worlds",
            "Python",
            best_time(partial(ctfcalc.separated, statement, graph), 15),
            "networkx on the k-plet network",
            best_time(partial(nx.is_d_separator, *arguments), 5),
            target=10,
            remark="networkx's time leaves out building the network",
        )


def growth(sizes, seed):
    """For each way to test, its (z(n + m), worlds, seconds)."""
    points = {"ctfcalc.separated": [], "AMWN, built node by node": [], "networkx on the k-plet network": []}
    for size in sizes:
        graph = two_parts(size, seed)
        for worlds in (2, 8, 32):
            statement = statements(size, worlds)[0]
            assert ctfcalc.separated(statement, graph)
            ways = [
                partial(ctfcalc.separated, statement, graph),
                lambda graph=graph, statement=statement: path_in(Network(graph.diagram), statement),
                lambda graph=graph, statement=statement: nx.is_d_separator(*kplet(graph, statement)),
            ]
            for found, way in zip(points.values(), ways if size * worlds <= MOST_NODES else ways[:1], strict=False):
                seconds = best_time(way, 3 if size * worlds < 50_000 or way is ways[0] else 1)
                found.append((worlds * (size + len(graph.edges)), worlds, seconds))
    return points


def plot(points):
    import matplotlib

    matplotlib.use("svg")
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ctfcalc", "axes.spines.top": False})
    figure, axes = pyplot.subplots(figsize=(7, 4.4), layout="constrained")
    for (way, found), colour in zip(points.items(), ("#0B5CAD", "#8A6100", "#6E7781"), strict=True):
        for worlds, marker in ((2, "o"), (8, "s"), (32, "^")):
            works, _, seconds = zip(*[point for point in found if point[1] == worlds], strict=True)
            axes.loglog(works, seconds, marker=marker, color=colour, linewidth=1, markersize=4)
        axes.plot([], [], color=colour, label=way)
    for worlds, marker in ((2, "o"), (8, "s"), (32, "^")):
        axes.plot([], [], marker, color="black", markersize=4, label=f"z = {worlds} worlds")
    axes.axline((1e5, 1e-4), (1e6, 1e-3), color="black", linestyle=":", linewidth=1, label="slope of linear growth")
    axes.set(xlabel="z(n + m)", ylabel="seconds", title="One separation, on up to 100,000 variables")
    axes.spines["right"].set_visible(False)
    axes.legend(frameon=False, fontsize=8)
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def measure(options):
    yield from beside_networkx(options.seed)
    sizes = (100, 1000) if options.quick else (100, 1000, 10_000, 100_000)
    points = growth(sizes, options.seed)
    works, _, seconds = zip(*[point for point in points["ctfcalc.separated"] if point[1] == 32], strict=True)
    exponent = np.polyfit(np.log(works), np.log(seconds), 1)[0]
    remark = f"time grows as z(n + m) to the power {exponent:.2f}"
    yield Row(f"separation: {sizes[-1]:,} variables, 32 worlds", "Python", seconds[-1], remark=remark)
    if not options.quick:
        plot(points)
