"""Random DAGs, and tables sampled from them. Variable i is named X(i+1), and its parents come before it."""

import re
from graphlib import TopologicalSorter

import numpy as np

from ctfcalc.graphs.graph import Edge, Graph


def random_parents(variables, degree, random):
    edges = np.triu(random.random((variables, variables)) < degree / (variables - 1), 1)
    return [np.flatnonzero(column) for column in edges.T]


def graph_with(parents):
    names = tuple(f"X{node + 1}" for node in range(len(parents)))
    return Graph(names, tuple(Edge(names[a], "->", names[b]) for b, each in enumerate(parents) for a in each))


def linear_sample(parents, rows, random, weights=(0.3, 1.0)):
    columns = random.standard_normal((len(parents), rows))
    for node, each in enumerate(parents):
        columns[node] += random.uniform(*weights, len(each)) * random.choice([-1, 1], len(each)) @ columns[each]
    return np.ascontiguousarray(columns.T)


def discrete_sample(parents, rows, random):
    """Each variable has two to four values."""
    sizes = random.integers(2, 5, len(parents))
    columns = np.zeros((len(parents), rows), int)
    for node, each in enumerate(parents):
        chances = 0.9 * random.dirichlet([0.5] * sizes[node], sizes[each].prod()) + 0.1 / sizes[node]
        strata = np.ravel_multi_index(columns[each], sizes[each]) if len(each) else np.zeros(rows, int)
        columns[node] = (random.random((rows, 1)) > chances.cumsum(1)[strata, :-1]).sum(1)
    return np.ascontiguousarray(columns.T)


def named(array):
    return {f"X{node + 1}": column for node, column in enumerate(array.T)}


def adjacencies(graph):
    return {frozenset((left, right)) for left, _, right in graph.edges}


def standardised_sample(parents, rows, random, weights=(0.3, 1.0)):
    """As `linear_sample`, with each column scaled to variance 1 before its children are made."""
    columns = random.standard_normal((len(parents), rows))
    for node, each in enumerate(parents):
        columns[node] += random.uniform(*weights, len(each)) * random.choice([-1, 1], len(each)) @ columns[each]
        columns[node] /= columns[node].std()
    return np.ascontiguousarray(columns.T)


def hub_sample(hubs, leaves, rows, random):
    """The first columns are hubs, and each causes all the others."""
    causes = random.standard_normal((rows, hubs))
    return np.c_[causes, 0.5 * causes.sum(1, keepdims=True) + random.standard_normal((rows, leaves))]


def bif_sample(text, rows, random):
    """The columns that vary, in a sample from a Bayesian network in the BIF format."""
    values = {name: each.split(", ") for name, each in re.findall(r"variable (\S+) \{[^{]*\{ (.*?) \}", text)}
    families = re.findall(r"probability \( (\S+)(?: \| (.*?))? \) \{([^}]*)\}", text)
    parents = {name: each.split(", ") if each else [] for name, each, _ in families}
    bodies, columns = {name: body for name, _, body in families}, {}
    for name in TopologicalSorter(parents).static_order():
        chances = np.zeros([len(values[each]) for each in (*parents[name], name)])
        for given, numbers in re.findall(r"(?:table|\((.*?)\)) (.*?);", bodies[name]):
            place = tuple(values[a].index(b) for a, b in zip(parents[name], given.split(", "), strict=False))
            chances[place] = numbers.split(", ")
        limits = chances.cumsum(-1)[tuple(columns[each] for each in parents[name])]
        columns[name] = (random.random((rows, 1)) > limits[..., :-1]).sum(1)
    return {name: np.array(values[name])[column] for name, column in columns.items() if np.ptp(column)}
