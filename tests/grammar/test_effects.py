"""Named effects expand as published, and mean what they should in structural models."""

from itertools import combinations

import pytest

from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.models.random import random_model

GRAPH = parse_graph("Z -> X -> M -> W -> Y; Z -> Y; X -> Y; X -> W; M -> Y")


def formula(text, graph=GRAPH):
    return parse_query(text, graph).formula


@pytest.mark.parametrize(
    ("effect", "expansion"),
    [
        ("ATE(X, Y)", "E(Y[X=1]) - E(Y[X=0])"),
        ("ETT(X, Y)", "E(Y[X=1] | X=1) - E(Y[X=0] | X=1)"),
        ("NDE(X, Y, W, M)", "E(Y[X=1, W=W[X=0], M=M[X=0]]) - E(Y[X=0])"),
        ("NIE(X, Y, W)", "E(Y[X=0, W=W[X=1]]) - E(Y[X=0])"),
        ("TIE(X, Y, W)", "E(Y[X=1]) - E(Y[X=1, W=W[X=0]])"),
        ("CDE(X, Y, W=2, M)", "E(Y[X=1, W=2, M=m]) - E(Y[X=0, W=2, M=m])"),
        ("PN(X, Y)", "P(Y[X=0]=0 | X=1, Y=1)"),
        ("PS(X, Y)", "P(Y[X=1]=1 | X=0, Y=0)"),
        ("PNS(X, Y)", "P(Y[X=1]=1, Y[X=0]=0)"),
        ("PN(X, Y=0)", "P(Y[X=0]=1 | X=1, Y=0)"),
        ("PS(X: no -> yes, Y: alive -> dead | z)", "P(Y[X=yes]=dead | X=no, Y=alive, Z=z)"),
        ("NDE(X: Male -> Female, Y=in, W)", "P(Y[X=Female, W=W[X=Male]]=in) - P(Y[X=Male]=in)"),
        ("ate(x: -1 -> 1, y | Z=0)", "E(Y[X=1] | Z=0) - E(Y[X=-1] | Z=0)"),
        ("CtfDE(X, Y=y, W)", "P(Y[X=1, W=W[X=0]]=y | X=0) - P(Y[X=0]=y | X=0)"),
        ("Ctf-IE(X, Y=y, W | X=1)", "P(Y[X=0, W=W[X=1]]=y | X=1) - P(Y[X=0]=y | X=1)"),
        ("CtfSE(X, Y=y)", "P(Y[X=0]=y | X=1) - P(Y=y | X=0)"),
        ("PSE(X, Y, X -> M -> Y)", "E(Y[X=0, M=M[X=1], W=W[X=0]]) - E(Y[X=0])"),
        ("sum[z](ATE(X, Y | z) * P(z))", "sum[z]((E(Y[X=1] | z) - E(Y[X=0] | z)) * P(z))"),
    ],
)
def test_expansion(effect, expansion):
    assert formula(effect) == formula(expansion)
    assert (parse_query(f" {effect}", GRAPH).label, parse_query(expansion, GRAPH).label) == (effect, "")


def test_the_chosen_edges_are_reported():
    along = parse_query("PSE(X, Y, X -> M -> Y, X -> M -> W -> Y)", GRAPH).along
    assert list(map(str, along)) == ["X -> M", "M -> Y", "M -> W", "W -> Y"]


PATHS = ["X -> Y", "X -> M -> Y", "X -> W -> Y", "X -> M -> W -> Y"]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("ATE(X, Y)", "NDE(X, Y, W) + TIE(X, Y, W)"),
        ("ATE(X, Y)", f"PSE(X, Y, {', '.join(PATHS)})"),
        ("NDE(X, Y, M, W)", "PSE(X, Y, X -> Y)"),
        ("NIE(X, Y, M, W)", f"PSE(X, Y, {', '.join(PATHS[1:])})"),
        ("PNS(X, Y)", "P(X=1, Y=1) * PN(X, Y) + P(X=0, Y=0) * PS(X, Y)"),
        # The causal explanation formula of Zhang & Bareinboim 2018.
        ("E(Y | X=1) - E(Y | X=0)", "CtfDE(X, Y, M, W) - CtfIE(X: 1 -> 0, Y, M, W | X=0) - CtfSE(X: 1 -> 0, Y)"),
    ],
)
def test_decompositions_hold_in_a_random_model(left, right):
    model = random_model(GRAPH, 2, 1)
    assert model.evaluate(formula(left)) == model.evaluate(formula(right)) != 0


def test_any_set_of_paths_gets_the_sum_of_their_weights_in_a_linear_model():
    graph = parse_graph("X -> A -> M; X -> M -> B -> Y; M -> Y; X -> Y")
    weights = {(left, right): 2 + index for index, (left, _, right) in enumerate(graph.edges)}

    def response(variable, world):
        for setting in world:
            if setting.variable == variable:
                return int(setting.value) if setting.value else response(variable, setting.world)
        return sum(weights[parent, variable] * response(parent, world) for parent in graph.diagram.parents[variable])

    def weight(path):
        return weights[path[0], path[1]] * weight(path[1:]) if path[1:] else 1

    for count in range(1, 6):
        for paths in combinations(["XY", "XMY", "XMBY", "XAMY", "XAMBY"], count):
            along = formula(f"PSE(X, Y, {', '.join(' -> '.join(path) for path in paths)})", graph).operands[0]
            assert response("Y", along.events[0].world) == sum(map(weight, paths))


def test_a_mediator_may_possibly_be_between():
    graph = parse_graph("X -- W o-> Y; X -> V; Y -> V")
    assert formula("NIE(X, Y, W)", graph) == formula("NIE(X, Y, W)")
    with pytest.raises(InputError, match="V is no mediator"):
        formula("NIE(X, Y, V)", graph)


def test_the_longest_path():
    def along(edges):
        path = " -> ".join(f"V{index}" for index in range(edges + 1))
        return formula(f"PSE(V0, V{edges}, {path})", parse_graph(path))

    assert formula(str(along(100)), None) == along(100)
    with pytest.raises(InputError, match="more than 100 edges"):
        along(101)
