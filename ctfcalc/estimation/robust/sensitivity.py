"""How far a hidden confounder can move an adjusted effect (Chernozhukov, Cinelli, Newey, Sharma & Syrgkanis 2022).

The effect is the mean of the outcome times some weights. Leaving a confounder out biases it by the covariance of two
errors, that of the regression and that of the weights. So the bias is at most `scale * sqrt(y * d / (1 - d))`, where
`y` is the confounder's share of the outcome's residual variance, `d` its share of the full weights' mean square, and
`scale` squared is that variance times the mean square of the weights that the data show.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.estimator import Estimator
from ctfcalc.estimation.regression.chains import NotNested
from ctfcalc.estimation.regression.nesting import Nesting
from ctfcalc.estimation.result import Confounding, Estimate, Range, Sensitivity
from ctfcalc.estimation.robust.estimator import DoublyRobust
from ctfcalc.estimation.robust.stages import Layer
from ctfcalc.estimation.suiting import set_variables

Strength = tuple[float, float]

SHOWN = (0.01, 0.02, 0.05, 0.1, 0.2)


class NoSensitivity(Exception):
    """The bound does not apply, for this reason."""


def strengths_of(option: Any) -> list[Strength]:
    """The confounders to report on, for the user's `sensitivity`."""
    if option is None or isinstance(option, bool):
        return [(each, each) for each in SHOWN] if option else []
    shares = tuple(option) if isinstance(option, Sequence) else (option, option)
    if len(shares) != 2 or not all(isinstance(each, Real) and 0 <= float(each) < 1 for each in shares):
        raise InputError(
            f"a confounder's strength is two shares from 0 to below 1, not {option!r}",
            "Give its share in the outcome and in the treatment, and write 5% as 0.05.",
        )
    return [(float(shares[0]), float(shares[1]))]


def with_sensitivity(
    result: Estimate, found: Estimator, nesting: Callable[[], Nesting], data: Data, strengths: Sequence[Strength]
) -> Estimate:
    """The result with its sensitivity, or with a note that says why it has none."""
    try:
        if result.estimate is None or result.origin:
            raise NoSensitivity("the data give no estimate")
        if result.method == "regression":
            raise NoSensitivity("it needs weights, which --estimator robust has")
        fit = found if isinstance(found, DoublyRobust) else DoublyRobust(nesting(), data, only_counts=True)
        return replace(result, sensitivity=_sensitivity(result, result.estimate, fit, strengths))
    except (NoSensitivity, NotNested) as error:
        reason = "the estimand is no adjustment formula" if isinstance(error, NotNested) else error
        return replace(result, notes=(*result.notes, f"There is no sensitivity analysis: {reason}."))


def _sensitivity(result: Estimate, value: float, fit: DoublyRobust, strengths: Sequence[Strength]) -> Sensitivity:
    from scipy.optimize import brentq

    rows, slopes, layers = fit.means.rows, _slopes(fit), _adjusted(result, fit)
    features = tuple(sorted({name for layer in layers for name in layer.features}))
    weights = sum(slope * mean.residuals[0].modelled for slope, mean in zip(slopes, fit.means.means, strict=True))
    among, residuals = np.zeros(len(rows), bool), np.zeros(len(rows))
    for layer in layers:
        among |= layer.rows
        residuals[layer.rows] = fit.debiaser.residuals(layer._replace(features=features))[layer.rows]
    shares = rows.weights * among / (rows.mass @ among)
    squares = np.array([residuals**2, (weights / np.where(shares, shares, 1)) ** 2])
    moments = squares @ (shares * rows.cases)
    scale = float(np.sqrt(moments.prod()))
    if not scale:
        raise NoSensitivity("the outcome has no residual variance")
    of_scale = shares * scale / 2 * ((squares.T / moments).sum(1) - 2)
    of_value = sum(
        slope * each.influence for slope, mean in zip(slopes, fit.means.means, strict=True) for each in mean.residuals
    )
    (of_scale, units), of_value = rows.by_unit(of_scale), rows.by_unit(np.asarray(of_value))[0]

    def ends(outcome: float, treatment: float) -> tuple[Range, Range | None]:
        """The estimate's own margins grow with the variance that the scale adds."""
        size = float(np.sqrt(outcome * treatment / (1 - treatment)))
        bounds = (value - size * scale, value + size * scale)
        if not result.interval:
            return bounds, None
        low, high = (
            end + (own - value) * np.sqrt(units @ (of_value + sign * size * of_scale) ** 2 / (units @ of_value**2))
            for end, own, sign in zip(bounds, result.interval, (-1, 1), strict=True)
        )
        return bounds, (float(low), float(high))

    def robustness(kind: int) -> float:
        def clearance(share: float) -> float:
            low, high = ends(share, share)[kind] or (0, 0)
            return max(low, -high)

        almost_all = 1 - 1e-12
        if clearance(0) <= 0 or clearance(almost_all) > 0:
            return float(clearance(0) > 0)
        return round(brentq(clearance, 0, almost_all), 10)

    confounders = tuple(Confounding(*each, *ends(*each)) for each in strengths)
    return Sensitivity(robustness(0), robustness(1) if result.interval else None, scale, confounders)


def _slopes(fit: DoublyRobust) -> np.ndarray:
    """Each mean's coefficient, if the estimand is a contrast of them."""
    count = len(fit.means.values)
    points = np.column_stack([1 + np.eye(count), np.ones(count), np.sqrt(2 + np.arange(count))])
    *moved, level, elsewhere = fit.means.at(points)[0]
    slopes = np.array(moved)
    if count < 2 or abs(level) > 1e-9 or not np.isclose(slopes @ points[:, -1], elsewhere):
        raise NoSensitivity("it needs a difference of adjusted means, such as ATE or ETT")
    return slopes


def _adjusted(result: Estimate, fit: DoublyRobust) -> list[Layer]:
    """The regressions of the outcome, if the means are adjusted for covariates that the treatment does not affect."""
    chains, treatments = list(fit.layers.values()), set_variables(result.query)
    if any(layer.doses for chain in chains for layer in chain):
        raise NoSensitivity("at a single dose of a continuous treatment the bound is infinite")
    if len(fit.samples) > 1 or any(source.held for source in fit.samples):
        raise NoSensitivity("it needs one table of observations")
    affected = result.graph.settled_part.descendants(treatments)
    if (
        not treatments
        or len({chain[0].outcome for chain in chains}) > 1
        or any(len(chain) > 2 or affected & set(chain[0].features) for chain in chains)
    ):
        raise NoSensitivity("it needs an effect that is adjusted for covariates which the treatment does not affect")
    return [chain[0] for chain in chains]
