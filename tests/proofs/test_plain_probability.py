"""A line that is true in every graph, and stays in one world, is proved by the laws of probability alone."""

import itertools

import pytest

import ctfcalc
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.proofs.checking import normal
from ctfcalc.proofs.checking.links import steps_of
from ctfcalc.render.ctf import header
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import product, ratio, summation, term
from ctfcalc.terms.premises import Premises
from tests.support import generators
from tests.support.strategies import for_all

CALCULUS = {Rule.CONSISTENCY, Rule.INDEPENDENCE, Rule.EXCLUSION}


def rules_of(text):
    report = ctfcalc.check(text)
    assert report
    return {step.rule for line in report.derivations[0].lines for step in steps_of(line.proof)}


@pytest.mark.parametrize(
    "line",
    [
        "P(y | x, z) * P(z) = P(y, x, z) / P(x | z)",
        "sum[z](E(Y | x, z) * P(z)) = sum[y, z](y * P(y, x, z) / P(x | z))",
        "P(z | x) = P(x | z) * P(z) / sum[z'](P(x | z') * P(z'))",
        "P(y_x | w_x) * P(w_x) = P(w_x | y_x) * P(y_x)",
        "P(y | x, z) / P(y | x', z) = (P(x | y, z) / P(x' | y, z)) * (P(x' | z) / P(x | z))",
    ],
)
def test_textbook_identities_cite_no_rule_of_the_calculus(line):
    assert not rules_of(f"graph {{ Z -> X -> W -> Y; Z -> Y }}\n{line}") & CALCULUS


def test_a_declared_domain_needs_no_rule_of_the_calculus_either():
    line = "P(Y=1 | X=1) * P(X=1) + P(Y=1 | X=0) * (1 - P(X=1)) = P(Y=1)"
    assert not rules_of(f"graph {{ Z -> X -> Y; Z -> Y }}; binary X\n{line}") & CALCULUS


def test_a_line_that_needs_the_graph_still_cites_it():
    assert Rule.INDEPENDENCE in rules_of("graph { Z -> X -> Y }\nP(y | x) * P(z) = P(y, x, z) / P(x | z)")


def rewritten(rng, events, given, unused, depth):
    """P(events | given), after some random laws. `unused` are events about the other variables."""

    def deeper(events, given, unused=unused):
        return rewritten(rng, events, given, unused, rng.randrange(depth))

    law = rng.randrange(5) if depth else None
    if law == 0 and events[1:]:
        return product([deeper(events[:1], events[1:] + given), deeper(events[1:], given)])
    if law == 1 and given:
        return ratio(deeper(events + given[:1], given[1:]), deeper(given[:1], given[1:]))
    if law in (2, 3, 4) and unused:
        extra, *rest = rng.sample(unused, len(unused))
        if law == 2:
            return ratio(deeper([*events, extra], given, rest), deeper([extra], events + given, rest))
        summed = extra._replace(value=extra.variable.lower())
        parts = [([*events, summed], given)] if law == 3 else [(events, [*given, summed]), ([summed], given)]
        return summation([(summed.variable, summed.value)], product(deeper(*part, rest) for part in parts))
    return term(events, given)


def identity(rng):
    graph = generators.graph(rng, 4, 5)
    held, *others = rng.sample(graph.variables, len(graph.variables))
    world = rng.choice([(), (Event(held, (), "0"),)])
    events = [Event(variable, world, "1") for variable in others]
    first, second = rng.choice(list(itertools.combinations_with_replacement(range(1, 4), 2)))
    return graph, [rewritten(rng, events[:first], events[first:second], events[second:], 3) for _ in range(2)]


@for_all(60, identity)
def test_random_identities_cite_no_rule_of_the_calculus(graph, lines, rng):
    assert not rules_of("\n".join([*header(graph, Premises()), "\n = ".join(map(str, lines))])) & CALCULUS


def test_a_model_refutes_a_line_before_any_long_search(monkeypatch):
    monkeypatch.setattr(normal, "meeting", lambda *_, **__: pytest.fail("it searched"))
    report = ctfcalc.check(
        """graph { A -> B; A -> C; B -> C; A <-> B }; domain A = 0, 1, 2; binary B, C
        P(C[B=1]=0 | B=1) - P(C[B=0]=0 | B=1) = P(C=0 | B=1) - sum[a](P(C=0 | A=a, B=0) * (1 - P(A=a | B=1)))"""
    )
    assert report.verdict == "wrong"
