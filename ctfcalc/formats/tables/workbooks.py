"""An .xlsx sheet as comma-separated text, so that one reader judges every table's layout."""

import csv
import io
import re
import warnings
import zipfile
from typing import Any

import openpyxl
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.files import refuse_large
from ctfcalc.formats.tables.columns import UNCALCULATED

MOST_CELLS = 50_000_000
# openpyxl shows neither of these when it streams a sheet's values, and gives such cells as empty.
MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
BARE_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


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
        if not filled:
            return ""
        return sheet_text(chosen := workbook[filled[0]], archive.read(chosen._worksheet_path))


def has_cells(sheet: Any) -> bool:
    sheet.reset_dimensions()
    return any(cell is not None for row in sheet.values for cell in row)


def sheet_text(sheet: Any, xml: bytes) -> str:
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
    rows = [row and row + [""] * (width - len(row)) for row in rows]
    restore_cells(rows, xml)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue() if width else ""


def restore_cells(rows: list[list[str]], xml: bytes) -> None:
    """Mark the formulas that have no saved value, and repeat a merged cell in each row that it spans."""
    for place in BARE_FORMULA.findall(xml) if b"<f" in xml else ():
        line, column = coordinate_to_tuple(place.decode())
        if line <= len(rows) and column <= len(rows[line - 1]):
            rows[line - 1][column - 1] = UNCALCULATED
    budget = MOST_CELLS
    for span in MERGED.findall(xml):
        column, top, _, bottom = range_boundaries(span.decode())
        first, *others = rows[top - 1 : bottom] or [[]]
        if (budget := budget - len(others)) < 0:
            raise InputError("the sheet's merged cells overlap", "Save it as .csv.")
        for row in filter(None, others) if column <= len(first) else ():
            row[column - 1] = first[column - 1]
