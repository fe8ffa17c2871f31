"""Tables for tests: a model's exact distributions, random problems, and published counts."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd

from ctfcalc.estimation.estimate import estimate
from ctfcalc.models.random import random_model
from ctfcalc.terms.available import Distribution
from tests.support import generators

CASES = 10**13

# Efron & Feldman (1991), as Balke & Pearl (1997) made it binary: assignment, treatment taken, response.
LIPID = {"Z": [0, 1] * 4, "X": [0, 0, 1, 1] * 2, "Y": [0] * 4 + [1] * 4, "count": [158, 52, 0, 23, 14, 12, 0, 78]}
INSTRUMENT = "Z -> X -> Y; X <-> Y"

# Bickel, Hammel & O'Connell (1975).
BERKELEY = {
    "Admit": ["Admitted", "Rejected"] * 12,
    "Gender": ["Male", "Male", "Female", "Female"] * 6,
    "Dept": [letter for letter in "ABCDEF" for _ in range(4)],
    "count": [512, 313, 89, 19, 353, 207, 17, 8, 120, 205, 202, 391,
              138, 279, 131, 244, 53, 138, 94, 299, 22, 351, 24, 317],
}  # fmt: skip


def exact_table(model, held=()):
    """Counts in proportion to the model's distribution, with an equal arm for each value of those that are held."""
    arms = []
    for values in itertools.product(*(model.domains[name] for name in held)):
        arm = model.distribution(do=dict(zip(held, values, strict=True)))
        counts = list(map(int, arm["count"]))
        arms.append(arm.assign(count=[round(Fraction(count * CASES, sum(counts))) for count in counts]))
    return pd.concat(arms)


def from_exact(query, graph, truth, experiments=((),), **options):
    tables = {Distribution(frozenset(held)): exact_table(truth, sorted(held)) for held in experiments}
    return estimate(query, graph, tables, counts="count", **{"draws": 0, "derive": False} | options)


def random_case(rng, most=5):
    """A query, its graph, a model of that, and the experiments that were made."""
    graph = generators.graph(rng, 2, most)
    names = graph.variables
    sizes = {name: rng.choice([2, 2, 2, 3]) for name in names}
    query = generators.query(rng, names) if len(names) > 2 else generators.single_term(rng, names)
    experiments = rng.choice([[()], [()], [(), (rng.choice(names[:-1]),)], [(rng.choice(names[:-1]),)]])
    return query, graph, random_model(graph, sizes, rng.randrange(10**6)), experiments


class CellMeans:
    """A saturated model, with which a chain of regressions must give what counting gives."""

    def fit(self, features, target, sample_weight=None):
        weights = np.ones(len(target)) if sample_weight is None else sample_weight
        keys, cell = np.unique(features, axis=0, return_inverse=True)
        means = np.bincount(cell, weights * target) / np.bincount(cell, weights)
        self.means = dict(zip(map(tuple, keys), means, strict=True))

    def predict(self, features):
        return [self.means[tuple(row)] for row in features]
