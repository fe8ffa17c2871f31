"""Tables that are already in memory. Their libraries are never imported, and nothing is copied until it is used."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.formats.tables.cells import Cells, Coded, RawTable, code_objects

NUMBER_KINDS = "iuf"
SOURCES = "Give a path, a pandas or polars DataFrame, a dict of columns or a two-dimensional array."


def sheet_in_memory(source: Any) -> RawTable:
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return pandas_sheet(source)
    if library(source) == "polars" and hasattr(source, "lazy"):
        return mapping_sheet(source.lazy().collect().to_dict())
    if isinstance(source, Mapping):
        return mapping_sheet(source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return mapping_sheet({name: source[name] for name in source.dtype.names})
    if isinstance(source, list | tuple):
        return rows_sheet(source)
    if isinstance(source, np.ndarray):
        return array_sheet(source)
    raise InputError(f"an object of type {type(source).__name__} is not a table", SOURCES)


def library(thing: object) -> str:
    """The package that defines the object's type."""
    return type(thing).__module__.partition(".")[0]


def numbered_header(width: int) -> list[str]:
    return [f"X{number}" for number in range(1, width + 1)]


def array_sheet(array: np.ndarray) -> RawTable:
    if array.ndim != 2:
        raise InputError(f"the array has the shape {array.shape}, not one of rows by columns", SOURCES)
    if isinstance(array, np.matrix):
        array = np.asarray(array)

    def block(indexes: list[int]) -> np.ndarray | None:
        if array.dtype.kind not in NUMBER_KINDS or hasattr(array, "mask"):
            return None
        return array if indexes == list(range(array.shape[1])) else array[:, indexes]

    return RawTable(numbered_header(array.shape[1]), len(array), lambda index: cells_of(array[:, index]), block)


def rows_sheet(rows: list[Any] | tuple[Any, ...]) -> RawTable:
    if all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return mapping_sheet({name: [row.get(name) for row in rows] for name in names})
    return array_sheet(np.array(rows, dtype=object))


def mapping_sheet(columns: Mapping[Any, Any]) -> RawTable:
    header, contents = list(map(str, columns)), list(columns.values())
    for name, content in zip(header, contents, strict=True):
        listed = hasattr(content, "__len__") and not isinstance(content, str | bytes | set | Mapping)
        if not listed or getattr(content, "ndim", 1) != 1:
            raise InputError(f"the column {name} is not a list of cells", SOURCES)
        if len(content) != len(contents[0]):
            raise InputError(
                f"the column {name} has {len(content)} cells, and {header[0]} has {len(contents[0])}",
                "Write None for a missing cell.",
            )

    def block(indexes: list[int]) -> np.ndarray | None:
        chosen = [contents[index] for index in indexes]
        is_plain = all(type(each) is np.ndarray and each.dtype == np.float64 for each in chosen)
        return np.array(chosen).T if chosen and is_plain else None

    return RawTable(header, len(contents[0]) if contents else 0, lambda index: cells_of(contents[index]), block)


def pandas_sheet(frame: Any) -> RawTable:
    frame = frame.copy(deep=False)  # the caller may add or drop columns later
    labels = frame.columns.tolist()
    header = numbered_header(len(labels)) if labels == list(range(len(labels))) else list(map(str, labels))
    types = frame.dtypes.tolist()
    plain = [isinstance(each, np.dtype) and each.kind in NUMBER_KINDS for each in types]

    def block(indexes: list[int]) -> np.ndarray | None:
        kinds = {types[index] for index in indexes}
        if not all(plain[index] for index in indexes):
            return None
        if len(kinds) > 1 and any(kind.kind == "f" and kind.itemsize < 8 for kind in kinds):
            return None  # widened, a code such as 99.9 would be spelled otherwise
        return (frame if indexes == list(range(len(labels))) else frame.iloc[:, indexes]).to_numpy()

    is_wide_or_short = len(labels) > 100 or len(frame) < 20_000  # a Series for each column would cost more than a copy
    if is_wide_or_short and all(plain) and len(set(types)) == 1:
        matrix = frame.to_numpy()
        return RawTable(header, len(frame), lambda index: matrix[:, index], block)
    return RawTable(header, len(frame), lambda index: cells_of(frame.iloc[:, index]), block)


def cells_of(column: Any) -> Cells:
    if hasattr(column, "factorize"):
        return pandas_cells(column)
    if library(column) == "polars":
        return polars_cells(column)
    if hasattr(column, "mask"):
        return code_objects(column.tolist())
    if not isinstance(column, np.ndarray):
        plain = set(map(type, column)) <= {int, float}
        return cells_of(np.array(column)) if plain else code_objects(column)
    if column.dtype.kind in NUMBER_KINDS:
        return column
    if column.dtype.kind == "b":
        return Coded(column.astype(np.intp), [False, True])
    if column.dtype.kind in "mM":
        return code_objects(np.where(np.isnat(column), "", column.astype(str)).tolist())
    return code_objects((column.astype(str) if column.dtype.kind == "S" else column).tolist())


def pandas_cells(series: Any) -> Cells:
    if hasattr(series, "cat"):
        return Coded(series.cat.codes.to_numpy(), series.cat.categories.tolist())
    if series.dtype.kind not in NUMBER_KINDS:
        codes, distinct = series.factorize()
        return Coded(codes, distinct.tolist())
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def polars_cells(series: Any) -> Cells:
    if series.dtype.is_integer() or series.dtype.is_float():
        return series.to_numpy()
    if series.dtype.is_nested() or series.null_count() == len(series):
        return code_objects(series.to_list())
    distinct = series.drop_nulls().unique()
    codes = series.replace_strict(distinct, list(range(len(distinct))), default=-1)
    return Coded(codes.to_numpy(), distinct.to_list())
