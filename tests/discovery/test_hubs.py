"""Hubs and dense graphs finish within a budget, and the output says what it cut."""

from itertools import combinations, count
from types import SimpleNamespace

import numpy as np
import pytest

from ctfcalc import parse_graph
from ctfcalc.discovery import DiscoveryWarning, fci, pc
from ctfcalc.discovery.budget import Budget
from ctfcalc.discovery.independence.fisher import FisherZ
from ctfcalc.errors import InputError
from tests.support.samples import adjacencies, hub_sample, linear_sample, named, random_parents

pytestmark = pytest.mark.filterwarnings("ignore::ctfcalc.discovery.DiscoveryWarning")


@pytest.fixture
def asked(monkeypatch):
    """How many questions each block had, in a search that asks all its questions in blocks."""
    sizes, accepts = [], FisherZ.accepts

    def counted(self, block, alpha):
        sizes.append(block.wanted.sum())
        return accepts(self, block, alpha)

    monkeypatch.setattr(FisherZ, "accepts", counted)
    monkeypatch.setattr(FisherZ, "accepted_singles", lambda *_: None)
    monkeypatch.setattr(FisherZ, "accepted_subsets", lambda *_: None)
    return sizes


@pytest.mark.parametrize("method", [pc, fci])
def test_a_star_needs_no_cut_and_hardly_a_test_past_single_variables(method, asked):
    cells = hub_sample(1, 30, 5000, np.random.default_rng(0))
    shallow = method(cells, depth=1)
    few, learned = sum(asked), method(cells)
    assert sum(asked) < 2.1 * few
    assert learned.edges == shallow.edges and not learned.cut_short and not learned.warnings
    assert {frozenset(("X1", f"X{leaf}")) for leaf in range(2, 32)} <= adjacencies(learned)


@pytest.mark.parametrize("method", [pc, fci])
def test_the_oracle_is_exact_on_several_hubs(method):
    truth = parse_graph("; ".join(f"H{hub} -> V{leaf}" for hub in range(3) for leaf in range(25)))
    learned = method(truth)
    assert adjacencies(learned) == adjacencies(truth) and not learned.warnings
    assert all((left[0], kind[-1]) == ("H", ">") for left, kind, _ in learned.edges)
    assert set(learned.separating_set("V1", "V2")) == {"H0", "H1", "H2"}


def test_the_hubs_are_tried_first_though_the_leaves_go_more_with_one_another():
    learned = pc(hub_sample(4, 60, 20_000, np.random.default_rng(0)), alpha=1e-4)
    leaves = combinations([f"X{leaf}" for leaf in range(5, 65)], 2)
    assert len(adjacencies(learned).intersection(map(frozenset, leaves))) < 3


@pytest.mark.parametrize("method", [pc, fci])
@pytest.mark.parametrize("rule", ["sepset", "majority"])
def test_a_cut_is_reported_and_does_not_depend_on_the_order_of_the_columns(method, rule, monkeypatch):
    monkeypatch.setattr("ctfcalc.discovery.budget.SETS_OF_HUB", 64)
    random = np.random.default_rng(1)
    columns = named(hub_sample(2, 28, 3000, random))
    with pytest.warns(DiscoveryWarning, match=r"too many sets.* edges, at .*X1.*may be indirect.*--effort 10 "):
        learned = method(columns, colliders=rule)
    again = method({name: columns[name] for name in random.permutation(list(columns))}, colliders=rule)
    assert str(again) == str(learned) and again.cut_short == learned.cut_short
    assert set(map(frozenset, learned.cut_short)) <= adjacencies(learned)
    assert "too many sets" in learned.why(*learned.cut_short[0])
    assert learned.record()["cut_short"][0] == list(learned.cut_short[0])


@pytest.mark.parametrize("seed", range(6))
def test_an_edge_that_a_small_budget_leaves_is_reported_and_each_removal_has_its_set(seed, monkeypatch):
    random = np.random.default_rng(seed)
    cells = linear_sample(random_parents(14, 6, random), 500, random)
    whole = pc(cells, depth=1, effort=np.inf)
    monkeypatch.setattr("ctfcalc.discovery.skeleton.Budget.of", lambda *_: Budget(300, 8))
    learned = pc(cells, depth=1)
    assert adjacencies(whole) < adjacencies(learned) <= adjacencies(whole).union(map(frozenset, learned.cut_short))
    for pair in combinations(learned.variables, 2):
        assert (learned.separating_set(*pair) is None) == (frozenset(pair) in adjacencies(learned))


def test_the_tests_grow_no_faster_than_the_square_of_the_columns(asked):
    totals = []
    for leaves in (25, 75):
        asked.clear()
        assert pc(hub_sample(1, leaves, 5000, np.random.default_rng(0))[:, 1:]).cut_short
        totals.append(sum(asked))
    assert totals[1] < 3.3**2 * totals[0]


@pytest.mark.parametrize("effort", [0, float("nan"), "much"])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(InputError, match="must be a number from 1 up"):
        pc(np.eye(5), effort=effort)


def test_a_run_of_many_short_steps_shows_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    cells = hub_sample(1, 5, 500, np.random.default_rng(0))
    monkeypatch.setattr("ctfcalc.parallel.QUIET_SECONDS", 100)
    pc(cells)
    assert not capsys.readouterr().err
    monkeypatch.setattr("ctfcalc.discovery.skeleton.time", SimpleNamespace(monotonic=count(step=120).__next__))
    pc(cells)
    assert "directions" in capsys.readouterr().err
