"""Cutting a numeric column into numbered bins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.table import Column
from ctfcalc.terms.available import Distribution

Bins = int | Sequence[float]  # how many bins of equal size, or the points at which to cut
MOST_BINS = 1000


class Binned(NamedTuple):
    columns: dict[Distribution, Column]
    cuts: list[float]
    description: str


def binned(columns: Mapping[Distribution, Column], counts: Sequence[np.ndarray | None], how: Bins) -> Binned:
    """The columns of one variable, cut at the same points. A cut point belongs to the bin below it."""
    name = next(iter(columns.values())).name
    cuts = (
        _quantiles(name, list(columns.values()), counts, int(how)) if isinstance(how, Integral) else _given(name, how)
    )
    cut = {
        source: Column(name, np.where(column.missing, np.nan, np.searchsorted(cuts, column.numbers) + 1), None, True)
        for source, column in columns.items()
    }
    spans = [f"up to {cuts[0]:g}", *(f"over {a:g} up to {b:g}" for a, b in pairwise(cuts)), f"over {cuts[-1]:g}"]
    listed = "; ".join(f"{number} is {span}" for number, span in enumerate(spans, 1))
    return Binned(cut, cuts.tolist(), f"{name} is cut into bins: {listed}. The graph is taken to hold for the bins.")


def _given(name: str, how: Bins) -> np.ndarray:
    try:
        cuts = np.unique(np.array(how, float))
    except (TypeError, ValueError):
        cuts = np.empty(0)
    if not (0 < len(cuts) < MOST_BINS and np.isfinite(cuts).all()):
        raise InputError(f"cannot cut {name} at {how!r}", f"Give fewer than {MOST_BINS} numbers, such as 30, 50.")
    return cuts


def _quantiles(name: str, columns: list[Column], counts: Sequence[np.ndarray | None], bins: int) -> np.ndarray:
    if not 2 <= bins <= MOST_BINS:
        raise InputError(f"cannot cut {name} into {bins} bins", f"Ask for 2 to {MOST_BINS} bins.")
    numbers = np.concatenate([column.numbers for column in columns])
    cases = np.concatenate([np.ones(len(c.numbers)) if n is None else n for c, n in zip(columns, counts, strict=True)])
    present = ~np.isnan(numbers)
    if present.any():
        cuts = np.quantile(numbers[present], np.arange(1, bins) / bins, weights=cases[present], method="inverted_cdf")
        if len(cuts := np.unique(cuts[cuts < numbers[present].max()])):
            return cuts
    raise InputError(
        f"{name} has too few different values for {bins} bins of equal size", "Give the points with --cuts."
    )
