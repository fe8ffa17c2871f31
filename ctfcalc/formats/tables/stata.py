"""Stata's .dta files: numbers that may have value labels, and 27 kinds of missing cell."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from functools import cache
from string import ascii_lowercase

import numpy as np
import pandas as pd

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.cells import Cells, RawTable
from ctfcalc.formats.tables.columns import (
    DOUBTFUL_MARK,
    ColumnOptions,
    ask_if_missing,
    is_number,
    number_column,
    text_of,
)
from ctfcalc.formats.tables.frames import pandas_cells
from ctfcalc.formats.tables.table import Column
from ctfcalc.terms.values import normal_value

MARKS = (".", *(f".{letter}" for letter in ascii_lowercase))
# As in Stata, a missing cell is a number above all others. The file's labels know it by its code as a long integer.
MISSING = {mark: 2.0**1023 * (1 + rank / 4096) for rank, mark in enumerate(MARKS)}
LABELLED_AS = {2147483621 + rank: MISSING[mark] for rank, mark in enumerate(MARKS)}
NO_ANSWER = re.compile(r"\b(missing|refus|don.?t know|do not know|unknown|no answer|not (appl|asked|stated))", re.I)


def stata_sheet(content: bytes) -> RawTable:
    with warnings.catch_warnings(), pd.io.stata.StataReader(io.BytesIO(content)) as reader:
        warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
        frame = reader.read(convert_categoricals=False, convert_missing=True)
        label_sets = reader.value_labels()
        labels = [label_sets.get(name, {}) for name in reader._lbllist]  # pandas has no public way from column to set

    @cache
    def cells(index: int) -> Cells:
        column = frame.iloc[:, index]
        if column.dtype != object or isinstance(column.iloc[0], str):
            return pandas_cells(column)
        return np.array([cell if isinstance(cell, int | float) else MISSING[str(cell)] for cell in column.tolist()])

    def column(index: int, numbers: np.ndarray, reading: ColumnOptions) -> Column:
        named = {LABELLED_AS.get(int(code), float(code)): text_of(text) for code, text in labels[index].items()}
        return labelled_column(_as_typed(numbers), {code: text for code, text in named.items() if text}, reading)

    return RawTable(list(frame.columns), len(frame), cells, number_column=column)


def labelled_column(numbers: np.ndarray, labels: Mapping[float, str], reading: ColumnOptions) -> Column:
    """Categories in the order of their codes if every value has a label, and otherwise the numbers."""
    marks = {code: mark for mark, code in MISSING.items()}
    present = np.unique(numbers).tolist() if labels or numbers.max() >= np.float64(MISSING["."]) else []

    def is_named(code: float, given: frozenset[str]) -> bool:
        return not given.isdisjoint([marks.get(code) or normal_value(code), labels.get(code)])

    def shown(code: float) -> str:
        return (marks.get(code) or normal_value(code)) + (f" ({labels[code]})" if code in labels else "")

    absent = [code for code in present if code in marks and not is_named(code, reading.not_missing)]
    notes = []
    if extended := [shown(code) for code in absent if marks[code] != "."]:
        notes.append(f"In the column {reading.name}, {' and '.join(extended)} was read as a missing cell.")
    absent += [code for code in present if is_named(code, reading.missing)]
    values = [code for code in present if code not in absent]
    column = number_column(np.where(np.isin(numbers, absent), np.nan, numbers) if absent else numbers, reading)
    has_marks = any(code in marks for code in values)
    is_labelled = bool(values) and all(code in labels for code in values)
    for code in (code for code in values if code in labels and not is_named(code, reading.not_missing)):
        if DOUBTFUL_MARK.fullmatch(labels[code]) or NO_ANSWER.search(labels[code]):
            where = reading.place(int(np.argmax(numbers == code)))
            cause = f"the column {reading.name} has {shown(code)} in {where}, which may mark a missing cell"
            raise InputError(cause, ask_if_missing([f"{reading.name}={normal_value(code)}"]))
    if not has_marks and (not is_labelled or reading.categorical is False):
        if unused := [shown(code) for code in values if code in labels]:
            notes.append(f"The column {reading.name} was read as numbers, such as {', '.join(unused[:3])}.")
        column.notes = tuple(notes)
        return column
    if reading.categorical is False:
        raise InputError(f"the column {reading.name} has a missing cell that is kept, so it holds no numbers")
    names = [labels.get(code) or marks.get(code) or normal_value(code) for code in values]
    times = Counter(map(normal_value, names))
    names = [name if times[normal_value(name)] == 1 else shown(code) for code, name in zip(values, names, strict=True)]
    categories = Column(reading.name, column.codes, tuple(names))
    if not has_marks and not any(map(is_number, names)):
        categories.stored = column
        examples = ", ".join(map(shown, values[:3])) + ", ..." * (len(values) > 3)
        notes.append(f"Where numbers are needed, the column {reading.name} has its codes: {examples}.")
    categories.notes = tuple(notes)
    return categories


def _as_typed(numbers: np.ndarray) -> np.ndarray:
    """0.1 for 0.10000000149, since Stata keeps numbers in single precision unless told otherwise."""
    if numbers.dtype.kind != "f" or not (fractional := numbers % 1 > 0).any():
        return numbers
    distinct, places = np.unique(numbers[fractional], return_inverse=True)
    numbers = numbers.astype(np.float64)
    if (distinct.astype(np.float32) == distinct).all():
        numbers[fractional] = distinct.astype(np.float32).astype(str).astype(np.float64)[places]
    return numbers
