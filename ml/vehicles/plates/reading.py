"""The plate of one car, read without knowing what it should say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.vehicles.photo import Box, Corners, Photo, Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.decoding import vote
from ml.vehicles.plates.lines import find_lines, recognise


@dataclass(frozen=True)
class Plate:
    text: str
    confidence: float
    sure: bool  # If not, a person should look.
    corners: Corners
    picture: Pixels  # Straightened.


def read(photo: Photo, car: Box | None, others: Sequence[Box] = ()) -> Plate | None:
    """`others` are bystanders' vehicles."""
    extent = np.array([photo.width, photo.height], np.float32)
    region = quads.rectangle(*(car or Box(0, 0, 1, 1))) * extent
    scale = min(2, (640 * 480 / max(1, np.prod(quads.size(region)))) ** 0.5)
    lines = sorted(find_lines(photo.pixels, region, scale), key=lambda line: -quads.size(line)[1])[:8]
    found = [(vote([recognise(photo.pixels, line)]), line) for line in lines]
    found = [(r, line) for r, line in found if 4 <= len(r.text) <= 10 and not r.text.isalpha()]
    if not found:
        return None
    reading, line = found[0]
    picture = quads.straightened(photo.pixels, line, 320, 80)
    return Plate(reading.text, reading.confidence, reading.confidence > 0.8, line / extent, picture)
