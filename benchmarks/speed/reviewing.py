"""The review loop over the API: one reviewer, then a team."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.speed.meter import Figure, Table, bounded, repeat
from benchmarks.speed.tool import REVIEWERS, Client, Tool, expect

SECONDS = 8


def alone(table: Table, tool: Tool, size: int) -> None:
    client, before, taken = tool.reviewer(0), tool.labelled(size), []

    def label() -> None:
        taken.append(tool.take(client, size))
        tool.decide(client, taken[-1])

    figure = repeat(tool, label, count=300, seconds=SECONDS, tail=True)
    expect("Labels stored", tool.labelled(size) - before, len(taken))
    table.add("Next item + decision", tool, size, figure)


def together(table: Table, tool: Tool, size: int) -> None:
    def label(client: Client) -> list[int]:
        taken = []
        # Never more than half of the project, so that the queue cannot run dry.
        for _ in bounded(min(250, size // 2 // REVIEWERS), SECONDS):
            taken.append(tool.take(client, size))
            tool.decide(client, taken[-1])
        return taken

    clients = [tool.reviewer(number) for number in range(REVIEWERS)]
    before, cpu, start = tool.labelled(size), tool.cpu_seconds(), time.perf_counter()
    with ThreadPoolExecutor(REVIEWERS) as threads:
        taken = [item for items in threads.map(label, clients) for item in items]
    seconds, cpu = time.perf_counter() - start, tool.cpu_seconds() - cpu
    count, distinct = len(taken), len(set(taken))
    note = (
        f"of {count:,}, {distinct - (tool.labelled(size) - before)} lost, {count - distinct} handed out twice"
    )
    figure = Figure(count / seconds, "labels/s", cpu * 1000 / count, count, note)
    table.add("Eight reviewers at once", tool, size, figure)
