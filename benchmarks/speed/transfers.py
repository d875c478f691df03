"""Bulk work: exports, imports and the other commands."""

import csv
import resource
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import StringIO
from pathlib import Path

from benchmarks.speed import pictures, server
from benchmarks.speed.meter import Figure, Table, bounded, of_times, repeat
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


@contextmanager
def _web_memory(tool: Walkaround) -> Iterator[list[int]]:
    """The bytes that the web processes hold, read before the block and every 20 ms during it."""
    processes, over = tool.server.children("gunicorn")[0].children(), threading.Event()

    def held() -> int:
        return sum(process.memory_info().rss for process in processes)

    def watch() -> None:
        while not over.wait(0.02):
            readings.append(held())

    readings, watcher = [held()], threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        over.set()
        watcher.join()


def _export(table: Table, tool: Tool, size: int) -> None:
    times, cpu = [], tool.cpu_seconds()
    for _ in bounded(5, 2):
        start = time.perf_counter()
        text = tool.export_csv(size)
        times.append((time.perf_counter() - start) * 1000)
    figure = of_times(times, tool.cpu_seconds() - cpu)
    expect("Rows exported", sum(1 for _ in csv.reader(StringIO(text))) - 1, size)
    table.add("Export CSV, API", tool, size, figure)


def export(table: Table, tool: Tool, size: int) -> None:
    if not isinstance(tool, Walkaround):
        _export(table, tool, size)
        return
    with _web_memory(tool) as readings:
        _export(table, tool, size)
    growth = Figure((max(readings) - readings[0]) / 1e6, "MB", samples=len(readings))
    table.add("Export CSV: peak growth of the web processes", tool, size, growth)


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
    with out.open("rb") as lines:
        expect("Rows exported", sum(1 for _ in lines), items)
    pictures.write(folder / "imported", FILES)
    arguments = "import", "renderings", slug(size), folder / "imported"
    timed(f"`import` {FILES:,} more JPEGs", f"{FILES:,} new", *arguments)
    timed("`import` them again, unchanged", f"{FILES:,} unchanged", *arguments)


def backup(table: Table, tool: Walkaround, size: int) -> None:
    """Of the whole installation. `size` only names the column."""
    counting = "from reviewapp.projects.models import Item; print(Item.objects.count())"
    ((items,),) = tool.database.execute("SELECT count(*) FROM projects_item").fetchall()
    with tempfile.TemporaryDirectory(dir=tool.server.home.parent) as folder:
        file, home = Path(folder, "backup.zip"), Path(folder, "home")
        written = _once(tool, lambda: tool.server.command("backup", file))
        note = f"{items:,} items, {file.stat().st_size / 1e6:,.0f} MB"
        table.add(
            "`backup` of all projects, few of whose images have files",
            tool,
            size,
            replace(written, note=note),
        )
        restored = _once(tool, lambda: server.command(home, "restore", file))
        expect(
            "Items restored", int(server.command(home, "shell", "--no-imports", "--command", counting)), items
        )
        table.add("`restore` of that backup", tool, size, Figure(restored.value))
