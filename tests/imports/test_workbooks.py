import zipfile
from datetime import date, datetime
from io import BytesIO

import pytest
from openpyxl import Workbook

from reviewapp.imports import tables, workbooks
from reviewapp.imports.tables import BadTable

HEADER = ["File", "Label"]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(edit=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(file := BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def rewritten(data, old, new):
    archive = zipfile.ZipFile(BytesIO(data))
    parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[SHEET]
    return zipped(parts | {SHEET: parts[SHEET].replace(old, new)})


def read(data):
    return tables.read(data, name="a.xlsx", columns={"file": [], "label": []}, required=[["file"], ["label"]])


def values(data):
    return [list(row.cells.values()) for row in read(data).rows]


def test_a_title_empty_rows_and_a_remark_beside_the_table_are_passed_over():
    rows = [
        ["Checks in May"],
        [],
        [None, *HEADER],
        [None, "Убыток.png", " ok ", None, "ask"],
        [],
        [None, "b"],
    ]
    found = read(workbook(Labels=rows)).rows
    assert [(row.line, row.cells) for row in found] == [
        (4, {"file": "Убыток.png", "label": "ok"}),
        (6, {"file": "b", "label": ""}),
    ]


def test_values_read_as_they_were_typed():
    typed = [7, 1e15, 0.1 + 0.2, True, date(2025, 3, 4), datetime(2025, 3, 4, 5, 6), "#N/A", "007"]

    def pad(book):
        book["A"]["B2"].number_format = "0000"

    assert [label for _, label in values(workbook(pad, A=[HEADER, *(["a", cell] for cell in typed)]))] == [
        *("0007", "1000000000000000", "0.3", "true", "2025-03-04", "2025-03-04 05:06:00", "", "007")
    ]


def test_a_formula_gives_the_value_that_was_saved_with_it_and_is_never_run():
    data = workbook(A=[HEADER, ["a", "=1+1"]])
    assert values(data) == [["a", ""]]
    assert values(rewritten(data, b"<v />", b"<v>5</v>")) == [["a", "5"]]


def test_a_merged_cell_holds_for_each_of_its_rows():
    data = workbook(lambda book: book["A"].merge_cells("B2:B3"), A=[HEADER, ["a", "ok"], ["b"], ["c"]])
    assert values(data) == [["a", "ok"], ["b", "ok"], ["c", ""]]


def test_rows_beyond_the_stated_size_are_read():
    assert values(rewritten(workbook(A=[HEADER, ["a", "ok"]]), b'"A1:B2"', b'"A1:A1"')) == [["a", "ok"]]


def test_the_visible_sheets_with_the_columns_are_one_table():
    data = workbook(
        lambda book: setattr(book["Old"], "sheet_state", "hidden"),
        Notes=[["Read me"]],
        May=[HEADER, ["a", "ok"]],
        Old=[HEADER, ["a", "bad"]],
        June=[HEADER[::-1], ["ok", "b"]],
    )
    assert [row.where() for row in read(data).rows] == ["sheet May, line 2, a", "sheet June, line 2, b"]


PLAIN = workbook(A=[HEADER, ["a", "ok"]])
REFUSED = {
    "sheets 'A', 'B' could each": workbook(A=[HEADER, ["a"]], B=[[*HEADER, "Note"], ["b"]]),
    "sheet B, line 1: the header needs a column named 'label'": workbook(
        A=[["Notes"]], B=[["File", "Grade"]]
    ),
    "is empty": workbook(A=[]),
    r"\(.xls\), or has a password. Save it as .xlsx": b"\xd0\xcf\x11\xe0" + bytes(600),
    r"\(.ods\).* Save it as .xlsx": zipped({"mimetype": "", "content.xml": ""}),
    "is a zip": zipped({"a.png": ""}),
    "broken off": PLAIN[:-100],
    "damaged workbook": rewritten(PLAIN, b"</sheetData>", b""),
    "entities": rewritten(PLAIN, b"<worksheet ", b'<!DOCTYPE a [<!ENTITY e "ok">]><worksheet '),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(reason):
    with pytest.raises(BadTable, match=f"^a.xlsx.*{reason}"):
        read(REFUSED[reason])


@pytest.mark.parametrize("limit", ["MAX_EXPANDED_BYTES", "MAX_TAGS", "MAX_CELLS", "MAX_SHEETS"])
def test_a_workbook_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(workbooks, limit, 0)
    with pytest.raises(BadTable, match="the limit is"):
        read(PLAIN)


def test_a_row_number_beyond_all_reason_is_refused(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_CELLS", 1000)
    with pytest.raises(BadTable, match="too many cells"):
        read(rewritten(PLAIN, b'<row r="2"', b'<row r="99999999999"'))
