"""Reads the cells of an .xlsx workbook as text. No formula is run, no link followed, no entity expanded."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string

from reviewapp.images.decoding import BadImage
from reviewapp.imports import sources

MAX_EXPANDED_BYTES = 60_000_000
# The parser holds each element that it does not know in memory.
MAX_TAGS = 6_000_000
MAX_CELLS = 5_000_000
MAX_SHEETS = 100

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WAY_OUT = 'Save it as .xlsx or as "CSV UTF-8".'
_DAMAGED = f"is a damaged workbook. {_WAY_OUT}"
_OTHER_KINDS = {
    "content.xml": "an OpenDocument file (.ods)",
    "xl/workbook.bin": "a binary workbook (.xlsb)",
    "Index/Document.iwa": "a Numbers document",
}
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")

# They are about styles and extensions, which would matter only if the workbook were saved again.
warnings.filterwarnings("ignore", module="openpyxl")

# A row's number and cells.
Record = tuple[int, list[str]]


class BadWorkbook(ValueError):
    """The message is worded to follow the file's name."""


def is_workbook(data: bytes) -> bool:
    """Whether it begins as spreadsheets' own files do, those that `sheets` refuses too."""
    return data.startswith((_ZIP, _COMPOUND_FILE))


def sheets(data: bytes) -> dict[str, list[Record]]:
    """The rows that are not empty, for each sheet that is not hidden."""
    if data.startswith(_COMPOUND_FILE):
        raise BadWorkbook(f"is an old Excel workbook (.xls), or has a password. {_WAY_OUT}")
    parts, file = _xml_parts(data), BytesIO()
    # openpyxl gets only the parts that were measured.
    with zipfile.ZipFile(file, "w") as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    try:
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        if len(book.worksheets) > MAX_SHEETS:
            raise BadWorkbook(f"has too many sheets: the limit is {MAX_SHEETS}.")
        found: dict[str, list[Record]] = {}
        cells = 0
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            found[sheet.title] = []
            for number, row in _rows(sheet, parts[sheet._worksheet_path]):
                if (cells := cells + max(len(row), 1)) > MAX_CELLS:
                    raise BadWorkbook(f"has too many cells: the limit is {MAX_CELLS:,}. Save it as CSV.")
                if any(row):
                    found[sheet.title].append((number, row))
        return found
    except (BadWorkbook, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise BadWorkbook(_DAMAGED) from error


def _xml_parts(data: bytes) -> dict[str, bytes]:
    try:
        with sources.open_zip(BytesIO(data)) as entries:
            paths = {entry.path for entry in entries}
            if "xl/workbook.xml" not in paths:
                kind = next((kind for path, kind in _OTHER_KINDS.items() if path in paths), "a zip")
                raise BadWorkbook(f"is {kind}, which is not read as a table. {_WAY_OUT}")
            wanted = [entry for entry in entries if entry.path.endswith((".xml", ".rels"))]
            if sum(entry.size for entry in wanted) > MAX_EXPANDED_BYTES:
                limit = f"{MAX_EXPANDED_BYTES // 10**6} MB unpacked"
                raise BadWorkbook(f"is too large: the limit is {limit}. Save it as CSV.")
            parts = {entry.path: entry.read() for entry in wanted}
    except (sources.BadSource, BadImage) as error:
        raise BadWorkbook(f"can't be unpacked as a workbook: {error}") from error
    if sum(part.count(b"<") for part in parts.values()) > MAX_TAGS:
        raise BadWorkbook(f"is too large: the limit is {MAX_TAGS:,} XML tags. Save it as CSV.")
    # With defusedxml installed openpyxl refuses entities too, but calls the file invalid.
    if any(b"<!ENTITY" in part for part in parts.values()):
        raise BadWorkbook(f"declares XML entities, which are not read. {_WAY_OUT}")
    return parts


def _rows(sheet: Any, xml: bytes) -> Iterator[Record]:
    """A cell that is merged with those below it gives its value to each of their rows."""
    # openpyxl lists merged cells only if it holds the whole sheet in memory.
    starting = defaultdict(list)
    for letters, top, bottom in _MERGED.findall(xml):
        starting[int(top)].append((column_index_from_string(letters.decode()) - 1, int(bottom)))
    merged: dict[int, tuple[int, str]] = {}
    # Some programs state a size that is too small, and rows beyond it would be lost.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = list(map(_shown, cells))
        merged = {place: span for place, span in merged.items() if span[0] >= number}
        for place, (_, value) in merged.items():
            row += [""] * (place + 1 - len(row))
            row[place] = value
        merged |= {place: (last, row[place]) for place, last in starting.get(number, ()) if place < len(row)}
        yield number, row


def _shown(cell: Any) -> str:
    """The value as it was typed, with dates in ISO 8601. An error such as #N/A is no value."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if value != int(value):
            return f"{value:.15g}"  # Excel's own precision, which hides binary rounding.
        # The format 00000 is how people keep the zeros in front of a number.
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
        return f"{int(value):0{digits}}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    # Excel writes a carriage return as _x000D_.
    return str(value).replace("_x000D_", "")
