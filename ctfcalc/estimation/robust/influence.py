"""An interval for arithmetic on debiased means, from their influence values."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ctfcalc.estimation.arithmetic import combine
from ctfcalc.estimation.result import Range
from ctfcalc.estimation.robust.rows import Rows
from ctfcalc.estimation.robust.stages import Debiased
from ctfcalc.estimation.spans import Span, exact
from ctfcalc.terms.formula import Formula, Maximum, Number, Power, Ratio, subformulas

DRAWS = 20_000
LEAST_FREEDOM = 4  # that uneven weights alone can leave


class Means:
    """Named means, each with two ends and the range of what it averages, and a formula in them."""

    def __init__(self, formula: Formula, ends: Mapping[str, tuple[Debiased, Debiased, Range]], rows: Rows) -> None:
        self.formula, self.ends, self.rows = formula, ends, rows
        self.means = list({id(end): end for low, high, _ in ends.values() for end in (low, high)}.values())
        self.values = np.array([each.value for each in self.means])

    def spans(self, values: np.ndarray) -> dict[str, Span]:
        """`values` has a row for each of the means, and a column for each draw."""
        row = {id(each): own for each, own in zip(self.means, values, strict=True)}
        return {
            name: exact(row[id(low)]) if low is high else Span((), *np.sort([row[id(low)], row[id(high)]], axis=0))
            for name, (low, high, _) in self.ends.items()
        }

    def interval(self, level: float) -> Range:
        """By the delta method, with Student's quantile. A ratio, power or max is too curved, and is simulated."""
        from scipy.special import ndtri, stdtrit

        totals = [self.rows.by_unit(sum(each.influence for each in mean.residuals)) for mean in self.means]  # type: ignore[arg-type]
        influence = np.array([each * np.sqrt(units) for each, units in totals])
        covariance = influence @ influence.T + np.diag([sum(each.unseen for each in m.residuals) for m in self.means])
        steps = 1e-4 * np.sqrt(covariance.diagonal())
        moved = self.at(self.values[:, None] + np.column_stack([0 * steps, np.diag(steps)]))
        gradients = (moved[:, 1:] - moved[:, :1]) / np.where(steps, steps, 1)
        quantile = max(stdtrit(self._freedom(gradient), (1 + level) / 2) for gradient in gradients)
        if not any(_is_curved(each) for each in subformulas(self.formula)):
            below, above = (quantile * np.sqrt(max(each @ covariance @ each, 0)) for each in gradients)
            return moved[0, 0] - below, moved[1, 0] + above
        noise = self.rows.generator.multivariate_normal(
            0 * steps, covariance, DRAWS, method="eigh", check_valid="ignore"
        )
        extents = {id(end): extent for low, high, extent in self.ends.values() for end in (low, high)}
        least, most = np.array([extents[id(each)] for each in self.means]).T
        drawn = (self.values + noise * quantile / ndtri((1 + level) / 2)).clip(least, most).T
        tails = [(1 - level) / 2, (1 + level) / 2]
        for each in subformulas(self.formula):
            if isinstance(each, Ratio):
                below, above = np.quantile(combine(each.denominator, self.spans(drawn)).low, tails)
                if below < 0 < above:  # a divisor that may have either sign allows any ratio
                    return -np.inf, np.inf
        lows, highs = self.at(drawn, self.spans(self.values[:, None]))
        return float(np.quantile(lows, tails[0])), float(np.quantile(highs, tails[1]))

    def at(self, values: np.ndarray, observed: Mapping[str, Span] | None = None) -> np.ndarray:
        span = combine(self.formula, self.spans(values), observed)
        return np.array([np.broadcast_to(end, values.shape[1]) for end in (span.low, span.high)])

    def _freedom(self, gradient: np.ndarray) -> float:
        """Welch and Satterthwaite's degrees of freedom, with each layer as one variance from its effective units."""
        variances, freedoms = [], []
        for slope, mean in zip(gradient / (abs(gradient).max() or 1), self.means, strict=True):
            for influence, weights, *_ in (each for each in mean.residuals if each.weights.any()):
                (errors, units), sizes = self.rows.by_unit(influence), self.rows.by_unit(abs(weights))[0] ** 2
                effective = (units @ sizes) ** 2 / (units @ sizes**2)
                variances.append(slope**2 * (units @ errors**2))
                freedoms.append(max(effective - 1, min(LEAST_FREEDOM, units @ (sizes > 0) - 1), 1))
        if not (total := sum(variances)):
            return np.inf
        freedom = 1 / ((np.array(variances) / total) ** 2 / freedoms).sum()
        return freedom if self.rows.clusters is None else min(freedom, max(self.rows.clusters.max(), 1))


def _is_curved(formula: Formula) -> bool:
    if isinstance(formula, Ratio):
        return not isinstance(formula.denominator, Number)
    return isinstance(formula, Power | Maximum)
