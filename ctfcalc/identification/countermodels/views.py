"""The available data as tables that a model can fill in. Two models that agree on the tables agree on the data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.models.discrete import Model
from ctfcalc.models.joint import joint
from ctfcalc.models.tables import require_room
from ctfcalc.models.unrolling import Unrolling
from ctfcalc.terms.available import SEEN, Available, Distribution
from ctfcalc.terms.events import Event, Pair, world_of
from ctfcalc.terms.populations import place_of

SUBSET_COST = 2**14  # of a distribution, in table entries, when a district's subsets are counted


class DataView(NamedTuple):
    """A distribution of the `outcomes` for all values of the `conditions`. An axis is labelled with its variable."""

    unrolling: Unrolling
    conditions: tuple[str, ...]
    outcomes: tuple[str, ...]
    is_partial: bool  # unless it is a whole c-factor
    gaps: tuple[tuple[int, int, int], ...]  # the axes of a variable and its indicator, and the place of `SEEN`

    @property
    def labels(self) -> tuple[str, ...]:
        return self.conditions + self.outcomes

    def as_seen(self, entries: np.ndarray) -> np.ndarray:
        """A table whose first axes are the `labels`, with all values that a gap hides counted as the first."""
        for variable, indicator, seen in self.gaps:
            entries = entries.copy()
            for value, part in enumerate(np.moveaxis(entries, (indicator, variable), (0, 1))):
                if value != seen:
                    part[0], part[1:] = part.sum(0), 0
        return entries

    def table(self, model: Model) -> tuple[np.ndarray, Any]:
        """The probabilities' numerators, with a row for each value of the conditions, and the rows' denominators."""
        counts, total = joint(model, self.unrolling, self.labels)
        entries = self.as_seen(counts.along(self.labels).astype(object))
        rows = entries.reshape(math.prod(entries.shape[: len(self.conditions)]), -1)
        return rows, rows.sum(1, keepdims=True) if self.is_partial else total


def data_values(available: Available) -> set[Pair]:
    """The values that the data singles out, and that every model's domains must hold."""
    return {(flag, SEEN) for source in available.distributions for _, flag in source.gaps} | available.values


def view_of(model: Model, shown: Collection[str], source: Distribution) -> DataView:
    """The distribution of the `shown` variables under the source's settings, and given those that it gives.

    A variable whose indicator is no outcome counts as seen, and so does an indicator. That only adds to the data.
    """
    fixed = {variable: model.index(variable, value) for variable, value in source.fixed if variable in model.domains}
    held = {name for name in source.held if name in model.domains}
    world = world_of(dict.fromkeys(held, "any"))
    events = [Event(variable, world, "any") for variable in sorted(shown)]
    unrolling = Unrolling(model.diagram, events, lambda variable, _: fixed.get(variable, variable))
    outcomes = sorted(set(shown) - source.given)
    conditions = sorted(held.union(shown).difference(outcomes, fixed))
    axis = {name: index for index, name in enumerate(outcomes, len(conditions))}
    flags = {flag for _, flag in source.gaps}
    gaps = [
        (axis[variable], axis[flag], model.index(flag, SEEN))
        for variable, flag in sorted(source.gaps)
        if variable in axis and flag in axis and variable not in flags
    ]
    return DataView(
        unrolling, tuple(conditions), tuple(outcomes), bool(source.fixed) or not source.is_whole, tuple(gaps)
    )


def _factors(diagram: Diagram, source: Distribution) -> Iterator[tuple[frozenset[str], Distribution]]:
    """A distribution over all variables as a product of c-factors (Tian & Pearl 2002): their members and settings.

    The districts that a condition or a gap touches stay together in one factor, which takes the condition and gaps.
    """
    free = set(diagram.variables) - source.held
    touched = diagram.ancestors(source.given & free, free)
    for variable, flag in source.gaps:
        if variable in free and flag in free:
            touched.update(free.intersection([variable, flag, *diagram.children[variable]]))
    together = diagram.district(touched, free)
    for members in filter(None, [together, *diagram.districts(free - together)]):
        held = diagram.parents_of(members)
        fixed = frozenset(pair for pair in source.fixed if pair[0] in held or pair[0] in members)
        gaps = frozenset(gap for gap in source.gaps if members.issuperset(gap))
        yield (
            frozenset(members),
            replace(source, held=frozenset(held), given=source.given & members, fixed=fixed, gaps=gaps),
        )


def views(model: Model, available: Available, changed: Collection[str]) -> list[DataView]:
    """Those tables of the available data that depend on the mechanism of a `changed` variable.

    The model may lack some variables. They are independent noise, so nothing is learned by seeing or setting them.
    """
    diagram, sources = model.diagram, list(available.distributions)
    target = place_of("", [root[1:] for root in diagram.roots]) if sources else ()  # with no source, every population
    for place in [target] * available.every_experiment + list(available.open_places):
        for district in diagram.districts(diagram.district(changed)):
            require_room([2 ** (len(district) - 1), SUBSET_COST])
            subsets = (itertools.combinations(sorted(district), n) for n in range(len(district)))
            sources += [Distribution(frozenset(held)).at(place) for held in itertools.chain(*subsets)]
    tables: list[tuple[frozenset[str], Distribution]] = []
    for source in sources:
        if source.variables is None:
            tables += _factors(diagram, source)
        elif shown := frozenset(name for name in source.variables | source.given if name in diagram):
            tables.append((shown - source.held, source))
    return [
        view_of(model, shown, source)
        for shown, source in dict.fromkeys(tables)
        if shown - source.given and not diagram.ancestors(shown, avoiding=source.held).isdisjoint(changed)
    ]
