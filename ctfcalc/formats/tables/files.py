"""Tables in files. Delimited text and workbooks are read by pandas once their layout is known."""

import io
import re
import warnings
from functools import cache
from importlib.util import find_spec
from itertools import islice
from typing import Any

import pandas as pd

from ctfcalc.errors import InputError
from ctfcalc.formats.delimited import SPACES, find_separator, rows_of, unguarded
from ctfcalc.formats.files import ZIP_SIGNATURE, content_of, decoded, parsing, plain_lines, unpacked
from ctfcalc.formats.tables.cells import Cells, Coded, RawTable
from ctfcalc.formats.tables.columns import USUAL_MARKS
from ctfcalc.formats.tables.frames import NUMBER_KINDS, pandas_cells, pandas_sheet
from ctfcalc.formats.tables.layout import find_layout

STATA_SIGNATURE = re.compile(rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01")  # older: version, byte order and type
OTHER_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel",
    b"$FL2@": "an SPSS",
    b"$FL3@": "an SPSS",
    b"HEADER RECORD*******LIB": "a SAS",
    bytes(12) + b"\xc2\xea\x81\x60": "a SAS",
    b"ARROW1": "an Arrow",
}


def read_sheet(source: Any, missing: frozenset[str], not_missing: frozenset[str], sheet: str | None) -> RawTable:
    """The file's cells. Its format is told by its first bytes, so it may have any name, or come through a pipe."""
    content = unpacked(content_of(source))
    kept = {mark.rpartition("=")[2].strip() for mark in not_missing}  # even if only one column keeps it
    marks = (USUAL_MARKS - kept) | missing | {""}
    if content.startswith(ZIP_SIGNATURE):
        from ctfcalc.formats.tables.workbooks import workbook_text

        with parsing(".xlsx"):
            text = workbook_text(content, sheet)
        return text_sheet(text, ",", marks)
    for signature, kind in OTHER_SIGNATURES.items():
        if content.startswith(signature):
            raise InputError(f"this is {kind} file", "Save it as .csv or .xlsx, or pass a DataFrame in Python.")
    if sheet is not None:
        raise InputError(f"this is not a workbook, so it has no sheet {sheet}", "Leave out --sheet.")
    if STATA_SIGNATURE.match(content):
        from ctfcalc.formats.tables.stata import stata_sheet

        with parsing("Stata"):
            return stata_sheet(content)
    if content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1":  # a column may be named PAR1
        with parsing("Parquet"):
            return parquet_sheet(content)
    text = plain_lines(decoded(content))
    del content
    return text_sheet(text, find_separator(text), marks)


def parquet_sheet(content: bytes) -> RawTable:
    if not find_spec("pyarrow"):
        raise InputError("a Parquet file needs the library pyarrow", "Install it: pip install pyarrow")
    frame = pd.read_parquet(io.BytesIO(content), engine="pyarrow")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return pandas_sheet(frame.reset_index(named) if named else frame)  # in the file, a named index is a column


def text_sheet(text: str, separator: str, marks: frozenset[str]) -> RawTable:
    layout = find_layout(text, separator, marks)
    width, skipped = len(layout.header), layout.first_line - 1
    start = 0
    for _ in range(skipped):
        start = text.index("\n", start) + 1
    # Blank lines stand for the header and for rows of bare separators, so that lines keep their numbers.
    body = re.sub(rf'\n(?:[ \t\xa0{separator}]|"")++(?=\n|\Z)', "\n", "\n" * skipped + text[start:])
    content = body.encode()

    def parse(**options: Any) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again, as text
            return pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if separator == SPACES else separator,
                decimal="," if layout.decimal_comma else ".",
                header=None,
                skipinitialspace=True,
                keep_default_na=False,
                **options,
            )

    try:
        frame = parse(
            dtype={index: object for index in range(width) if not layout.numeric[index]},
            na_values={index: sorted(marks) if layout.numeric[index] else [""] for index in range(width)},
        )
    except (pd.errors.ParserError, OverflowError) as error:
        refuse_ragged(body, separator, width)
        raise InputError(
            f"the table cannot be read: {error}", "Look for a quotation mark that is not closed."
        ) from None
    if frame.shape[1] != width or may_be_ragged(frame, body, separator):
        refuse_ragged(body, separator, width)
    if frame.shape[1] != width:
        raise InputError(f"the header has {width} names for {frame.shape[1]} columns", "Check the quotation marks.")
    kept = [index for index, name in enumerate(layout.header) if name or frame[index].notna().any()]
    if wordy := [index for index in kept if layout.numeric[index] and frame[index].dtype.kind not in NUMBER_KINDS]:
        frame[wordy] = parse(usecols=wordy, dtype=object, na_values=[""])

    @cache
    def cells(position: int) -> Cells:
        found = pandas_cells(frame[kept[position]])
        return Coded(found.codes, list(map(unguarded, found.distinct))) if isinstance(found, Coded) else found

    def place(row: int) -> str:
        found = next(islice(rows_of(content.decode(), separator), row, None), None)
        return f"line {found.line}" if found else f"row {row + 1}"

    header = [unguarded(layout.header[index]) for index in kept]
    return RawTable(header, len(frame), cells, None, place, "," if layout.decimal_comma else "", layout.notes)


def may_be_ragged(frame: pd.DataFrame, body: str, separator: str) -> bool:
    """pandas pads a short row without a word, which leaves a gap in the last column."""
    if separator == SPACES or '"' in body:
        return bool(frame.iloc[:, -1].isna().any())
    return body.count(separator) != len(frame) * (frame.shape[1] - 1)


def refuse_ragged(body: str, separator: str, width: int) -> None:
    for line, cells in rows_of(body, separator):
        if len(cells) != width:
            raise InputError(
                f"line {line} has {len(cells)} cell{'s' * (len(cells) != 1)} where the table has {width} columns",
                "Give each row a cell for each column, with NA for a missing one, and remove any notes. "
                "Put a cell in quotes if it holds the separator.",
            )
