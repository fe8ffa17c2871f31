"""Separation statements that span several worlds: one of the paper's, and random ones."""

from itertools import combinations

from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.events import Event, Statement

FIGURE_4B = "Z -> X -> W -> Y; Z -> Y"
ACROSS_WORLDS = "Y[X=x, W=w], W[X=x'] _||_ X | Z[X=x']"


def random_graph(rng, size):
    names = "ABCDEFGH"[:size]
    pairs = list(combinations(names, 2))
    edges = [Edge(a, "->", b) for a, b in pairs if rng.random() < 0.45]
    return Graph(tuple(names), (*edges, *(Edge(a, "<->", b) for a, b in pairs if rng.random() < 0.12)))


def random_world(rng, graph, nesting):
    return tuple(
        Event(name, random_world(rng, graph, 0)) if rng.random() < nesting else Event(name, (), rng.choice("01"))
        for name in sorted(rng.sample(graph.variables, rng.randint(0, 2)))
    )


def random_statement(rng, graph, nesting=0.0):
    worlds = [(), *(random_world(rng, graph, nesting) for _ in range(rng.randint(1, 3)))]
    sizes = (rng.randint(1, 2), 1, rng.randint(0, 4))
    return Statement(*(tuple(Event(rng.choice(graph.variables), rng.choice(worlds)) for _ in range(n)) for n in sizes))


def graph_and_statement(rng, fewest, most, nesting=0.0):
    graph = random_graph(rng, rng.randint(fewest, most))
    return graph, random_statement(rng, graph, nesting)
