"""A test that sees curved dependence, in mean or in spread, among numbers and categories.

Take functions of x and functions of y, and remove from each what the given set predicts. Under independence their
products average zero. This is the generalised covariance measure (Shah & Peters 2020), on several functions at once.
Its bias is the product of the errors of the two regressions, so it is enough that one of them fits well. No test can
hold its level for every mechanism (the same paper): this one needs them to be smooth at the scale of the sample.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander

from ctfcalc.discovery.curves import Cases, CurveFit, curves, jumps, terms
from ctfcalc.discovery.independence.discrete import no_variation
from ctfcalc.discovery.independence.mixed import Mixed
from ctfcalc.formats.tables.table import Column

USUAL_ROWS = 10_000  # of a longer table, a fixed random choice of so many is searched for curves
MOST_ROWS = 200_000  # and so many are read where the linear test, on all rows, finds something
SUSPECT = 0.1  # a smaller p-value must survive a richer regression
BEYOND_DOUBT = 1e-12
FEWEST_SPARE_CASES = 5
MOST_TERMS = 250
MOST_JUMPS = 3  # for each number and end
TIED = 0.02  # if two rows share their value more often than this, a residual mostly shows the regression's own wiggles
MOST_INDICATORS = 24  # the rarer values of a category share indicators with the others
DETERMINED = 1e-9  # the share of its variance below which nothing is left of a column
ROUNDS = ((1, 0.5), (3, 0.25), (7, 0.25))  # how many functions of a number each round takes, and its share of the level


class CannotTest(Exception):
    """Its argument is the clause that says why."""


def _commonest_first(column: Column, cases: Cases) -> np.ndarray:
    codes = column.codes[cases.rows]
    return (-np.bincount(codes, cases.mass)).argsort(kind="stable").argsort()[codes]


def _indicators(column: Column, cases: Cases) -> np.ndarray:
    """A row for each value but the commonest."""
    codes = _commonest_first(column, cases) % MOST_INDICATORS
    return (codes == np.arange(1, max(codes.max(), 1) + 1)[:, None]).astype(float)


def _split(column: Column, regression: CurveFit) -> tuple[np.ndarray, np.ndarray]:
    """The column as rows of numbers, and what the regression leaves of them.

    A number is taken as it is or by its ranks, whichever is predicted better: ranks tame long tails, but bend sums.
    """
    cases = regression.cases
    if column.is_categorical:
        values = _indicators(column, cases)
        return values, regression.residuals(values)
    numbers = column.numbers[cases.rows]
    values = cases.standardised(np.array([numbers, cases.ranks(numbers)] if len(regression.terms) else [numbers]))
    left = regression.residuals(values)
    best = [int((left**2 @ cases.mass).argmin())]
    return values[best], left[best]


def _richer(
    plain: CurveFit, ends: list[Column], targets: np.ndarray, numbers: list[np.ndarray], factors: list[np.ndarray]
) -> CurveFit:
    """The regression with those further terms that help to predict the targets, which come from both ends.

    On offer are finer curves and products, curves of the sum that best predicts either end, and steps.
    """
    cases, width = plain.cases, len(numbers) + len(factors)
    offered = [terms(numbers, factors, cases, int(min(4 * width**1.5 * cases.size ** (1 / 3), MOST_TERMS)))]
    sums, found = [], [plain.terms]
    if len(numbers) > 1:
        straight = CurveFit(cases, cases.standardised(np.array(numbers)))
        sums = [np.subtract(*_split(column, straight))[0] for column in ends]
        found += [curves(each, cases, 3) for each in sums]
        offered += [curves(each, cases, 16) for each in sums]
    found.append(plain.useful(np.vstack(offered), targets))
    regression, ordered = plain, [(each, each.argsort(kind="stable")) for each in (*numbers, *sums)]
    for _ in range(MOST_JUMPS):
        lefts = [_split(column, regression)[1][0] for column in ends]
        steps = [step for each in ordered for left in lefts for step in jumps(*each, left, cases)]
        if not steps and regression is not plain:
            break
        found += steps[: int(cases.spare / 30)]
        regression = CurveFit(cases, np.vstack(found))
    return regression


def _functions(values: np.ndarray, left: np.ndarray, regression: CurveFit) -> np.ndarray:
    """What is left of seven functions of a number: its residual's rank, spread, changing slope, and finer shapes."""
    cases = regression.cases
    shares = np.bincount(np.unique(values[0], return_inverse=True)[1], cases.mass) / cases.mass.sum()
    is_tied = shares @ shares - 1 / cases.size > TIED
    shapes = legvander(cases.ranks(values[0] if is_tied else (left[0] / np.sqrt(regression.unexplained)).round(9)), 5).T
    slopes = legvander(cases.ranks((values[0] - left[0]).round(9)), 2).T * regression.residuals(shapes[1])
    return regression.residuals(np.array([shapes[1], shapes[2], slopes[1], *shapes[3:], slopes[2]]))


def _whitened(functions: np.ndarray, cases: Cases) -> np.ndarray:
    variances, axes = np.linalg.eigh((functions * cases.mass) @ functions.T / cases.mass.sum())
    kept = variances > DETERMINED
    return (axes[:, kept] / np.sqrt(variances[kept])).T @ functions


def _covariance_test(x: np.ndarray, y: np.ndarray, regression: CurveFit) -> float:
    """The p-value of the squared sums of the products of x's and y's functions.

    Their variance is taken in two ways, and the larger p-value stands. The products' own spread allows for noise that
    changes with the given set. Unit variances allow for rare values that happened never to meet.
    """
    from scipy.special import chdtrc

    cases = regression.cases
    x, y = _whitened(x, cases), _whitened(y, cases)
    if not len(x) or not len(y):
        return 1.0
    statistic = (((x * cases.mass) @ y.T) ** 2).sum()
    noise = cases.mass * cases.weights / regression.unexplained
    products = (x[:, None] * (y * np.sqrt(noise))).reshape(-1, len(noise))
    covariance = products @ products.T
    square = max((covariance**2).sum(), DETERMINED)
    scale = max((covariance @ covariance * covariance).sum(), DETERMINED) / square
    own = np.einsum("ij,ij->j", products, products) ** 2 @ (cases.weights / cases.mass)  # no case varies with itself
    freedom = max(square - own, square / len(products) / 2) / scale**2
    by_products = chdtrc(freedom, max(0, freedom + (statistic - covariance.trace()) / scale))
    return max(
        by_products, chdtrc(len(products), statistic * regression.spare / cases.size / (cases.mass @ cases.weights))
    )


def _both_ends(ends: list[Column], regression: CurveFit, given: list[int]) -> list[list[np.ndarray]]:
    """For each end, what the regression leaves of its functions in each round."""
    mass, found, fixed = regression.cases.mass, [], []
    for column in ends:
        values, left = _split(column, regression)
        if (left**2 @ mass).sum() < DETERMINED * mass.sum():
            fixed.append(column.name)
        functions = left if column.is_categorical else _functions(values, left, regression)
        found.append([functions if column.is_categorical else functions[:count] for count, _ in ROUNDS])
    if fixed:
        raise CannotTest(no_variation(fixed, given))
    return found


def _in_rounds(x: list[np.ndarray], y: list[np.ndarray], regression: CurveFit) -> float:
    """The smallest p-value of the rounds, each divided by its share of the level. Two categories need only one."""
    if x[0] is x[-1] and y[0] is y[-1]:
        return _covariance_test(x[0], y[0], regression)
    return min(1, *(_covariance_test(a, b, regression) / share for a, b, (_, share) in zip(x, y, ROUNDS, strict=True)))


class Nonlinear(Mixed):
    """Among categories alone it is the default test on categories."""

    name, title = "nonlinear", "the generalised covariance test"
    batch, allowance = 1, 20_000

    @cached_property
    def _shuffled(self) -> np.ndarray:
        return np.random.default_rng(0).permutation(self._table.rows)

    def _with_numbers(self, questions: np.ndarray) -> np.ndarray:
        found = np.full(len(questions), np.nan)
        for place, nodes in enumerate(questions.tolist()):
            try:
                found[place] = self._p_value(nodes)
            except CannotTest:
                continue
        return found

    def _doubt_with_numbers(self, x: int, y: int, given: Sequence[int]) -> str:
        try:
            self._p_value([*given, x, y])
        except CannotTest as reason:
            return str(reason)
        return ""

    def _p_value(self, nodes: list[int]) -> float:
        rows = self._shuffled
        for node in self._gappy.intersection(nodes):
            rows = rows[~self._columns[node].missing[rows]]
        p_value = self._on_rows(nodes, rows[:USUAL_ROWS])
        if len(rows) <= USUAL_ROWS:
            return p_value
        if p_value > BEYOND_DOUBT and (linear := super()._with_numbers(np.array([nodes]))[0]) < min(
            p_value, SUSPECT / 50
        ):
            p_value = min(p_value, max(linear, self._on_rows(nodes, rows[:MOST_ROWS])))
        return min(1, 2 * p_value)

    def _on_rows(self, nodes: list[int], rows: np.ndarray) -> float:
        if len(rows) < 2:
            raise CannotTest(f"the test has only {len(rows)} rows")
        ends, given = (
            sorted((self._columns[node] for node in part), key=lambda column: column.name)
            for part in (nodes[-2:], nodes[:-2])
        )
        categories = [column for column in given if column.is_categorical]
        cases = Cases(self._table, np.sort(rows), categories)
        numbers = [column.numbers[cases.rows] for column in given if not column.is_categorical]
        factors = [_indicators(column, cases) for column in categories] if numbers else []
        plain = CurveFit(cases, terms(numbers, factors, cases, int(min(cases.spare / 4, 6 * len(given) + 2))))
        if plain.spare < FEWEST_SPARE_CASES:
            raise CannotTest(f"the test has only {cases.size:.0f} rows")
        x, y = _both_ends(ends, plain, nodes[:-2])
        p_value = _in_rounds(x, y, plain)
        if p_value > SUSPECT or not numbers:
            return p_value
        targets = [*x[1], *y[1], *(_split(column, plain)[1][0] for column in ends)]
        rich = _richer(plain, ends, np.array(targets), numbers, factors)
        x, y = _both_ends(ends, rich, nodes[:-2])
        return max(p_value, _in_rounds(x, y, rich))
