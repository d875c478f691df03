"""Verifications through the API and the real worker, among many vehicles on file."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO

from PIL import Image

from benchmarks.speed.claims import phone_photo
from benchmarks.speed.meter import Figure, Table, of_times, repeat
from benchmarks.speed.tool import expect
from benchmarks.speed.walkaround import Walkaround
from reviewapp.drawn.cars import OPTIONS
from reviewapp.vehicles.demo import synthetic

PHONE_PHOTOS = 5
AT_ONCE = 4
SUSTAINED = 24


def verifications(table: Table, tool: Walkaround, size: int) -> None:
    slug = f"fleet-{size}"
    tool.server.filling("fill", slug, size, module="fleet")
    paints = OPTIONS["paint"]
    photos = [synthetic.photo(paints[n % len(paints)], f"BN {n:03} CH", shot=n) for n in range(42)]
    phone = [phone_photo(Image.open(BytesIO(photos.pop())), seed) for seed in range(PHONE_PHOTOS + 1)]

    def verify(stock: list[bytes]) -> None:
        vehicle, photo = f"V{len(stock)}", stock.pop()
        address = f"/api/v1/projects/{slug}/verifications/?wait=60"
        found = tool.admin.call("POST", address, data={"vehicle": vehicle}, files={"photo": photo}).json()
        expect("A plate and a similarity", (bool(found["plate"]), found["similarity"] is None), (True, False))

    with ThreadPoolExecutor(AT_ONCE) as clients:
        # So that every worker has loaded its networks and the vectors.
        list(clients.map(verify, [photos] * AT_ONCE))
    for work, stock in (("960x600", photos), ("12 MP", phone)):
        cpu = tool.worker_seconds()
        figure = repeat(tool, partial(verify, stock), count=PHONE_PHOTOS, seconds=60)
        note = f"worker {(tool.worker_seconds() - cpu) / (PHONE_PHOTOS + 1):.2f} s"
        table.add(f"Vehicles: verify a {work} photo", tool, size, Figure(figure.value, note=note))
    with ThreadPoolExecutor(AT_ONCE) as clients:
        start = time.perf_counter()
        list(clients.map(verify, [photos] * SUSTAINED))
        rate = Figure(SUSTAINED / (time.perf_counter() - start), "photos/s")
    table.add(f"Vehicles: {AT_ONCE} clients at once, 960x600", tool, size, rate)
    times = [float(line) for line in tool.server.filling("search", slug, module="fleet").split()]
    table.add("Vehicles: copies, duplicates and look-alikes", tool, size, of_times(times, None, tail=True))
