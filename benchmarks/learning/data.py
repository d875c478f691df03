"""A renderings data set: labels.csv, configurations.csv, and images under pool/ and test/."""

import csv
import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.renderings.learner import Rendering


@dataclass(frozen=True)
class Split:
    renderings: list[Rendering]
    rows: list[dict[str, str]]  # Each rendering's row of labels.csv, joined with its options.

    @property
    def defective(self) -> NDArray[np.bool_]:
        return np.array([row["label"] == "defective" for row in self.rows])

    def where(self, keep: NDArray[np.bool_]) -> "Split":
        indices = np.flatnonzero(keep)
        return Split([self.renderings[i] for i in indices], [self.rows[i] for i in indices])


def views(folder: Path) -> list[str]:
    return sorted({row["view"] for row in _rows(folder / "labels.csv")})


def load(folder: Path, view: str, split: str) -> Split:
    options = {row["configuration"]: row for row in _rows(folder / "configurations.csv")}
    rows = [
        options[row["configuration"]] | row
        for row in _rows(folder / "labels.csv")
        if (row["view"], row["split"]) == (view, split)
    ]
    paths = [folder / row["file"] for row in rows]
    return Split(
        [Rendering(hashlib.sha256(p.read_bytes()).hexdigest(), partial(_open, p)) for p in paths], rows
    )


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _open(path: Path) -> NDArray[np.uint8]:
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))
