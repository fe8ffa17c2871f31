"""Numbers that stand for a missing cell, such as -99, 999, or 9 among answers from 1 to 5.

A number is taken for a code if it is spelled like one and stands apart from the rest of its column as chance would
rarely have it. So an age of 99 beside 97 and 95 is an age, and so is one beside a single 41. Nothing is dropped on that
evidence: the user is asked.
"""

import math
import re
from collections.abc import Callable, Collection
from itertools import takewhile

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.columns import ask_if_missing, is_number
from ctfcalc.formats.tables.table import MOST_CATEGORIES, Column
from ctfcalc.terms.values import normal_value

CODE = re.compile(
    r"-[1-9]|[789]|-?(9+[5-9]|9{2,}\.9+|7{2,}|8{2,}|6{3,})|-999\.25"
    r"|-?(3276[78]|65535|214748364[78]|340282\d{33}|99692\d{32})"  # the ends of number types, and NetCDF's filler
)
PILE = 3  # cases of a code that is not far from the other values
FAR = 2  # times the range of the other values
TAIL = 20  # the cases nearest to a code, which show how the column thins out
RARE_IN_TAIL = 1e-4  # chances below which the user is asked
RARE_ON_SCALE = 0.01
SMALLEST_CAP = 9990  # amounts are often capped at 9999 or 99999, so from here on a code must be far
CELLS_AT_ONCE = 1 << 15
WIDE = 1024  # cells in a row that numpy reduces at full speed
INNER_CODES = (-99, -999, -9999, -99999)  # sought among the other values too; 99 and 999 are common prices


def extremes(numbers: np.ndarray) -> np.ndarray:
    """Two rows: the least and the greatest number in each column of a matrix. It is read from memory once."""
    rows, width = numbers.shape
    side_by_side = WIDE // width
    if not (numbers.flags.c_contiguous and width > 1 and 1 < side_by_side <= rows // 8):
        return np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    whole = rows - rows % side_by_side
    wide, step = numbers[:whole].reshape(-1, side_by_side * width), CELLS_AT_ONCE // WIDE
    low, high = wide[0].copy(), wide[0].copy()
    for start in range(0, len(wide), step):
        np.fmin(low, np.fmin.reduce(wide[start : start + step]), out=low)
        np.fmax(high, np.fmax.reduce(wide[start : start + step]), out=high)
    left = np.concatenate([low.reshape(-1, width), high.reshape(-1, width), numbers[whole:]])
    return np.array([np.fmin.reduce(left), np.fmax.reduce(left)])


def may_hold_codes(numbers: np.ndarray) -> bool:
    """A quick test of a column, or of a matrix of columns, that most pass. An infinite cell fails it too."""
    numbers = numbers.reshape(len(numbers), -1)
    ends = extremes(numbers)
    for index, end in enumerate(ends.ravel().tolist()):
        if (end % 1 == 0 and not 0 <= end < 7) or abs(end) % 100 > 99:  # the pattern is slow, and fits no others
            if _is_code(ends.flat[index]):
                return True
        elif math.isinf(end):
            return True
    lowest = np.fmin.reduce(ends[0])
    return any(lowest < code and (numbers == code).any() for code in INNER_CODES)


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


def _is_code(number: object) -> bool:
    return CODE.fullmatch(normal_value(number)) is not None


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
            codes, rest = end[:length], np.asarray(others[length:])
            if _stand_apart(levels[codes], cases[codes].sum(), levels[rest], cases[rest]):
                found += codes
                break
    for index in np.flatnonzero(np.isin(levels, INNER_CODES)).tolist():
        around = np.r_[cases[max(index - 10, 0) : index], cases[index + 1 : index + 11]]
        if index not in found and size > MOST_CATEGORIES and cases[index] >= 5 * around.max() + PILE:
            found.append(index)
    return sorted(found)


def _stand_apart(codes: np.ndarray, cases: float, rest: np.ndarray, rest_cases: np.ndarray) -> bool:
    """`codes` run from one end of the column's values inwards, and `rest` goes on from there."""
    inner = float(codes[-1])
    gap, is_only_negative = abs(inner - rest[0]), inner < 0 <= rest[0]
    is_far = gap > FAR * max(np.ptp(rest) or abs(rest[0]), 1)  # a single value shows only its size
    is_quantity = len(rest) > MOST_CATEGORIES
    if is_only_negative and inner <= -10:
        return bool(cases >= PILE or is_far or codes[0] <= -99)
    if not (is_far or is_only_negative) and (cases < PILE or inner >= SMALLEST_CAP):
        return False
    if abs(inner) >= 10:
        spelled_so = 10 / abs(inner) if is_far else 1  # a stray value seldom looks like a code, but a cap does
        return (is_far or is_quantity) and spelled_so * _chance_of_gap(gap, cases, rest, rest_cases) < RARE_IN_TAIL
    if is_quantity:
        reach = abs(codes[0])  # a tail that crossed zero would not stop so soon
        stops = (reach / (reach + abs(rest[MOST_CATEGORIES] - rest[0]) / 3)) ** cases
        is_measured = len(rest) > 3 * MOST_CATEGORIES or bool((rest % 1).any())
        chance = _chance_of_gap(gap, cases, rest, rest_cases) * (stops if is_measured else 1)
        return bool(is_only_negative and -codes[0] != rest[-1] and chance < RARE_IN_TAIL)
    # 7 alone may be a day, 8 a dose, and -2, -1, 1, 2 are contrasts.
    is_usual = (gap >= 3 and 9 in codes) if inner > 0 else (is_only_negative and gap >= 2 and -codes[0] != rest[-1])
    is_scale = len(rest) > 1 and ((np.abs(np.diff(rest)) == 1).all() or inner < -6)
    return bool(is_usual and is_scale and _chance_on_scale(codes, cases, rest, rest_cases) < RARE_ON_SCALE)


def _chance_of_gap(gap: float, cases: float, rest: np.ndarray, rest_cases: np.ndarray) -> float:
    """The chance that so many cases lie so far beyond the rest, if its tail is exponential and perhaps capped.

    The spacings of such a tail, each times the cases beyond it, are independent and alike (Rényi 1953).
    """
    within = rest_cases[: np.searchsorted(rest_cases.cumsum(), TAIL) + 2].cumsum()
    steps = np.abs(np.diff(rest[: len(within)]))
    if not len(steps):
        return 1 / within[0] ** 2
    exposure = steps @ (cases + within[:-1])
    return float((1 + cases * max(gap - steps.min(), 0) / exposure) ** -min(within[-2], TAIL))


def _chance_on_scale(codes: np.ndarray, cases: float, rest: np.ndarray, rest_cases: np.ndarray) -> float:
    """Roughly, the chance that a scale from the codes to the far end has these values unused, and the codes so rare.

    The scale's shares may be very uneven: they are drawn from Jeffreys' prior.
    """
    size, used = cases + rest_cases.sum(), (len(codes) + len(rest)) / 2
    every = (abs(codes[0] - rest[-1]) + 1) / 2
    unused = math.exp(math.lgamma(every) + math.lgamma(used + size) - math.lgamma(used) - math.lgamma(every + size))
    return float(unused * cases / size)
