"""Each test against a plain computation from its definition."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from ctfcalc.discovery.complete_rows import CompleteRows
from ctfcalc.discovery.counting import CellCounter
from ctfcalc.discovery.independence.choice import independence_test
from ctfcalc.discovery.independence.haldane import shuffled
from ctfcalc.formats.tables import read_table
from tests.support.samples import discrete_sample, linear_sample, named, random_parents

QUESTIONS = [(0, 1, []), (4, 2, []), (1, 3, [0]), (5, 0, [4, 2]), (2, 5, [0, 1, 3]), (3, 4, [5, 2, 1, 0])]


def sample(make, rows, seed, gaps=0.0, variables=6):
    random = np.random.default_rng(seed)
    cells = make(random_parents(variables, 1.5, random), rows, random).astype(float)
    cells[:, ::2][random.random(cells[:, ::2].shape) < gaps] = np.nan
    return cells


def complete(cells, x, y, given):
    chosen = cells[:, [x, y, *given]]
    return chosen[~np.isnan(chosen).any(1)]


def plain_fisher(cells):
    design = np.column_stack([np.ones(len(cells)), cells[:, 2:]])
    residuals = cells[:, :2] - design @ np.linalg.lstsq(design, cells[:, :2])[0]
    z = np.arctanh(np.corrcoef(residuals.T)[0, 1]) * np.sqrt(len(cells) - cells.shape[1] - 1)
    return 2 * stats.norm.sf(abs(z))


def plain_discrete(cells, power):
    statistic = freedom = 0
    for stratum in {tuple(row) for row in cells[:, 2:].tolist()}:
        counts = stats.contingency.crosstab(*cells[(cells[:, 2:] == stratum).all(1), :2].T).count
        result = stats.chi2_contingency(counts, correction=False, lambda_=power)
        statistic, freedom = statistic + result.statistic, freedom + result.dof
    return stats.chi2.sf(statistic, freedom) if freedom else 1


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_fisher_z_is_the_correlation_of_residuals(gaps):
    cells = sample(linear_sample, 80, 1, gaps)
    expected = [plain_fisher(complete(cells, *question)) for question in QUESTIONS]
    assert independence_test(read_table(cells)).ask(QUESTIONS) == pytest.approx(expected, rel=1e-8)
    assert independence_test(read_table(cells * 1e-3 + 1e6)).ask(QUESTIONS) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("name", "power"), [("g2", 0), ("chi2", 1)])
@pytest.mark.parametrize(("rows", "gaps"), [(40, 0), (40, 0.1), (700, 0), (700, 0.1)])
def test_discrete_tests_add_up_their_strata(name, power, rows, gaps):
    cells = sample(discrete_sample, rows, 2, gaps)
    expected = [plain_discrete(complete(cells, *question), power) for question in QUESTIONS]
    assert independence_test(read_table(cells), name).ask(QUESTIONS) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("variables", [3, 12])
def test_long_tables_are_counted_rightly_whether_merged_or_packed(variables):
    cells = np.random.default_rng(3).integers(0, 4, (90_001, variables)).astype(float)
    cells[::7, 0] = np.nan
    expected = plain_discrete(complete(cells, 0, 1, [2]), 0)
    assert independence_test(read_table(cells), "g2").ask([(0, 1, [2])]) == pytest.approx([expected])


def mixed_sample(rows, seed, gaps=0.0):
    cells = sample(linear_sample, rows, seed, gaps)
    cells[:, :3] = np.clip(cells[:, :3].round(), -1, 1)
    return cells


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_mixed_test_is_close_to_the_f_test(gaps):
    cells = mixed_sample(600, 4, gaps)
    rows = complete(cells, 0, 5, [1, 4])
    small = np.column_stack([rows[:, 2:3] == [-1, 0, 1], rows[:, 3]])
    large = np.column_stack([small, rows[:, :1] == [0, 1]])
    before, after = (np.linalg.lstsq(design, rows[:, 1])[1][0] for design in (small, large))
    expected = stats.f.sf((before - after) / 2 / (after / (len(rows) - 6)), 2, len(rows) - 6)
    test = independence_test(read_table(cells))
    assert test.name == "mixed"
    assert test.ask([(0, 5, [1, 4])]) == pytest.approx([expected], rel=1e-3)
    assert test.ask([(0, 1, [2])]) == pytest.approx(independence_test(read_table(cells[:, :3])).ask([(0, 1, [2])]))


def test_the_mixed_test_keeps_its_level():
    random = np.random.default_rng(5)
    cause = random.standard_normal(400)
    columns = {f"C{i}": np.digitize(random.standard_normal(400), [-0.5, 0.5]) for i in range(15)}
    columns |= {f"N{i}": cause + random.standard_normal(400) for i in range(15)}
    p_values = independence_test(read_table(columns | {"Z": cause})).ask(
        (x, y, [30]) for x, y in combinations(range(30), 2)
    )
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


SAMPLES = [sample(linear_sample, 200, 6, 0.05), sample(linear_sample, 200, 6), sample(discrete_sample, 200, 6, 0.05)]


@pytest.mark.parametrize("most", [3, 30])
@pytest.mark.parametrize("cells", [*SAMPLES, mixed_sample(200, 6, 0.05)])
def test_counts_stand_for_repeated_rows(cells, most):
    counts = np.random.default_rng(7).integers(0, most, len(cells))
    counted = independence_test(read_table(named(cells) | {"n": counts}, counts="n"))
    repeated = independence_test(read_table(cells.repeat(counts, 0)))
    assert counted.ask(QUESTIONS) == pytest.approx(repeated.ask(QUESTIONS), rel=1e-6)


@pytest.mark.parametrize("cells", [*SAMPLES, mixed_sample(200, 6)])
def test_weights_do_not_inflate_the_sample(cells):
    weights = np.where(np.arange(len(cells)) < 120, 5000, 1e-9)
    weighted = independence_test(read_table(named(cells) | {"w": weights}, weights="w"))
    questions = QUESTIONS[:2]
    tolerance = 1e-6 if weighted.name == "fisherz" else 0.2  # on categories, weights bring estimated design effects
    assert weighted.ask(questions) == pytest.approx(
        independence_test(read_table(cells[:120])).ask(questions), tolerance
    )


@pytest.mark.parametrize(("x", "y"), [("001", "011"), ("0012", "0101"), ("0000112", "0011123"), ("0001111", "0000111")])
def test_the_mean_and_variance_are_those_of_all_shuffles(x, y):
    tables = np.zeros((4, 4, len(shuffles := list(permutations(map(int, y))))))
    np.add.at(tables, (list(map(int, x)), shuffles, np.arange(len(shuffles))[:, None]), 1)
    statistics, means, variances, *_ = shuffled(tables)
    assert (means[0], variances[0]) == pytest.approx((statistics.mean(), statistics.var()))


@pytest.mark.parametrize("cells", [sample(discrete_sample, 300, 6, 0.05), mixed_sample(300, 6, 0.05)])
@pytest.mark.parametrize("name", [None, "nonlinear"])
def test_the_order_of_rows_and_columns_and_of_questions_is_of_no_account(cells, name):
    columns = named(cells)
    turned = independence_test(read_table({key: columns[key][::-1] for key in reversed(columns)}), name)
    one_by_one = [turned.ask([(5 - x, 5 - y, [5 - each for each in given])])[0] for x, y, given in QUESTIONS]
    assert independence_test(read_table(columns), name).ask(QUESTIONS) == pytest.approx(one_by_one, rel=1e-4)


@pytest.mark.parametrize("given", [0, 1, 2, 3])
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize(
    "limits",
    [{}, {"ROWS_WORTH_A_CALL": 0, "WORDS_AT_ONCE": 300}, {"MOST_CELLS_AT_ONCE": 100}, {"MOST_CELLS_PER_ROW": 0.01}],
)
def test_shared_and_packed_counts_are_the_plain_ones(given, gaps, limits, monkeypatch):
    for name, limit in limits.items():
        monkeypatch.setattr(f"ctfcalc.discovery.counting.{name}", limit)
    random = np.random.default_rng(given)
    cells = random.integers([2, 3, 2, 4, 3, 2, 3], size=(3000, 7))
    counter = CellCounter(read_table(np.where(random.random(cells.shape) < gaps, np.nan, cells)).columns, None)
    nodes = np.array([random.permutation(7)[: given + 2] for _ in range(30)]).T

    def margins(stratum):
        return sorted([sorted(stratum.sum(0)), sorted(stratum.sum(1)), sorted(stratum.ravel())])

    found = [[] for _ in range(30)]
    for counts, questions in counter.strata(nodes[-2], nodes[-1], nodes[:-2]):
        for stratum, question in zip(counts.T, questions, strict=True):
            found[question] += [margins(stratum)] if stratum.any() else []
    for strata, each in zip(found, nodes.T.tolist(), strict=True):
        assert sorted(strata) == sorted(map(margins, counter.table(each)))


@pytest.mark.parametrize("gaps", [0.02, 0.15])
def test_correlations_with_gaps_are_those_of_the_complete_rows(gaps):
    random = np.random.default_rng(0)
    cells, weights = random.standard_normal((400, 6)) + 1e4, random.integers(1, 4, 400)
    cells[:, 1:][random.random((400, 5)) < gaps] = np.nan
    cells[np.isnan(cells[:, 1]).argmax(), 0] = 1e7  # taking this row off the sums would leave only rounding error
    nodes = np.array([random.permutation(6)[:3] for _ in range(40)]).T
    nodes = nodes[:, (nodes != 0).all(0) | (nodes == 1).any(0)]
    correlations, cases = CompleteRows(cells, weights.astype(float)).correlations(nodes)
    for place, chosen in enumerate(nodes.T):
        kept = cells[:, chosen].repeat(weights, 0)
        kept = kept[~np.isnan(kept).any(1)]
        assert cases[place] == pytest.approx(len(kept))
        assert correlations[:, :, place] == pytest.approx(np.corrcoef(kept.T), abs=1e-4)
