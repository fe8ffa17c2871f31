"""Rounds that Fisher's Z answers whole give what the same tests give one block after another."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from ctfcalc.discovery import Knowledge, pc
from ctfcalc.discovery.budget import Budget
from ctfcalc.discovery.independence.fisher import FisherZ
from ctfcalc.discovery.independence.partials import weak_given_one, weak_given_subsets
from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.graphs.graph import CycleError, Edge
from tests.support.samples import linear_sample, random_parents

pytestmark = pytest.mark.filterwarnings("ignore::ctfcalc.discovery.DiscoveryWarning")
OPTIONS = [
    {},
    {"alpha": 0.2},
    {"depth": 1},
    {"depth": 3},
    {"knowledge": Knowledge(required=[("X1", ["X9", "X12", "X15"]), ("X3", "X14")])},
    {"knowledge": Knowledge(forbidden=["X1 -- X16", "X14 -- X15", "X13 -- X16"])},
]


def outcome(cells, options):
    learned = pc(cells, **options)
    separations = learned.evidence.skeleton.separations(combinations(range(cells.shape[1]), 2))
    return str(learned), {pair: each.given for pair, each in separations.items()}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("degree", [3, 7])
def test_whole_rounds_change_nothing(options, degree, monkeypatch):
    random = np.random.default_rng(degree)
    cells = linear_sample(random_parents(16, degree, random), 600, random, (0.2, 0.7))
    recorded, record = [], Skeleton._record
    monkeypatch.setattr(Skeleton, "_record", lambda *arguments: recorded.append(record(*arguments)))
    quick = outcome(cells, options)
    assert recorded
    monkeypatch.setattr(FisherZ, "accepted_singles", lambda *_: None)
    monkeypatch.setattr(FisherZ, "accepted_subsets", lambda *_: None)
    assert outcome(cells, options) == quick


@pytest.mark.parametrize("rule", ["sepset", "majority"])
def test_nor_do_they_under_a_small_budget(rule, monkeypatch):
    random = np.random.default_rng(0)
    cells = linear_sample(random_parents(20, 5, random), 600, random)
    monkeypatch.setattr("ctfcalc.discovery.skeleton.Budget.of", lambda *_: Budget(700, 8))
    quick = outcome(cells, {"colliders": rule})
    assert "too many sets" in quick[0]
    monkeypatch.setattr(FisherZ, "accepted_singles", lambda *_: None)
    monkeypatch.setattr(FisherZ, "accepted_subsets", lambda *_: None)
    assert outcome(cells, {"colliders": rule}) == quick


def test_a_round_in_which_a_set_determines_a_variable_is_left_to_single_tests():
    a, b, c = np.random.default_rng(0).standard_normal((3, 50))
    nodes, sizes, limits = np.arange(4)[:, None], np.array([3]), np.full(4, 0.1)
    assert weak_given_subsets(np.corrcoef([c, a, b, a * b]), nodes, sizes, limits) is not None
    assert weak_given_subsets(np.corrcoef([c, a, b, a + b]), nodes, sizes, limits) is None
    assert weak_given_subsets(np.corrcoef([a + b, a, b, c]), nodes, sizes, limits) is None
    assert weak_given_one(np.corrcoef([a, b, -a]), np.array([0]), np.array([1]), np.ones((3, 3), bool), 0.1) is None


def test_a_learned_graph_is_checked_when_it_is_changed():
    learned = pc(np.random.default_rng(0).standard_normal((50, 2)))
    with pytest.raises(CycleError):
        replace(learned, edges=(Edge("X1", "->", "X2"), Edge("X2", "->", "X1")))
