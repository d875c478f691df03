"""Times operations, counts the processor time behind them, and prints the table."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from benchmarks.speed.tool import Tool


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str = "ms"
    cpu_ms: float | None = None
    samples: int = 1
    note: str = ""

    def __str__(self) -> str:
        cpu = "" if self.cpu_ms is None else f" ({_number(self.cpu_ms)})"
        return f"{_number(self.value)} {self.unit}{cpu}{self.note and f'; {self.note}'}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """User and system time of these processes and all that they started, alive or not."""
    total = 0.0
    for root in processes:
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def bounded(count: int, seconds: float) -> Iterator[int]:
    """Like range(count), but it ends early once time is up."""
    deadline = time.monotonic() + seconds
    for number in range(count):
        yield number
        if time.monotonic() > deadline:
            return


def of_times(milliseconds: list[float], cpu: float | None, *, tail: bool = False) -> Figure:
    count = len(milliseconds)
    note = f"p95 {_number(sorted(milliseconds)[int(0.95 * count)])}" if tail else ""
    return Figure(statistics.median(milliseconds), "ms", cpu * 1000 / count if cpu else None, count, note)


def repeat(
    tool: Tool, operation: Callable[[], object], *, count: int, seconds: float = 0, tail: bool = False
) -> Figure:
    """The median time of up to `count` runs. A repeated operation is first run once untimed."""
    if count > 1:
        operation()
    times, cpu = [], tool.cpu_seconds()
    for _ in bounded(count, seconds):
        start = time.perf_counter()
        operation()
        times.append((time.perf_counter() - start) * 1000)
    return of_times(times, tool.cpu_seconds() - cpu, tail=tail)


@dataclass
class Table:
    sizes: list[int]
    # The first is Walkaround.
    tools: list[str]
    rows: dict[str, dict[tuple[str, int], Figure]] = field(default_factory=dict)

    def add(self, work: str, tool: Tool, size: int, figure: Figure) -> None:
        self.rows.setdefault(work, {})[tool.name, size] = figure
        print(f"{work}, {tool.name}, {size:,}: {figure} [n={figure.samples}]", file=sys.stderr, flush=True)

    def markdown(self) -> str:
        columns = [(tool, size) for tool in self.tools for size in self.sizes]
        beside = len(self.tools) > 1
        lines = [["Work", *(f"{tool}, {size:,}" for tool, size in columns), *["Times better"] * beside]]
        lines.append(["---"] * len(lines[0]))
        for work, figures in self.rows.items():
            cells = [str(figures.get(column, "")) for column in columns]
            lines.append([work, *cells, *([self._ratios(figures)] if beside else [])])
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def _ratios(self, figures: dict[tuple[str, int], Figure]) -> str:
        ratios = []
        for size in self.sizes:
            ours, theirs = (figures.get((tool, size)) for tool in self.tools)
            if ours and theirs:
                ratio = ours.value / theirs.value if ours.unit.endswith("/s") else theirs.value / ours.value
                ratios.append(f"{_number(ratio)} at {size:,}")
        return "; ".join(ratios)
