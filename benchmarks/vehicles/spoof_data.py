"""The photos that the quality, spoof and copy checks are measured on, halved by car or scene."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ml.vehicles.photo import Pixels

CARS = ("plates/openalpr", "plates/ccpd", "car-parts", "car-damage", "vehicles/same-car")
# The scene that each file of spoofs/ shows, in the order of their names. Model-labelled.
SCENES = {
    "real": "0 0 1 2 2 3 3 4 4 5 5 6 6 7 7 8 8 9 9 10 10 11 12 12 13 13 14 14 15 15 16 16 17 18 17 18 19 19 "
    "20 20 21 22 21 11 23 22 23 1 " + " ".join(map(str, range(24, 49))),
    "screen-laptop": "1 0 2 3 5 4 8 9 10 11 12 7 6 13 16 14 15 17 19 18 20 23 22 21",
    "screen-mobile": "23 22 11 21 20 19 18 16 15 14 13 12 10 9 7 8 6 5 3 4 2 0 1 17",
    "screen-print": "24 26 29 27 28 25 31 47 48 32 34 37 39 38 41 40 42 43 45 46 44 36 30 35 33",
    "screenshots": "50 51 52 53 54",
}


class Original(NamedTuple):
    path: Path
    source: str
    group: str
    half: int  # Choices are made on half 0, and half 1 is only scored.

    def load(self) -> Pixels:
        return np.asarray(ImageOps.exif_transpose(Image.open(self.path)).convert("RGB"))


def cars(data: Path) -> list[Original]:
    """Every other car of each set is in half 1."""
    found = []
    for source in CARS:
        paths = sorted((data / source).rglob("*.jpg"))
        groups = [str(path.parent if source.endswith("same-car") else path) for path in paths]
        halves = {group: number % 2 for number, group in enumerate(dict.fromkeys(groups))}
        found += [Original(p, source, g, halves[g]) for p, g in zip(paths, groups, strict=True)]
    return found


def household(data: Path) -> list[Original]:
    """The spoofs and their originals. Odd scenes are in half 1."""
    return [
        Original(path, source, scene, int(scene) % 2)
        for source, scenes in SCENES.items()
        for path, scene in zip(sorted((data / "spoofs" / source).glob("*.*g")), scenes.split(), strict=True)
    ]
