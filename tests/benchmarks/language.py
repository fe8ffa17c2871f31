"""Reading graphs and expressions, and wrapping formulas for sympy."""

import random
import sys

from ctfcalc.grammar.expressions import parse_query
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.terms.symbolic import to_sympy
from tests.benchmarks.harness import Row, best_time, run_process

CALLS = 1000
FIRST_USE = """
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.grammar.graphs import parse_graph
parse_query("P(y_x)", parse_graph("X -> Y"))
"""


def _each(action, *arguments):
    return best_time(lambda: [action(*arguments) for _ in range(CALLS)]) / CALLS


def _once(action, *arguments):
    return best_time(lambda: action(*arguments), repeats=1)


def measure(options):
    generator = random.Random(options.seed)
    seconds, megabytes, _ = min(run_process(sys.executable, "-c", FIRST_USE) for _ in range(3))
    yield Row("start Python, and read a graph and a query", "Python", seconds, megabytes=megabytes)
    graph = parse_graph("Z -> X -> Y; Z -> Y")
    for form, query in (("the explicit form", "P(Y[X=1]=1 | X=0)"), ("shorthand", "P(y_x | x')")):
        yield Row(f"read a short query in {form}", "Python", _each(parse_query, query, graph))
    estimand = parse_query("sum[x', z](P(y | x', z) * P(x') * P(z | x))", graph).formula
    yield Row("wrap a sum of three terms for sympy", "Python", _each(to_sympy, estimand))
    for size in (1000,) if options.quick else (1000, 10_000, 100_000):
        edges = (f"V{generator.randrange(index)} -> V{index}" for index in range(1, size) for _ in range(2))
        yield Row(f"read a graph of {size:,} variables, two edges each", "Python", _once(parse_graph, "\n".join(edges)))
    for size in (1000,) if options.quick else (1000, 10_000):
        text = " + ".join(f"P(Y[X={generator.randrange(size)}]=1 | Z=0)" for _ in range(size))
        yield Row(f"read a sum of {size:,} terms", "Python", _once(parse_query, text, graph))
