"""Bulk work: exports, imports and the other commands."""

import csv
import resource
from collections.abc import Callable
from dataclasses import replace
from io import StringIO
from pathlib import Path

from benchmarks.speed import pictures
from benchmarks.speed.meter import Figure, Table, repeat
from benchmarks.speed.tool import Tool, expect
from benchmarks.speed.walkaround import Walkaround, api, slug

FILES = 1000


def _once(tool: Tool, operation: Callable[[], object]) -> Figure:
    """With the processor time of the commands that it runs, and of Walkaround's workers."""

    def elsewhere() -> float:
        workers = tool.worker_seconds() if isinstance(tool, Walkaround) else 0
        return workers + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = elsewhere()
    figure = repeat(tool, operation, count=1)
    if figure.cpu_ms is not None:
        figure = replace(figure, cpu_ms=figure.cpu_ms + (elsewhere() - before) * 1000)
    tool.settle()
    return figure


def export(table: Table, tool: Tool, size: int) -> None:
    texts: list[str] = []
    figure = _once(tool, lambda: texts.append(tool.export_csv(size)))
    expect("Rows exported", len(list(csv.DictReader(StringIO(texts[0])))), size)
    table.add("Export CSV, API", tool, size, figure)


def upload(table: Table, tool: Tool, size: int, *, folder: Path) -> None:
    files = pictures.write(folder / "uploaded", FILES)
    figure = _once(tool, lambda: expect("Files added", tool.upload(size, files), FILES))
    table.add(f"Import {FILES:,} more JPEGs, API", tool, size, figure)


def commands(table: Table, tool: Walkaround, size: int, *, folder: Path) -> None:
    def timed(work: str, says: str, *arguments: object) -> None:
        def run() -> None:
            expect(f"“{says}” is in the output", says in tool.server.command(*arguments), True)

        table.add(work, tool, size, _once(tool, run))

    timed("`addproject`", "Created", "addproject", "renderings", f"empty-{size}")
    timed("`adduser`", "has the role", "adduser", "guest", "--role=qa", f"--project={slug(size)}", "--token")
    out = tool.server.home / "export.jsonl"
    timed("`export --format jsonl`", "", "export", slug(size), "--format=jsonl", "--out", out)
    items = sum(tool.admin.call("GET", f"{api(size)}/").json()["counts"].values())
    expect("Rows exported", out.read_bytes().count(b"\n"), items)
    pictures.write(folder / "imported", FILES)
    arguments = "import", "renderings", slug(size), folder / "imported"
    timed(f"`import` {FILES:,} more JPEGs", f"{FILES:,} new", *arguments)
    timed("`import` them again, unchanged", f"{FILES:,} unchanged", *arguments)
