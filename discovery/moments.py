"""What each row of a table weighs, and the correlations of weighted rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ctfcalc.formats.tables.table import GLANCE, Table

CELLS_AT_ONCE = 1 << 17
FEWEST_ROWS_AT_ONCE = 1024
VANISHING = 1e-11  # a share of a variance that is only rounding error


def row_weights(table: Table) -> np.ndarray | None:
    """How many cases each row is worth, or None if each is one.

    Sampling weights are scaled to add up to Kish's effective size, which is at most the number of cases.
    """
    if table.weights is None:
        return None if table.counts is None else table.counts.astype(np.float64)
    weights = table.weights / table.weights.max()
    total = weights if table.counts is None else weights * table.counts
    return total * (total.sum() / (total @ weights))


def case_weights(table: Table) -> np.ndarray | None:
    """What one case of each row weighs, on the scale of `row_weights`, or None if all cases weigh the same."""
    if table.weights is None or not np.ptp(table.weights) or (weights := row_weights(table)) is None:
        return None
    return weights if table.counts is None else weights / table.counts


class Moments(NamedTuple):
    cases: float
    correlations: np.ndarray  # a constant has a row of zeros, and a column with a missing cell a row of NaN


@np.errstate(over="ignore", invalid="ignore")  # a column that overflows gets NaN
def moments(cells: Callable[[slice], np.ndarray], rows: int, weights: np.ndarray | None) -> Moments:
    """The correlations of a matrix that `cells` hands out a few rows at a time."""
    width = cells(slice(1)).shape[1]
    step = max(FEWEST_ROWS_AT_ONCE, CELLS_AT_ONCE // max(width, 1))
    cases = rows if weights is None else float(weights.sum())
    sums, products = np.zeros(width), np.zeros((width, width))
    if not cases:
        return Moments(0, products)
    for start in range(0, rows, step):
        part = cells(slice(start, start + step))
        shares = np.ones(len(part)) if weights is None else weights[start : start + step]
        if not start:  # values near the means keep the sums of squares exact
            centre = np.ones(len(part)) @ part / len(part)
            is_near = weights is None and bool((np.abs(centre) < part[:GLANCE].std(0)).all())
        part = part if is_near else part - centre
        sums += shares @ part
        if weights is not None:
            part *= np.sqrt(shares)[:, None]
        products += part.T @ part
    squares = products.diagonal().copy()
    products -= np.outer(sums, sums / cases)
    return Moments(cases, standardised(products, squares))


def standardised(products: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Centred products (..., k, k) as correlations, in place. `squares` (..., k) are the diagonals before centring."""
    variances = np.einsum("...ii->...i", products)
    scales = np.where(variances <= VANISHING * squares, np.inf, variances) ** -0.5
    products *= scales[..., None, :]
    products *= scales[..., :, None]
    return products


def cholesky(correlations: np.ndarray) -> np.ndarray:
    """The Cholesky factor of each matrix of correlations (..., k, k), which may be singular.

    The square of a diagonal entry is the share of a column's variance that the earlier columns leave unexplained.
    """
    ridge = VANISHING / 100
    while True:
        padded = correlations.copy()
        np.einsum("...ii->...i", padded)[...] += ridge
        try:
            return np.linalg.cholesky(padded)
        except np.linalg.LinAlgError:
            if ridge > 1:
                raise
            ridge *= 10
