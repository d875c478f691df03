"""Reads one car's plate, without knowing the declared text. `read` is this package's entry point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.vehicles.photo import WHOLE, Box, Corners, Photo, Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.candidates import SHORT_ROW, Candidate, search
from ml.vehicles.plates.crops import read_row
from ml.vehicles.plates.decoding import joined
from ml.vehicles.plates.outline import Outline
from ml.vehicles.plates.quads import Quad
from ml.vehicles.plates.rows import empty_rows, overlap

# In pixels. The first leaves the characters about 8 pixels high on a car that is seen from a corner.
FIRST_AREA, SEARCHED_AREA = 420 * 300, 600 * 420
# Where a plate can be, on a car.
LOWER_BODY = quads.rectangle(0, 0.3, 1, 0.95)
# A car with less of the photo than this may be one in the background of a close-up.
SMALL_CAR = 0.12

# Thresholds on `Candidate.score`: to be read at all, to be sure, and the lead needed over a second plate.
PLAUSIBLE = -2.0
CONVINCING = 1.05  # More than a badge like RX350 gets, or a word on a dealer's plate.
CLEAR_LEAD = 1.0

MIN_CONFIDENCE = 0.7  # Two thirds of the crops cannot reach it alone.
# Characters under this many pixels high need more: a D loses its corners in every crop alike.
SMALL_TEXT, MIN_CONFIDENCE_IF_SMALL = 16, 0.8
PICTURE_WIDTH = 320


@dataclass(frozen=True)
class Plate:
    text: str
    confidence: float
    sure: bool  # If not, a person should look.
    corners: Corners
    picture: Pixels  # A crop with its perspective corrected.


def read(photo: Photo, car: Box | None, others: Sequence[Box] = ()) -> Plate | None:
    """`others` are the other vehicles in the photo. Without a car, the plate may be anywhere but on those."""
    if min(photo.width, photo.height) < 16:
        return None
    found, on_car = _on_car(photo, car, others), True
    if car and _best_score(found) < PLAUSIBLE and car.area < SMALL_CAR:
        anywhere = search(photo, _region(photo, WHOLE), SEARCHED_AREA, None, others)
        found, on_car = [candidate for candidate in anywhere if candidate.outlined], False
    if _best_score(found) < PLAUSIBLE:
        return None
    rows = zip(found[0].rows, found[0].crops, strict=True)
    best = found[0]._replace(reading=joined([read_row(photo.pixels, row, crop) for row, crop in rows]))
    if best.score < PLAUSIBLE:
        return None
    corners = _corners(best.rows)
    shares = (corners / (photo.width, photo.height)).astype(np.float32)
    text, confidence = best.reading
    # A rival is a second plate, such as one held up beside the car's own.
    rivals = [other for other in found[1:] if overlap(other.rows[0].lettering, corners) < 0.5]
    unrivalled = all(rival.score < best.score - CLEAR_LEAD for rival in rivals)
    # The photo's edge may hide a character.
    whole = bool(shares[:, 0].min() > 0.002 and shares[:, 0].max() < 0.998)
    # Nor is it whole if it has room for a second row that was not read.
    whole &= len(best.rows) > 1 or len(text) > SHORT_ROW or not empty_rows(best.rows[0])
    legible = confidence >= (MIN_CONFIDENCE_IF_SMALL if best.height < SMALL_TEXT else MIN_CONFIDENCE)
    sure = legible and best.score >= CONVINCING and on_car and unrivalled and whole
    return Plate(text, confidence, sure, shares.clip(0, 1), _picture(photo.pixels, corners))


def _on_car(photo: Photo, car: Box | None, others: Sequence[Box]) -> list[Candidate]:
    region = _region(photo, car or WHOLE)
    found = search(photo, region, FIRST_AREA, car, others)
    if _best_score(found) >= CONVINCING:
        return found
    # The detector overlooks small and crowded plates, and finds them at another scale.
    closer = quads.project(LOWER_BODY, quads.UNIT, region) if car else region
    return max(found, search(photo, closer, SEARCHED_AREA, car, others), key=_best_score)


def _region(photo: Photo, box: Box) -> Quad:
    """With a margin, since a plate seen from the side sticks out of the car's box."""
    left, top, right, bottom = np.multiply(box, (photo.width, photo.height) * 2)
    margin = 0.04 * (bottom - top) + 1
    region = quads.rectangle(left - margin, top - margin, right + margin, bottom + margin)
    return region.clip(0, np.array([photo.width, photo.height], np.float32))


def _best_score(found: list[Candidate]) -> float:
    return found[0].score if found else -np.inf


def _corners(rows: list[Outline]) -> Quad:
    lettering = quads.bounding(np.vstack([row.lettering for row in rows]), rows[-1].lettering)
    for row in rows:
        if row.plate is not None and overlap(lettering, row.plate) > 0.7:
            return row.plate
    return quads.padded(lettering, 0, 0.3 / len(rows))


def _picture(pixels: Pixels, corners: Quad) -> Pixels:
    shown = quads.padded(corners, 0.15, 0.08)
    length, height = quads.size(shown)
    rows = round(PICTURE_WIDTH * float(np.clip(height / length, 0.2, 0.75)))
    return quads.rectify(pixels, shown, PICTURE_WIDTH, rows)
