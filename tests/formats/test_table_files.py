import gzip
import io
import math
import zipfile

import numpy as np
import openpyxl
import pytest

from ctfcalc.cli.main import main
from ctfcalc.errors import InputError
from ctfcalc.formats.tables import read_table
from tests.support.table_files import content, read

HEADER = ["weight", "smoking", "dose"]
ROWS = [[f"{50 + 1.25 * i}", ["None", "Light", "Heavy"][i % 3], str(i * i % 4)] for i in range(24)]


def saved(separator=",", header=HEADER, rows=ROWS):
    return "".join(separator.join(row) + "\n" for row in [header, *rows] if row)


def changed(row, column, cell):
    rows = [list(each) for each in ROWS]
    rows[row][column] = cell
    return saved(rows=rows)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


CLEAN = {name: [row[i].removesuffix(".0") for row in ROWS] for i, name in enumerate(HEADER)}
NUMBERED = [[str(i + 1), *row] for i, row in enumerate(ROWS)]
SAME = {
    "commas": saved(),
    "gzipped": gzip.compress(saved(";").encode()),
    "tabs": saved("\t"),
    "bars": saved("|"),
    "aligned": saved("   ").replace("\n", " \n  "),
    "padded": saved(" , "),
    "decimal commas": saved(";").replace(".", ","),
    "spaces and decimal commas": saved(" ").replace(".", ","),
    "quoted decimal commas": saved(rows=[[f'"{row[0].replace(".", ",")}"', *row[1:]] for row in ROWS]),
    "windows": "\ufeff" + saved().replace("\n", "\r\n"),
    "old mac": saved().replace("\n", "\r"),
    "empty rows": "\n" + saved().replace("0\n", "0\n\n  \n,,\n") + ',,\n"","",""',
    "title": "Smoking study, 2020\n\n" + saved(),
    "padded title": "Smoking study,,\n,,\n" + saved(),
    "comments": "# made by a, b, c\n" + saved(),
    "header as a comment": "# " + saved(" "),
    "separator line": "sep=;\n" + saved(";"),
    "fence": f"```csv\n{saved()}```\n",
    "trailing separator": saved().replace("\n", ",\n"),
    "trailing separator in the data": saved(rows=[[*row, ""] for row in ROWS]),
    "unnamed row numbers": saved(header=["", *HEADER], rows=NUMBERED),
    "named row numbers": saved(header=["patient", *HEADER], rows=NUMBERED),
    "row names of R": saved(" ", rows=NUMBERED),
    "workbook": workbook(Data=[["Study"], [], HEADER, *([float(a), b, int(c)] for a, b, c in ROWS)]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(name):
    table = read(SAME[name])
    assert content(table) == CLEAN
    assert [(c.is_numeric, c.is_categorical) for c in table.columns] == [(True, False), (False, True), (True, True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        (saved() + "1,Light\n", "line 26 has 2 cells where the table has 3"),
        (saved() + '1,"Light"\n', "line 26 has 2 cells"),
        (saved() + "1,Light,2,3\n", "line 26 has 4 cells"),
        (saved(" ") + "1 Light\n", "line 26 has 2 cells"),
        (saved() + "Source: a survey\n", "line 26 has 1 cell "),
        (saved() + "1545,Total,12\n", "line 26, marked Total"),
        (saved(header=["weight", "smoking", "dose", "x", "y"]), "line 1 has 5 names for 3 columns"),
        (saved(rows=[["kg", "", "mg"], *ROWS]), "lines 1 and 2 both look like a header"),
        (saved(header=["a", "b", "a"]), "columns 1 and 3 are both named a"),
        (saved(header=["a", "", "c"]), "column 2 has no name"),
        (changed(3, 1, '"Light'), "line 5 has 2 cells"),
        (changed(3, 1, "*"), r"smoking has '\*' in line 5.*\n.*--missing"),
        (changed(3, 2, "?"), r"dose has '\?' in line 5"),
        (changed(3, 0, "#DIV/0!"), "weight has '#DIV/0!' in line 5"),
        (changed(3, 0, "about 5"), "weight has 'about 5' in line 5, among numbers"),
        (changed(3, 2, "l"), "dose has 'l' in line 5, among numbers"),
        (changed(3, 0, '"1,234.5"'), "not a plain number"),
        ("title\n\n" + changed(3, 0, "-inf").replace("\n51", "\n,,\n51"), "weight has an infinite cell in line 8"),
        ('a,b\n"1,234",x\n987,y\n', "decimals or thousands"),
        ("a;b\n1,5;x\n1.234;y\n", "'1.234' in line 3, though other numbers have a decimal comma"),
        ("Survey, 2nd wave\nsex,smokes\n" + "m,yes\nf,no\n" * 10, "lines 1 and 2 both look like a header"),
        ("yes,no\nno,no\nyes,yes\n", "may be a header or data"),
        ("x\n1,5\n2,5\n3,1\n", "1 name for 2 columns"),
        ("a,b\n1,é\n".encode("latin-1"), "line 2 is not UTF-8"),
        (saved().encode("utf-16-le"), "NUL"),
        (gzip.compress(saved().encode(), mtime=0)[:-9], "not a sound gzip"),
        (b"<stata_dta><header>", "not a sound Stata"),
        (b"$FL2@(#)", "SPSS"),
        (b"PK\x03\x04 broken", "not a sound .xlsx"),
        (b"PAR1", "Parquet"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_doubtful_file_gets_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        content(read(text))


@pytest.mark.parametrize("header", [[], ["0", "1", "2"]])
def test_columns_without_names_are_numbered(header):
    rows = [[a, c, a] for a, _, c in ROWS]
    assert content(read(saved(header=header, rows=rows))) == {
        "X1": CLEAN["weight"],
        "X2": CLEAN["dose"],
        "X3": CLEAN["weight"],
    }


def test_what_was_assumed_is_noted():
    assert read(saved()).notes == ()
    assert "Line 1 was skipped" in read(SAME["title"]).notes[0]
    assert "patient, numbers the rows" in read(SAME["named row numbers"]).notes[0]
    assert "no header" in read(saved(header=[])).notes[0]
    assert "NA was read as a missing cell" in read(changed(3, 1, "NA"), columns=["smoking"]).notes[0]


def test_only_the_columns_in_use_are_checked():
    table = read(changed(3, 1, "*"), columns=["dose", "weight"])
    assert content(table) == {"dose": CLEAN["dose"], "weight": CLEAN["weight"]}


def test_marks_are_missing_or_categories_as_the_user_says():
    assert content(read(changed(0, 1, "*"), missing="*"))["smoking"][:2] == [None, "Light"]
    assert content(read(changed(0, 1, "NA"), not_missing=["NA"]))["smoking"][:2] == ["NA", "Light"]
    assert content(read(changed(0, 1, "?"), not_missing=["?"]))["smoking"][:2] == ["?", "Light"]
    for mark, options in [("NA", {}), ("", {}), ("-99.0", {"missing": -99}), ("inf", {"missing": "inf"})]:
        assert math.isnan(read(changed(0, 0, mark), **options)["weight"].numbers[0])


def test_text_far_below_the_first_rows_is_found():
    text = "a,b\n" + "1,\n2,\n" * 200 + "NA,TRUE\n*,FALSE\n"
    assert read(text)["b"].labels == ("FALSE", "TRUE")
    with pytest.raises(InputError, match="in line 403"):
        read(text)["a"]
    assert np.flatnonzero(read(text, missing="*")["a"].missing).tolist() == [400, 401]


def test_a_workbook_names_its_sheets():
    book = workbook(First=[["a", "b"], [1.5, "x"]], Second=[["c", "d"], [None, True], [2, False]])
    with pytest.raises(InputError, match="sheets First, Second"):
        read(book)
    assert content(read(book, sheet="Second")) == {"c": [None, "2"], "d": ["True", "False"]}
    with pytest.raises(InputError, match="Did you mean Second"):
        read(book, sheet="second")


def test_merged_cells_and_uncalculated_formulas_are_not_read_as_missing():
    rows = [["Study"], ["arm", "dose", "twice"], ["a", 3, 6], [None, 2, "=2*B4"], ["b", 4, 8], [None, 5, 10]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=rows)))
    for span in ("A1:C1", "A3:A4"):
        book["Data"].merge_cells(span)
    book.save(stream := io.BytesIO())
    assert content(read(stream.getvalue(), columns=["arm"])) == {"arm": ["a", "a", "b", None]}
    with pytest.raises(InputError, match="line 4, a formula that was never calculated"):
        read(stream.getvalue())["twice"]


def test_a_workbook_that_unpacks_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("ctfcalc.formats.files.MOST_BYTES", 10_000)
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 20_000)
    with pytest.raises(InputError, match="holds more than"):
        read(stream.getvalue())


def test_an_error_names_the_file(tmp_path):
    (path := tmp_path / "study.csv").write_text(changed(3, 1, "*"))
    for source in (path, tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError) as caught:
            content(read_table(source))
        assert caught.value.source == str(source)


CELLS = ["m,yes,30", "m,no,20", "f,yes,12", "f,no,25"]


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ([*CELLS[:2], "m Total,,50", *CELLS[2:], "f Total,,37", "Grand Total,,87"], 4),
        ([*CELLS[:2], "m,Sum,50", *CELLS[2:], "f,Sum,37", "Sum,yes,42", "Sum,no,45", "Sum,Sum,87"], 8),
        (["Both sexes,yes,42", "Both sexes,no,45", *CELLS], 2),
    ],
)
def test_subtotals_are_refused_even_in_a_column_that_is_not_used(rows, line):
    with pytest.raises(InputError, match=f"line {line}, marked .* row of totals"):
        read("\n".join(["sex,admitted,n", *rows]), counts="n", columns=["admitted"])


def test_total_may_be_a_category():
    text = "operation,healed,n\nTotal,yes,30\nTotal,no,20\nPartial,yes,12\nPartial,no,25\n"
    assert read(text, counts="n").size == 87
    assert read("drug,n\nA,10\nB,10\nBoth,20\n", counts="n", not_missing=["Both"]).size == 40


def test_names_and_values_that_were_guarded_from_a_spreadsheet_read_back(tmp_path):
    path = str(tmp_path / "table.csv")
    assert main(["simulate", "-g", '"=a" -> "\'-b" -> "\'c"', "--domain", '"=a"=-1,"@home"', "-o", path]) == 0
    table = read_table(path)
    assert table.names == ("=a", "'-b", "'c") and table["=a"].labels == ("-1", "@home")


def test_row_numbers_that_are_not_first_are_left_out_only_under_a_telling_name():
    rows = [[*row, str(number)] for number, row in enumerate(ROWS, 1)]
    assert read(saved(header=[*HEADER, "rownames"], rows=rows)).names == tuple(HEADER)
    assert read(saved(header=[*HEADER, "week"], rows=rows)).names == (*HEADER, "week")
