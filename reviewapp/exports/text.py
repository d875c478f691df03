"""CSV and JSON Lines, produced piece by piece so that memory stays flat."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import Any

from django.db.models import QuerySet

from reviewapp.base.batching import batched
from reviewapp.exports.interface import exporter_of
from reviewapp.imports.tables import spreadsheet_safe
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Item, Project

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}
ROWS_A_PIECE = 1000


def _safe(column: Sequence[Any]) -> Iterable[Any]:
    """Most columns repeat a few values, so each is looked at once."""
    texts = (cell for cell in set(column) if isinstance(cell, str))
    changed = {cell: safe for cell in texts if (safe := spreadsheet_safe(cell)) != cell}
    return map(changed.get, column, column) if changed else column


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    for part in ([columns], rows):
        for piece in batched(part, ROWS_A_PIECE):
            text = StringIO()
            csv.writer(text).writerows(zip(*map(_safe, zip(*piece, strict=True)), strict=True))
            yield text.getvalue()


def as_jsonl(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    encode = json.JSONEncoder(default=str, check_circular=False).encode
    for piece in batched(rows, ROWS_A_PIECE):
        yield "".join(encode(dict(zip(columns, row, strict=True))) + "\n" for row in piece)


WRITERS = {"csv": as_csv, "jsonl": as_jsonl}


def export(project: Project, items: QuerySet[Item], format: str, source: str) -> Iterator[str]:
    with lifecycle.refused_if_deleted(project):
        exporter = exporter_of(project.workflow)
        yield from WRITERS[format](exporter.columns, exporter.rows(items, source))
