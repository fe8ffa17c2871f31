"""Adjustment with selection, gaps and other populations."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

import ctfcalc
from ctfcalc.identification.adjustment import formulas
from ctfcalc.inputs import as_problem
from ctfcalc.models.random import random_model
from tests.support import generators
from tests.support.fusion import fused_problem
from tests.support.strategies import assume, results_of

CONFOUNDED = "Z -> X -> Y; Z -> Y"


def subsets(names):
    return [chosen for size in range(len(names) + 1) for chosen in combinations(sorted(names), size)]


@pytest.mark.parametrize(
    ("graph", "available", "formula"),
    [
        (f"{CONFOUNDED}; Z -> S; selected S", "obs, P(Z)", "sum[z](P(y | x, z, S=1) * P(z))"),
        (f"{CONFOUNDED}; S -> X; selected S", "obs", "sum[z](P(y | x, z, S=1) * P(z | S=1))"),
        (f"{CONFOUNDED}; Z -> R; missing Y: R", "obs", "sum[z](P(y | x, z, R=1) * P(z))"),
        (f"{CONFOUNDED}; X <-> Y; differs a: Z", "do(X)@a, P(Z)", "sum[z](P@a(y | do(x), z) * P(z))"),
        (f"{CONFOUNDED}; differs a: Z", "obs@a, P(Z)", "sum[z](P@a(y | x, z) * P(z))"),
        (
            f"{CONFOUNDED}; W -> Y; W -> S; W -> Z; selected S",
            "obs, P(W)",
            "sum[w, z](P(y | x, z, w, S=1) * P(z | w, S=1) * P(w))",
        ),
        (f"{CONFOUNDED}; Z -> S; selected S", "obs", None),
        ("X -> Y -> S; selected S", "obs", None),
        ("X -> Y; differs a: Y", "do(X)@a", None),
    ],
)
def test_published_formulas(graph, available, formula):
    result = ctfcalc.adjust("P(y | do(x))", graph, available=available)
    assert result.verdict == ("found" if formula else "no_set")
    assert not formula or result.estimand == ctfcalc.parse(formula, graph)


def test_listed_sets_are_the_minimal_valid_ones_and_their_formulas_are_exact():
    def check(graph, query, available, rng):
        listed = ctfcalc.adjust(query, graph, available=available)
        model = random_model(as_problem(listed.query, graph).diagram, 2, rng.randrange(10**6))
        valid = []
        for chosen in subsets(set(graph.variables) - graph.selected):
            if result := ctfcalc.adjust(query, graph, chosen, available=available):
                valid.append(chosen)
                assert generators.agree(result.query, result.formula, model, rng, 1)
        assert list(listed.sets) == [each for each in valid if not any(set(other) < set(each) for other in valid)]
        return listed.verdict

    counts = Counter(results_of(check, fused_problem, 30))
    assert counts["found"] >= 5 and counts["no_set"] >= 5


def test_a_set_is_invalid_under_selection_only_if_its_formula_is_wrong():
    def check(graph, rng):
        x, y, s = rng.sample(graph.variables, 3)
        assume(y in graph.diagram.descendants([x]) and not graph.diagram.children[s])
        chosen = rng.choice(subsets(set(graph.variables) - {x, y, s}))
        outside = [name for name in chosen if rng.random() < 0.5]
        query, available = f"P({y}[{x}=1]=1)", ["obs", *[f"P({', '.join(outside)})"] * bool(outside)]
        is_valid = bool(ctfcalc.adjust(query, replace(graph, selected=frozenset([s])), chosen, available=available))
        models = [random_model(graph, 2, seed) for seed in (1, 2)]

        def formula(part):
            def at(names):
                return [f"{name}={name.lower()}" for name in names]

            factors = [f"P({y}=1 | {', '.join([f'{x}=1', f'{s}=1', *at(chosen)])})"]
            if rest := [name for name in chosen if name not in part]:
                factors.append(f"P({', '.join(at(rest))} | {', '.join([f'{s}=1', *at(part)])})")
            body = " * ".join(factors + [f"P({', '.join(at(part))})"] * bool(part))
            return f"sum[{', '.join(at(chosen))}]({body})" if chosen else body

        is_right = any(all(m.evaluate(formula(part)) == m.evaluate(query) for m in models) for part in subsets(outside))
        assert is_valid == is_right
        return is_valid

    counts = Counter(results_of(check, lambda rng: (generators.graph(rng, 4, 5),), 50))
    assert min(counts[True], counts[False]) >= 3


def test_an_invalid_set_has_an_open_path():
    result = ctfcalc.adjust("ATE(X, Y)", "X -> Y; Z -> Y; differs trial: Z", [], available="do(X)@trial, P(Z)")
    assert result.verdict == "invalid" and result.sets == (("Z",),)
    assert "Z ← population trial is open" in " ".join(result.text().split())


def test_a_spent_budget_is_no_verdict(monkeypatch):
    monkeypatch.setattr(formulas, "BUDGET", 0)
    graph = f"{CONFOUNDED}; Z -> S; selected S"
    assert ctfcalc.adjust("ATE(X, Y)", graph).verdict == "no_set"  # which needs no search
    self_masking = f"{CONFOUNDED}; Z -> R; missing Z: R"
    assert "Unknown whether there is" in ctfcalc.adjust("ATE(X, Y)", self_masking).text()
    result = ctfcalc.adjust("ATE(X, Y)", graph, available="obs, P(Z)")
    assert result.sets == (("Z",),) and "At least 1 adjustment set" in result.text()


def test_a_mediator_that_is_an_unneeded_indicator_is_not_conditioned_on():
    assert ctfcalc.adjust("ATE(X, Y)", "X -> B -> R -> Y; B <-> R; missing B: R").sets == ((),)
