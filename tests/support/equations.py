"""Formulas and problems from short text, for direct tests of the kernel."""

from functools import cache

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.grammar.expressions import parse_query
from ctfcalc.grammar.graphs import parse_graph
from ctfcalc.terms.premises import Premises

NO_EDGES = "W; X; M; Z; Y"
MEDIATION = "W; Z; X -> M -> Y; X -> Y"
BINARY = dict.fromkeys("WXMZY", ("0", "1"))
HARM = "Y[X=0]=1, Y[X=1]=0"  # what monotonicity rules out
STUCK = "M[X=0]=0, M[X=1]=0"  # possible in every full model, but not in every monotone one

graph_of_text = cache(parse_graph)


@cache
def read(text):
    return parse_query(text, graph_of_text(NO_EDGES), ("Q1", "Q2")).formula


def formula(given):
    """Text, or a formula that no text can spell."""
    return read(given) if isinstance(given, str) else given


def events(text):
    return read(f"P({text})").events if text else ()


def about(query="1", graph=NO_EDGES, domains=None, monotonic=()):
    """A problem. Names that are not in its query range over all values."""
    premises = Premises(domains=domains or {}, monotonic=frozenset(map(tuple, monotonic)))
    return Problem(formula(query), graph_of_text(f"{NO_EDGES}; {graph}").diagram, premises)


def monotone(query="1"):
    return about(query, MEDIATION, monotonic=["XY"])


def step(rule, before, after):
    return Step(rule, formula(before), formula(after))


def judge(holds, table, problem):
    """Test each row, `left = right` or `left != right`, which says whether `holds` accepts that equation."""
    for row in table.strip().split("\n"):
        is_accepted = " != " not in row
        left, right = map(read, row.split(" = " if is_accepted else " != "))
        assert bool(holds(left, right, problem)) == is_accepted, row
