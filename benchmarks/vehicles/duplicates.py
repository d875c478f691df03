"""Ways to send an old photo again."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.vehicles.augmentations import jpeg, levels, noisy, resized, saturated, screenshot
from ml.vehicles.photo import Box, Pixels


def near_duplicates(pixels: Pixels, car: Box, rng: Generator) -> Iterator[tuple[str, Pixels]]:
    left, top = rng.uniform(0, 0.3, 2)
    edits = {
        "recompressed at quality 25": lambda: jpeg(pixels, 25),
        "halved": lambda: resized(pixels, 0.5),
        "stretched": lambda: cv2.resize(pixels, None, fx=1.25, fy=1),
        "cropped by a tenth": lambda: Box(left / 3, top / 3, 0.9 + left / 3, 0.9 + top / 3).cut(pixels),
        "cropped to half the area": lambda: Box(left, top, left + 0.7, top + 0.7).cut(pixels),
        "cropped to the car": lambda: car.cut(pixels),
        "mirrored": lambda: pixels[:, ::-1],
        "turned by 3 to 8°": lambda: _turned(pixels, rng.uniform(3, 8) * rng.choice([-1, 1])),
        "slanted": lambda: _slanted(pixels, rng),
        "recoloured": lambda: _recoloured(pixels, rng),
        "in a screenshot": lambda: screenshot(pixels, rng),
        "plate painted over": lambda: _painted(pixels, car),
        "mirrored, turned, cropped, recoloured and noisy": lambda: noisy(
            _recoloured(Box(0.05, 0.05, 0.95, 0.95).cut(_turned(pixels[:, ::-1].copy(), 3)), rng), 5, rng
        ),
    }
    for name, edit in edits.items():
        yield name, jpeg(np.asarray(edit()), 75)


def _turned(pixels: Pixels, degrees: float) -> Pixels:
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return np.asarray(cv2.warpAffine(pixels, turn, (width, height)))


def _slanted(pixels: Pixels, rng: Generator) -> Pixels:
    size = pixels.shape[1::-1]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    moved = corners + rng.uniform(-0.05, 0.05, (4, 2)) * size
    slant = cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32))
    return np.asarray(cv2.warpPerspective(pixels, slant, size))


def _recoloured(pixels: Pixels, rng: Generator) -> Pixels:
    toned = levels(255 * (np.arange(256) / 255) ** rng.uniform(0.6, 1.6))[pixels]
    return levels(saturated(toned, rng.uniform(0.3, 1.6)) * rng.uniform(0.8, 1.2, 3))


def _painted(pixels: Pixels, car: Box) -> Pixels:
    painted = pixels.copy()
    plate = Box(0.33, 0.6, 0.67, 0.76).cut(car.cut(painted))
    plate[:] = 235
    plate[len(plate) // 5 : -len(plate) // 5, np.arange(plate.shape[1]) // 5 % 3 == 0] = 20
    return painted
