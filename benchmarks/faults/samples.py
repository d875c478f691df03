"""Small synthetic pictures, so that trainings are short."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import count, cycle

from PIL import Image

from reviewapp.claims.demo import synthetic as claims
from reviewapp.drawn.cars import OPTIONS
from reviewapp.renderings.demo import synthetic as renderings
from reviewapp.vehicles.demo import synthetic as vehicles

ENDLESS = 10**9
RENDERING_SIZE = (320, 200)


@dataclass(frozen=True)
class Sample:
    name: str
    data: bytes
    # A rendering's label, a photo's claim, or a car's plate.
    truth: str


def jpeg(image: Image.Image) -> bytes:
    image.save(file := BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def side_views(seed: int) -> Iterator[Sample]:
    for car in renderings.renderings(ENDLESS, seed=seed, size=RENDERING_SIZE, views=["side"]):
        yield Sample(f"side/{car.configuration}.jpg", jpeg(car.image), "defective" if car.fault else "ok")


def claim_photos(seed: int) -> Iterator[Sample]:
    return (Sample(each.name, jpeg(each.image), each.claim) for each in claims.claims(ENDLESS, seed=seed))


def drivers_photos() -> Iterator[Sample]:
    for number, paint in zip(count(100), cycle(OPTIONS["paint"])):
        yield Sample(f"V-{number}", vehicles.photo(paint, plate := f"KR {number} TN", shot=1), plate)
