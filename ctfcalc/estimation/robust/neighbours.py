"""What both of a layer's models have missed, as like cases show it (compare Robins, Li, Tchetgen & van der Vaart 2008).

The bias is the mean product of the weights' error and the means' error. A row's shortfall in weight shows the first,
and the residuals of its neighbours in the arm show the second, with independent noise. So each row passes its
shortfall on to those neighbours. Both functions give the weight that one case of each row receives.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ctfcalc.estimation.robust.rows import Rows
from ctfcalc.estimation.robust.terms import Covariate

NEIGHBOURS = 4
APART = 3.0  # the distance between two categories, in standard deviations
JITTER = 1e-3  # so that tied rows do not all choose the same few


def within_categories(rows: Rows, name: str, arm: np.ndarray, shortfall: np.ndarray) -> np.ndarray:
    strata = rows.strata((name,))
    totals = np.bincount(strata, rows.mass * arm)
    return arm * rows.weights * (np.bincount(strata, rows.cases * shortfall) / np.where(totals, totals, 1))[strata]


def to_nearest(rows: Rows, covariates: Sequence[Covariate], arm: np.ndarray, shortfall: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    places = np.flatnonzero(arm | (shortfall != 0))
    points = np.column_stack([each.inputs(places)[1] * (1 if each.scale.averaged else APART) for each in covariates])
    points = points + JITTER * rows.generator.random(points.shape)
    near = places[arm[places]][KDTree(points[arm[places]]).query(points, NEIGHBOURS + 1)[1]]
    others = np.where(arm[places, None], near[:, 1:], near[:, :-1])
    mass = rows.mass[others]
    shares = mass * ((rows.cases * shortfall)[places] / mass.sum(1))[:, None]
    return np.bincount(others.ravel(), shares.ravel(), len(rows)) / rows.cases
