"""FCI against brute force, and on noisy data."""

from random import Random

import numpy as np
import pytest

from ctfcalc import parse_graph
from ctfcalc.discovery import Knowledge, fci, pc
from ctfcalc.graphs.branches import whole_class
from ctfcalc.graphs.graph import edge
from tests.support import brute_classes
from tests.support.class_checks import hidden_diagram
from tests.support.samples import adjacencies, linear_sample, random_parents

pytestmark = pytest.mark.filterwarnings("ignore::ctfcalc.discovery.DiscoveryWarning")

# X and Y are separated only by {U, V, Z}, and Z is adjacent to neither (Claassen, Mooij & Heskes 2013).
D_SEP_LINK = "U <-> X; V <-> Y; Z -> U -> Y; Z -> V -> X"


def noisy(seed):
    """Ten columns of a small sample, with two more hidden."""
    random = np.random.default_rng(seed)
    return linear_sample(random_parents(12, 2 + seed % 4, random), (60, 400)[seed % 2], random)[:, 2:]


def test_the_oracle_gives_the_true_pag():
    for seed in range(60):
        diagram = hidden_diagram(Random(seed))
        learned = fci(diagram)
        assert learned == brute_classes.true_pag(diagram.diagram) and not learned.conflicts


def test_possible_d_sep_removes_an_edge_that_neighbours_cannot():
    diagram = parse_graph(D_SEP_LINK)
    learned = fci(diagram)
    assert adjacencies(pc(diagram)) - adjacencies(learned) == {frozenset("XY")}
    assert learned.separating_set("X", "Y") == ("U", "V", "Z")
    assert learned == brute_classes.true_pag(diagram.diagram)
    assert {"X", "Y"} in adjacencies(fci(diagram, depth=2))


@pytest.mark.parametrize(
    "more", ["Z -> P -> Y", "P <-> U; P -> V", "P -> X; P <-> Z; Q -> Z", "Y -> P <- X; Q <-> V; Q -> U"]
)
@pytest.mark.parametrize("rule", ["sepset", "conservative", "majority"])
def test_possible_d_sep_among_other_edges(more, rule):
    diagram = parse_graph(f"{D_SEP_LINK}; {more}")
    learned = fci(diagram, colliders=rule)
    assert adjacencies(learned) == adjacencies(brute_classes.true_mag(diagram.diagram)) < adjacencies(pc(diagram))
    assert learned == fci(diagram)


@pytest.mark.parametrize(
    ("text", "rule", "marked"),
    [
        ("A -> B; B <-> C; B -> D; C -> D", 4, "C -> D"),
        ("A -> B; B <-> C; B -> D; C <-> D", 4, "C <-> D"),
        ("D -> G -> F -> B -> C; A -> E -> B; A -> G; D -> C; A -> C; G -> C; F -> C", 8, "G -> C"),
        ("A -> B -> D; A -> C -> D", 9, "B -> D"),
        ("A -> B -> C -> E; A -> C; A -> D; B -> D -> E; B -> E", 10, "B -> E"),
    ],
)
def test_graphs_that_need_the_later_rules(text, rule, marked):
    diagram, [wanted] = parse_graph(text), parse_graph(marked).edges
    learned = fci(diagram)
    assert wanted in learned.edges and f"rule {rule})" in learned.why(wanted.left, wanted.right)
    assert learned == brute_classes.true_pag(diagram.diagram)


def test_a_variable_that_may_join_the_separating_set_is_no_collider():
    """As in Sewell and Shah's college plans, where `sex` and `cp` are separated by `pe` with or without `ses`."""

    def test(x, y, given):
        pair = {x, y}
        return float((pair == {"sex", "ses"} and not given) or (pair == {"sex", "cp"} and "pe" in given))

    assert edge("ses", "->", "cp") in fci(["sex", "ses", "pe", "cp"], test).edges


def test_the_text_marks_visible_edges_and_reads_back():
    learned = fci(parse_graph("A -> C; B -> C; C -> D"))
    assert "no hidden common cause: C -> D." in str(learned)
    assert parse_graph(str(learned)) == learned == parse_graph("learned pag; A o-> C; B o-> C; C -> D")


def test_a_chordless_cycle_is_reported_as_selection_bias():
    def ring(x, y, given):
        return float({x, y} in ({"A", "C"}, {"B", "D"}) and len(given) == 2)

    learned = fci(list("ABCD"), ring)
    assert "A, B, C, D form a cycle with no chord. That implies selection bias" in str(learned)
    assert whole_class(learned).member


@pytest.mark.parametrize("rule", ["sepset", "conservative", "majority"])
def test_noisy_data_give_one_pag_in_any_column_order_and_it_has_a_member(rule):
    conflicts = 0
    for seed in range(15):
        cells, order = noisy(seed), np.random.default_rng(seed).permutation(10)
        learned, shuffled = (fci(each, "fisherz", 0.05, colliders=rule) for each in (cells, cells[:, order]))
        back = {f"X{place + 1}": f"X{column + 1}" for place, column in enumerate(order)}
        assert {edge(back[a], kind, back[b]) for a, kind, b in shuffled.edges} == set(learned.edges)
        unsure = {(back[b], frozenset((back[a], back[c]))) for a, b, c in shuffled.unsure}
        assert unsure == {(b, frozenset((a, c))) for a, b, c in learned.unsure}
        assert whole_class(learned).member
        conflicts += len(learned.conflicts)
    assert conflicts


def test_marks_agree_with_tiers_and_required_edges():
    tiers = [["X9", "X10", "X1"], ["X2", "X3", "X4"], ["X5", "X6", "X7", "X8"]]  # partly against the truth
    tier = {name: number for number, names in enumerate(tiers) for name in names}
    for seed in range(15):
        learned = fci(noisy(seed), "fisherz", knowledge=Knowledge(tiers, required=["X2 -> X3"]))
        arrows = brute_classes.heads(learned.edges)
        assert edge("X2", "->", "X3") in learned.edges
        assert all((a, b) in arrows for pair in adjacencies(learned) for a in pair for b in pair if tier[a] < tier[b])


def test_the_bootstrap_counts_edges_with_circles():
    learned = fci(noisy(1), "fisherz", bootstrap=5)
    assert {"o->", "o-o"} & {each.kind for each in learned.frequencies}
