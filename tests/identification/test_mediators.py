"""A monotonic effect that passes through a mediator, judged in exact models with structural zeros."""

import random
from collections import Counter
from contextlib import suppress

import pytest

import ctfcalc
from ctfcalc.calculus.kernel import domain_laws
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import term
from ctfcalc.terms.premises import Falling
from tests.support.problems import BINARY, problem
from tests.support.sparse_models import SparseModel
from tests.support.strategies import results_of

CHAIN = "X -> M -> Y"
OTHER_EDGES = ["X -> Y", "X -> W", "W -> M", "W -> Y", "M <-> Y", "X <-> Y", "W <-> M", "W <-> Y", "X <-> M"]


def relayed_change(rng):
    graph = "; ".join([CHAIN, "W", *rng.sample(OTHER_EDGES, rng.randint(0, 3))])
    asked = problem(graph, "1", domains="binary", monotonic=[rng.choice([("X", "Y"), Falling(("X", "Y"))])])
    events = [
        Event(effect, (Event(cause, (), dose),), value)
        for cause, effect in ("XM", "MY")
        for dose, value in zip(BINARY, rng.sample(BINARY, 2), strict=True)
    ]
    rest, given = ([Event(name, (), rng.choice(BINARY)) for name in "XW" if rng.random() < p] for p in (0.4, 0.1))
    return asked, term(events + rest, given)


def test_the_law_of_one_way_holds_in_sparse_models():
    def check(asked, change, rng):
        seen = Counter()
        for law in domain_laws.one_way(change, asked):
            for _ in range(6):
                model = SparseModel(asked.diagram, asked.domains, asked.monotonic, rng)
                value = model.value(change, {})
                assert value == model.value(law.result, {})
                seen[bool(value)] += 1
        return seen

    seen = sum(results_of(check, relayed_change, 100), Counter())
    assert min(seen[True], seen[False]) >= 15


@pytest.mark.parametrize(
    ("query", "graph", "has_max"),
    [
        ("P(Y=0, M[X=0]=0 | X=1)", CHAIN, True),
        ("P(M[X=1]=0, Y[M=0]=1, Y=0)", CHAIN, True),
        ("P(M=0, Y[X=1]=1 | X=0)", f"{CHAIN}; W -> M; W -> Y", True),
        ("P(Y[X=0, M=M[X=0]]=1, Y=0)", f"{CHAIN}; X -> Y", False),
    ],
)
def test_estimands_hold_whichever_way_the_mediator_goes(query, graph, has_max):
    answer = ctfcalc.identify(query, graph, domains="binary", monotonic="X -> Y")
    assert ("max" in str(answer.formula)) == has_max == ("changes one way only" in " ".join(str(answer).split()))
    asked, rng, compared = answer.derivation.problem, random.Random(0), 0
    for _ in range(150):
        model = SparseModel(asked.diagram, asked.domains, asked.monotonic, rng)
        with suppress(ZeroDivisionError):
            values = {model.value(side, {}) for side in (answer.query, answer.formula)}
            assert len(values) == 1 or None in values
            compared += None not in values
    assert compared >= 5


def test_terms_that_cancel_before_the_law_is_used_leave_no_trace():
    query, graph = "P(Y[X=0]=1, W=0 | M[X=0]=1, Y=1)", f"{CHAIN}; W -> M; W -> Y; X <-> Y"
    answer = ctfcalc.identify(query, graph, domains="binary", monotonic="X -> Y falls", effort=0)
    model = ctfcalc.random_model(graph, 2, seed=1, monotonic="X -> Y falls")
    assert model.evaluate(answer.formula) == model.evaluate(query)


def test_the_one_way_is_claimed_only_within_a_stratum():
    for graph, claim in (CHAIN, "Y_{M=1}, so M changes"), (f"{CHAIN}; W -> M; W -> Y", "| W, so in this stratum M"):
        answer = ctfcalc.identify("P(M=0, Y[X=1]=1 | X=0)", graph, domains="binary", monotonic="X -> Y", effort=0)
        assert claim in " ".join(str(answer).split())


def test_a_split_on_an_unmeasured_confounder_gives_no_estimand():
    graph = f"{CHAIN}; W -> M; W -> Y"
    answer = ctfcalc.identify("P(M=1, Y[X=1]=1)", graph, "P(X, M, Y)", domains="binary", monotonic="X -> Y")
    assert answer.verdict == "not_identifiable"


def test_an_estimand_with_max_is_transported():
    query, keywords = "P(Y=0, M[X=0]=0 | X=1)", {"domains": "binary", "monotonic": "X -> Y"}
    answer = ctfcalc.identify(query, f"{CHAIN}; differs trial: X", "obs@trial", **keywords)
    assert str(answer.formula).replace("@trial", "") == str(ctfcalc.identify(query, CHAIN, **keywords).formula)


def test_an_estimand_with_max_is_estimated():
    model = ctfcalc.random_model(CHAIN, 2, seed=3, monotonic="X -> Y")
    query = "P(M[X=0]=0, Y[X=0]=0, Y[X=1]=1)"
    found = ctfcalc.estimate(query, CHAIN, model.sample(20_000, seed=0), domains="binary", monotonic="X -> Y")
    assert found.estimate == pytest.approx(float(model.evaluate(query)), abs=0.015) and found.estimate > 0.05
