"""Pearl's rules, against networkx's d-separation, the kernel and exact evaluation."""

import networkx
import pytest

import ctfcalc
from ctfcalc.api import as_formula
from ctfcalc.calculus import kernel
from ctfcalc.calculus.do_calculus import expansion
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Certificate
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.formula import term
from tests.support import generators
from tests.support.generators import agree
from tests.support.strategies import for_all


def mutilated(diagram, into, out_of=()):
    graph = networkx.DiGraph(diagram.directed_edges())
    graph.add_nodes_from(diagram.variables)
    graph.add_edges_from((ends, end) for ends in diagram.bidirected_edges() for end in ends)
    graph.remove_edges_from([(a, b) for a, b in graph.edges if b in into or a in out_of])
    return graph


def do_term(events, held, observed, outcome):
    world = world_of(dict.fromkeys(held, "1"))
    return term([Event(v, world, outcome) for v in events], [Event(v, world, "1") for v in observed])


def roles_of(rng, names):
    """For each variable, which set of Pearl's rules it is in, if any."""
    first, second, *others = rng.sample(names, len(names))
    return {first: "y", second: "z"} | {variable: rng.choice("---yzxww") for variable in others}


@for_all(400, generators.graph_with, roles_of, 4, 8)
def test_pearls_condition_gives_steps_that_the_kernel_accepts(graph, roles, rng):
    diagram = graph.diagram
    y, z, x, w = ({variable for variable in roles if roles[variable] == role} for role in "yzxw")
    outcome = rng.choice(["", "0"]) if len(y) == 1 else "0"
    causes = set().union(*(networkx.ancestors(mutilated(diagram, x), variable) for variable in w))
    acting, seeing, plain = (do_term(y, *sides, outcome) for sides in ((x | z, w), (x, w | z), (x, w)))
    for rule, sides, cut in (
        (1, (seeing, plain), mutilated(diagram, x)),
        (2, (acting, seeing), mutilated(diagram, x, z)),
        (3, (acting, plain), mutilated(diagram, x | (z - causes))),
    ):
        for before, after in (sides, sides[::-1]):
            problem = Problem(before, diagram)
            steps = expansion(rule, before, after, problem)
            assert bool(steps) == networkx.is_d_separator(cut, y, z, x | w)
            assert expansion(None, before, after, problem) == steps
            assert expansion(rule % 3 + 1, before, after, problem) is None
            if steps:
                kernel.check(Certificate(problem, tuple(steps), after), complete=False)
        if steps and len(diagram.variables) == 4:
            assert agree(before, after, generators.model_of(diagram, rng), rng)


@pytest.mark.parametrize("after", ["P(y' | x)", "P(y | x')", "P(y_x | x)", "P(y | do(x))", "P(y | x) * P(x)"])
def test_other_equations_are_no_use_of_a_rule(after):
    graph = ctfcalc.parse_graph("X -> Y")
    before = as_formula("P(y | do(x))", graph)
    assert expansion(None, before, as_formula(after, graph), Problem(before, graph.diagram)) is None
