"""Studio photos of cars on a turntable, with a plate where the car's own would be."""

import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.vehicles.synthetic_plates import PIXELS_PER_MM, fix
from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads

# The files are 640 pixels wide, where a plate seen at 45 degrees has 4 pixels a character.
ENLARGED = 2
MM = 0.165  # Pixels of a file, at the distance of a bumper.
# By frame: degrees that the car's end is turned to the right, and the usual middle of its plate.
FRAMES = {
    15: (45, 530, 280),
    16: (22.5, 448, 288),
    1: (0, 320, 295),
    2: (-22.5, 195, 288),
    3: (-45, 108, 280),
    7: (45, 505, 230),
    8: (22.5, 435, 235),
    9: (0, 320, 238),
    10: (-22.5, 205, 235),
    11: (-45, 135, 230),
}


def photograph(car: Path, frame: int, plate: Pixels) -> Pixels:
    pixels = np.asarray(Image.open(car / f"{car.name}_{frame:02}.jpg").convert("RGB"))
    degrees, *usual = FRAMES[frame]
    turn = math.radians(degrees)
    # The camera is close, so it sees the plate at a steeper angle than the car's, and from above.
    seen = 1.2 * turn
    height, length = np.array(plate.shape[:2]) / PIXELS_PER_MM * MM * (1 - 0.2 * abs(math.sin(turn)))
    x, y = quads.rectangle(-length / 2, -height / 2, length / 2, height / 2).T
    further = x * math.sin(seen)
    corners = np.stack([x * math.cos(seen), y - 0.2 * further], axis=1) / (1 + further / 600)[:, None]
    logo = _dealer_logo(pixels, *usual)
    middle = np.array(usual if logo is None else (logo[0] + 13 * math.cos(seen), logo[1]))
    enlarged = cv2.resize(pixels, None, fx=ENLARGED, fy=ENLARGED, interpolation=cv2.INTER_LANCZOS4)
    return fix(np.asarray(enlarged), plate, ((corners + middle) * ENLARGED).astype(np.float32))


def _dealer_logo(pixels: Pixels, x: float, y: float) -> tuple[int, int] | None:
    """Most of the cars carry the dealer's white plate, which has a sky-blue disc at its left."""
    hue, saturation, value = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV))
    blue = (abs(hue.astype(int) - 100) < 7) & (saturation > 60) & (value > 150)
    white = (saturation < 50) & (value > 195)
    score = cv2.blur(blue.astype(np.float32), (7, 9)) * cv2.blur(white.astype(np.float32), (15, 23))
    rows, columns = np.indices(score.shape)
    score[(abs(columns - x) > 90) | (abs(rows - y) > 65)] = 0
    _, best, _, (column, row) = cv2.minMaxLoc(score)
    return (column, row) if best > 0.05 else None
