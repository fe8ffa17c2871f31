"""What a column's cells mean: which are missing, which are numbers, and which labels are one category."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.cells import Cells, Coded
from ctfcalc.formats.tables.table import MOST_CATEGORIES, Column, folded
from ctfcalc.terms.values import normal_value

USUAL_MARKS = frozenset({"NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "\\N"})
DOUBTFUL_MARK = re.compile(r"[*?._–—-]+|\.[a-z]|#[A-Z/0]+[!?]|n\.? ?a\.?|n/a|null|nan|\(?missing\)?", re.IGNORECASE)
NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234 have two readings
DRESSED_NUMBER = re.compile(r"[('+-]*[$€£¥]? ?[+-]?\d[\d.,'’\s]*(%|[$€£¥]|-)?\)?")
PLAIN_NUMBERS = "Save the numbers plainly, as in 1234.5, with no unit and no mark between thousands."
UNCALCULATED = "#UNCALCULATED!"  # stands for a workbook's formula that was saved without its value
TYPES = {"category": True, "number": False}

Refuse = Callable[[int, str, str], InputError]  # of a label's index, its fault and a fix


@dataclass(frozen=True)
class ColumnOptions:
    """How to read the cells of one column."""

    name: str
    place: Callable[[int], str]
    missing: frozenset[str]
    not_missing: frozenset[str]
    decimal: str
    categorical: bool | None  # as the user declared it


def marks_for(name: str, marks: frozenset[str]) -> frozenset[str]:
    """The marks for every column, and those written NAME=MARK for this one."""
    prefix = re.compile(rf"{re.escape(name)} *= *", re.IGNORECASE)
    own = {mark[found.end() :] for mark in marks if (found := prefix.match(mark))}
    return marks | own | {normal_value(mark) for mark in marks | own}


def ask_if_missing(marks: Collection[str]) -> str:
    missing, real = (
        " ".join(f"{flag}={shell_quoted(mark)}" for mark in marks) for flag in ("--missing", "--not-missing")
    )
    return f"Give {missing} if so, or else {real}."


def shell_quoted(mark: str) -> str:
    """For a shell, and always in quotes, to show where the mark ends."""
    return shlex.quote(mark) if "'" in mark else f"'{mark}'"


def read_column(cells: Cells, reading: ColumnOptions) -> Column:
    if not isinstance(cells, Coded):
        return number_column(cells, reading)
    seen = np.bincount(cells.codes.astype(np.intp) + 1, minlength=len(cells.distinct) + 1)[1:].tolist()
    texts = [text_of(value) if count else "" for value, count in zip(cells.distinct, seen, strict=True)]
    notes = []
    if marks := sorted(USUAL_MARKS.intersection(texts) - reading.not_missing - reading.missing):
        notes.append(f"In the column {reading.name}, {' and '.join(marks)} was read as a missing cell.")
    absent = {"", *marks, *reading.missing}
    labels = {index: text for index, text in enumerate(texts) if text not in absent}
    if reading.missing:  # -99 also names -99.0
        labels = {index: text for index, text in labels.items() if normal_value(text) not in absent}

    def refuse(index: int, fault: str, fix: str) -> InputError:
        where = reading.place(int(np.argmax(cells.codes == index)))
        return InputError(f"the column {reading.name} has {labels[index]!r} in {where}, {fault}", fix)

    numbers = read_numbers(labels, reading.decimal, refuse)
    words = [index for index in labels if index not in numbers]
    if not words:
        lookup = np.full(len(texts) + 1, np.nan)
        lookup[list(numbers)] = list(numbers.values())
        return number_column(lookup[cells.codes], reading, tuple(notes))
    check_words(words, labels, seen, reading, refuse)
    names = merge_labels(labels, seen, reading, refuse)
    if merged := sorted({f"{labels[i]} was read as {name}" for i, name in names.items() if name != labels[i]}):
        notes.append(f"In the column {reading.name}, {'; '.join(merged[:3])}{'; ...' * (len(merged) > 3)}.")
    order = {name: rank for rank, name in enumerate(sorted(set(names.values())))}
    lookup = np.full(len(texts) + 1, -1, np.intp)
    lookup[list(names)] = [order[name] for name in names.values()]
    return Column(reading.name, lookup[cells.codes], tuple(order), notes=tuple(notes))


def text_of(value: Any) -> str:
    """The cell without padding, or nothing for a missing one."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", " ".join(value.split()))
    return "" if value is None or str(value) in ("nan", "NaN", "NaT", "<NA>") else str(value)


def read_numbers(labels: dict[int, str], decimal: str, refuse: Refuse) -> dict[int, float]:
    """The value of each label that is a number."""
    texts = {index: folded(text).replace("−", "-") for index, text in labels.items()}
    if decimal != ".":
        commas = {index: text for index, text in texts.items() if "," in text and is_number(text.replace(",", "."))}
        points = [index for index, text in texts.items() if "." in text and is_number(text)]
        if points and (commas or decimal):
            raise refuse(points[0], "though other numbers have a decimal comma", PLAIN_NUMBERS)
        if commas and not decimal and all(GROUPED.fullmatch(text) for text in commas.values()):
            raise refuse(next(iter(commas)), "where the comma may mark decimals or thousands", PLAIN_NUMBERS)
        texts |= {index: text.replace(",", ".") for index, text in commas.items()}
    return {index: float(text) for index, text in texts.items() if is_number(text)}


def is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None


def check_words(
    words: list[int], labels: dict[int, str], seen: list[int], reading: ColumnOptions, refuse: Refuse
) -> None:
    """Refuse text that is more likely a missing cell or a mistyped number than a category."""
    words = [index for index in words if labels[index] not in reading.not_missing]
    signs = any(set(labels[index]) == {"+"} for index in words)  # as in a test's result, + or -
    marks = [i for i in words if DOUBTFUL_MARK.fullmatch(labels[i]) and not (signs and set(labels[i]) == {"-"})]
    if marks and labels[marks[0]] == UNCALCULATED:
        raise refuse(marks[0], "a formula that was never calculated", "Open the workbook in a spreadsheet and save it.")
    if marks:
        raise refuse(marks[0], "which may mark a missing cell", ask_if_missing([labels[i] for i in marks[:5]]))
    if reading.categorical or not (words or reading.categorical is False):
        return
    declare = f"If the column holds categories, give --type '{reading.name}=category'."
    if len(labels) > MOST_CATEGORIES and all(DRESSED_NUMBER.fullmatch(labels[index]) for index in words):
        raise refuse(words[0], "which is not a plain number", f"{PLAIN_NUMBERS} {declare}")
    numbers = len(labels) - len(words)
    stray = numbers > max(MOST_CATEGORIES, len(words)) or (
        numbers > 1 and sum(seen[i] for i in words) == 1 < sum(seen) / 20
    )
    if reading.categorical is False or stray:
        index = words[0] if words else next(index for index in labels if labels[index] in reading.not_missing)
        raise refuse(index, "among numbers", f"Correct it, or give --missing='{labels[index]}'. {declare}")


def merge_labels(labels: dict[int, str], seen: list[int], reading: ColumnOptions, refuse: Refuse) -> dict[int, str]:
    """Each label's category: words that differ in case or in a final period take their commonest spelling.

    For codes, such as the genotypes AA and Aa, case may matter, so the user must say.
    """
    spellings: dict[str, str] = {}
    names = {}
    for index in sorted(labels, key=lambda index: (-seen[index], labels[index])):
        label = labels[index]
        key = normal_value(label) if reading.categorical else folded(normal_value(label)).removesuffix(".")
        names[index] = name = spellings.setdefault(key, label)
        if normal_value(name) != normal_value(label) and not (is_word(name) and is_word(label)):
            fix = f"Spell them alike, or give --type '{reading.name}=category' to keep them apart."
            raise refuse(index, f"and {name!r} elsewhere", fix)
    return names


def is_word(label: str) -> bool:
    usual_case = label in (label.lower(), label.upper(), label.title(), label.capitalize())
    return usual_case and (len(label) > 2 or label.lower() == "no")


def number_column(numbers: np.ndarray, reading: ColumnOptions, notes: tuple[str, ...] = ()) -> Column:
    if marks := [float(mark) for mark in reading.missing if is_number(mark)]:
        numbers = np.where(np.isin(numbers, np.array(marks, np.result_type(numbers, 0.0))), np.nan, numbers)
    if numbers.dtype.kind == "f" and (infinite := np.isinf(numbers)).any():
        row = int(infinite.argmax())
        raise InputError(
            f"the column {reading.name} has an infinite cell in {reading.place(row)}",
            f"Correct it, or give --missing={numbers[row]} to read such cells as missing.",
        )
    return Column(reading.name, numbers, categorical=reading.categorical, notes=notes)
