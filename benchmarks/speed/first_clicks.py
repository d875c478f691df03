"""The first click on each photo that the queue hands out, through the API as the editor makes it."""

import time
from typing import Any

from benchmarks.speed.claims import phone_photo
from benchmarks.speed.meter import Table, of_times
from benchmarks.speed.server import patiently
from benchmarks.speed.walkaround import Walkaround
from reviewapp.claims.demo import synthetic

SLUG = "first-clicks"
API = f"/api/v1/projects/{SLUG}"
# Each has two photos.
CLAIMS = 5
# Less than anyone spends on a photo.
REVIEW_SECONDS = 4


def first_clicks(table: Table, tool: Walkaround, size: int) -> None:
    """Each click follows its photo at once, with no call to prepare it. `size` names the column."""
    tool.server.command("addproject", "claims", SLUG)
    tool.server.command("fetchweights")
    for number, car in enumerate(synthetic.claims(CLAIMS, seed=time.time_ns())):
        photo = f"{number}.jpg", phone_photo(car.image, number)
        tool.admin.call("POST", f"{API}/claims/", data={"reference": number // 2}, files={"photos": photo})
    for _ in patiently("the queue's order"):
        if not tool.open_jobs():
            break
    times = []
    for _ in range(2 * CLAIMS - 1):
        card = tool.admin.call("POST", f"{API}/next/").json()
        times.append(_click(tool, card))
        time.sleep(REVIEW_SECONDS)
        tool.admin.call("POST", f"/api/v1/items/{card['id']}/decisions/", json={"label": "unusable"})
    first, later = of_times(times[:1], None), of_times(times[1:], None, tail=True)
    table.add("Claims: the first click of a sitting, no network loaded (own project)", tool, size, first)
    table.add("Claims: the first click on each later photo (own project)", tool, size, later)


def _click(tool: Walkaround, card: dict[str, Any]) -> float:
    start = time.perf_counter()
    started = tool.admin.call("POST", card["outline_url"], json={"points": [[0.5, 0.55, True]]}).json()
    tool.finished(API, started | {"kind": "outline"})
    return (time.perf_counter() - start) * 1000
