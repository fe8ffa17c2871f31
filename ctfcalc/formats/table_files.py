"""Tables in text files."""

import io
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from ctfcalc.errors import InputError
from ctfcalc.formats.cells import Sheet
from ctfcalc.formats.frames import pandas_sheet


def name_of(source: Any) -> str:
    return "standard input" if source == "-" else str(source)


def read_sheet(source: Any, marks: frozenset[str], kept: frozenset[str], sheet: str | None) -> Sheet:
    try:
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from None
    header = data[: data.find(b"\n")].decode()
    separator = next((each for each in "\t;," if each in header), r"\s+")
    return pandas_sheet(pd.read_csv(io.BytesIO(data), sep=separator, keep_default_na=False, na_values=[""]))
