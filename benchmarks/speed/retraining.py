"""From Retrain to a re-ranked queue, through the real worker and learner."""

import csv
import random
import time
from pathlib import Path

from benchmarks.speed.meter import Table, of_times
from benchmarks.speed.server import patiently
from benchmarks.speed.tool import expect
from benchmarks.speed.walkaround import Walkaround

SLUG = "retrain"
API = f"/api/v1/projects/{SLUG}"
VIEW = "exterior_front"
LABELS = 300
ROUNDS = 3
# Labelled before each press, because a press with nothing new to learn from trains nothing.
FRESH = 10

RANKED = """SELECT s.generation, v.number FROM projects_scope s
            JOIN projects_project p ON p.id = s.project_id
            JOIN training_modelversion v ON v.id = s.active_version_id WHERE p.slug = %s"""


def retrain(table: Table, tool: Walkaround, size: int, *, data: Path) -> None:
    """`size` only says which column the figure goes in: this phase has its own project."""
    folder = data / "pool" / VIEW
    with (data / "labels.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if (data / row["file"]).parent == folder]
    truth = {Path(row["file"]).name: row["label"] for row in rows}
    known = tool.server.home / "labels.csv"
    with known.open("w", newline="") as file:
        csv.writer(file).writerows(
            [("file", "label"), *random.Random(0).sample(sorted(truth.items()), LABELS - FRESH)]
        )
    tool.server.command("import", "renderings", SLUG, folder, "--labels", known)
    # The training that these labels start fills the feature cache.
    for _ in patiently("the first training"):
        if not tool.open_jobs():
            break

    times, cpu = [], 0.0
    for _ in range(ROUNDS):
        for _ in range(FRESH):
            item = tool.admin.call("POST", f"{API}/next/").json()
            tool.admin.call(
                "POST", f"/api/v1/items/{item['id']}/decisions/", json={"label": truth[item["file"]]}
            )
        ((generation, version),) = tool.database.execute(RANKED, [SLUG]).fetchall()
        cpu -= tool.cpu_seconds() + tool.worker_seconds()
        start = time.perf_counter()
        tool.finished(API, tool.admin.call("POST", f"{API}/train/").json())
        times.append((time.perf_counter() - start) * 1000)
        cpu += tool.cpu_seconds() + tool.worker_seconds()
        ((new_generation, new_version),) = tool.database.execute(RANKED, [SLUG]).fetchall()
        expect(
            "A new ranking and version", (new_generation != generation, new_version > version), (True, True)
        )
    work = f"Retrain to re-ranked queue (own project: {len(truth):,} images, {LABELS} labels)"
    table.add(work, tool, size, of_times(times, cpu))
