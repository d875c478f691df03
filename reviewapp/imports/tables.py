"""Reads CSV and .xlsx tables as people save them, and keeps exported text from becoming a formula."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO, TextIOWrapper
from itertools import islice

from reviewapp.base.refusals import Refused
from reviewapp.imports import charsets, workbooks
from reviewapp.imports.workbooks import Record

MAX_BYTES = 250_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 50_000_000
HEADER_WITHIN_LINES = 100

_DELIMITERS = ",;\t|"
# Apostrophes in front count too, or text that already looks escaped could not be told from an escape.
_FORMULA = re.compile(r"['\s]*[=+\-@\t\r\n]")


class BadTable(Refused):
    """A table that is broken or ambiguous. The message names the file, the line and the cause."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]
    # Only where several sheets were read.
    sheet: str = ""

    @property
    def position(self) -> str:
        return f"sheet {self.sheet}, line {self.line}" if self.sheet else f"line {self.line}"

    def where(self, column: str = "file") -> str:
        """How an import's report names this row."""
        return f"{self.position}, {self.cells[column][:200]}"


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[Row]
    # Each of the headers as the file spells it.
    titles: dict[str, str] = field(default_factory=dict)
    sheets: list[str] = field(default_factory=list)


def spreadsheet_safe(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. `read` takes it off."""
    return f"'{text}" if _FORMULA.match(text) else text


def plain(text: str) -> str:
    """A cell without what typing adds: capitals, full-width letters, extra spaces and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def read(
    data: bytes,
    *,
    name: str,
    columns: Mapping[str, Collection[str]],
    required: Collection[Collection[str]],
    encoding: str = "",
) -> Table:
    """The rows under the header, without empty rows, repeats of the header and unnamed columns.

    `columns` maps a canonical name to its other spellings. The header needs at least one name from
    each member of `required`. `encoding` is for text that is not UTF-8 and has no byte order mark.
    """
    if len(data) > MAX_BYTES:
        raise BadTable(f"{name} is too large: the limit is {MAX_BYTES // 10**6} MB. Split it.")
    if not data:
        raise BadTable(f"{name} is empty.")
    known = {_key(title): column for column, spellings in columns.items() for title in (column, *spellings)}
    try:
        if workbooks.is_workbook(data):
            return _from_sheets(workbooks.sheets(data), name, known, required)
        utf8 = _utf8(charsets.decode(data, encoding), name)
    except (charsets.BadText, workbooks.BadWorkbook) as error:
        raise BadTable(f"{name} {error}") from error
    start, delimiter = _find_header(utf8, name, known, required)
    return _table(_records(utf8, name, start, delimiter), name, known, delimiter)


def _from_sheets(
    sheets: Mapping[str, list[Record]],
    name: str,
    known: Mapping[str, str],
    required: Collection[Collection[str]],
) -> Table:
    """The sheets that have the columns wanted, as one table. The others hold notes or sums."""
    found, misses = {}, []
    for sheet, records in sheets.items():
        fits = [_fit(cells, known, required) for _, cells in records[:HEADER_WITHIN_LINES]]
        if not fits:
            continue
        start = min(range(len(fits)), key=lambda index: fits[index][0])
        (rank, missing), (line, titles) = fits[start], records[start]
        if missing:
            where = f"{name}, sheet {sheet}, line {line}"
            misses.append((rank, f"{where}: {_needs(missing, ', '.join(filter(None, titles)))}"))
            continue
        # A remark beside the table stands in an unnamed column.
        cleaned = ((line, list(map(_cell, cells[: len(titles)]))) for line, cells in records[start:])
        found[sheet] = _table(cleaned, f"{name}, sheet {sheet}", known)
    if not found:
        raise BadTable(min(misses)[1] if misses else f"{name} is empty.")
    filled = {sheet: table for sheet, table in found.items() if table.rows}
    first, *others = (filled or found).values()
    if len(filled) < 2:
        return first
    if any(set(table.headers) != set(first.headers) for table in others):
        raise BadTable(
            f"{name}: the sheets {', '.join(map(repr, filled))} could each be the table, and their columns "
            "differ. Hide or delete those that are not meant."
        )
    rows = [Row(row.line, row.cells, sheet) for sheet, table in filled.items() for row in table.rows]
    return Table(first.headers, rows, first.titles, list(filled))


def _table(records: Iterator[Record], name: str, known: Mapping[str, str], delimiter: str = "") -> Table:
    """The first record is the header."""
    line, titles = next(records)
    places = _places(titles, known, f"{name}, line {line}")
    first_column, first_place = next(iter(places.items()))
    most_rows = min(MAX_ROWS, MAX_CELLS // len(titles))
    rows: list[Row] = []
    for line, cells in records:
        if any(cells[len(titles) :]):
            raise BadTable(
                f"{name}, line {line}: more values than the header's {len(titles)} columns. "
                f"Name every column, and put quotes around a value that contains {delimiter!r}."
            )
        cells += [""] * (len(titles) - len(cells))
        row = {column: cells[place] for column, place in places.items()}
        # Files joined end to end repeat the header. The first cell rules that out cheaply.
        if _same(cells[first_place], first_column, known) and all(
            _same(cell, column, known) for column, cell in row.items()
        ):
            continue
        if not any(row.values()):
            continue
        if len(rows) == most_rows:
            raise BadTable(f"{name}, line {line}: the limit is {most_rows:,} rows of this width. Split it.")
        rows.append(Row(line, row))
    return Table(list(places), rows, {column: titles[place] for column, place in places.items()})


def _utf8(content: str, name: str) -> bytes:
    if "\0" in content:
        line = content.count("\n", 0, content.index("\0")) + 1
        raise BadTable(f'{name}, line {line}: a NUL character, so this is not text. Save it as "CSV UTF-8".')
    # Files joined end to end have byte order marks in the middle.
    return content.replace("\ufeff", "").encode(errors="replace")


def _lines(utf8: bytes) -> Iterator[str]:
    """Lines ended by LF, CRLF or CR. A StringIO would hold four bytes a character."""
    return TextIOWrapper(BytesIO(utf8), encoding="utf-8")


def _key(title: str) -> str:
    return re.sub(r"[\s_-]", "", title).casefold()


def _same(title: str, column: str, known: Mapping[str, str]) -> bool:
    return _key(known.get(key := _key(title), key)) == _key(column)


@lru_cache(maxsize=4096)  # Labels and options repeat, so a million rows share a few strings.
def _cell(raw: str) -> str:
    text = unicodedata.normalize("NFC", raw).lstrip()
    escaped = text.startswith("'") and _FORMULA.match(text, 1)
    return (text[1:] if escaped else text).strip()


def _fit(
    titles: list[str], known: Mapping[str, str], required: Collection[Collection[str]]
) -> tuple[tuple[int, int, int], list[Collection[str]]]:
    """A rank that is lowest for the row most like the header, and the required columns that it lacks."""
    found = {known.get(_key(_cell(title))) for title in titles} - {None}
    missing = [names for names in required if found.isdisjoint(names)]
    # A title such as "Configuration,all" names a column too, but fewer and on a narrower row.
    width = sum(bool(title.strip()) for title in titles) if found else 0
    return (len(missing), -len(found), -width), missing


def _needs(missing: list[Collection[str]], header: str) -> str:
    wanted = " and ".join(f"a column named {' or '.join(map(repr, sorted(names)))}" for names in missing)
    return f"the header needs {wanted}, but reads {header.strip()[:100]!r}."


def _find_header(
    utf8: bytes, name: str, known: Mapping[str, str], required: Collection[Collection[str]]
) -> tuple[int, str]:
    """The number of lines above the header, and the delimiter that splits it into the columns wanted."""
    head = list(islice(_lines(utf8), HEADER_WITHIN_LINES))
    candidates = []
    for start in range(len(head)):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                titles = next(csv.reader(head[start:], delimiter=delimiter, skipinitialspace=True))
                rank, missing = _fit(titles, known, required)
                candidates.append((rank, start, delimiter, missing))
    if not candidates:
        raise BadTable(f'{name}, line 1: not a header. Save the table as "CSV UTF-8".')
    _, start, delimiter, missing = min(candidates, key=lambda candidate: candidate[0])
    if missing:
        raise BadTable(
            f"{name}, line {start + 1}: {_needs(missing, head[start])} "
            "Columns are separated by commas, semicolons, tabs or '|'."
        )
    return start, delimiter


def _records(utf8: bytes, name: str, start: int, delimiter: str) -> Iterator[Record]:
    """Each record's first line and cells. Only strict parsing notices a quote that swallows later rows."""
    lines = islice(_lines(utf8), start, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for record in reader:
            yield line, list(map(_cell, record))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadTable(
            f"{name}, line {line}: a quote is not closed where its value ends ({error}). "
            'Inside a quoted value, write a quote as "".'
        ) from error


def _places(titles: list[str], known: Mapping[str, str], where: str) -> dict[str, int]:
    """The position of each named column."""
    places: dict[str, int] = {}
    for place, title in enumerate(titles):
        column = known.get(_key(title), title)
        if column in places:
            raise BadTable(
                f"{where}: columns {places[column] + 1} ({titles[places[column]]!r}) and {place + 1} "
                f"({title!r}) both mean {column!r}. Remove or rename one."
            )
        if column:
            places[column] = place
    return places
