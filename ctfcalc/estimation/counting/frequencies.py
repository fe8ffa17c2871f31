"""Conditional probabilities read from the samples, as they are or in a batch of bootstrap draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ctfcalc.estimation.data.samples import Sample
from ctfcalc.estimation.spans import MOST_CELLS, Slot, Span, exact, require_small
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.phrase import abridged

MOST_NAMED = 8


class Lookup(NamedTuple):
    """`P(events | given)` in one table. The variables that its experiment sets are among the given."""

    source: Distribution
    events: tuple[tuple[str, Slot], ...]
    given: tuple[tuple[str, Slot], ...]


class Frequencies:
    """The samples' conditional frequencies or, with `multipliers` for the rows, a batch of bootstrap draws of them.

    A value that a stratum never showed has no weight in the draws either, although it is not impossible. With a
    `prior`, each such value draws a weight from it, of on average one case divided by the number of values.
    """

    def __init__(
        self,
        samples: Mapping[Distribution, Sample],
        multipliers: Mapping[Distribution, np.ndarray] | None = None,
        prior: np.random.Generator | None = None,
    ) -> None:
        self.samples, self.multipliers, self.prior = samples, multipliers or {}, prior
        self.draws = max([each.shape[1] for each in self.multipliers.values()], default=1)
        self.has_unseen = False  # whether a `prior` would change a table that was read
        self.cells = 0  # in all those tables, for one draw
        self._tables: dict[object, Span] = {}

    def read(self, lookup: Lookup) -> Span:
        """The probability, which is anything from 0 to 1 in a stratum with no cases."""
        events, given = (tuple([variable for variable, _ in side]) for side in (lookup.events, lookup.given))
        key = (lookup.source, events, given)
        if key not in self._tables:
            self._tables[key] = self._table(*key)
        return self._tables[key].at([slot for _, slot in lookup.given + lookup.events])

    def _table(self, source: Distribution, events: tuple[str, ...], given: tuple[str, ...]) -> Span:
        sample, variables = self.samples[source], given + events
        cells = math.prod(len(sample.scales[variable]) for variable in variables)
        require_small(cells, f"the table of {abridged(variables, MOST_NAMED)}")
        self.cells += cells
        outcomes = tuple(range(len(given), len(variables)))
        seen = sample.totals(variables) > 0
        occupied = seen.any(outcomes, keepdims=True)
        unseen = (occupied & ~seen)[..., 0]
        self.has_unseen |= bool(unseen.any())
        totals = sample.totals(variables, self.multipliers.get(source))
        if self.prior:
            share = 1 / math.prod(totals.shape[len(given) : -1])
            totals[unseen] = self.prior.standard_gamma(share, (np.count_nonzero(unseen), totals.shape[-1]))
        shares = totals / (totals.sum(outcomes, keepdims=True) + ~occupied)
        axes = range(len(variables))
        return exact(shares, *axes) if occupied.all() else Span(tuple(axes), shares, shares + ~occupied)

    def batches(self, generator: np.random.Generator, draws: int) -> Iterator[list[Frequencies]]:
        """Draws, as many at once as fit in memory: plain and, if that differs, with the prior."""
        largest = max([self.cells, *(0 if sample.grouped else len(sample) for sample in self.samples.values()), 1])
        step = max(1, MOST_CELLS // largest)
        for start in range(0, draws, step):
            size = min(step, draws - start)
            multipliers = {source: sample.multipliers(generator, size) for source, sample in self.samples.items()}
            yield [Frequencies(self.samples, multipliers, prior) for prior in [None, generator][: 1 + self.has_unseen]]

    def resample(self, value: Callable[[Frequencies], Span], generator: np.random.Generator, draws: int) -> np.ndarray:
        """Draws of a value: rows for its lower and upper end, and two more if the prior makes a difference."""
        columns = []
        for batch in self.batches(generator, draws):
            spans = list(map(value, batch))
            size = batch[0].draws if self.samples else draws
            columns.append([np.broadcast_to(end, size) for span in spans for end in (span.low, span.high)])
        return np.concatenate(columns, axis=1)
