"""PC against brute force: the skeleton, the class, and what holds on noisy data."""

import math
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

from ctfcalc import parse_graph
from ctfcalc.discovery import Knowledge, pc, subsets
from ctfcalc.discovery.independence.choice import independence_test
from ctfcalc.formats.tables import read_table
from tests.support.samples import adjacencies, discrete_sample, graph_with, linear_sample, named, random_parents

RULES = ["sepset", "conservative", "majority"]
pytestmark = pytest.mark.filterwarnings("ignore::ctfcalc.discovery.DiscoveryWarning")


def arcs_of(graph):
    return {(left, right) for left, kind, right in graph.edges if kind == "->"}


def colliders_of(arcs, pairs):
    return {(a, b, c) for a, b in arcs for c, d in arcs if b == d and a < c and frozenset((a, c)) not in pairs}


def all_dags(graph):
    pairs = [tuple(pair) for pair in adjacencies(graph)]
    ranks = ({name: place for place, name in enumerate(order)} for order in permutations(graph.variables))
    return {frozenset((a, b) if rank[a] < rank[b] else (b, a) for a, b in pairs) for rank in ranks}


@pytest.mark.parametrize("seed", range(60))
def test_the_oracle_gives_the_arrows_that_all_equivalent_dags_share(seed):
    random = np.random.default_rng(seed)
    truth = graph_with(random_parents(6, random.uniform(1.5, 4), random))
    pairs, arcs = adjacencies(truth), arcs_of(truth)
    known = [arc for arc in sorted(arcs) if seed % 2 and random.random() < 0.2]
    members = [dag for dag in all_dags(truth) if colliders_of(dag, pairs) == colliders_of(arcs, pairs)]
    knowledge = Knowledge(required=known[::2], forbidden=[arc[::-1] for arc in known[1::2]])
    learned = pc(truth, colliders=RULES[seed % 3], knowledge=knowledge)
    assert adjacencies(learned) == pairs
    assert arcs_of(learned) == frozenset.intersection(*(dag for dag in members if dag.issuperset(known)))
    assert not (learned.unsure or learned.conflicts or learned.warnings)


def test_the_oracle_hides_latent_variables():
    learned = pc(parse_graph("A -> B; U -> B; U -> C; D -> C; latent U"))
    assert adjacencies(learned) == {frozenset(pair) for pair in ("AB", "BC", "CD")}
    assert learned.unsure == {("A", "B", "C"), ("B", "C", "D")}
    assert len(learned.conflicts) == 2 and not arcs_of(learned)


def plain_skeleton(test, alpha, depth):
    """The best separating set of each pair that has one, from every test of every level."""
    nodes, found = range(len(test.names)), {}
    for size in range(min(depth + 1, len(nodes))):
        around = [[b for b in nodes if b != a and (min(a, b), max(a, b)) not in found] for a in nodes]
        asked = [(a, b, s) for a in nodes for b in around[a] for s in combinations(set(around[a]) - {b}, size)]
        for p_value, (a, b, given) in sorted(zip(test.ask(asked), asked, strict=True)):
            if p_value > alpha:
                found[min(a, b), max(a, b)] = set(given)
    return found


@pytest.mark.parametrize(("make", "gaps"), [(linear_sample, False), (linear_sample, True), (discrete_sample, False)])
@pytest.mark.parametrize("depth", [1, 20])
def test_stopping_early_changes_neither_the_skeleton_nor_its_sets(make, gaps, depth, monkeypatch):
    monkeypatch.setattr(subsets, "CELLS_IN_BLOCK", 500)
    monkeypatch.setattr("ctfcalc.discovery.skeleton.MOST_TESTS_IN_PASS", 0)
    random = np.random.default_rng(depth)
    cells = make(random_parents(11, 4, random), 1500, random).astype(float)
    cells[::9, ::3] = np.nan if gaps else cells[::9, ::3]
    test = independence_test(read_table(cells))
    expected, learned = plain_skeleton(test, 0.05, depth), pc(cells, alpha=0.05, depth=depth)
    for a, b in combinations(range(11), 2):
        ends = test.names[a], test.names[b]
        assert (frozenset(ends) in adjacencies(learned)) == ((a, b) not in expected)
        if (a, b) in expected:
            assert set(learned.separating_set(*ends)) == {test.names[node] for node in expected[a, b]}
    assert ("may be indirect" in str(learned)) == (depth == 1)


def test_blocks_ask_each_question_once(monkeypatch):
    monkeypatch.setattr(subsets, "SETS_AT_ONCE", 900)
    pools = subsets.Pools(16, np.repeat([0, 1], [15, 5]), np.array([*range(1, 16), 0, 2, 3, 4, 5]))
    blocks = subsets.blocks(pools, np.array([0, 0, 1, 2]), np.array([1, 7, 9, 0]), 5)
    asked = [tuple(row) for block in blocks for row in np.vstack(block.where(block.wanted)).T.tolist()]
    assert len(asked) == len(set(asked)) == 2 * math.comb(14, 5) + 1
    assert all(len(set(question)) == 7 for question in asked)


def coin_test(seed, renamed=str):
    """Arbitrary answers, which no DAG need fit."""

    def coin(x, y, given):
        ends, rest = (sorted(int(renamed(name)[1:]) for name in names) for names in ([x, y], given))
        return float(np.random.default_rng([seed, *ends, *rest]).random() < 0.17)

    return coin


@pytest.mark.parametrize("seed", range(60))
def test_any_answers_give_one_graph_that_has_a_member(seed):
    names = [f"X{node}" for node in range(6)]
    tiers = [names[:1], names[1:3]] if seed % 2 else []
    learned = pc(names, coin_test(seed), colliders=RULES[seed % 3], knowledge=Knowledge(tiers))
    pairs, arcs = adjacencies(learned), arcs_of(learned)
    allowed = colliders_of(arcs, pairs) | learned.unsure
    assert any(dag >= arcs and colliders_of(dag, pairs) <= allowed for dag in all_dags(learned))
    assert len(learned.conflicts) == len(learned.unsure)
    assert not (tiers and {("X1", "X0"), ("X2", "X0")} & arcs)
    assert parse_graph(str(learned)) == learned

    new = dict(zip(names, np.random.default_rng(seed).permutation(names).tolist(), strict=True))
    old = {value: key for key, value in new.items()}
    knowledge = Knowledge([[new[name] for name in tier] for tier in tiers])
    again = pc(names, coin_test(seed, old.get), colliders=RULES[seed % 3], knowledge=knowledge)
    assert arcs_of(again) == {(new[a], new[b]) for a, b in arcs}
    assert {(frozenset((a, c)), b) for a, b, c in again.unsure} == {
        (frozenset((new[a], new[c])), new[b]) for a, b, c in learned.unsure
    }


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("make", [linear_sample, discrete_sample])
def test_the_order_of_the_columns_changes_nothing(make, rule):
    random = np.random.default_rng(1)
    columns = named(make(random_parents(16, 3.5, random), 2000, random))
    learned = [
        pc({name: columns[name] for name in random.permutation(list(columns))}, colliders=rule) for _ in range(3)
    ]
    assert len({str(each) for each in learned}) == 1
    assert learned[0].conflicts and nx.is_directed_acyclic_graph(nx.DiGraph(arcs_of(learned[0])))


@pytest.mark.parametrize(
    ("p_values", "verdicts"),
    [
        ({"": 0.5}, "collider collider collider"),
        ({"": 0.5, "B": 0.9}, "collider unsure unsure"),
        ({"": 0.5, "B": 0.9, "BD": 0.2}, "collider unsure none"),
        ({"B": 0.3, "D": 0.4}, "collider unsure unsure"),
        ({"B": 0.4, "D": 0.3, "BD": 0.3}, "none unsure none"),
        ({"B": 0.4, "D": 0.4}, "none unsure unsure"),
    ],
)
def test_the_rules_for_colliders(p_values, verdicts):
    def answers(x, y, given):
        return p_values.get("".join(given), 0) if x + y == "AC" else 0

    for rule, verdict in zip(RULES, verdicts.split(), strict=True):
        learned = pc(list("ABCD"), answers, colliders=rule)
        is_collider = {("A", "B"), ("C", "B")} <= arcs_of(learned)
        assert verdict == ("unsure" if ("A", "B", "C") in learned.unsure else "collider" if is_collider else "none")


def test_a_ring_with_no_collider_is_unsure_everywhere():
    learned = pc(list("ABCD"), lambda x, y, given: x + y in ("AC", "BD") and len(given) == 2)
    assert len(learned.unsure) == 4 and not arcs_of(learned)


def test_why():
    learned = pc(parse_graph("A -> C; B -> C; C -> D; E -> F"))
    assert learned.why("D", "A") == "A and D are not adjacent: they are independent given {C}."
    assert "A and B are separated without C" in learned.why("C", "A")
    assert "A -> C, and D -> C would make a collider" in learned.why("C", "D")
    assert "No knowledge, collider or rule" in learned.why("E", "F")


@pytest.mark.parametrize("make", [linear_sample, discrete_sample])
def test_the_bootstrap_is_seeded_and_tells_firm_edges_from_chance(make):
    cells = make([np.array(each, int) for each in ([], [0], [1], [])], 20_000, np.random.default_rng(2))
    learned = pc(cells, bootstrap=20, seed=1)
    assert learned.frequency("X1", "X2") == 1 and learned.frequency("X1", "X4") < 0.5
    assert learned.frequencies == pc(cells, bootstrap=20, seed=1).frequencies
    assert learned.frequencies != pc(cells, bootstrap=20, seed=2).frequencies
    assert "# Bootstrap: X1, X2 adjacent 100%" in str(learned)


def test_the_bootstrap_gives_the_same_on_two_processes():
    random = np.random.default_rng(3)
    cells = linear_sample(random_parents(8, 3, random), 100, random)
    assert pc(cells, bootstrap=8, jobs=2).frequencies == pc(cells, bootstrap=8).frequencies
