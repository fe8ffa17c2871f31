"""Random diagrams, and their classes by brute force. Nothing here uses the orientation rules."""

import itertools

from ctfcalc.graphs.graph import CycleError, Edge, Graph, edge
from ctfcalc.graphs.separation.paths import is_separated
from ctfcalc.terms.events import Event, Statement


def random_diagram(rng, size, directed=0.35, bidirected=0.2):
    names = rng.sample("ABCDEFGHIJKL"[:size], size)
    pairs = list(itertools.combinations(names, 2))
    edges = [Edge(a, "->", b) for a, b in pairs if rng.random() < directed]
    edges += [Edge(a, "<->", b) for a, b in pairs if rng.random() < bidirected]
    return Graph(tuple(sorted(names)), tuple(edges))


def subsets(items):
    return [each for size in range(len(items) + 1) for each in itertools.combinations(items, size)]


def separates(diagram, a, b, given):
    return is_separated(diagram, Statement((Event(a),), (Event(b),), tuple(map(Event, given))))


def separating_sets(diagram, a, b):
    return [given for given in subsets(sorted(set(diagram.variables) - {a, b})) if separates(diagram, a, b, given)]


def true_mag(diagram):
    """Adjacent where no set separates, with a tail at each ancestor."""
    edges = []
    for a, b in itertools.combinations(sorted(diagram.variables), 2):
        if not separating_sets(diagram, a, b):
            kind = "->" if a in diagram.ancestors([b]) else "<-" if b in diagram.ancestors([a]) else "<->"
            edges.append(edge(a, kind, b))
    return Graph(diagram.variables, tuple(edges))


def heads(edges):
    """Each (a, b) with an arrowhead at b."""
    return {(a, b) for a, kind, b in edges if ">" in kind} | {(b, a) for a, kind, b in edges if kind == "<->"}


def unshielded(edges):
    adjacent = {frozenset(each[::2]) for each in edges}
    triples = itertools.permutations(sorted(set().union(*adjacent)), 3)
    return [
        (a, b, c)
        for a, b, c in triples
        if a < c and {a, b} in adjacent and {b, c} in adjacent and {a, c} not in adjacent
    ]


def colliders(edges, triples):
    arrows = heads(edges)
    return {(a, b, c) for a, b, c in triples if (a, b) in arrows and (c, b) in arrows}


def _ancestral_versions(mag):
    """The edge lists on the MAG's skeleton that are ancestral and have its unshielded colliders."""
    triples = unshielded(mag.edges)
    wanted = colliders(mag.edges, triples)
    pending = [((), {name: {name} for name in mag.variables})]
    while pending:
        edges, above = pending.pop()
        drawn = {frozenset(each[::2]) for each in edges}
        done = [(a, b, c) for a, b, c in triples if {a, b} in drawn and {b, c} in drawn]
        if colliders(edges, done) != wanted.intersection(done) or any(b in above[a] for a, b in heads(edges)):
            continue
        if len(edges) == len(mag.edges):
            yield edges
            continue
        a, _, b = mag.edges[len(edges)]
        pending.append(((*edges, edge(a, "<->", b)), above))
        for cause, effect in ((a, b), (b, a)):
            grown = {name: own | above[cause] if effect in own else own for name, own in above.items()}
            pending.append(((*edges, Edge(cause, "->", effect)), grown))


def _independences(mag):
    adjacent = {frozenset(each[::2]) for each in mag.edges}
    pairs = [pair for pair in itertools.combinations(sorted(mag.variables), 2) if set(pair) not in adjacent]
    return [separating_sets(mag.diagram, *pair) for pair in pairs]


def equivalent_mags(mag):
    wanted = _independences(mag)
    candidates = (Graph(mag.variables, edges) for edges in _ancestral_versions(mag))
    return [each for each in candidates if _independences(each) == wanted]


def true_pag(diagram):
    """The marks that all equivalent MAGs share."""
    mag = true_mag(diagram)
    wanted, own, varying = _independences(mag), heads(mag.edges), set()
    for edges in _ancestral_versions(mag):
        new = (heads(edges) ^ own) - varying
        if new and _independences(Graph(mag.variables, edges)) == wanted:
            varying |= new
        if len(varying) == 2 * len(mag.edges):
            break

    def marked(a, b):
        near, far = ("o" if arc in varying else ">" if arc in own else "" for arc in ((b, a), (a, b)))
        return marked(b, a) if near == ">" != far else edge(a, f"{near.replace('>', '<')}-{far}", b)

    return Graph(mag.variables, tuple(marked(a, b) for a, _, b in mag.edges), learned="pag")


def member_dags(graph):
    """Each way to direct the undirected edges with no cycle and no new collider, except at unsure triples."""
    fixed = [each for each in graph.edges if each.kind != "--"]
    free = [each for each in graph.edges if each.kind == "--"]
    plain = [each for each in graph.edges if each.kind != "<->"]
    triples = [each for each in unshielded(plain) if each not in graph.unsure]
    for kinds in itertools.product(("->", "<-"), repeat=len(free)):
        edges = [*fixed, *(edge(a, kind, b) for (a, _, b), kind in zip(free, kinds, strict=True))]
        if colliders([each for each in edges if each.kind == "->"], triples) == colliders(plain, triples):
            try:
                yield Graph(graph.variables, tuple(edges), graph.latent)
            except CycleError:
                continue


def random_query(rng, names):
    """A total effect half of the time, and else another kind of counterfactual."""
    x, y, w = rng.sample(sorted(names), 3)
    others = [
        f"P({y}[{x}=1]=1 | {x}=0)",
        f"P({y}=1 | do({x}=1), {w}=0)",
        f"P({y}[{x}=1]=1 | {w}=0)",
        f"P({y}=1 | do({x}=1, {w}=0))",
        f"P({y}=1, {w}=0 | do({x}=1))",
        f"P({y}[{x}=1, {w}={w}[{x}=0]]=1)",
        f"P({y}[{x}=1]=1, {w}[{x}=0]=1)",
        f"E({y}[{x}=1]) - E({y}[{x}=0])",
    ]
    return f"P({y}=1 | do({x}=1))" if rng.random() < 0.5 else rng.choice(others)
