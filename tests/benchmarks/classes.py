"""Identification on classes of diagrams, from two members to more than can be counted."""

import random
from functools import partial

import numpy as np

from ctfcalc import identify, parse_graph
from ctfcalc.graphs import meek
from ctfcalc.graphs.mag import pag_of
from ctfcalc.graphs.pattern import ARROW, Pattern
from tests.benchmarks.harness import COMMAND, Row, best_time, run_process
from tests.support.samples import graph_with, random_parents
from tests.support.shapes import causes, clique

QUERIES = 10


def cpdag_of(dag):
    whole = Pattern.of(dag)
    pattern = Pattern(whole.names, whole.pairs())
    for a, b, c in whole.unshielded_triples():
        if whole.marks[a][b] == whole.marks[c][b] == ARROW:
            pattern.direct(a, b)
            pattern.direct(c, b)
    meek.close(pattern)
    return pattern.graph("cpdag")


EFFECT = "P(Y | do(X))"
SHAPES = [
    ("two members", EFFECT, "X -- Y", "not_identifiable"),
    ("12 common causes in any order (479 million members)", EFFECT, causes(12), "identified"),
    ("the same, for a query that none identifies", "PNS(X, Y)", causes(12), "not_identifiable"),
    ("a PAG with 12 common causes in any order", EFFECT, causes(12, "o-o", "o->"), "identified"),
    ("an undirected chain of 200", EFFECT, " -- ".join(["X", *(f"V{n}" for n in range(198)), "Y"]), "not_identifiable"),
    ("an undirected clique of 6 (17 cases)", EFFECT, clique("XYABCD"), "not_identifiable"),
    ("an undirected clique of 14 (the budget is spent)", EFFECT, clique("XYABCDEFGHIJKL"), "not_identifiable"),
    ("a clique of 14 with circles", EFFECT, clique("XYABCDEFGHIJKL", "o-o"), "not_identifiable"),
]


def random_effects(seed, variables, class_of):
    dag = graph_with(random_parents(variables, 3, np.random.default_rng([seed, variables])))
    graph, rng = class_of(dag), random.Random(seed)
    effects = [
        f"P({rng.choice(sorted(dag.diagram.descendants([y])))} | do({x}))" for x, _, y in rng.sample(dag.edges, QUERIES)
    ]
    times = [best_time(partial(identify, query, graph), 1) for query in effects]
    work = f"effects in the {graph.learned.upper()} of a random DAG of {variables:,} variables"
    return Row(
        work, "Python", float(np.median(times)), remark=f"median of {QUERIES}; the longest took {max(times):.2f} s"
    )


def measure(options):
    for work, query, text, verdict in SHAPES[:4] if options.quick else SHAPES:
        graph = parse_graph(text)
        assert identify(query, graph).verdict == verdict, work
        yield Row(f"class: {work}", "Python", best_time(partial(identify, query, graph)))
    for work, query, text, _ in SHAPES[:2]:
        seconds, megabytes, _ = run_process(COMMAND, "identify", query, "-g", text)
        yield Row(f"class: {work}", "command", seconds, megabytes=megabytes)
    for variables in (50,) if options.quick else (50, 1000):
        yield random_effects(options.seed, variables, cpdag_of)
        yield random_effects(options.seed, variables, lambda dag: pag_of(Pattern.of(dag)).graph("pag"))
