"""Tells an import's report how its tables and paths were understood."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from reviewapp.imports import tables
from reviewapp.imports.plan import Attachment, ImportOptions, Report

EXAMPLES = 6
# Examples are picked from this many files, spread over the import.
CANDIDATES = 2000

File = TypeVar("File")


def read_table(
    source: Attachment,
    options: ImportOptions,
    report: Report,
    *,
    columns: Mapping[str, Collection[str]],
    required: Collection[Collection[str]],
    others_mean: str = "",
) -> tables.Table:
    """`tables.read`, with the meaning of each heading noted in the report."""
    table = tables.read(
        source.data, name=source.name, columns=columns, required=required, encoding=options.encoding
    )
    report.columns.setdefault(source.name, {}).update(
        (title, column if column in columns else others_mean) for column, title in table.titles.items()
    )
    if len(table.sheets) > 1:
        report.note(f"Sheets of {source.name} that were read as one table", table.sheets)
    return table


def examples(files: Sequence[File], describe: Callable[[File], dict[str, str]]) -> list[dict[str, str]]:
    """A few of the rows that `describe` gives, each picked for showing the most values not shown yet."""
    rest = [describe(file) for file in files[:: len(files) // CANDIDATES + 1]]
    # Among equals the first is picked, so those from all through the import go first.
    step = len(rest) // EXAMPLES + 1
    rest = [row for start in range(step) for row in rest[start::step]]
    chosen: list[dict[str, str]] = []
    shown: set[tuple[str, str]] = set()
    while rest and len(chosen) < EXAMPLES:
        chosen.append(max(rest, key=lambda row: len(row.items() - shown)))
        rest.remove(chosen[-1])
        shown.update(chosen[-1].items())
    return sorted(chosen, key=lambda row: list(row.values()))
