"""Test-time augmentation: reads one row of a plate from several crops of it.

A frame's edge read as 1, or an emblem read as E, appears only in some crops. A real character is in all.
"""

from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import ocr, quads
from ml.vehicles.plates.decoding import Reading, vote
from ml.vehicles.plates.ocr import MAX_ASPECT, Steps
from ml.vehicles.plates.outline import Outline


class Crop(NamedTuple):
    sideways: float  # Margins, in character heights.
    upwards: float
    stretch: float
    on_plate: bool  # Take the perspective and both ends from the plate's outline, if there is one.
    tone: Literal["grey", "pale", "soft"]


# Two ignore the plate's outline, so that an outline that cuts off a character cannot make a sure reading.
CROPS = (
    Crop(-0.1, 0.12, 1.15, on_plate=True, tone="grey"),
    Crop(-0.2, 0.12, 1.3, on_plate=False, tone="grey"),
    Crop(-0.1, 0.1, 0.9, on_plate=True, tone="pale"),
    Crop(-0.1, 0.06, 1.0, on_plate=False, tone="grey"),
    Crop(0.0, 0.22, 1.3, on_plate=True, tone="pale"),
    Crop(-0.1, 0.15, 1.1, on_plate=True, tone="soft"),
)
UNANIMOUS = {2: 0.98, 3: 0.95}  # So many crops are enough at this confidence.
# In heights. Narrower characters are stretched, or the recogniser would have too few steps for them.
NARROWEST_CHARACTER = 0.45
SMALL_PRINT = 0.5  # Of the characters' height.


def first_crop(pixels: Pixels, outline: Outline) -> Steps:
    return _recognise_crop(pixels, outline, CROPS[0])


def read_row(pixels: Pixels, outline: Outline, first: Steps) -> Reading:
    """`first` is the row's `first_crop`."""
    outputs = [first]
    for crop in CROPS[1:]:
        outputs.append(_recognise_crop(pixels, outline, crop))
        if (reading := vote(outputs)).confidence >= UNANIMOUS.get(len(outputs), np.inf):
            break
    return reading


def _recognise_crop(pixels: Pixels, outline: Outline, crop: Crop) -> Steps:
    row = quads.padded(outline.lettering, crop.sideways, 0)
    if crop.on_plate and outline.plate is not None:
        x, y = quads.project(row, outline.plate, quads.UNIT).T
        band = quads.rectangle(max(x.min(), 0), y[:2].mean(), min(x.max(), 1), y[2:].mean())
        row = quads.project(band, quads.UNIT, outline.plate)
    row = quads.padded(row, 0, crop.upwards)
    length = max(np.divide(*quads.size(row)), NARROWEST_CHARACTER * outline.glyphs)
    width = round(ocr.LINE_HEIGHT * float(np.clip(crop.stretch * length, 1, MAX_ASPECT)))
    picture = quads.rectify(pixels, row, width, ocr.LINE_HEIGHT)
    picture = 255 - picture if outline.light else picture
    # In its brightest channel an emblem is pale, but coloured characters are still darker than white.
    pale = _stretch_contrast(picture.max(axis=2))
    grey = pale if crop.tone == "pale" else _stretch_contrast(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    if crop.tone == "soft":
        grey = _stretch_contrast(cv2.GaussianBlur(grey, (0, 0), 1.2))
    # Small print is painted over with the local background, since a flat patch would be read as a 1.
    background = cv2.blur(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8)), (5, 5))
    small = _small_print(pale, ocr.LINE_HEIGHT / (1 + 2 * crop.upwards))
    hidden = cv2.blur(small[None].astype(np.float32), (3, 1))
    return ocr.characters(np.dstack([grey * (1 - hidden) + background * hidden] * 3).astype(np.uint8))


def _stretch_contrast(grey: NDArray[Any]) -> Pixels:
    black, white = np.percentile(grey, (1, 98))
    return np.clip((grey - black) * 255 / max(white - black, 1), 0, 255).astype(np.uint8)


def _small_print(grey: Pixels, height: float) -> NDArray[np.bool_]:
    """The columns whose ink is much shorter than a character, like a country's code."""
    ink = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    # Leaves out the frame, and joins the strokes of a Chinese or a worn character.
    spare = round((len(grey) - height) / 2) + 1
    ink[:spare] = ink[-spare:] = 0
    ink = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((7, 1), np.uint8))
    small, tall = np.zeros((2, grey.shape[1]), bool)
    for left, _, across, down, _ in cv2.connectedComponentsWithStats(ink)[2][1:]:
        (small if down < SMALL_PRINT * height else tall)[max(left - 1, 0) : left + across + 1] = True
    return small & ~tall
