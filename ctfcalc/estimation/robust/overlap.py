"""Whether an arm has cases like those that it must speak for, and how alike its weights make the two."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ctfcalc.estimation.result import Balance, Overlap
from ctfcalc.estimation.robust.rows import Rows
from ctfcalc.estimation.robust.voids import voids

# Some cases always lie beyond an arm's last one. These tell a lack of overlap from a tail that thins out.
LARGE_SHARE, UNLIKELY = 0.1, 1e-4  # so many, if chance would hardly leave them in like groups
LARGE_FOR_SIDE = 0.25
LARGE_COMBINED = 0.25  # of cases that are new only in how they combine values which the arm has
SMALL_SHARE, CLIFF, NEIGHBOURS = 0.01, 20, 10  # or fewer, but this many times the gaps between the arm's last cases
THINNED = 3  # times its usual gap: an arm that has thinned out so far needs a cliff up to three times as high
UNSEEN_SHARE = 0.05  # or so many in categories that the arm lacks
BINS = 20


def beyond_reach(
    rows: Rows,
    features: Sequence[str],
    arm: np.ndarray,
    target: np.ndarray,
    ratio: np.ndarray,
    sides: Sequence[np.ndarray] = (),
) -> tuple[np.ndarray, bool]:
    """The target's rows that no case of the arm is like, and whether they are too many to leave to a model.

    `target` has each row's mass, and `ratio` how much likelier its features are in the target than in the arm.
    Overlap is also lacking where one of the arm's `sides` has a sharp edge.
    """
    shared = _shared(rows, features, arm, target)
    found = [_beyond(rows, features, arm, target, ratio, LARGE_SHARE, shared)]
    found += [_beyond(rows, features, each, target, ratio, LARGE_FOR_SIDE, shared) for each in sides]
    lacking = [beyond for beyond, is_lacking in found if is_lacking]
    if (void := voids(rows, features, arm, target, ratio, _draws(rows, bool(shared)))).any():
        lacking += [void, found[0][0]]
    return (np.logical_or.reduce(lacking), True) if lacking else found[0]


def _shared(rows: Rows, features: Sequence[str], arm: np.ndarray, target: np.ndarray) -> set[str]:
    """If the arm takes whole clusters, the quantities that vary mostly between clusters.

    Along these a cluster is one draw, and chance leaves gaps as wide as for so few cases.
    """
    if rows.clusters is None:
        return set()
    is_apart = np.bincount(rows.clusters, arm)[rows.clusters] == 0
    return set(filter(rows.is_shared, features)) if 2 * (target @ is_apart) > target @ ~arm else set()


def _draws(rows: Rows, is_shared: bool) -> np.ndarray:
    """How many independent draws each row counts for."""
    if rows.clusters is None or not is_shared:
        return rows.cases
    return rows.cases / np.bincount(rows.clusters, rows.cases)[rows.clusters]


def _beyond(
    rows: Rows,
    features: Sequence[str],
    arm: np.ndarray,
    target: np.ndarray,
    ratio: np.ndarray,
    large: float,
    shared: set[str],
) -> tuple[np.ndarray, bool]:
    places, inside = np.flatnonzero(target), np.flatnonzero(arm)
    shares = target[places] / target.sum()

    def past_the_last(scores: np.ndarray, is_shared: bool, large: float = large) -> tuple[np.ndarray, bool]:
        own, scores = scores[inside], scores[places]
        share = shares @ (beyond := scores > own.max())
        if share <= SMALL_SHARE:
            return beyond, False
        draws, order = _draws(rows, is_shared), np.argsort(-own)
        cases, size = draws[inside], draws[places].sum()
        near = own[order[: 1 + np.searchsorted(cases[order].clip(max=1).cumsum(), NEIGHBOURS)][-1]]
        gap = (shares @ (scores >= near) - share) / (cases @ (own >= near))
        gap = max(gap * np.clip(gap * cases.sum() / THINNED, 1, 3), 1 / size)
        is_large = share > large and max(1 - share, 0) ** min(cases.sum(), size) < UNLIKELY
        return beyond, bool(is_large or (share > CLIFF * gap and cases.sum() >= NEIGHBOURS))

    beyond, is_lacking = past_the_last(ratio, bool(shared), LARGE_COMBINED if len(features) > 1 else large)
    certain, unseen = beyond & is_lacking, np.zeros(len(places), bool)
    for name in features:
        cells = rows.cells[name]
        if not rows.scales[name].averaged:
            unseen |= ~np.isin(cells[places], cells[inside])
            continue
        for past, is_cliff in (past_the_last(each, name in shared) for each in (cells, -cells)):
            certain |= past & is_cliff
    is_lacking = bool(certain.any() or shares @ unseen > UNSEEN_SHARE)
    found = np.zeros(len(rows), bool)
    found[places] = unseen | (certain if is_lacking else beyond)
    return found, is_lacking


def overlap_of(
    rows: Rows,
    label: str,
    features: Sequence[str],
    arm: np.ndarray,
    target: np.ndarray,
    ratio: np.ndarray,
    weights: np.ndarray,
    beyond: np.ndarray,
    is_lacking: bool,
) -> Overlap:
    """`weights` are those of the arm's cases, and 0 in other rows."""
    mass, size = rows.cases * abs(weights), rows.cases @ weights**2
    others = (target > 0) & ~arm
    score = 1 / np.maximum(ratio if target[arm].any() else 1 + ratio, 1)
    shown = [np.histogram(score[each], BINS, (0, 1), weights=rows.cases[each])[0] for each in (arm, others)]
    return Overlap(
        arm=label,
        cases=int(rows.cases[arm].sum()),
        effective=float(mass.sum() ** 2 / size) if size else 0.0,
        beyond=float(target[beyond].sum() / target.sum()),
        lacking=is_lacking,
        propensities=(tuple(map(int, shown[0])), tuple(map(int, shown[1]))),
        balance=tuple(_balance(rows, features, (target, rows.mass * arm, mass))) if size else (),
    )


def _balance(rows: Rows, features: Sequence[str], masses: Sequence[np.ndarray]) -> Iterator[Balance]:
    """Standardised differences from the target, without and with weights. Categories show their worst."""
    shares = np.array([each / each.sum() for each in masses])
    for name in features:
        scale, cells = rows.scales[name], rows.cells[name]
        if scale.averaged:
            cells = np.nan_to_num(cells - cells[shares[0].argmax()])
            means = (shares @ cells)[:, None]
            variances = (shares[:2] @ cells**2)[:, None] - means[:2] ** 2
        else:
            means = np.array([np.bincount(cells + 1, each, len(scale) + 1)[:0:-1] for each in shares])
            variances = means[:2] * (1 - means[:2])
        gaps = (means[1:] - means[0]) / np.sqrt(variances.mean(0).clip(1e-300)) * (variances.mean(0) > 0)
        yield Balance(name, *(float(each[abs(each).round(9).argmax()]) for each in gaps))
