"""Random problems with partial data, and a plain do-search on networkx to compare with."""

import itertools
from functools import cache

import networkx as nx

from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.available import Available, Distribution


def sources(rng, names, counts=(2, 3, 3, 4)):
    found = [Distribution()] if rng.random() < 0.1 else []
    for _ in range(rng.choice(counts)):
        chosen = rng.sample(names, rng.randint(2, len(names) - 1))
        roles = {name: rng.choices("ohg", [7, 2, 1])[0] for name in chosen} | {max(chosen): "o"}
        held, variables, given = (frozenset(name for name in chosen if roles[name] == role) for role in "hog")
        found.append(Distribution(held, variables, given))
    return Available(tuple(dict.fromkeys(found)))


def derivable(diagram, available):
    """Each (outcomes, held, given) that Pearl's rules 2 and 3 and the laws of probability reach, a variable a move."""
    everything = frozenset(diagram.variables)

    @cache
    def mutilated(held):
        drawn = nx.DiGraph(diagram.directed_edges())
        drawn.add_edges_from((pair, end) for pair in diagram.bidirected_edges() for end in pair)
        drawn.add_edges_from((("switch", name), name) for name in everything)
        drawn.remove_edges_from(list(drawn.in_edges(held)))
        return drawn

    def ignores(outcomes, name, held, given):
        return nx.is_d_separator(mutilated(held), set(outcomes), {("switch", name)}, set(held | given))

    def moves(outcomes, held, given):
        for name in everything:
            one = frozenset([name])
            if name in outcomes:
                yield from [(outcomes - one, held, given), (outcomes - one, held, given | one)] * (len(outcomes) > 1)
                continue
            if ignores(outcomes, name, held - one, given | one):
                yield from [(outcomes, held - one, given | one), (outcomes, held | one, given - one)] * (
                    name in held | given
                )
            if name not in given and ignores(outcomes, name, held - one, given):
                yield outcomes, held ^ one, given
        for others, its_held, its_given in list(known):
            if its_held == held and its_given == given | outcomes:
                yield outcomes | others, held, given
            elif its_held == held and given == its_given | others:
                yield outcomes | others, held, its_given

    pending = [(each.variables or everything - each.held, each.held, each.given) for each in available.distributions]
    known = set(pending)
    for current in pending:
        new = set(moves(*current)) - known
        known |= new
        pending += new
    return known


def relay(size, rng):
    """A long confounded cascade from X to Y, of which each study has seen a few neighbouring stages."""
    names = ["X", *(f"M{number}" for number in range(size - 2)), "Y"]
    edges = [Edge(a, "->", b) for a, b in itertools.pairwise(names)]
    edges += [Edge(a, "->", b) for a, b in zip(names, names[2:], strict=False) if rng.random() < 0.3]
    studies = [f"P({names[1]} | do(X))"]
    for first, second, third in zip(names, names[1:], names[2:], strict=False):
        studies.append(
            f"P({third} | do({first}, {second}))" if rng.random() < 0.5 else f"P({first}, {second}, {third})"
        )
    studies[1] = f"P({names[2]} | do(X, {names[1]}))"
    edges.append(Edge("X", "<->", names[1]))
    return Graph(tuple(names), tuple(edges)), studies
