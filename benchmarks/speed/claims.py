"""A 12 MP photo from upload to reviewable, and a click to a mask, through the real workers and models."""

import time
from io import BytesIO
from itertools import count
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.speed.meter import Table, repeat
from benchmarks.speed.server import patiently
from benchmarks.speed.tool import expect
from benchmarks.speed.walkaround import Walkaround
from reviewapp.claims.demo import synthetic

API = "/api/v1/projects/demo-claims"
PHOTOS = 6


def phone_photo(car: Image.Image, seed: int) -> bytes:
    """With a sensor's noise, so that it is as large and as slow to decode as a phone's."""
    noise = np.random.default_rng(seed).integers(-6, 7, (3000, 4000, 1), dtype=np.int16)
    file = BytesIO()
    pixels = np.asarray(car.resize((4000, 3000))) + noise
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=92)
    return file.getvalue()


def claims(table: Table, tool: Walkaround, size: int) -> None:
    """On the demo project, whose model costs as much a photo as any other. `size` only names the column."""
    tool.server.command(
        "shell", "--no-imports", "--command", "from reviewapp.claims.demo import seed; seed.add()"
    )
    for _ in patiently("the demo's training"):
        if not tool.open_jobs():
            break
    cars = synthetic.claims(PHOTOS // 2, seed=time.time_ns())
    photos, clicks = [phone_photo(car.image, seed) for seed, car in enumerate(cars)], count()
    card: dict[str, Any] = {}

    def upload() -> None:
        sent = {"data": {"reference": f"phone-{len(photos)}"}, "files": {"photos": ("a.jpg", photos.pop())}}
        claim = tool.admin.call("POST", f"{API}/claims/", **sent).json()
        for _ in patiently("the photo"):
            card.update(tool.admin.call("GET", f"/api/v1/items/{claim['photos'][0]['id']}/").json())
            if card["processed"]:
                break
        layers = tool.admin.call("GET", card["editor_url"]).json()["layers"]
        expect("Layers with segments", [bool(layer["segments"]) for layer in layers.values()], [True, True])

    def click() -> None:
        point = [0.4 + next(clicks) / 100, 0.55, True]
        started = tool.admin.call("POST", card["outline_url"], json={"points": [point]}).json()
        tool.finished(API, started | {"kind": "outline"})

    work = "Claims: a 12 MP photo, upload to reviewable (own project)"
    table.add(work, tool, size, repeat(tool, upload, count=PHOTOS - 1, seconds=60))
    tool.finished(API, tool.admin.call("POST", card["prepare_url"]).json() | {"kind": "prepare"})
    table.add(
        "Claims: a click to a mask (own project)", tool, size, repeat(tool, click, count=15, seconds=30)
    )
