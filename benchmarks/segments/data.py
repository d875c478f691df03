"""The car-parts and car-damage sets as examples. Each photo is a claim of its own."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ml.segments.arrays import Example, Photo, Truth
from ml.segments.formats import reading
from ml.segments.formats.labels import LabelSet

# What the app hands to the models.
LONG_SIDE = 1280


def part_names(data: Path) -> dict[int, str]:
    categories = _labels(data / "car-parts/train/annotations.json").categories
    return dict(enumerate((each.name for each in categories if each.name != "_background_"), 1))


def parts(data: Path, split: str) -> list[Example]:
    folder, values = data / "car-parts" / split, {name: value for value, name in part_names(data).items()}
    labelled = _labelled(_labels(folder / "annotations.json"), folder / "JPEGImages", values)
    return [Example(photo, photo.key, truth, None) for photo, truth in labelled]


def damage(data: Path, split: str) -> list[Example]:
    folder = data / "car-damage" / split
    labelled = _labelled(_labels(folder / "via_region_data.json"), folder, {"damage": 1})
    return [Example(photo, photo.key, None, truth) for photo, truth in labelled]


def _labels(path: Path) -> LabelSet:
    return reading.find({path.name: path.read_bytes}).sets[0]


def _labelled(labels: LabelSet, folder: Path, values: Mapping[str, int]) -> list[tuple[Photo, Truth]]:
    found = []
    for each in labels.photos:
        path = folder / each.file
        size = _upright(path).size
        photo = Photo(hashlib.sha256(path.read_bytes()).hexdigest(), partial(_pixels, path), size=size)
        found.append((photo, Truth(partial(each.on(size).draw, values), frozenset(values.values()))))
    return found


def _upright(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def _pixels(path: Path) -> NDArray[np.uint8]:
    image = _upright(path)
    image.thumbnail((LONG_SIDE, LONG_SIDE))
    return np.asarray(image)
