"""Remedies for other populations, selection, gaps and partial data."""

import pytest

import ctfcalc
from ctfcalc.identification import more_data
from tests.support.fusion import fused_problem
from tests.support.strategies import results_of

SELECTED = "Z -> X -> Y; Z -> Y; Z -> S; selected S"


@pytest.mark.parametrize(
    ("graph", "available", "changes", "words"),
    [
        ("Z -> X -> Y; Z -> Y; X <-> Y; differs a: Z", "do(X)@a", ("P(Z)",), "A survey of Z in the target."),
        (SELECTED, "obs", ("P(Z)",), "An unbiased distribution of Z."),
        ("X -> Y; X <-> Y; differs a: Y", "obs, do(X)@a", ("do(X)",), "The experiment do(X) in the target"),
        ("X -> Y; X <-> Y; differs a: X", "obs", ("do(X)@a",), "The experiment do(X) in a"),
        (f"{SELECTED}; X <-> Y", "obs", ("do(X)", "P(Z)"), "and an unbiased distribution of Z."),
        ("Z -> X -> Y; Z -> Y", "P(X, Y)", ("do(X)",), "The experiment do(X)"),
    ],
)
def test_what_is_proposed(graph, available, changes, words):
    remedies = {each.changes: each for each in ctfcalc.identify("P(y_x)", graph, available, remedies=True).remedies}
    assert words in str(remedies[changes].description)


def test_each_remedy_works_as_it_is_written():
    def check(graph, query, available, rng):
        remedies = ctfcalc.identify(query, graph, available, remedies=True, derive=False).remedies
        for remedy in remedies:
            assert ctfcalc.identify(query, graph, [*available, *remedy.changes]).verdict == "identified"
        return bool(remedies)

    assert sum(results_of(check, fused_problem, 25)) >= 5


def test_nothing_is_proposed_past_the_budget(monkeypatch):
    monkeypatch.setattr(more_data, "MOST_TRIALS", 0)
    assert ctfcalc.identify("P(y_x)", SELECTED, remedies=True).remedies == ()
