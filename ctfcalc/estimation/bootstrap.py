"""Seeded bootstrap intervals, which are the same on any number of processes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.parallel import ordered_map, progress

Draw = Callable[[np.random.Generator, int], np.ndarray]  # rows of a quantity's ends, with a column for each draw
CHUNK = 100  # draws that share a random generator and a process
LEAST_DRAWS, MOST_DRAWS = 20, 1_000_000


@dataclass(frozen=True)
class Bootstrap:
    draws: int = 1000
    level: float = 0.95
    seed: int = 0
    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.draws, Integral) or (self.draws and not LEAST_DRAWS <= self.draws <= MOST_DRAWS):
            raise InputError(
                f"cannot make an interval from {self.draws} draws",
                f"Ask for {LEAST_DRAWS} to {MOST_DRAWS:,}, or for 0 to leave it out.",
            )
        if not isinstance(self.level, Real) or not 0 < self.level < 1:
            raise InputError(f"the level {self.level} is not between 0 and 1", "Write 95% as 0.95.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"the seed {self.seed} is no whole number from 0 up")

    def interval(self, draw: Draw) -> tuple[float, float] | None:
        """The narrowest interval that holds the percentile interval of each row of the draws."""
        if not self.draws:
            return None
        starts = range(0, self.draws, CHUNK)
        chunks = ordered_map(partial(_chunk, draw, self.seed, self.draws), starts, self.jobs, self.scheduler)
        draws = np.concatenate(list(progress(chunks, "bootstrap", len(starts), f"x{CHUNK} draws")), axis=1)
        lows, highs = np.quantile(draws, [(1 - self.level) / 2, (1 + self.level) / 2], axis=1, method="weibull")
        return float(lows.min()), float(highs.max())


def _chunk(draw: Draw, seed: int, draws: int, start: int) -> np.ndarray:
    return draw(np.random.default_rng([seed, 1, start]), min(CHUNK, draws - start))
