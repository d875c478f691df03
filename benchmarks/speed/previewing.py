"""The preview of a large COCO export, from the end of its upload."""

import json
import threading
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed import pictures
from benchmarks.speed.meter import Figure, Table
from benchmarks.speed.tool import expect
from benchmarks.speed.walkaround import Walkaround

API = "/api/v1/projects/previewed"
PHOTOS, POLYGONS_EACH, CORNERS = 10_000, 5, 24
CLASSES = ("scratch", "dent", "crack", "broken", "missing")


def _export(file: Path, stock: list[Path]) -> None:
    rng, (width, height) = np.random.default_rng(0), pictures.SIZE
    circle = np.exp(2j * np.pi * np.arange(CORNERS) / CORNERS)
    images, annotations = [], []
    with zipfile.ZipFile(file, "w") as archive:
        for number in range(PHOTOS):
            # A comment with its number, after the JFIF header, makes each JPEG a different file.
            jpeg = stock[number % len(stock)].read_bytes()
            archive.writestr(f"train/{number}.jpg", jpeg[:20] + b"\xff\xfe\0\7%05d" % number + jpeg[20:])
            images.append({"id": number, "file_name": f"{number}.jpg", "width": width, "height": height})
            for category in range(POLYGONS_EACH):
                centre = complex(*rng.uniform(100, (width - 100, height - 100)))
                outline = (centre + circle * rng.uniform(40, 90, CORNERS)).view(float).round(2).tolist()
                annotations.append({"image_id": number, "category_id": category, "segmentation": [outline]})
        categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES)]
        labels = {"images": images, "annotations": annotations, "categories": categories}
        archive.writestr("train/_annotations.coco.json", json.dumps(labels))


def preview(table: Table, tool: Walkaround, size: int, *, folder: Path) -> None:
    """`size` only names the column."""
    export = tool.server.home.with_name("export.zip")
    _export(export, pictures.write(folder / "fill", 300))
    tool.server.command("addproject", "claims", "previewed")
    processes = [p for child in tool.server.children("") for p in (child, *child.children(recursive=True))]
    most, over = [0], threading.Event()

    def watch() -> None:
        while not over.wait(0.1):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    most[0] = max(most[0], process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        with export.open("rb") as file:
            job = tool.admin.call("POST", f"{API}/imports/", data={"dry_run": True}, files={"files": file})
        start = time.perf_counter()
        report = tool.finished(API, job.json())
        seconds = time.perf_counter() - start
    finally:
        over.set()
        watcher.join()
    expect("Polygons found", sum(row["count"] for row in report["classes"]), PHOTOS * POLYGONS_EACH)
    expect("Photos labelled, and drawn", (report["labelled"], len(report["samples"])), (PHOTOS, 12))
    work = f"Claims: the preview of {PHOTOS:,} photos with {PHOTOS * POLYGONS_EACH:,} polygons (own project)"
    table.add(work, tool, size, Figure(seconds * 1000, note=f"largest process {most[0] / 1e6:,.0f} MB"))
