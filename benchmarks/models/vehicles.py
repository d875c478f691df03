"""Verifications through the API, on a server that does nothing else."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from pathlib import Path

from PIL import Image

from benchmarks.models.installation import Installation, Measurements, Serving
from benchmarks.speed.claims import phone_photo
from benchmarks.speed.tool import expect

SLUG = "fleet"
PHOTOS, PHONE_PHOTOS = 24, 8
AT_ONCE = 4


def measure(installation: Installation, data: Path) -> Measurements:
    installation.command("addproject", "vehicles", SLUG)
    plates, street = sorted(data.glob("plates/openalpr/*/*.jpg")), street_photos(data)
    kinds = {
        "OpenALPR's photos": [path.read_bytes() for path in plates[1::5][:PHOTOS]],
        "street photos with Arabic plates": street[-PHOTOS:],
        "12 MP": [
            phone_photo(Image.open(BytesIO(path.read_bytes())), 0) for path in plates[2::15][:PHONE_PHOTOS]
        ],
    }
    with installation.serving() as serving:
        serving.settle()
        memory = serving.peak_memory(partial(verify, serving, street[1:13], street[0], at_once=AT_ONCE))
        for kind, photos in kinds.items():
            yield (
                f"A verification: {kind}",
                serving.cpu(partial(verify, serving, photos, street[0]), len(photos)),
            )
    yield "Memory of a server that only verifies", memory


def street_photos(data: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted(data.glob("vehicles/street/photos/*"))[::20]]


def verify(serving: Serving, photos: Sequence[bytes], reference: bytes, *, at_once: int = 1) -> None:
    """The reference is looked at only the first time, as a vehicle's on file is."""

    def send(photo: bytes) -> None:
        files = {"photo": photo, "reference": reference}
        address = f"/api/v1/projects/{SLUG}/verifications/?wait=60"
        answer = serving.client.call("POST", address, data={"plate": "AB123CD"}, files=files).json()
        expect("The checks that reported", len(answer["checks"]), 6)

    with ThreadPoolExecutor(at_once) as clients:
        list(clients.map(send, photos))
