"""Public photos with the text of their plate, and the command line of the benchmarks that use them."""

import argparse
import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from platformdirs import user_cache_path
from scipy.stats import binomtest

from ml.vehicles.photo import Pixels

REGIONS = ("eu", "br", "us")
# Every other file, in the order of their names.
HALVES = {"choosing": slice(0, None, 2), "scoring": slice(1, None, 2), "both": slice(None)}


class Labelled(NamedTuple):
    path: Path
    text: str
    middle: tuple[float, float]  # Of the plate, in pixels.

    def pixels(self) -> Pixels:
        return np.asarray(Image.open(self.path).convert("RGB"))


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=HALVES, default="scoring")
    parser.add_argument("--weights", type=Path, default=user_cache_path("walkaround") / "weights")
    return parser.parse_args()


def openalpr(data: Path, region: str, half: str) -> list[Labelled]:
    photos = []
    for label in sorted((data / "plates/openalpr" / region).glob("*.txt"))[HALVES[half]]:
        _, *box, text = label.read_text().split()
        left, top, width, height = map(int, box)
        photos.append(Labelled(label.with_suffix(".jpg"), text, (left + width / 2, top + height / 2)))
    return photos


def ccpd(data: Path, half: str) -> list[Labelled]:
    folder = data / "plates/ccpd"
    photos = []
    for row in list(csv.DictReader((folder / "labels.csv").read_text("utf-8").splitlines()))[HALVES[half]]:
        x, y = np.array(row["corners"].split(), float).reshape(4, 2).mean(axis=0)
        photos.append(Labelled(folder / row["file"], row["plate"], (x, y)))
    return photos


def share(hits: int, count: int) -> str:
    """With Wilson's 95% interval."""
    if not count:
        return "0/0"
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    return f"{hits}/{count}, {hits / count:.1%} ({low:.1%} to {high:.1%})"
