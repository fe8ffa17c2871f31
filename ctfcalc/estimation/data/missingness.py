"""What a table's gaps may depend on, if they are at random (Rubin 1976; Robins, Rotnitzky & Zhao 1995)."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.table import Table, folded
from ctfcalc.graphs.graph import Graph, edge
from ctfcalc.terms.phrase import abridged

# A column is seen earlier than one with more gaps if few rows have just the later one. Those rows are given up.
OF_ITS_GAPS, OF_THE_LATER_GAPS = 0.25, 0.1
UNLIKELY = 1e-3  # that chance alone blanks all the rows with some value
MOST_NAMED = 6
WITHOUT_STAND_INS = (
    "Fill in the cells whose value is known, as after an event; ask about the subgroup in which it was recorded; "
    "or use only the complete rows with --gaps drop."
)


class Indicator(NamedTuple):
    """Says where some columns, which have their gaps in the same rows, are seen."""

    name: str
    variables: tuple[str, ...]
    seen: np.ndarray
    earlier: tuple[str, ...] = ()  # the columns with gaps that it may depend on, as dropout does on earlier visits


@dataclass(frozen=True, eq=False)
class Missingness:
    """Each indicator is caused by the `complete` columns, the indicators before it, and its `earlier` columns."""

    complete: tuple[str, ...]
    indicators: tuple[Indicator, ...]

    @property
    def flags(self) -> dict[str, str]:
        """Each variable with gaps, and its indicator."""
        return {name: each.name for each in self.indicators for name in each.variables}

    def by_design(self, table: Table) -> str:
        """In words, a column that is never seen at some value of another, as when follow-up ends at the event."""
        cases = np.ones(table.rows) if table.counts is None else table.counts
        for each in self.indicators:
            share = cases @ ~each.seen / table.size
            for column in (table[name] for name in (*self.complete, *each.earlier) if table[name].is_categorical):
                every, seen = (np.bincount(column.codes + 1, own)[1:] for own in (cases, cases * each.seen))
                for code in np.flatnonzero((seen == 0) & (share**every < UNLIKELY)):
                    return f"{each.variables[0]} is never seen where {column.name}={column.values[code]}"
        return ""

    def among(self, variables: Collection[str]) -> Missingness:
        """The mechanism of these variables' gaps, if the other columns were complete."""
        kept = tuple(each for each in self.indicators if all(name in variables for name in each.variables))
        others = (name for name, flag in self.flags.items() if all(each.name != flag for each in kept))
        return Missingness((*self.complete, *others), kept)

    def added_to(self, graph: Graph) -> Graph:
        edges = [
            edge(cause, "->", each.name)
            for place, each in enumerate(self.indicators)
            for cause in (*self.complete, *each.earlier, *(other.name for other in self.indicators[:place]))
        ]
        variables = (*graph.variables, *(each.name for each in self.indicators))
        return replace(
            graph, variables=variables, edges=(*graph.edges, *edges), missing={**graph.missing, **self.flags}
        )

    @property
    def proviso(self) -> str:
        return f"the gaps in {abridged(list(self.flags), MOST_NAMED)} are at random"

    @property
    def note(self) -> str:
        causes = [f"on {abridged(self.complete, MOST_NAMED)}"] * bool(self.complete)
        causes += ["on the other gaps"] * (len(self.indicators) > 1)
        if earlier := list(dict.fromkeys(name for each in self.indicators for name in each.earlier)):
            causes.append(f"for dropout, on the earlier {abridged(earlier, MOST_NAMED)}")
        said = f"may depend {'; '.join(causes)}; but on nothing else" if causes else "depends on nothing"
        return (
            f"At random means that whether a cell is seen {said}. The data cannot test that. "
            'A graph with "missing" statements can say otherwise.'
        )


def mechanism_of(needed: Collection[str], others: Iterable[str], table: Table, order: Collection[str]) -> Missingness:
    """The mechanism of the `needed` columns' gaps. Of the `others`, one that cannot be read is left out.

    `order` has all the graph's variables, with causes first.
    """
    seen: dict[str, np.ndarray | None] = {}
    for name in filter({*needed, *others}.__contains__, order):
        with suppress(InputError):
            seen[name] = ~table[name].missing if table[name].has_missing else None
    groups: dict[bytes, Indicator] = {}
    taken = set(map(folded, order))
    for name, mask in seen.items():
        if mask is not None:
            known = groups.get(key := np.packbits(mask).tobytes()) or Indicator(_flag(name, taken), (), mask)
            groups[key] = known._replace(variables=(*known.variables, name))
    ranked = sorted(groups.values(), key=lambda each: -np.count_nonzero(each.seen))
    kept: list[Indicator] = []
    wanted = set(needed)
    while ranked:
        if not wanted.isdisjoint((last := ranked.pop()).variables):
            kept.append(last._replace(earlier=tuple(_earlier(last, ranked))))
            wanted.update(kept[-1].earlier)
    return Missingness(tuple(name for name, mask in seen.items() if mask is None), tuple(reversed(kept)))


def _flag(name: str, taken: set[str]) -> str:
    flag = f"R{name}" if len(name) <= 2 else f"R_{name}"
    while folded(flag) in taken:
        flag += "_"
    taken.add(folded(flag))
    return flag


def _earlier(later: Indicator, others: Iterable[Indicator]) -> Iterator[str]:
    for each in others:
        gaps, lost = np.count_nonzero(~each.seen), np.count_nonzero(later.seen & ~each.seen)
        if lost <= OF_ITS_GAPS * gaps or gaps <= OF_THE_LATER_GAPS * np.count_nonzero(~later.seen):
            yield from each.variables
