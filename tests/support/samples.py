"""Random DAGs, and tables sampled from them. Variable i is named X(i+1), and its parents come before it."""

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
