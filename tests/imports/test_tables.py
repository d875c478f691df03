import csv
import itertools
import unicodedata
from io import StringIO

import pytest

from reviewapp.imports import tables
from reviewapp.imports.tables import BadTable, spreadsheet_safe

COLUMNS = {"file": ["path", "file name"], "configuration": [], "label": ["verdict"]}
PLAIN = "file,label,Note\nside/décran.jpg,ok,\nside/b.png,defective,rim\n"
CELLS = [
    {"file": "side/décran.jpg", "label": "ok", "Note": ""},
    {"file": "side/b.png", "label": "defective", "Note": "rim"},
]
SAVED_AS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", " | "),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "BOM": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "UTF-16 big-endian": f"\ufeff{PLAIN}".encode("utf-16-be"),
    "UTF-32": PLAIN.encode("utf-32"),
    "decomposed": unicodedata.normalize("NFD", PLAIN),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "title rows": '"Wheels, 19\nFile,all\n\n' + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "index column": "".join(f"{number or ''},{line}\n" for number, line in enumerate(PLAIN.splitlines())),
    "repeated header": PLAIN.replace("side/b", "\ufeffPath,Label,note\nside/b"),
    "ragged rows": PLAIN.replace("ok,", "ok").replace("rim", "rim,,"),
    "other spellings": PLAIN.replace("file,label", " FILE_name , Verdict"),
    "space before quotes": PLAIN.replace(",rim", ', "rim"'),
}


def read(content, required=({"file", "configuration"}, {"label"}), encoding=""):
    data = content.encode() if isinstance(content, str) else content
    return tables.read(data, name="labels.csv", columns=COLUMNS, required=required, encoding=encoding)


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_reads_the_same(form):
    table = read(SAVED_AS[form])
    assert table.headers == ["file", "label", "Note"]
    assert [row.cells for row in table.rows] == CELLS


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1251", "Убыток"), ("shift_jis", "ドア欠損"), ("cp1252", "décran"), ("utf-16-le", "door")],
)
def test_another_encoding_is_read_only_if_it_is_named(encoding, word):
    data = f"file,label\n{word},ok\n".encode(encoding)
    with pytest.raises(BadTable, match="--encoding"):
        read(data)
    assert read(data, encoding=encoding).rows[0].cells["file"] == word


@pytest.mark.parametrize("form", ["plain", "BOM", "UTF-16"])
def test_an_encoding_that_is_named_for_a_zip_leaves_a_unicode_table_alone(form):
    assert [row.cells for row in read(SAVED_AS[form], encoding="cp866").rows] == CELLS


def test_a_named_encoding_that_does_not_fit_is_refused():
    with pytest.raises(BadTable, match="neither UTF-8 nor shift_jis"):
        read(b"file,label\n\xff\xff,ok\n", encoding="shift_jis")


def test_the_header_decides_the_delimiter():
    assert read("file;label\na,b,c,d.jpg;ok\n").rows[0].cells == {"file": "a,b,c,d.jpg", "label": "ok"}


def test_a_title_that_names_a_column_is_not_the_header():
    table = read("Configuration,all\nconfiguration,paint,rims\nC1,red,black\n", [{"configuration"}])
    assert table.headers == ["configuration", "paint", "rims"]


def test_rows_know_their_line_in_the_file():
    table = read('Title\n\nfile,label,note\n👀.jpg,ok,"two\r\nlines"\n\n测试.JPG,ok\n')
    assert [(row.line, row.cells["file"]) for row in table.rows] == [(4, "👀.jpg"), (7, "测试.JPG")]
    assert table.rows[0].cells["note"] == "two\nlines"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nfile,path,label\n", "line 2: columns 1 .'file'. and 2 .'path'. both mean 'file'"),
        ("file,label,paint,paint\n", "line 1: columns 3 .* both mean 'paint'"),
        ('file,label\na,ok\n"b,ok\nc,ok\n', "line 3: a quote is not closed"),
        ('file,label\n"a,ok\n"b",ok\n', "line 2: a quote is not closed"),
        ("file,label\na,b.jpg,ok\n", "line 2: more values than"),
        ("a.jpg,ok\n", "line 1: the header needs a column named 'configuration' or 'file' and .*'a.jpg,ok'"),
        ("Title\nfile;grade\n", "line 2: the header needs a column named 'label'"),
        ("file,label\n" + "a" * 200 + "\0,ok\n", "line 2: a NUL character"),
        (b"PK\x03\x04\x14\x00", "can't be unpacked as a workbook"),
        (b"file,label\n\x81\xe9.jpg,ok\n", "is not UTF-8 text.*--encoding.*Import page"),
        ("", "is empty"),
    ],
)
def test_a_broken_table_is_refused_with_file_line_and_cause(content, message):
    with pytest.raises(BadTable, match=f"^labels.csv,? {message}"):
        read(content)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 20), ("MAX_ROWS", 1), ("MAX_CELLS", 5)])
def test_a_table_over_a_limit_is_refused(limit, value, monkeypatch):
    monkeypatch.setattr(tables, limit, value)
    with pytest.raises(BadTable, match="the limit is"):
        read(PLAIN)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_a_formula_is_exported_as_text(text):
    assert spreadsheet_safe(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "<b>x", "a=1", "'tis"])
def test_other_text_is_exported_as_it_is(text):
    assert spreadsheet_safe(text) == text


def test_an_export_imports_again():
    notes = ["".join(characters) for characters in itertools.product("='\" \t,a", repeat=4)]
    file = StringIO()
    rows = [("file", "label", "=note"), *(("=1+1", "ok", note) for note in notes)]
    csv.writer(file).writerows(map(spreadsheet_safe, row) for row in rows)
    assert [row.cells for row in read(file.getvalue()).rows] == [
        {"file": "=1+1", "label": "ok", "=note": note.strip()} for note in notes
    ]
