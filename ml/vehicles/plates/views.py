"""Reading one row of a plate from several pictures of it.

A frame's edge read as 1, or an emblem read as E, comes and goes with the crop. A character stays.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import networks, quads
from ml.vehicles.plates.decoding import Reading, Steps, vote
from ml.vehicles.plates.lines import LONGEST
from ml.vehicles.plates.outline import Outline


class View(NamedTuple):
    sideways: float  # Margins, in character heights.
    upwards: float
    stretch: float
    on_plate: bool = False  # Take the perspective and both ends from the plate's outline, if there is one.
    enhanced: bool = False


VIEWS = (
    View(0.0, 0.15, 1.0, on_plate=True),
    View(0.1, 0.25, 1.3, enhanced=True),
    View(0.0, 0.08, 1.2, on_plate=True, enhanced=True),
    View(0.0, 0.15, 1.0),
    View(0.15, 0.35, 1.3, on_plate=True),
    View(0.3, 0.2, 1.15),
)
# In heights. Narrow lettering, or a plate seen from the side, leaves the recogniser too few steps.
SHORTEST_CHARACTER = 0.5


def read_row(pixels: Pixels, outline: Outline) -> Reading:
    return vote([look(pixels, outline, view) for view in VIEWS])


def look(pixels: Pixels, outline: Outline, view: View) -> Steps:
    row = outline.lettering
    if view.on_plate and outline.plate is not None:
        x, y = quads.moved(row, outline.plate, quads.UNIT).T
        band = quads.rectangle(max(x.min(), 0), y[:2].mean(), min(x.max(), 1), y[2:].mean())
        row = quads.moved(band, quads.UNIT, outline.plate)
    row = quads.grown(row, view.sideways, view.upwards)
    length = max(np.divide(*quads.size(row)), SHORTEST_CHARACTER * outline.glyphs)
    width = round(networks.LINE_HEIGHT * float(np.clip(view.stretch * length, 1, LONGEST)))
    picture = quads.straightened(pixels, row, width, networks.LINE_HEIGHT)
    return networks.characters(_enhanced(picture, outline.light) if view.enhanced else picture)


def _enhanced(picture: Pixels, light: bool) -> Pixels:
    """Black on white."""
    grey = cv2.cvtColor(255 - picture if light else picture, cv2.COLOR_RGB2GRAY)
    black, white = np.percentile(grey, (2, 95))
    stretched = np.clip((grey - black) * 255 / max(white - black, 1), 0, 255).astype(np.uint8)
    return np.dstack([stretched] * 3)
