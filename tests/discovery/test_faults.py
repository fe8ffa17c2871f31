"""Awkward tables and knowledge get the right graph, or a message that names the column or the edge."""

import json

import numpy as np
import pandas as pd
import pytest

from ctfcalc import InputError, parse_graph, read_graph
from ctfcalc.cli.main import main
from ctfcalc.discovery import DiscoveryWarning, Knowledge, fci, pc
from ctfcalc.discovery.knowledge.files import parse_knowledge

TRUTH = parse_graph("learned cpdag; a -> c; b -> c; c -> d")
CHAIN = parse_graph("A -> B -> C")


def table(kind, rows=3000):
    random = np.random.default_rng(1)
    a, b, c, d = random.standard_normal((4, rows))
    if kind != "numbers":
        a, b = np.sign(a), np.sign(b)
    c = c + a + b if kind != "categories" else np.sign(c + a + b)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d + c if kind != "categories" else np.sign(d + c)})


kinds = pytest.mark.parametrize("kind", ["numbers", "categories", "mixed"])


@kinds
def test_the_default_test_follows_the_types(kind):
    learned = pc(table(kind))
    assert learned == TRUTH and not learned.warnings
    assert learned.test == {"numbers": "fisherz", "categories": "haldane", "mixed": "mixed"}[kind]


@kinds
def test_each_test_uses_the_rows_that_it_can(kind):
    frame = table(kind)
    frame = frame.mask(np.arange(len(frame))[:, None] % 5 == np.arange(4))
    learned = pc(frame)
    assert learned == TRUTH and "Missing cells: 2,400, in a, b, c and d." in str(learned)


@kinds
@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (lambda frame: 0.1, "column e is constant"),
        (lambda frame: np.nan, "column e is constant or empty"),
        (lambda frame: frame.d, "e copies d"),
        (lambda frame: 3 - 2 * frame.a, "e copies a"),
        (lambda frame: frame.d.mask(frame.index == 7, np.inf), "column e has an infinite cell"),
    ],
)
def test_a_useless_column_is_named(kind, extra, message):
    frame = table(kind).assign(e=extra)
    with pytest.raises(InputError, match=message):
        pc(frame)
    assert pc(frame, exclude="e") == TRUTH


@pytest.mark.parametrize("extra", [0.1, lambda frame: frame.d * 2])
def test_fisher_z_by_name_checks_its_columns(extra):
    with pytest.raises(InputError, match="column e"):
        pc(table("numbers").assign(e=extra), "fisherz")


def test_a_number_too_large_to_square_is_named():
    frame = table("numbers")
    frame.loc[5, "b"] = 1.7e308
    with pytest.raises(InputError, match="column b runs from"):
        pc(frame)


def test_a_sum_of_two_columns_is_named():
    frame = table("numbers").assign(e=lambda frame: frame.a + frame.d)
    with pytest.raises(InputError, match="e is a weighted sum of a and d,"):
        pc(frame)
    with pytest.warns(DiscoveryWarning, match="Each of a, d and e is nearly a linear function"):
        pc(frame.round(3))
    with pytest.warns(DiscoveryWarning, match="is kept, but a test of it failed.*no variation left"):
        pc(frame.mask(np.eye(*frame.shape, dtype=bool)))


def test_a_sum_of_categories_keeps_its_edges_unless_the_textbook_test_is_named():
    frame = table("categories").assign(c=lambda frame: frame.a + frame.b)
    frame["d"] = np.sign(frame.c + np.random.default_rng(2).standard_normal(len(frame)))
    with pytest.warns(DiscoveryWarning, match=r"c -- d was removed .* given \{a, b\}, c is determined"):
        pc(frame, "g2")
    with pytest.warns(DiscoveryWarning, match=r"c -- d is kept.* given \{a, b\}, c is determined"):
        learned = pc(frame, bootstrap=3)
    assert learned == TRUTH and learned.test == "haldane" and learned.frequency("c", "d") == 1
    with pytest.warns(DiscoveryWarning, match="c -- d is kept"):
        assert pc(frame, "mixed") == TRUTH


def test_a_copy_with_gaps_does_not_cut_off_its_neighbour():
    frame = table("categories")[["c", "d"]].assign(e=lambda frame: frame.c.mask(frame.index < 50))
    with pytest.warns(DiscoveryWarning, match="is kept.* is determined"):
        assert ("c", "--", "d") in pc(frame).edges


def test_too_few_rows():
    with pytest.raises(InputError, match="3 rows, and a test of a and b needs 4"):
        pc(table("numbers", 3))
    close = np.arange(4.0)[:, None] + np.random.default_rng(0).normal(0, 0.001, (4, 3))
    with pytest.warns(DiscoveryWarning, match="is kept.*has 4 rows and needs 5"):
        assert len(pc(close + 0.5).edges) == 3
    with pytest.warns(DiscoveryWarning, match="a -- b was removed on thin evidence.*has 6 rows"):
        pc({"a": list("xxyyzz"), "b": list("pqpqpp")})


@kinds
def test_columns_that_share_no_row_stay_adjacent(kind):
    frame = table(kind)[["a", "d"]].mask(np.arange(3000)[:, None] % 2 == np.arange(2))
    with pytest.warns(DiscoveryWarning, match="a -- d is kept"):
        assert len(pc(frame).edges) == 1


@pytest.mark.parametrize("learn", [pc, fci])
@pytest.mark.parametrize("recode", [np.positive, np.sign])
def test_a_column_that_cannot_be_tested_is_not_tried_with_every_subset_of_the_others(learn, recode):
    cells = recode(np.random.default_rng(0).standard_normal((400, 31)))
    cells[:200, 1:], cells[200:, 0] = np.nan, np.nan
    with pytest.warns(DiscoveryWarning, match="is kept.*given nothing"):
        learned = learn(cells, alpha=1e-6)
    assert len(learned.edges) == 30 and all("X1" in edge and ">" not in edge.kind for edge in learned.edges)
    assert "could not be tested" in learned.why("X1", "X2")


@kinds
def test_a_draw_that_lacks_a_rare_value_gives_its_column_no_edges(kind):
    learned = pc(table(kind).assign(e=np.arange(3000) == 7), alpha=1e-9, bootstrap=6)
    assert learned.frequency("a", "e") == 0 and learned.frequency("a", "c") == 1


@pytest.mark.parametrize("test", ["g2", "chi2"])
@pytest.mark.parametrize("column", [np.arange(3000) + 500, np.linspace(0, 1, 3000), [f"p{i}" for i in range(3000)]])
def test_an_identifier_or_a_quantity_is_refused_by_a_discrete_test(test, column):
    with pytest.raises(InputError, match="column e has 3,000 different"):
        pc(table("categories").assign(e=column), test)


def test_text_is_refused_by_fisher_z():
    with pytest.raises(InputError, match=r"column e holds text.*\nGive --test mixed"):
        pc(table("numbers").assign(e=["yes", "no"] * 1500), "fisherz")


def test_variables_keep_the_order_of_the_columns():
    assert pc(table("numbers")[list("dbca")]).variables == tuple("dbca")


def test_two_columns_with_one_name():
    with pytest.raises(InputError, match="both named a"):
        pc(table("numbers").set_axis(list("abca"), axis=1))


def test_a_required_edge_that_the_data_would_remove():
    with pytest.warns(DiscoveryWarning, match=r"required edge A -> C is kept.*given \{B\}"):
        learned = pc(CHAIN, knowledge=Knowledge(required="A -> C"))
    assert learned == parse_graph("learned cpdag; A -- B; B -- C; A -> C")


def test_a_forbidden_edge_with_no_separating_set():
    with pytest.warns(DiscoveryWarning, match="A -- C is forbidden, though no set"):
        learned = pc(parse_graph("A -> B -> C; A -> C"), knowledge=Knowledge(forbidden=["A -> C; C -> A"]))
    assert learned == parse_graph("learned cpdag; A -- B; B -- C; unsure A, B, C")
    assert "forbids both directions" in learned.why("A", "C")


def test_a_forbidden_edge_with_a_separating_set_still_gives_its_collider():
    assert pc(table("numbers"), knowledge=Knowledge(forbidden="a -- b")) == TRUTH


def test_forbidden_directions_that_leave_only_a_cycle():
    learned = pc(parse_graph("A -> B -> C; A -> C"), knowledge=Knowledge(forbidden="A -> B; B -> C; C -> A"))
    assert len(learned.conflicts) == 3 and all(edge.kind == "--" for edge in learned.edges)


def test_knowledge_outranks_a_collider():
    learned = pc(table("numbers"), knowledge=Knowledge(tiers=["c", "a"]))
    assert ("c", "->", "a") in learned.edges and ("a", "c", "b") in learned.unsure
    assert "c is in an earlier tier than a" in learned.why("a", "c")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"knowledge": Knowledge(required=["A -> B", "B -> C", ("C", "A")])}, "required edges form a cycle: A -> B"),
        ({"knowledge": Knowledge(["C", "A"], required="A -> B -> C")}, "A -> B -> C is required, but leads"),
        ({"knowledge": Knowledge(required="A -> B", forbidden="A -- B")}, "A -> B is both required and forbidden"),
        ({"knowledge": Knowledge([["A"], ["A"]])}, "A is in two tiers"),
        ({"knowledge": Knowledge([["AA"]])}, "names AA"),
        ({"knowledge": Knowledge(required="A -- B")}, "not an edge"),
        ({"alpha": 5}, "alpha"),
        ({"depth": -1}, "depth"),
        ({"colliders": "most"}, "no rule most"),
        ({"bootstrap": 5}, "no rows to resample"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        pc(CHAIN, **options)


def test_a_function_must_return_a_p_value():
    with pytest.raises(InputError, match="returned None for A and B"):
        pc(["A", "B"], lambda x, y, given: None)


def arcs(text, names="abcd"):
    constraints = parse_knowledge(text).constraints(names)
    matrices = (constraints.required, constraints.forbidden)
    return [" ".join(names[a] + names[b] for a, b in np.argwhere(matrix) if a != b) for matrix in matrices]


@pytest.mark.parametrize(
    ("text", "required", "forbidden"),
    [
        ("/knowledge\naddtemporal\n\n2 c\n1  a b\n\nforbiddirect\nd a\n\nrequiredirect\na b", "ab", "ca cb da"),
        ("/Knowledge\r\nAddTemporal\r\n1*\tA, B // causes\r\n# nothing more\r\n", "", "ab ba"),
        ("addtemporal\n1- a\n2 b\n3 c", "", "ac ba ca cb"),
        ('/knowledge comma\nforbiddengroup\na, "b"\nc, d\nrequiredgroup\nc\nd', "cd", "ac ad bc bd"),
        ("forbiddirect\n* -> a", "", "ba ca da"),
    ],
)
def test_knowledge_files(text, required, forbidden):
    assert arcs(text) == [required, forbidden]


@pytest.mark.parametrize("text", ["/knowledge\na b", "addtemporal\na b", "forbiddirect\na b c", "requiredgroup\na b"])
def test_a_bad_line_of_knowledge_is_located(text):
    with pytest.raises(InputError, match="line 2"):
        parse_knowledge(text)


def test_the_command(tmp_path, capsys):
    path, knowledge = str(tmp_path / "table.csv"), tmp_path / "knowledge.txt"
    table("categories").assign(e=1).to_csv(path, index=False)
    knowledge.write_text("/knowledge\naddtemporal\n1 a e\n2 c\n", encoding="utf-8-sig")
    assert main(["discover", path, "--exclude", "e", "--knowledge", str(knowledge), "--why", "a", "d"]) == 0
    text = capsys.readouterr().out
    assert parse_graph(text) == TRUTH and "(haldane)" in text and "# a and d are not adjacent" in text
    assert main(["discover", path, "--columns", "c,d", "--tier", "a,d", "--tier", "c", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["edges"] == [["d", "->", "c"]]
    assert main(["discover", path, "--exclude", "e", "-o", str(dot := tmp_path / "learned.dot")]) == 0
    assert dot.read_text().startswith("digraph") and read_graph(dot) == TRUTH
    assert main(["discover", path]) == 2 and "--exclude e" in capsys.readouterr().err
