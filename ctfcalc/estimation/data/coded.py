"""The tables of all available distributions, with one coding of each variable's values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.estimation.data.binning import Bins, binned
from ctfcalc.estimation.data.missingness import WITHOUT_STAND_INS, Missingness, mechanism_of
from ctfcalc.estimation.data.samples import Sample, Scale, constants_in, sample_of
from ctfcalc.formats.tables.table import Column, Table
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.names import is_number
from ctfcalc.terms.values import normal_value

FEW_NUMBERS = 20  # different ones in a column
MOST_LISTED = 8
NEVER_DISCRETE = 1000
LEAST_REPEATS, LEAST_REPEATS_OF_WHOLE = 20, 5  # between those two, a discrete column's average cases for each number


class Data:
    """A column is read only when a query needs it."""

    def __init__(
        self,
        tables: Mapping[Distribution, Table],
        declared: Mapping[str, tuple[str, ...]],
        bins: Mapping[str, Bins],
        seed: int,
        numeric: Collection[str] = (),
        cluster: str | None = None,
        at_random: Sequence[str] = (),
        reweigh: Callable[[Distribution, Sample, Mapping[str, Scale], frozenset[str]], Sample] | None = None,
    ) -> None:
        """In the columns that are to be `numeric`, or are so elsewhere, True and False count as 1 and 0.

        If gaps are `at_random`, that lists the variables with causes first, and `reweigh` makes the complete rows
        of a sample stand for all.
        """
        self.reweigh = reweigh
        self.at_random = at_random
        self.tables, self.declared, self.seed, self.numeric = tables, declared, seed, numeric
        self.available = Available(tuple(tables))
        self.binned = {
            variable: binned(self._columns_as_read(variable), self._masses(variable), how)
            for variable, how in bins.items()
        }
        self.cluster, self._clusters = cluster, self._clusters_in(cluster) if cluster else {}
        self._samples: dict[object, Sample] = {}
        self._constants: dict[str, str] = {}
        self.scale, self.columns = cache(self._scale), cache(self._columns)
        for source, table in tables.items():
            table.select(source.held | source.at(()).given | (source.variables or frozenset()))

    def with_tables(self, tables: Mapping[Distribution, Table], declared: Mapping[str, tuple[str, ...]]) -> Data:
        """Other tables, read in the same way and cut at the same points, with more `declared` domains."""
        known = {name for name in self.binned if any(name in table for table in tables.values())}
        cuts = {name: self.binned[name].cuts for name in known}
        cluster = self.cluster if any(self.cluster in table for table in tables.values() if self.cluster) else None
        other = Data(
            tables, {**self.declared, **declared}, cuts, self.seed, self.numeric, cluster, self.at_random, self.reweigh
        )
        other._constants = self._constants
        return other

    def _clusters_in(self, name: str) -> dict[Distribution, np.ndarray]:
        """A number for each row's cluster, in the tables that have the column. A label means the same in all."""
        columns = {source: table[name] for source, table in self.tables.items() if name in table}
        if not columns:
            names = [name for table in self.tables.values() for name in table.names]
            raise InputError(f"there is no column {name} to take the clusters from", suggestion(name, names))
        if any(column.has_missing for column in columns.values()):
            raise InputError(f"the column {name} has gaps, so some rows are in no cluster", "Fill them in.")
        labels = Scale(tuple(dict.fromkeys(value for column in columns.values() for value in column.values)))
        return {source: _cells(column, labels) for source, column in columns.items()}

    def sources_of(self, variable: str) -> list[Distribution]:
        return [source for source in self.tables if self.holds(source, [variable])]

    def holds(self, source: Distribution, variables: Iterable[str]) -> bool:
        """Whether the distribution speaks of the variables, and its table has their columns."""
        named = None if source.variables is None else source.variables | source.held | source.given
        return all(name in self.tables[source] and (named is None or name in named) for name in variables)

    def as_recorded(self, measured: Collection[str]) -> Available:
        """The distributions, each over just the variables that its table has."""
        recorded = []
        for source in self.tables:
            present = frozenset(name for name in measured if self.holds(source, [name])) - source.held - source.given
            if present:
                recorded.append(source if self.holds(source, measured) else replace(source, variables=present))
        return Available(tuple(recorded))

    def table_for(self, source: Distribution) -> Distribution:
        """The key in `tables` of a distribution, also of one from `as_recorded`."""
        return source if source in self.tables else replace(source, variables=None)

    def _columns_as_read(self, variable: str) -> dict[Distribution, Column]:
        if sources := self.sources_of(variable):
            return {source: self.tables[source][variable] for source in sources}
        table = next(iter(self.tables.values()))
        raise InputError(
            f"the table has no column {variable}" if len(self.tables) == 1 else f"no table has a column {variable}",
            f"{suggestion(variable, [name for each in self.tables.values() for name in each.names])} "
            f'Rename a column with --column "OLD={variable}", or say that it was not measured with --latent.',
            source=table.source if len(self.tables) == 1 else "",
        )

    def _masses(self, variable: str) -> list[np.ndarray | None]:
        return [self.tables[source].counts for source in self.sources_of(variable)]

    def _columns(self, variable: str) -> Mapping[Distribution, Column]:
        columns = self.binned[variable].columns if variable in self.binned else self._columns_as_read(variable)
        beside_numbers = "1" in self.declared.get(variable, ()) or any(each.is_numeric for each in columns.values())
        if variable in self.numeric or beside_numbers:
            return {source: _truth_as_numbers(column) for source, column in columns.items()}
        return columns

    def is_numeric(self, variable: str) -> bool:
        return all(column.is_numeric for column in self.columns(variable).values())

    def is_categorical(self, variable: str) -> bool:
        """Whether a regression gives each value a coefficient of its own."""
        return not self.is_numeric(variable) or all(each.is_categorical for each in self.columns(variable).values())

    def is_quantity(self, variable: str) -> bool:
        """Whether a regression should draw a line through the variable's values, even where the query names some."""
        return self.is_continuous(variable) or not (
            self.is_categorical(variable) or len(self.scale(variable)) <= FEW_NUMBERS
        )

    def is_continuous(self, variable: str) -> bool:
        """Whether the variable's numbers repeat too seldom to be counted."""
        if variable in self.declared or self.is_categorical(variable):
            return False
        source, column = max(self.columns(variable).items(), key=lambda item: self.tables[item[0]].size)
        if len(np.unique(column.numbers[: 2 * NEVER_DISCRETE])) > NEVER_DISCRETE + 1:  # spares the sorting of it all
            return True
        repeats, is_whole = self.tables[source].size / max(column.size, 1), not (column.levels % 1).any()
        if column.size <= FEW_NUMBERS:
            return repeats < 2 and not is_whole
        return column.size > NEVER_DISCRETE or repeats < (LEAST_REPEATS_OF_WHOLE if is_whole else LEAST_REPEATS)

    def require_discrete(self, variables: Iterable[str], reason: str, ways: Sequence[str] = ()) -> None:
        if continuous := sorted(filter(self.is_continuous, variables)):
            first = continuous[0]
            cutting = f'cut it into bins with --bins "{first}=4" or --cuts'
            fix = "; or ".join([*ways, cutting, f'count each value as a category with --type "{first}=category"'])
            subject = f"column {first} is" if len(continuous) == 1 else f"columns {', '.join(continuous)} are"
            raise InputError(f"the {subject} continuous, and {reason}", f"{fix[0].upper()}{fix[1:]}.")

    def _scale(self, variable: str) -> Scale:
        """The declared values, or else those that any table has."""
        columns = self.columns(variable).values()
        found = list(dict.fromkeys(value for column in columns for value in column.values))
        if not found:
            raise InputError(f"every cell of the column {variable} is missing")
        if variable not in self.declared:
            _require_one_spelling(variable, self.columns(variable))
        values = self.declared.get(variable) or (sorted(found, key=float) if self.is_numeric(variable) else found)
        for stray in (value for value in found if variable in self.declared and value not in values):
            raise InputError(
                f"the column {variable} has the value {stray}, which is outside its declared domain: "
                + ", ".join(values[:MOST_LISTED])
                + ", ..." * (len(values) > MOST_LISTED),
                "Spell the values as the graph's file or --domain does, list the table's own with "
                f'--domain "{variable}=...", or mark this one as missing with --missing {stray}.',
            )
        return Scale(tuple(values))

    def commonest(self, variable: str) -> str:
        """The variable's most frequent value in the first table that has it."""
        scale = self.scale(variable)
        return scale.values[self.totals(self.sources_of(variable)[0], [variable]).argmax()]

    def extent(self, variable: str) -> Scale:
        """The least and the greatest value of a numeric variable, as the scale on which its mean is kept."""
        if variable in self.binned:
            raise InputError(
                f"{variable} is cut into bins, so its mean would be that of the bins' numbers",
                f"Leave {variable} uncut, or ask for the probability of one bin.",
            )
        ends = [float(value) for value in self.declared.get(variable, ()) if is_number(value)]
        for column in self.columns(variable).values():
            if not column.missing.all():
                ends += [np.nanmin(column.numbers), np.nanmax(column.numbers)]
        if not ends:
            raise InputError(f"every cell of the column {variable} is missing")
        return Scale(tuple(dict.fromkeys(map(normal_value, (min(ends), max(ends))))), averaged=True)

    def scales(self, variables: Iterable[str], averaged: Collection[str] = ()) -> dict[str, Scale]:
        return {name: self.extent(name) if name in averaged else self.scale(name) for name in sorted(variables)}

    def sample(self, source: Distribution, scales: Mapping[str, Scale]) -> Sample:
        """The table's rows with these variables: their codes or, for those that are averaged, numbers.

        A row with a gap stays if the gap's indicator is among the variables. Else its weight goes to rows like it,
        or, if gaps are not `at_random`, it is dropped.
        """
        key = (source, *scales.items())
        if key not in self._samples:
            sample = self.whole_sample(source, scales)
            if sample.mechanism:
                assert self.reweigh
                sample = self.reweigh(source, sample, scales, self.discrete(sample.scales))
            self._samples[key] = sample
        return self._samples[key]

    def whole_sample(self, source: Distribution, scales: Mapping[str, Scale]) -> Sample:
        """With gaps at random, all the rows, and the gaps' indicators and causes beside these variables."""
        if mechanism := self.mechanism(source, scales):
            if blank := mechanism.by_design(self.tables[self.table_for(source)]):
                raise InputError(f"{blank}, so no complete row can stand in for those cases", WITHOUT_STAND_INS)
            causes = {*mechanism.complete, *mechanism.flags}
            scales = {**self.scales(causes, [name for name in causes if not self.is_categorical(name)]), **scales}
        return self._rows(source, scales, mechanism)

    def totals(self, source: Distribution, variables: Collection[str]) -> np.ndarray:
        """The mass at each combination of the variables' values, in the rows that show them."""
        return self._rows(source, self.scales(variables), None).totals(tuple(sorted(variables)))

    def _rows(self, source: Distribution, scales: Mapping[str, Scale], mechanism: Missingness | None) -> Sample:
        key = self.table_for(source)
        table = self.tables[key].select(scales)
        cells = {name: _cells(self.columns(name)[key], scale) for name, scale in scales.items()}
        flags = {name: flag for name, flag in source.gaps if name in scales and flag in scales}
        if mechanism:
            flags |= mechanism.flags
            cells |= {each.name: each.seen.astype(np.intp) for each in mechanism.indicators}
            scales = {**scales, **{each.name: Scale(("0", "1")) for each in mechanism.indicators}}
        sample = replace(
            sample_of(table, cells, scales, self.seed, self._clusters.get(key), flags), mechanism=mechanism
        )
        self._constants |= constants_in([sample])
        return sample

    def mechanism(self, source: Distribution, variables: Iterable[str]) -> Missingness | None:
        """What the gaps in these columns may depend on, if they have any that are taken to be at random."""
        key, stated = self.table_for(source), {*dict(source.gaps), *dict(source.fixed)}
        table = self.tables[key]
        if not (self.at_random and (gaps := [v for v in variables if v not in stated and table[v].has_missing])):
            return None
        others = (name for name in self.at_random if name not in stated and self.holds(key, [name]))
        return mechanism_of(gaps, others, table, self.at_random)

    def discrete(self, variables: Iterable[str]) -> frozenset[str]:
        """Those that are not continuous. An indicator need have no column."""
        return frozenset(name for name in variables if not (self.sources_of(name) and self.is_continuous(name)))

    def notes(self) -> list[str]:
        """What was assumed in reading the columns that were used."""
        several = len(self.tables) > 1
        read = [
            f"{source}: {note}" if several else note for source, table in self.tables.items() for note in table.notes
        ]
        read += [
            f"{name} is always {value} in the data, and is taken to have no other value. --domain declares more."
            for name, value in self._constants.items()
            if (name, value) not in self.available.values
        ]
        return [*read, *(bins.description for bins in self.binned.values())]


def has_gaps(table: Table, name: str) -> bool:
    """A column that cannot be read counts too, since it is as little use as one with gaps."""
    with suppress(InputError):
        return table[name].has_missing
    return True


def _require_one_spelling(variable: str, tables: Mapping[Distribution, Column]) -> None:
    """Refuse text that shares no value with another table's column, or differs from it only in letter case."""
    columns = tables.values()
    own = [set(column.values) for column in columns]
    values = set.union(*own)
    is_apart = not all(column.is_numeric for column in columns) and not set.intersection(*filter(None, own))
    is_apart &= not any(variable in dict(source.fixed) for source in tables)
    if is_apart or (values not in own and len(set(map(str.casefold, values))) < len(values)):
        spellings = " and as ".join(", ".join(column.labels[:3]) for column in columns)
        raise InputError(
            f"the tables spell {variable} as {spellings}",
            "Spell its values alike in all of them, or list them all with --domain.",
        )


def _truth_as_numbers(column: Column) -> Column:
    """True and False as 1 and 0, and Stata's labels as their codes."""
    if column.stored:
        return column.stored
    if column.is_numeric or column.size > 2 or not {"false", "true"}.issuperset(map(str.lower, column.labels)):
        return column
    numbers = np.array([*(label.lower() == "true" for label in column.labels), np.nan])
    return Column(column.name, numbers[column.codes])


def _cells(column: Column, scale: Scale) -> np.ndarray:
    if scale.averaged:
        return column.numbers
    if column.values == scale.values:
        return column.codes
    return np.array([*map(scale.code, column.values), -1])[column.codes]
