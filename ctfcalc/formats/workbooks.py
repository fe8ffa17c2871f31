"""An .xlsx sheet as comma-separated text, so that one reader judges every table's layout."""

import csv
import io
import warnings
import zipfile

import openpyxl

from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.files import refuse_large

MOST_CELLS = 50_000_000


def workbook_text(content: bytes, sheet: str | None) -> tuple[str, tuple[str, ...]]:
    """The text of the named sheet, or of the first that is visible and has cells, and a note if there was a choice."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            refuse_large(sum(member.file_size for member in archive.infolist()))
            warnings.simplefilter("ignore")  # about styles and extensions that openpyxl drops
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            names = [each.title for each in workbook.worksheets if sheet or each.sheet_state == "visible"]
            if sheet is not None and sheet not in names:
                raise InputError(f"the workbook has no sheet {sheet}", suggestion(sheet, names))
            for name in [sheet] if sheet else names:
                if text := sheet_text(workbook[name]):
                    note = f"Read the sheet {name}, one of {len(names)}. Choose another with --sheet."
                    return text, (note,) if sheet is None and len(names) > 1 else ()
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"this is not a sound .xlsx workbook ({error})", "Save it as .csv or .xlsx.") from None
    raise InputError("the table has no rows")


def sheet_text(sheet: "openpyxl.worksheet._read_only.ReadOnlyWorksheet") -> str:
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
