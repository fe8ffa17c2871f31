"""Tables with a population, selection and gaps: drawing them, and testing a graph on them."""

import pandas
import pytest

import ctfcalc
from ctfcalc.cli.main import main
from ctfcalc.errors import InputError
from ctfcalc.estimation.fit.independences import implied_independences
from ctfcalc.estimation.fit.testing import fit
from ctfcalc.models.studies import draw_study, model_of_populations
from ctfcalc.terms.premises import Premises

GRAPH = "A -> S; B -> S; A -> Y; A -> R; selected S; missing Y: R"


@pytest.fixture
def table(tmp_path):
    assert main(["simulate", "-g", GRAPH, "--rows", "20000", "--seed", "1", "-o", str(tmp_path / "t.csv")]) == 0
    return pandas.read_csv(tmp_path / "t.csv")


def test_a_table_holds_selected_units_and_has_its_gaps(table):
    assert len(table) == 20000 and set(table.S) == {1} and (table.Y.isna() == (table.R == 0)).all()
    exact = model_of_populations(ctfcalc.parse_graph(GRAPH), Premises(), 1).evaluate("E(Y | S=1, R=1)")
    assert table.Y.mean() == pytest.approx(exact, abs=0.02)


def test_populations_share_a_model_and_differ_only_where_they_may():
    graph = ctfcalc.parse_graph("Z -> Y; differs far: Z")
    home, far = (draw_study(graph, Premises(), 40000, None, name, 2)[1] for name in ("target", "far"))
    assert list(home) == ["Z", "Y"] and abs(home["Z"].mean() - far["Z"].mean()) > 0.02
    for z in (0, 1):
        assert home["Y"][home["Z"] == z].mean() == pytest.approx(far["Y"][far["Z"] == z].mean(), abs=0.03)


@pytest.mark.parametrize(("do", "population", "cause"), [("S=0", "", "no unit is"), (None, "far", "no population")])
def test_a_study_that_cannot_be_drawn(do, population, cause):
    with pytest.raises(InputError, match=cause):
        draw_study(ctfcalc.parse_graph(GRAPH), Premises(), 10, do, population, 0)


def test_only_what_holds_among_the_seen_rows_is_tested():
    statements = implied_independences(ctfcalc.parse_graph(GRAPH))
    assert list(map(str, statements)) == ["B _||_ R | A, S=1", "B _||_ Y | A, R=1, S=1"]


def test_the_true_graph_fits_and_a_false_one_does_not(table):
    assert not fit(GRAPH, table).failures and not fit(GRAPH, table.drop(columns=["S", "R"])).failures
    assert fit(GRAPH.replace("A -> Y", "Y").replace("A -> R", "R"), table).failures


@pytest.mark.parametrize(
    ("column", "value", "cause"), [("S", 0, "some have S=0"), ("R", 1, "contradict"), ("R", 2, "has the value 2")]
)
def test_a_table_that_contradicts_the_statements_is_refused(table, column, value, cause):
    with pytest.raises(InputError, match=cause):
        fit(GRAPH, table.assign(**{column: value}))
