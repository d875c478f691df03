"""The photos that the same-car check is measured on, with the features that the product computes."""

import csv
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ml.vehicles.car import detection, features
from ml.vehicles.car.features import CarFeatures
from ml.vehicles.photo import Box, Photo, Pixels

FRAMES = 16


class CarPhoto(NamedTuple):
    name: str  # Of the car; in `models`, of its model.
    look: CarFeatures | None  # None if no car was found.
    frame: int = 0  # Sixteenths of a turn from the front.


def turntable(data: Path, half: int, weights: Path, *, relit: bool = False) -> list[CarPhoto]:
    """With `relit`, every other frame, as on another day with another phone."""
    return [
        CarPhoto(car.name, _studio(path, weights, relit), frame)
        for car in sorted((data / "vehicles/same-car").iterdir())[half::2]
        for frame, path in enumerate(sorted(car.glob("*.jpg")))
        if not (relit and frame % 2)
    ]


def streets(data: Path, half: int, weights: Path) -> list[CarPhoto]:
    """Named by their plates, which are masked where the sets' authors marked them."""
    openalpr = []
    for path in sorted(data.glob("plates/openalpr/*/*.jpg")):
        _, *box, text = path.with_suffix(".txt").read_text().split()[:6]
        x, y, width, height = map(int, box)
        openalpr.append((path, text, [x, y, x + width, y, x + width, y + height, x, y + height]))
    rows = csv.DictReader((data / "plates/ccpd/labels.csv").read_text(encoding="utf-8").splitlines())
    ccpd = [
        (data / "plates/ccpd" / r["file"], r["plate"], list(map(int, r["corners"].split()))) for r in rows
    ]
    return [
        CarPhoto(text, _street(path, weights, corners))
        for path, text, corners in openalpr[half::2] + ccpd[half::2]
    ]


def models(data: Path, half: int, weights: Path) -> list[CarPhoto]:
    """Every fourth model of the half."""
    return [CarPhoto(path.parent.name, _cropped(path, weights)) for path in model_files(data, half, step=8)]


def model_files(data: Path, half: int, step: int) -> list[Path]:
    folders = sorted((data / "vehicles/make-model").glob("*/"))[half::step]
    return [path for folder in folders for path in sorted(folder.iterdir())]


def model_pixels(path: Path) -> Pixels:
    """These files are cropped to the car, and have red and blue swapped."""
    return _pixels(path)[..., ::-1].copy()


def _studio(path: Path, weights: Path, relit: bool) -> CarFeatures | None:
    photo = Photo(
        _relit(_pixels(path), np.random.default_rng(list(path.name.encode()))) if relit else _pixels(path)
    )
    car = detection.find(photo, weights=weights)
    return features.describe(photo, car.box, None, weights=weights) if car else None


def _street(path: Path, weights: Path, corners: list[int]) -> CarFeatures | None:
    photo = Photo(_pixels(path))
    plate = (np.reshape(corners, (4, 2)) / (photo.width, photo.height)).astype(np.float32)
    car = detection.find(photo, weights=weights)
    return features.describe(photo, car.box, plate, weights=weights) if car else None


def _cropped(path: Path, weights: Path) -> CarFeatures:
    return features.describe(Photo(model_pixels(path)), Box(0, 0, 1, 1), None, weights=weights)


def _pixels(path: Path) -> Pixels:
    return np.array(Image.open(path).convert("RGB"))


def _relit(pixels: Pixels, chance: np.random.Generator) -> Pixels:
    """Up to a stop darker or half a stop brighter, with a colour cast, other contrast and fewer pixels."""
    cast = chance.uniform(-0.15, 0.15) * np.array([1, 0, -1]) + [0, chance.uniform(-0.04, 0.04), 0]
    light = ((pixels / 255) ** 2.2 * 2 ** chance.uniform(-1, 0.5) * np.exp(cast)).clip(0, 1)
    changed = (255 * light ** (chance.uniform(0.85, 1.15) / 2.2)).astype(np.uint8)
    scale = chance.uniform(0.7, 1)
    return np.asarray(cv2.resize(changed, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
