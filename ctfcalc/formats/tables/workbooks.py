"""An .xlsx sheet as comma-separated text, so that one reader judges every table's layout."""

import csv
import io
import warnings
import zipfile
from typing import Any

import openpyxl

from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.files import refuse_large

MOST_CELLS = 50_000_000


def workbook_text(content: bytes, sheet: str | None) -> str:
    """The text of the named sheet, or of the only visible one that has cells."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
        refuse_large(sum(member.file_size for member in archive.infolist()))
        warnings.simplefilter("ignore")  # about styles and extensions that openpyxl drops
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        names = [each.title for each in workbook.worksheets if sheet or each.sheet_state == "visible"]
        if sheet is not None and sheet not in names:
            raise InputError(f"the workbook has no sheet {sheet}", suggestion(sheet, names))
        filled = [sheet] if sheet else [name for name in names if has_cells(workbook[name])]
        if len(filled) > 1:
            fix = "Choose one with --sheet, or save it as a file of its own."
            raise InputError(f"the workbook has the sheets {', '.join(filled)}", fix)
        return sheet_text(workbook[filled[0]]) if filled else ""


def has_cells(sheet: Any) -> bool:
    sheet.reset_dimensions()
    return any(cell is not None for row in sheet.values for cell in row)


def sheet_text(sheet: Any) -> str:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows: list[list[str]] = []
    width = 0
    for cells in sheet.values:
        row = ["" if cell is None else " ".join(str(cell).split()) for cell in cells]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width = max(width, len(row))
        if len(rows) * max(width, 10) > MOST_CELLS:
            raise InputError(f"the sheet spans more than {MOST_CELLS:,} cells", "Save it as .csv.")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row and row + [""] * (width - len(row)) for row in rows)
    return text.getvalue() if width else ""
