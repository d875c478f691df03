"""Times operations, counts the processor time behind them, and prints the tables."""

import math
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

from benchmarks import markdown
from benchmarks.speed.tool import Tool


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str = "ms"
    cpu_ms: float | None = None
    samples: int = 1
    note: str = ""
    p95: float | None = None

    def __str__(self) -> str:
        tail = "" if self.p95 is None else f" / {_number(self.p95)}"
        cpu = "" if self.cpu_ms is None else f" ({_number(self.cpu_ms)})"
        return f"{_number(self.value)}{tail} {self.unit}{cpu}{self.note and f'; {self.note}'}"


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
    p95 = sorted(milliseconds)[math.ceil(0.95 * count) - 1] if tail else None
    return Figure(statistics.median(milliseconds), "ms", cpu * 1000 / count if cpu else None, count, p95=p95)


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
    # Walkaround's columns. A figure at another size is only shown beside another tool's.
    sizes: list[int]
    ours: str
    rows: dict[str, dict[tuple[str, int], Figure]] = field(default_factory=dict)
    # Further tables, and what could not be measured.
    appendix: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, work: str, tool: Tool, size: int, figure: Figure) -> None:
        self.rows.setdefault(work, {})[tool.name, size] = figure
        print(f"{work}, {tool.name}, {size:,}: {figure} [n={figure.samples}]", file=sys.stderr, flush=True)

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        """A failure costs its own figures, and not the rest of a long run."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(f"No figure for {what}: {' '.join(str(error).split())[:300]}")

    def __str__(self) -> str:
        own = [
            [work, *(str(figures.get((self.ours, size), "")) for size in self.sizes)]
            for work, figures in self.rows.items()
        ]
        tables = [
            markdown.table(["Work", *(f"{size:,} items" for size in self.sizes)], own),
            *self._comparison(),
        ]
        return "\n\n".join([*tables, *self.appendix, *self.failures])

    def _comparison(self) -> list[str]:
        rows, peer = [], ""
        for work, figures in self.rows.items():
            for (tool, size), theirs in sorted(figures.items()):
                if tool != self.ours and (ours := figures.get((self.ours, size))):
                    ratio = (
                        ours.value / theirs.value if ours.unit.endswith("/s") else theirs.value / ours.value
                    )
                    rows.append([work, f"{size:,}", str(ours), str(theirs), _number(ratio)])
                    peer = tool
        return [markdown.table(["Work", "Items", self.ours, peer, "Times better"], rows)] if rows else []
