"""The plate of one car, read without knowing what it should say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.vehicles.photo import Box, Corners, Photo, Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.candidates import SHORT_ROW, Candidate, search
from ml.vehicles.plates.choosing import WHOLE
from ml.vehicles.plates.decoding import joined
from ml.vehicles.plates.outline import Outline
from ml.vehicles.plates.quads import Quad
from ml.vehicles.plates.rows import shared, vacancy
from ml.vehicles.plates.views import read_row

# Leaves the characters about 12 pixels high on a car that is seen from a corner.
SEARCHED_AREA = 600 * 420
# Where a plate can be, on a car.
LOWER_BODY = quads.rectangle(0, 0.3, 1, 0.95)
# A car with less of the photo than this may be one in the background of a close-up.
SMALL_CAR = 0.12

# In the points of `choosing`.
PLAUSIBLE = -2.0
CONVINCING = 1.05  # More than a badge like RX350 gets, or a word on a dealer's plate.
CLEAR_LEAD = 1.0

SURE = 0.7  # More than two thirds of the views can give.
# With characters lower than this, in pixels, a D loses its corners in every view alike.
COARSE, SURE_IF_COARSE = 16, 0.8
PICTURE_WIDTH = 320


@dataclass(frozen=True)
class Plate:
    text: str
    confidence: float
    sure: bool  # If not, a person should look.
    corners: Corners
    picture: Pixels  # Straightened.


def read(photo: Photo, car: Box | None, others: Sequence[Box] = ()) -> Plate | None:
    """`others` are bystanders' vehicles. Without a car, the plate may be anywhere but on those."""
    if min(photo.width, photo.height) < 16:
        return None
    found, on_car = _on_car(photo, car, others), True
    if car and _points(found) < PLAUSIBLE and (car.right - car.left) * (car.bottom - car.top) < SMALL_CAR:
        anywhere = search(photo, _region(photo, WHOLE), SEARCHED_AREA, None, others)
        found, on_car = [candidate for candidate in anywhere if candidate.framed], False
    if _points(found) < PLAUSIBLE:
        return None
    best = found[0]._replace(reading=joined([read_row(photo.pixels, row) for row in found[0].rows]))
    if best.points < PLAUSIBLE:
        return None
    corners = _corners(best.rows)
    shares = (corners / (photo.width, photo.height)).astype(np.float32)
    text, confidence = best.reading
    # A rival is a second plate, such as one held up beside the car's own.
    unrivalled = all(rival.points < best.points - CLEAR_LEAD for rival in found[1:] if _apart(rival, corners))
    # The photo's edge may hide a character.
    whole = bool(shares[:, 0].min() > 0.002 and shares[:, 0].max() < 0.998)
    # Room for a second row that was not read.
    whole &= len(best.rows) > 1 or len(text) > SHORT_ROW or not vacancy(best.rows[0])
    legible = confidence >= (SURE_IF_COARSE if best.height < COARSE else SURE)
    sure = legible and best.points >= CONVINCING and on_car and unrivalled and whole
    return Plate(text, confidence, sure, shares.clip(0, 1), _picture(photo.pixels, corners))


def _on_car(photo: Photo, car: Box | None, others: Sequence[Box]) -> list[Candidate]:
    region = _region(photo, car or WHOLE)
    found = search(photo, region, SEARCHED_AREA, car, others)
    if _points(found) >= CONVINCING:
        return found
    # The detector overlooks small and crowded plates, and finds them at another scale.
    closer = quads.moved(LOWER_BODY, quads.UNIT, region) if car else region
    return max(found, search(photo, closer, SEARCHED_AREA * 3 // 2, car, others), key=_points)


def _region(photo: Photo, box: Box) -> Quad:
    """With a margin, since a plate seen from the side sticks out of the car's box."""
    left, top, right, bottom = np.multiply(box, (photo.width, photo.height) * 2)
    margin = 0.04 * (bottom - top) + 1
    region = quads.rectangle(left - margin, top - margin, right + margin, bottom + margin)
    return region.clip(0, np.array([photo.width, photo.height], np.float32))


def _points(found: list[Candidate]) -> float:
    return found[0].points if found else -np.inf


def _apart(rival: Candidate, corners: Quad) -> bool:
    return shared(rival.rows[0].lettering, corners) < 0.5


def _corners(rows: list[Outline]) -> Quad:
    lettering = quads.around(np.vstack([row.lettering for row in rows]), rows[-1].lettering)
    for row in rows:
        if row.plate is not None and shared(lettering, row.plate) > 0.7:
            return row.plate
    return quads.grown(lettering, 0, 0.3 / len(rows))


def _picture(pixels: Pixels, corners: Quad) -> Pixels:
    shown = quads.grown(corners, 0.15, 0.08)
    length, height = quads.size(shown)
    rows = round(PICTURE_WIDTH * float(np.clip(height / length, 0.2, 0.75)))
    return quads.straightened(pixels, shown, PICTURE_WIDTH, rows)
