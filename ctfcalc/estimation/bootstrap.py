"""Seeded bootstrap intervals, which are the same on any number of processes.

A Bayesian bootstrap reweights the rows, so it cannot empty a stratum. Nor is a value that a stratum never showed taken
as impossible: the draws are repeated with a small weight for each, and the interval holds both results. For one
proportion that is Jeffreys' interval.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.result import Interval
from ctfcalc.parallel import ordered_map, progress

Draw = Callable[[np.random.Generator, int], np.ndarray]  # rows of a quantity's ends, with a column for each draw
CHUNK = 100  # draws that share a random generator and a process
DRAWS_BEYOND = 10
LEAST_DRAWS, MOST_DRAWS = 20, 1_000_000


@dataclass(frozen=True)
class Bootstrap:
    """How many draws to make, from which seed, and on which processes. An estimator says what one draw is."""

    draws: int = 1000
    seed: int = 0
    jobs: int = 1
    scheduler: str | None = None
    clusters: int = 0  # how many the draws reweight, if they do not reweight single cases
    is_default: bool = False  # the user left the number of draws to us

    def __post_init__(self) -> None:
        if not isinstance(self.draws, Integral) or (self.draws and not LEAST_DRAWS <= self.draws <= MOST_DRAWS):
            raise InputError(
                f"cannot make an interval from {self.draws} draws",
                f"Ask for {LEAST_DRAWS} to {MOST_DRAWS:,}, or for 0 to leave it out.",
            )
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"the seed {self.seed} is no whole number from 0 up")

    def within_budget(self, affordable: int, level: float) -> Bootstrap:
        """With fewer draws if their number is ours to choose, but with some to spare beyond the interval's ends."""
        wanted = CHUNK * max(affordable // CHUNK, round(DRAWS_BEYOND / (1 - level) / CHUNK), 2)
        return replace(self, draws=min(self.draws, wanted)) if self.is_default else self

    def interval(self, draw: Draw, level: float, kind: str = "Bayesian bootstrap") -> Interval:
        """The narrowest interval that holds the percentile interval of each row of the draws."""
        starts = range(0, self.draws, CHUNK)
        chunks = ordered_map(partial(_chunk, draw, self.seed, self.draws), starts, self.jobs, self.scheduler)
        draws = np.concatenate(list(progress(chunks, "bootstrap", len(starts), f"x{CHUNK} draws")), axis=1)
        lows, highs = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=1, method="weibull")
        if self.clusters > 2:  # the spread among few clusters is understated, and itself uncertain
            from scipy.special import ndtri, stdtrit

            middles, freedom = np.median(draws, axis=1), self.clusters - 2
            stretch = stdtrit(freedom, (1 + level) / 2) / ndtri((1 + level) / 2) * np.sqrt(1 + 4 / freedom)
            lows, highs = (middles + stretch * (ends - middles) for ends in (lows, highs))
            kind += f" of {self.clusters:,} clusters"
        return Interval(
            (float(lows.min()), float(highs.max())), f"{self.draws:,} draws of a {kind}, with seed {self.seed}"
        )


def _chunk(draw: Draw, seed: int, draws: int, start: int) -> np.ndarray:
    return draw(np.random.default_rng([seed, 1, start]), min(CHUNK, draws - start))
