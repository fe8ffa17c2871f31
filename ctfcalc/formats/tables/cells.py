"""A table's cells as their source holds them, before anything is assumed about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Coded(NamedTuple):
    """Cells as indexes into their distinct values, which need not all occur. -1 is a missing cell."""

    codes: np.ndarray
    distinct: Sequence[Any]


Cells = np.ndarray | Coded  # an array holds numbers, with NaN for a missing cell


@dataclass(frozen=True)
class RawTable:
    """`cells` gives a column by its position, and `place` says where a row stands in the source, for messages."""

    header: Sequence[str]
    rows: int
    cells: Callable[[int], Cells]
    block: Callable[[list[int]], np.ndarray | None] | None = None  # several columns at once, if they are numbers
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    decimal: str = "."  # "," or, where either may be meant, ""
    notes: tuple[str, ...] = ()
    number_column: Callable[..., Any] | None = None  # reads a column of numbers, in a format that gives them meanings


def code_objects(objects: Sequence[Any]) -> Coded:
    index: dict[Any, int] = {}
    codes = np.fromiter((index.setdefault(each, len(index)) for each in objects), np.intp, len(objects))
    return Coded(codes, list(index))
