"""A "no" needs a solver that takes every premise into account."""

import json
import pickle
from dataclasses import dataclass

import pytest

import ctfcalc
from ctfcalc.identification.answer import RemedyKind, Verdict, WitnessKind
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.premises import Premises

BOW = "X -> Y; X <-> Y"


@dataclass(frozen=True)
class WithLinearity(Premises):
    linear: bool = True


@dataclass(frozen=True)
class WithNoise(Distribution):
    noisy: bool = True


@pytest.mark.parametrize("graph", [BOW, "X -- Y", "X o-o Y"])
@pytest.mark.parametrize("query", ["P(y | do(x))", "ATE(X, Y)"])
@pytest.mark.parametrize(
    "premises",
    [
        WithLinearity(),
        WithLinearity(Available((Distribution(variables=frozenset("X")),))),
        Premises(Available((WithNoise(),))),
    ],
)
def test_a_kind_of_premise_that_no_solver_knows_gives_unknown(graph, query, premises):
    assert ctfcalc.identify(query, graph).verdict == "not_identifiable"
    assert ctfcalc.identify(query, graph, premises=premises, countermodels=True).verdict == "unknown"


def test_nor_does_it_rule_out_experiments():
    def rules_out(**keywords):
        remedies = ctfcalc.identify("PNS(X, Y)", "X -> Y", remedies=True, **keywords).remedies
        return any(not remedy.changes for remedy in remedies)

    assert rules_out() and not rules_out(premises=WithLinearity())


def test_verdicts_and_kinds_behave_as_their_text():
    answer = ctfcalc.identify("P(y | do(x))", BOW, remedies=True)
    words = [answer.verdict, answer.witness.kind, answer.remedies[0].kind]
    texts = ["not_identifiable", "hedge", "experiments"]
    assert list(map(type, pickle.loads(pickle.dumps(words)))) == [Verdict, WitnessKind, RemedyKind]
    assert words == texts == [f"{word}" for word in words] and set(words) == set(texts)
    assert (repr(words), json.dumps(words)) == (repr(texts), json.dumps(texts))
