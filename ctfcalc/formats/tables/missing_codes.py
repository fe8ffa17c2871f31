"""Numbers that stand for a missing cell, such as -99, 999, or 9 among answers from 1 to 5.

A number is taken for a code if it is spelled like one and also stands apart from the rest of its column. So an age of
99 beside 97 and 95 is an age. Nothing is dropped on that evidence: the user is asked.
"""

import re
from collections.abc import Callable, Collection
from itertools import takewhile

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.columns import ask_if_missing, is_number
from ctfcalc.formats.tables.table import MOST_CATEGORIES, Column
from ctfcalc.terms.values import normal_value

CODE = re.compile(r"-[1-9]|[789]|-?(9+[5-9]|9{2,}\.9+|7{2,}|8{2,}|6{3,})|-999\.25|-32768")
SURE_CODE = re.compile(r"-?9{2,}(\.9+)?|-999\.25|-32768")  # a single cell is enough
PILE = 3  # cases of any other code
FAR = 2  # times the range of the other values
STEPS = 5  # times the usual step between the nearest values
SMALLEST_CAP = 9990  # amounts are often capped at 9999 or 99999, so from here on a code must be far
INNER_CODES = (-99, -999, -9999, -99999)  # sought among the other values too; 99 and 999 are common prices


def may_hold_codes(numbers: np.ndarray) -> bool:
    """A quick test of a column, or of a matrix of columns, that most pass."""
    lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    ends = np.unique([lowest, highest])
    if any(map(_is_code, ends[(ends % 1 == 0) | (np.abs(ends) > 99)])):
        return True
    return any((lowest < code).any() and (numbers == code).any() for code in INNER_CODES)


def refuse_codes(column: Column, counts: np.ndarray | None, real: Collection[str], place: Callable[[int], str]) -> None:
    """`real` holds the values that the user vouches for."""
    stored = column.stored or column
    if stored.is_numeric and not may_hold_codes(stored.cells):
        return
    seen = ~stored.missing
    cases = np.bincount(stored.codes[seen], None if counts is None else counts[seen])
    suspects = _among_numbers(stored.levels, cases, stored.cells.dtype) if stored.is_numeric else _among_words(stored)
    marks = {}
    for index in suspects:
        row = int(np.argmax(stored.codes == index))
        mark = normal_value(stored.cells[row]) if stored.is_numeric else stored.labels[index]
        if not {normal_value(mark), column.values[column.codes[row]]} & set(map(normal_value, real)):
            marks[mark] = row
    if marks:
        mark, row = next(iter(marks.items()))
        label = f" ({column.labels[column.codes[row]]})" if column.stored else ""
        cause = f"the column {column.name} has {mark}{label} in {place(row)}, which may be a code for a missing cell"
        raise InputError(cause, ask_if_missing([f"{column.name}={mark}" for mark in marks]))


def _is_code(number: object, pattern: re.Pattern[str] = CODE) -> bool:
    return pattern.fullmatch(normal_value(number)) is not None


def _among_words(column: Column) -> list[int]:
    """Such as -99 beside yes and no."""
    numbers = [index for index, value in enumerate(column.values) if is_number(value)]
    is_code = (_is_code(column.values[index]) and not 0 < float(column.values[index]) < 10 for index in numbers)
    return numbers if all(is_code) and 2 <= column.size - len(numbers) <= 2 * MOST_CATEGORIES else []


def _among_numbers(levels: np.ndarray, cases: np.ndarray, precision: np.dtype) -> list[int]:
    """The indexes of the codes among a column's distinct values, which are in order."""
    spelled = levels.astype(precision)  # 99.9 in single precision is spelled 99.9
    size = len(levels)
    low = list(takewhile(lambda index: levels[index] < 0 and _is_code(spelled[index]), range(size)))
    high = list(takewhile(lambda index: levels[index] > 0 and _is_code(spelled[index]), reversed(range(size))))
    if len(low) + len(high) == size:
        return []
    found = []
    # An end may hold several codes, as 97, 98 and 99, and real values that look like codes before them.
    for end, others in ((low, range(size - len(high))), (high, range(size - 1, len(low) - 1, -1))):
        for length in range(len(end), 0, -1):
            codes, rest = end[:length], levels[np.asarray(others[length:])]
            if _stand_apart(spelled[codes], cases[codes].sum(), rest):
                found += codes
                break
    for index in np.flatnonzero(np.isin(levels, INNER_CODES)).tolist():
        around = np.r_[cases[max(index - 10, 0) : index], cases[index + 1 : index + 11]]
        if index not in found and size > MOST_CATEGORIES and cases[index] >= 5 * around.max() + PILE:
            found.append(index)
    return sorted(found)


def _stand_apart(codes: np.ndarray, cases: float, rest: np.ndarray) -> bool:
    """`codes` run from one end of the column's values inwards, and `rest` goes on from there."""
    inner = float(codes[-1])
    gap, steps = abs(inner - rest[0]), np.abs(np.diff(rest))
    is_quantity, is_scale = len(rest) > MOST_CATEGORIES, len(rest) > 1 and bool((steps == 1).all())
    if cases < PILE and not any(_is_code(code, SURE_CODE) for code in codes):
        return False
    if inner >= 10 or inner <= -10:
        is_pile = cases >= PILE and is_quantity and gap >= STEPS * np.median(steps[:5]) and inner < SMALLEST_CAP
        spread = max(np.ptp(rest) or abs(rest[0]), 1)  # a single value shows only its size
        return bool(gap > FAR * spread or is_pile or inner < 0 <= rest[0])
    if inner > 0:  # 9 beside a short scale; 7 alone may be a day, and 8 a dose
        return is_scale and gap >= 3 and 9 in codes
    is_symmetric = -codes[0] == rest[-1]  # as the contrasts -2, -1, 1, 2
    is_measured = is_quantity and (len(rest) > 3 * MOST_CATEGORIES or bool((rest % 1).any()))
    has_gap = gap >= 2 and (is_scale or is_quantity) and (rest[0] >= 0 or gap >= STEPS * steps.max())
    return bool(not is_symmetric and (has_gap or (is_measured and rest[0] >= 0 and len(codes) <= 3)))
