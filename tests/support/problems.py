"""Problems from text or at random, and a reference that goes through a model's units one by one."""

import itertools
import math
from collections import Counter
from fractions import Fraction

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.grammar.assumptions import parse_available
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.graphs.graph import graph_of
from ctfcalc.identification.decide.decision import decide
from ctfcalc.terms.premises import Premises
from tests.support.strategies import assume

BINARY = ("0", "1")


def problem(graph, query, available=("obs",), domains=None, monotonic=()):
    graph = parse_graph(graph)
    declared = dict.fromkeys(graph.measured, BINARY) if domains == "binary" else domains or {}
    formula = parse_query(query, graph).formula
    return Problem(formula, graph.diagram, Premises(parse_available(available, graph), declared, frozenset(monotonic)))


def random_graph(rng, names, bidirected=3):
    pairs = list(itertools.combinations(names, 2))
    edges = [f"{a} -> {b}" for a, b in pairs if rng.random() < 0.55]
    edges += [f"{a} <-> {b}" for a, b in rng.sample(pairs, rng.randint(0, min(bidirected, len(pairs))))]
    return "; ".join([*names, *edges])


def random_counterfactual(rng, names, variable, depth=1):
    def setting(held):
        nested = depth and rng.random() < 0.25
        return f"{held}={random_counterfactual(rng, names, held, depth - 1) if nested else rng.choice(BINARY)}"

    return f"{variable}[{', '.join(setting(held) for held in names[: names.index(variable)] if rng.random() < 0.4)}]"


def random_events(rng, names, count):
    variables = rng.choices(names, range(1, len(names) + 1), k=count)
    return ", ".join(f"{random_counterfactual(rng, names, variable)}={rng.choice(BINARY)}" for variable in variables)


def random_query(rng, names):
    given = f" | {random_events(rng, names, rng.randint(1, 2))}" if rng.random() < 0.4 else ""
    return f"P({random_events(rng, names, rng.randint(1, 2))}{given})"


def random_available(rng, names):
    experiment = f"do({', '.join(rng.sample(names[:-1], rng.randint(1, 2)))})"
    return rng.choice([["obs"], ["obs"], ["obs", experiment], [experiment], ["all"]])


class Units:
    """Every combination of response functions with its probability, read from the model's record alone."""

    def __init__(self, record):
        self.domains, self.mechanisms = record["domains"], record["mechanisms"]
        priors = [list(map(Fraction, latent["weights"])) for latent in record["latents"]]
        self.weights = Counter()
        for hidden in itertools.product(*(range(len(prior)) for prior in priors)):
            partial = {(): math.prod(prior[value] for prior, value in zip(priors, hidden, strict=True))}
            for mechanism in self.mechanisms.values():
                row = 0
                for index in mechanism["latents"]:
                    row = row * len(priors[index]) + hidden[index]
                shares = [(r, share) for r, share in enumerate(map(Fraction, mechanism["weights"][row])) if share]
                partial = {(*unit, r): weight * share for unit, weight in partial.items() for r, share in shares}
            self.weights.update(partial)
        self.place = {variable: index for index, variable in enumerate(self.mechanisms)}

    def value(self, unit, variable, world):
        for held, inner, value in world:
            if held == variable:
                return value or self.value(unit, held, inner)
        mechanism, cell = self.mechanisms[variable], 0
        for parent in mechanism["parents"]:
            cell = cell * len(self.domains[parent]) + self.domains[parent].index(self.value(unit, parent, world))
        return self.domains[variable][mechanism["responses"][unit[self.place[variable]]][cell]]

    def distribution(self, counterfactuals):
        found = Counter()
        for unit, weight in self.weights.items():
            found[tuple(self.value(unit, variable, world) for variable, world, _ in counterfactuals)] += weight
        return found

    def probability(self, events):
        return self.distribution(events)[tuple(event.value for event in events)]


def failing_problem(rng, names, bidirected=3):
    """A problem that is not identifiable, and its graph."""
    asked = problem(random_graph(rng, names, bidirected), random_query(rng, names), random_available(rng, names))
    assume(decide(asked, asked.query).verdict == "not_identifiable")
    return asked, graph_of(asked.diagram)
