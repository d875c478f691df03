"""The review loop over the API: one reviewer, also while the queue is re-ranked, and a team."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.speed.meter import Figure, Table, bounded, of_times, repeat
from benchmarks.speed.tool import REVIEWERS, Client, Tool, expect
from benchmarks.speed.walkaround import Walkaround, api

SECONDS = 8
LONGEST_RANKING_SECONDS = 240
ACTIVE = (
    "SELECT active_version_id FROM projects_scope WHERE project_id = %s AND active_version_id IS NOT NULL"
)
JOBS = """SELECT count(*) FILTER (WHERE state = 'running'), count(*) FILTER (WHERE state = 'queued'),
                 count(*) FILTER (WHERE state = 'done'), max(error)
          FROM training_job WHERE kind = 'score' AND id > %s"""
# The views whose queue is no longer the one that was filled, which follows the items' ids.
REORDERED = """SELECT count(*) FROM projects_scope s, LATERAL (SELECT ARRAY(
                   SELECT item_id FROM review_queueentry WHERE scope_id = s.id AND generation = s.generation
                   ORDER BY position LIMIT 50) AS head) AS queue
               WHERE project_id = %s AND head <> ARRAY(SELECT unnest(head) ORDER BY 1)"""


def alone(table: Table, tool: Tool, size: int) -> None:
    client, before, taken = tool.reviewer(0), tool.labelled(size), []

    def label() -> None:
        taken.append(tool.take(client, size))
        tool.decide(client, taken[-1])

    figure = repeat(tool, label, count=300, seconds=SECONDS, tail=True)
    expect("Labels stored", tool.labelled(size) - before, len(taken))
    table.add("Next item + decision", tool, size, figure)


def while_ranking(table: Table, tool: Walkaround, size: int) -> None:
    """Activating a version makes a worker pile and rank its view anew, as the end of a training does."""
    client, times = tool.reviewer(0), []
    ((newest,),) = tool.database.execute("SELECT max(id) FROM training_job").fetchall()
    before, reordered, labels = tool.labelled(size), tool.rows(REORDERED, size)[0][0], 0
    for (version,) in tool.rows(ACTIVE, size):
        tool.admin.call("POST", f"{api(size)}/versions/{version}/activate/")
    start = time.monotonic()
    for _ in bounded(size // 2, LONGEST_RANKING_SECONDS):
        began = time.perf_counter()
        tool.decide(client, tool.take(client, size))
        milliseconds, labels = (time.perf_counter() - began) * 1000, labels + 1
        ((running, waiting, done, error),) = tool.database.execute(JOBS, [newest]).fetchall()
        expect("The ranking's error", error, "")
        if running:
            times.append(milliseconds)
        if not running + waiting or (done and time.monotonic() > start + 2 * SECONDS):
            break
    tool.settle()
    reordered = tool.rows(REORDERED, size)[0][0] - reordered
    expect("Rankings that ended, and queues in a new order", (done > 0, reordered > 0), (True, True))
    expect("Labels stored", tool.labelled(size) - before, labels)
    note = f"{len(times):,} times, slowest {max(times):,.0f}; rankings finished: {done}"
    figure = replace(of_times(times, None, tail=True), note=note)
    table.add("Next item + decision, during re-ranking", tool, size, figure)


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
