"""A data table, whatever it was read from. A column is converted and checked only when it is first used."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.terms.values import normal_value

MOST_CATEGORIES = 10  # more whole numbers than this are a quantity
GLANCE = 32  # cells that mostly settle a question before the whole column is read
WIDEST_RANGE = 1 << 16  # whole numbers this close together are coded by counting, not by sorting


def folded(text: str) -> str:
    """The text without differences of letter case and of Unicode form."""
    return unicodedata.normalize("NFKC", text).casefold()


class Column:
    """One variable's cells, as numbers, as coded categories, or both.

    Any column has `codes` and `labels`, but for a continuous one they cost a sort. Treat all arrays as read-only.
    """

    def __init__(
        self,
        name: str,
        cells: np.ndarray,
        labels: tuple[str, ...] | None = None,
        categorical: bool | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        """`cells` are finite numbers or NaN; with `labels` they are indexes into those, or -1."""
        self.name, self.notes = name, notes
        self.heading = name  # as the table spells it, which may be in another letter case
        self.stored: Column | None = None  # the numbers that a Stata file keeps behind these categories
        self.cells, self._labels, self._categorical = cells, labels, categorical

    @property
    def is_numeric(self) -> bool:
        """Whether the column has `numbers`. It may be categorical as well."""
        return self._labels is None

    @property
    def is_declared(self) -> bool:
        """Whether the user said if the cells are categories or quantities."""
        return self._categorical is not None

    @cached_property
    def is_categorical(self) -> bool:
        """Whether the cells are text or a few whole numbers, unless the user declared otherwise."""
        if self._categorical is not None:
            return self._categorical
        if not self.is_numeric:
            return True
        first = {cell for cell in self.cells[:GLANCE].tolist() if cell == cell}
        if len(first) > MOST_CATEGORIES or any(cell % 1 for cell in first):
            return False
        levels = self._coding[1]
        return len(levels) <= MOST_CATEGORIES and not (levels % 1).any()

    @cached_property
    def numbers(self) -> np.ndarray:
        """float64, with NaN for a missing cell."""
        if not self.is_numeric:
            raise InputError(
                f"the column {self.name} holds text, such as {', '.join(self.labels[:3])}, where numbers are needed",
                "Name one of its values, or code it as numbers.",
            )
        return self.cells.astype(np.float64, copy=False)

    @cached_property
    def missing(self) -> np.ndarray:
        """True for each missing cell."""
        return np.isnan(self.cells) if self.is_numeric else self.cells < 0

    @cached_property
    def has_missing(self) -> bool:
        return not (self.is_numeric and self.cells.dtype.kind != "f") and bool(self.missing.any())

    @cached_property
    def codes(self) -> np.ndarray:
        """Each cell's index in `labels`, or -1 if it is missing. The type is `intp`."""
        return self._coding[0] if self.is_numeric else self.cells.astype(np.intp, copy=False)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The values that occur, in order: text as the table spells it, and numbers in their shortest spelling."""
        return tuple(map(normal_value, self._coding[1].tolist())) if self._labels is None else self._labels

    @cached_property
    def values(self) -> tuple[str, ...]:
        """The labels as a query's values spell them."""
        return self.labels if self.is_numeric else tuple(map(normal_value, self.labels))

    @property
    def size(self) -> int:
        """How many different values occur."""
        return len(self._coding[1] if self._labels is None else self._labels)

    @property
    def levels(self) -> np.ndarray:
        """The number that each label stands for."""
        return self._coding[1].astype(np.float64) if self.is_numeric else self.numbers

    def code(self, value: object) -> int:
        """The index of a query's value in `labels`."""
        wanted = normal_value(value)
        if wanted not in self.values:
            raise InputError(f"the column {self.name} has no value {wanted}", suggestion(wanted, self.labels))
        return self.values.index(wanted)

    @cached_property
    def _coding(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.has_missing:
            return code_numbers(self.cells)
        codes = np.full(len(self.cells), -1, np.intp)
        codes[~self.missing], levels = code_numbers(self.cells[~self.missing])
        return codes, levels


def code_numbers(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each number's rank among the distinct ones, and those in order."""
    with np.errstate(invalid="ignore"):  # a float too large to cast fails the comparison below
        whole = numbers.astype(np.intp, order="C", copy=False)
    if len(whole) and (numbers.dtype.kind == "i" or np.array_equal(whole, numbers)):
        low = int(whole.min())
        if (span := int(whole.max()) - low) < WIDEST_RANGE:
            offsets = whole - low if low else whole
            present = np.bincount(offsets) > 0 if span > 1 else np.ones(span + 1, bool)
            return offsets if present.all() else (present.cumsum() - 1)[offsets], np.flatnonzero(present) + low
    levels, codes = np.unique(numbers, return_inverse=True)
    return codes, levels


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of equal length. Build one with `read_table`.

    `names` leaves out the columns of counts, weights and row numbers. No count or weight is zero: those rows are gone.
    """

    names: tuple[str, ...]
    rows: int
    load: Callable[[str], Column]  # refuses a name that the table lacks
    counts: np.ndarray | None = None  # int64: each row stands for that many
    weights: np.ndarray | None = None  # float64 sampling weights, which do not add to `size`
    source: str = ""  # the file's name, if there is one
    remarks: tuple[str, ...] = ()  # what was assumed about the table as a whole
    block: Callable[[tuple[str, ...]], np.ndarray | None] | None = None  # the columns at once, if all are plain numbers
    header: tuple[str, ...] = ()  # every column of the source, chosen or not
    vet: Callable[[Column, np.ndarray | None], None] | None = None  # refuses a variable's doubtful values, given counts
    _used: dict[str, Column] = field(default_factory=dict, init=False)
    _askers: dict[str, str] = field(default_factory=dict, init=False)  # the name by which each heading was found

    def __getitem__(self, name: str) -> Column:
        if name not in self._used:
            column = self.load(name)
            if (other := self._askers.setdefault(column.heading, name)) != name:
                cause = f"{other} and {name} both fit the one column {column.heading}"
                raise InputError(cause, "Give each variable a column with its exact name.", source=self.source)
            if self.vet:
                self.vet(column, self.counts)
            self._used[name] = column
        return self._used[name]

    def __contains__(self, name: str) -> bool:
        return name in self.names or sum(folded(name) == folded(each) for each in self.names) == 1

    def __repr__(self) -> str:
        return f"<Table of {self.rows} rows: {', '.join(self.names)}>"

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(self[name] for name in self.names)

    @property
    def size(self) -> int:
        """The sample's size: the sum of the counts, or else the number of rows."""
        return self.rows if self.counts is None else int(self.counts.sum())

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what was assumed in reading the table and the columns used so far. Show them to the user."""
        return (*self.remarks, *(note for column in self._used.values() for note in column.notes))

    def select(self, names: Iterable[str]) -> Table:
        """The table of these columns, which are checked now."""
        table = replace(self, names=tuple(dict.fromkeys(names)))
        _ = table.columns
        return table

    def matrix(self) -> np.ndarray:
        """All columns as float64, rows by columns, with NaN for a missing cell. It may share the source's memory."""
        whole = self.block(self.names) if self.block else None
        return np.array([column.numbers for column in self.columns]).T if whole is None else whole

    def complete(self) -> np.ndarray | None:
        """True for each row with no missing cell, or None if no cell is missing."""
        gaps = [column.missing for column in self.columns if column.has_missing]
        return ~np.logical_or.reduce(gaps) if gaps else None
