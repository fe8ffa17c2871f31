"""Random diagrams and queries, and the comparison of formulas in a model."""

import itertools
import random

from hypothesis import settings
from hypothesis import strategies as st

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.models.random import random_model
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Event, Statement
from ctfcalc.terms.formula import addition, difference, free_values, product, ratio, summation, term
from ctfcalc.terms.names import is_number
from ctfcalc.terms.premises import Premises

generators = st.integers(0, 10**9).map(random.Random)


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def graph(rng, fewest=3, most=5):
    names = "ABCDFGHJ"[: rng.randint(fewest, most)]
    pairs = list(itertools.combinations(names, 2))
    directed = [
        Edge(a, "->", b) for a, b in pairs if rng.random() < (0.8 if names.index(b) == names.index(a) + 1 else 0.3)
    ]
    hidden = [Edge(a, "<->", b) for a, b in rng.sample(pairs, rng.randint(0, min(len(pairs), len(names) - 1)))]
    return Graph(tuple(names), (*directed, *hidden))


def counterfactual(rng, names, variable=None, depth=2):
    variable = variable or rng.choice(names[1:] + names)
    earlier = names[: names.index(variable) + (rng.random() < 0.05)]
    chosen = sorted(rng.sample(earlier, min(len(earlier), rng.choice([0, 1, 1, 2]))))
    world = [
        counterfactual(rng, names, name, depth - 1)
        if depth and rng.random() < 0.2
        else Event(name, (), rng.choice("01"))
        for name in chosen
    ]
    return Event(variable, tuple(world))


def events(rng, names, counts):
    return [counterfactual(rng, names)._replace(value=rng.choice("01")) for _ in range(rng.choice(counts))]


def single_term(rng, names):
    given = events(rng, names, [0, 0, 1, 2])
    return term([counterfactual(rng, names)] if rng.random() < 0.2 else events(rng, names, [1, 1, 2, 3]), given)


def effect(rng, names):
    """A term of one world, which is identifiable more often, and has a longer proof."""
    held = sorted(rng.sample(names[:-1], rng.choice([1, 1, 2])))
    world = tuple(Event(name, (), rng.choice("01")) for name in held)
    others = [Event(name, world, "1") for name in names[:-1] if name not in held and rng.random() < 0.2]
    return term([Event(names[-1], world, rng.choice(["", "0", "1"]))], others)


def query(rng, names):
    one, other = (rng.choice([single_term, effect])(rng, names) for _ in range(2))
    if rng.random() < 0.1 and not one.is_expectation:
        summed = counterfactual(rng, names)._replace(value="s")
        return summation([(summed.variable, "s")], product([term([*one.events, summed], one.given), other]))
    combined = [difference(one, other), product([one, other]), ratio(one, other), addition([one, one])]
    return rng.choice(combined) if rng.random() < 0.2 else one


def available(rng, names):
    if rng.random() < 0.15:
        return Available((), every_experiment=True)
    experiments = {frozenset(rng.sample(names[:-1], rng.choice([1, 1, 2]))) for _ in range(rng.choice([0, 0, 1, 2]))}
    if not experiments or rng.random() < 0.8:
        experiments.add(frozenset())
    return Available(tuple(Distribution(held) for held in sorted(experiments, key=sorted)))


def problem(rng, fewest=3, most=5):
    drawn = graph(rng, fewest, most)
    return Problem(query(rng, drawn.variables), drawn.diagram, Premises(available(rng, drawn.variables))), drawn


def graph_with(rng, make, fewest=3, most=5):
    """A graph, and what `make(rng, variables)` gives on its variables."""
    drawn = graph(rng, fewest, most)
    return drawn, make(rng, drawn.variables)


def statement(rng, names, most_given, depth=2):
    sizes = (1, 1, rng.randint(0, most_given))
    return Statement(*(tuple(counterfactual(rng, names, depth=depth) for _ in range(size)) for size in sizes))


def model_of(diagram, rng):
    return random_model(diagram, 3 if len(diagram.variables) <= 4 else 2, rng.randrange(10**6))


def agree(before, after, model, rng, tries=4):
    """Whether, at some values of their free names, `after` is defined and equals `before` wherever that is defined."""
    names = sorted(pair for pair in free_values(before) | free_values(after) if not is_number(pair[1]))
    for _ in range(tries if names else 1):
        values = {pair: rng.choice(model.domains[pair[0]]) for pair in names}
        try:
            expected = model.evaluate(before, values)
        except ZeroDivisionError:
            continue
        try:
            if model.evaluate(after, values) != expected:
                return False
        except ZeroDivisionError:
            return False
    return True
