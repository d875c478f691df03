"""An import's report, as a terminal shows it."""

import base64
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reviewapp.imports.plan import ClassRow, Report


def lines(report: Report) -> Iterator[str]:
    for file, reason in report.problems:
        yield f"Left out {file}: {reason}"
    for title, cases in report.details.items():
        yield from (f"{title}:", *(f"  {case}" for case in cases))
    yield from report.notes
    for title, names in report.formats.items():
        yield f"{title}: {', '.join(names[:5])}" + f" and {len(names) - 5:,} more" * (len(names) > 5)
    for number, row in enumerate(report.classes, 1):
        yield f"{row['count']:>9,}  class {number}, {row['name']}: {_destination(row)}"
    if report.dry_run:
        yield from _preview(report)
    for (family, name), count in sorted((+report.scopes).items()):
        yield f"{count:>9,}  {f'{family} / ' if family else ''}{name}"
    yield report.summary


def _destination(row: ClassRow) -> str:
    if row["layer"] is None:
        return "its layer cannot be told. Add --layer or --classes" if row["count"] else "unused"
    if not row["layer"]:
        return "nowhere"
    return f"{row['layer']}, as the {'new' if row['new'] else 'existing'} class {row['goes_to']}"


def _preview(report: Report) -> Iterator[str]:
    for table, columns in report.columns.items():
        meanings = (f"“{heading}” is {meaning or 'not used'}" for heading, meaning in columns.items())
        yield f"Columns of {table}: {', '.join(meanings)}"
    for example in report.examples:
        yield "For example: " + ", ".join(
            f"{title.lower()} {value}" for title, value in example.items() if value
        )
    if report.samples:
        # A terminal shows no pictures.
        folder = Path(tempfile.mkdtemp(prefix="walkaround-preview-"))
        yield f"These photos are in {folder}, with their masks and the classes' numbers drawn:"
        for number, sample in enumerate(report.samples, 1):
            (folder / f"{number:02}.jpg").write_bytes(base64.b64decode(sample["jpeg"]))
            yield f"  {number:02}.jpg is {sample['file']}"
    if report.counts:
        yield ", ".join(f"{count:,} {title.lower()}" for title, count in report.counts.items())
