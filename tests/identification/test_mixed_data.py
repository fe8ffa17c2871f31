"""Other populations together with selection, gaps, one arm of a trial and partial data, against exact evaluation."""

from collections import Counter

import ctfcalc
from ctfcalc.identification.rank.search import moves_at_a_glance
from ctfcalc.inputs import as_graph, as_premises, as_problem, as_query
from ctfcalc.models.random import random_model
from ctfcalc.terms.formula import terms_in
from tests.support import generators
from tests.support.strategies import results_of


def mixed_problem(rng):
    """A query, a graph, data, and terms that the data holds."""
    graph = generators.graph(rng, 3, 4)
    names = list(graph.diagram.variables)
    x, y = graph.diagram.in_order(rng.sample(names, 2))
    lines, selected, seen = [str(graph), f"differs far: {rng.choice(names)}"], [], ""
    if rng.random() < 0.5:
        lines.append(f"{rng.choice(names)} -> S; selected S")
        selected.append("S=1")
    if rng.random() < 0.5:
        lines.append(f"{rng.choice(names)} -> R; missing {y}: R")
        seen = ", R=1"
    data = {}
    for at in ("", "@far", rng.choice(["", "@far"])):
        one, other = rng.sample(names, 2)
        sources = [
            (f"obs{at}", f"{x}=1, {y}=1{seen}", selected),
            (f"do({x}){at}", f"{y}=1{seen}", [f"do({x}=0)", *selected]),
            (f"do({x}=1){at}", f"{y}=1{seen}", [f"do({x}=1)", *selected]),
            (f"P{at}({one}, {other})", f"{one}=0, {other}=1", []),
            (f"P{at}({one} | {other}=1)", f"{one}=0", [f"{other}=1"]),
        ]
        label, events, given = rng.choice(sources)
        data[label] = f"P{at}({events}{' | ' * bool(given)}{', '.join(given)})"
    query = rng.choice([f"P({y}[{x}=1]=1)", f"P@far({y}[{x}=1]=1)", f"ATE({x}, {y})", f"P({y}[{x}=1]=1 | {x}=0)"])
    return query, "; ".join(lines), data, rng.choice([None, "binary"])


def test_estimands_are_right_and_counter_models_agree_on_the_data():
    def check(query, graph, data, domains, rng):
        answer = ctfcalc.identify(query, graph, list(data), domains, countermodels=True)
        if answer.verdict == "identified":
            problem = as_problem(answer.query, answer.graph, as_premises(answer.graph, list(data), domains))
            assert all(map(problem.available.has, terms_in(answer.formula)))
            assert generators.agree(problem.query, answer.formula, random_model(problem.diagram, 2, 1), rng, 2)
            assert not moves_at_a_glance(problem)
        elif answer.countermodels:
            one, other = answer.countermodels.models
            assert one.evaluate(answer.query) != other.evaluate(answer.query)
            for held in (ctfcalc.parse(text, answer.graph) for text in data.values()):
                assert one.evaluate(held) == other.evaluate(held)
        return answer.verdict, bool(answer.countermodels)

    outcomes = Counter(results_of(check, mixed_problem, 60))
    assert min(outcomes["identified", False], outcomes["not_identifiable", True]) >= 12


def test_every_experiment_in_the_target_says_nothing_of_a_mechanism_that_differs():
    graph = "X -> Y; differs far: Y"
    assert ctfcalc.identify("P@far(Y=1)", graph, "all", "binary").verdict == "not_identifiable"
    assert ctfcalc.identify("P@far(X=1)", graph, "all", "binary").verdict == "identified"


def test_selection_on_an_early_variable_whose_shortest_path_meets_the_treatment():
    short, detour = (" -> ".join(f"{name}{i}" for i in range(length)) for name, length in (("M", 10), ("V", 20)))
    graph = as_graph(f"S <- Z -> X -> {short} -> Y; Z -> {detour} -> Y; X <- A -> Y; X <- B -> Y; selected S")
    assert moves_at_a_glance(as_problem(as_query("P(y | do(x))", graph).formula, graph))
