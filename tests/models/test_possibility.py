import pytest

from ctfcalc.models.possibility import is_possible
from ctfcalc.models.random import random_model
from ctfcalc.terms.events import Event, world_of
from tests.support.problems import BINARY, Units, problem, random_events, random_graph
from tests.support.strategies import for_all

EVERY_CELL = "B[A=0]=0, B[A=1]=0, B=1"


def possible(graph, events, **assumptions):
    asked = problem(graph, f"P({events})", **assumptions)
    return is_possible(asked, asked.query.events)


@pytest.mark.parametrize(
    ("events", "assumptions", "expected"),
    [
        (EVERY_CELL, {}, True),
        (EVERY_CELL, {"domains": {"A": BINARY}}, False),
        (EVERY_CELL, {"domains": {"A": ("0", "1", "2")}}, True),
        ("B[A=a]=0, B[A=a']=0, B=1", {"domains": "binary"}, False),
        ("B[A=0]=1, B[A=1]=0", {"monotonic": [("A", "B")]}, False),
        ("B[A=0]=0, B[A=1]=1", {"monotonic": [("A", "B")]}, True),
        ("B[A=0]=1, B[A=1]=0", {"monotonic": [("A", "B")], "domains": {"A": ("1", "0")}}, True),
        ("B[A=a]=1, B[A=a']=0", {"monotonic": [("A", "B")], "domains": "binary"}, None),
        ("B[A=0]=1, B=0", {"monotonic": [("A", "B")], "domains": "binary"}, False),
        ("B[A=0]=1, B=0", {"monotonic": [("A", "B")]}, None),
        ("A[A=0]=1", {}, False),
    ],
)
def test_known_cases(events, assumptions, expected):
    assert possible("A -> B", events, **assumptions) is expected


def monotonic_graph(rng):
    return random_graph(rng, "ABC", bidirected=0), rng.choice([[], [("A", "C")], [("A", "B"), ("B", "C")]])


@for_all(20, monotonic_graph)
def test_agrees_with_going_through_all_binary_units(graph, monotonic, rng):
    units = Units(random_model(graph).record())
    for x, y in monotonic:
        for unit in list(units.weights):
            low, high = (units.value(unit, y, world_of({x: value})) for value in BINARY)
            if low > high:
                del units.weights[unit]
    for _ in range(15):
        asked = problem(graph, f"P({random_events(rng, 'ABC', 4)})", domains="binary", monotonic=monotonic)
        assert is_possible(asked, asked.query.events) is (units.probability(asked.query.events) > 0)


def test_variables_that_do_not_matter_are_not_searched():
    graph = "; ".join(["A -> B", *(f"A -> C{i} -> D{i}" for i in range(300)), "B -> F -> G"])
    asked = problem(graph, "P(G[A=0]=0, G[A=1]=0, G=1)", domains="binary")
    assert is_possible(asked, [*asked.query.events, *(Event(f"D{i}", (), "1") for i in range(300))]) is False
