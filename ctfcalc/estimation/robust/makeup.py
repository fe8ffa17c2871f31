"""What a fit is made of, and where it may be too coarse."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctfcalc.estimation.robust.terms import Regressor, TermKind

MOST_ENTANGLED, LEAST_PART = 5, 0.05  # features, and the size of their products beside the largest
MANY_CURVES, MANY_CODES = 5, 20  # coefficients beside the lines, and categories
ROUGH = {TermKind.BENT, TermKind.INDEXED}  # placed by a search, which misses by some cases


class Makeup(NamedTuple):
    words: str
    freedom: float = 0.0  # the effective number of coefficients, where it is known
    entangled: tuple[str, ...] = ()  # the few features that act together, in a way that the fit only approximates
    coded: str | None = None  # a feature with many categories, each with a coefficient
    has_trees: bool = False


def makeup_of(
    kind: str,
    features: Sequence[str],
    terms: Sequence[Regressor],
    coefficients: np.ndarray,
    freedom: float,
    has_trees: bool,
) -> Makeup:
    """Of a ridge regression, which may have trees added."""
    families = Counter(term.family for term in terms)
    words = f"{kind} ridge with {', '.join(each for each in TermKind if each in families) or 'no terms'}"
    joint, codes = dict.fromkeys(features, 0.0), Counter[str]()
    for (family, variables, _), size in zip(terms, coefficients**2, strict=True):
        for name in variables:
            joint[name] += size * (family in (TermKind.PRODUCTS, TermKind.BENT, TermKind.INDEXED))
            codes[name] += family in (TermKind.LINES, TermKind.CODES)
    ranked = sorted(features, key=lambda name: -joint[name])[:MOST_ENTANGLED]
    if not has_trees:
        is_rough = freedom > families[TermKind.LINES] + MANY_CURVES or bool(ROUGH & families.keys())
        ranked = [name for name in ranked if is_rough and joint[name] > LEAST_PART * joint[ranked[0]]]
    coded = next((name for name, count in codes.most_common(1) if count >= MANY_CODES), None)
    return Makeup(words + ", with boosted trees" * has_trees, freedom, tuple(ranked), coded, has_trees)
