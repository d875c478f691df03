"""Large files, all at once, through each door of a real server."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path

import psutil
from httpx2 import Response
from PIL import Image

from benchmarks.markdown import print_row, print_table
from benchmarks.speed.claims import phone_photo
from benchmarks.speed.server import Server
from benchmarks.speed.tool import Client, expect

AT_ONCE = 24
CLAIMS, FLEET = "/api/v1/projects/claims", "/api/v1/projects/fleet"
PROJECTS = """from reviewapp.projects import lifecycle
lifecycle.create(kind="claims", slug="claims"), lifecycle.create(kind="vehicles", slug="fleet")"""


class Doors:
    def __init__(self, server: Server) -> None:
        server.command("shell", "--no-imports", "--command", PROJECTS)
        self.server, self.client = server, Client(server.url)
        token = server.filling("add_people", 0, uuid.uuid4().hex).strip()
        self.client.headers["Authorization"] = f"Bearer {token}"
        self.photo = phone_photo(Image.new("RGB", (4, 3), "teal"), 0)

    def claim(self, name: str, data: bytes) -> Response:
        fields = {"reference": uuid.uuid4().hex}
        return self.client.post(f"{CLAIMS}/claims/", data=fields, files={"photos": (name, data)})

    def verification(self, name: str, data: bytes) -> Response:
        return self.client.post(f"{FLEET}/verifications/?wait=0", files={"photo": (name, data)})

    def link(self, name: str, data: bytes) -> Response:
        link = self.client.call("POST", f"{FLEET}/capture-links/", json={"vehicle": uuid.uuid4().hex}).json()
        secret = link["url"].rstrip("/").rpartition("/")[2]
        return self.client.post(f"/api/v1/capture/{secret}/", files={"photo": (name, data)})

    def stored(self) -> list[str]:
        """The addresses of the large images."""
        query = """SELECT slug, sha256 FROM images_image i JOIN projects_project p ON p.id = project_id
                   WHERE width * height > 15000000 ORDER BY i.id"""
        with self.server.database() as database:
            return ["/api/v1/projects/{}/images/{}/".format(*row) for row in database.execute(query)]

    def ordinary_seconds(self) -> float:
        """To send a new photo of 12 megapixels and get its thumbnail."""
        start = time.perf_counter()
        (photo,) = self.claim("a.jpg", self.photo + uuid.uuid4().bytes).json()["photos"]
        address = self.client.call("GET", f"/api/v1/items/{photo['id']}/").json()["image_url"]
        thumbnail = self.client.call("GET", f"{address}?size=thumbnail").content
        expect("The thumbnail", Image.open(BytesIO(thumbnail)).size, (480, 360))
        return time.perf_counter() - start


def _burst(doors: Doors, what: str, requests: Sequence[Callable[[], Response]]) -> None:
    web = [process for main in doors.server.children("gunicorn") for process in main.children()]

    def resident() -> int:
        return sum(process.memory_info().rss for process in web)

    before = peak = resident()
    start, ordinary = time.perf_counter(), []
    with ThreadPoolExecutor(AT_ONCE + 1) as clients:
        answers = [clients.submit(lambda send: send().status_code, send) for send in requests]

        def meanwhile() -> None:
            while not all(answer.done() for answer in answers):
                time.sleep(2)
                ordinary.append(doors.ordinary_seconds())

        probing = clients.submit(meanwhile)
        while not probing.done():
            peak = max(peak, resident())
            time.sleep(0.02)
    probing.result()
    statuses = Counter(answer.result() for answer in answers)
    print_row(
        what,
        ", ".join(f"{count} x {status}" for status, count in sorted(statuses.items())),
        f"{(peak - before) / 10**6:,.0f} MB",
        f"{(resident() - before) / 10**6:,.0f} MB",
        f"{time.perf_counter() - start:.0f} s",
        f"{sorted(ordinary)[len(ordinary) // 2]:.2f} s, at most {max(ordinary):.2f} s",
    )


def run(server: Server, files: Sequence[Path]) -> None:
    doors = Doors(server)
    # Bytes after its end make a file new, so that no request finds another's work done.
    sent = [(file.name, file.read_bytes() + uuid.uuid4().bytes) for file in islice(cycle(files), AT_ONCE)]
    uploads = [
        partial(doors.claim if name.endswith(".pdf") else door, name, data)
        for (name, data), door in zip(sent, cycle([doors.claim, doors.verification, doors.link]))
    ]
    # Their networks would be most of the time, and none of the web server's memory.
    workers: list[psutil.Process] = server.children("celery")
    for worker in workers:
        worker.suspend()
    try:
        alone = min(doors.ordinary_seconds() for _ in range(4))
        print(f"\nAn ordinary photo and its thumbnail take {alone:.2f} s on the idle server.")
        print_table([f"{AT_ONCE} at once", "Answers", "Peak", "Kept after", "Took", "An ordinary photo"])
        _burst(doors, "Claims, verifications and drivers' links", uploads)
        pictures = [f"{address}?size={size}" for address in doors.stored() for size in ("thumbnail", "full")]
        wanted = islice(cycle(pictures), AT_ONCE)
        _burst(doors, "Thumbnails and full-size copies", [partial(doors.client.get, url) for url in wanted])
    finally:
        for worker in workers:
            worker.resume()
