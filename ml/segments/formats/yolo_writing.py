"""Writes a folder that YOLO can train on, and from which `reading.find` gives the same pixels back."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from ml import filenames
from ml.segments.formats import tracing, tree, writing, yolo
from ml.segments.formats.labels import Category


@dataclass(frozen=True)
class Photo:
    masks: writing.Exported
    split: str  # YOLO reads "train" and "val".
    data: bytes  # Upright, in a format that YOLO opens.
    suffix: str


def write(classes: Sequence[tuple[str, Category]], photos: Iterable[Photo], folder: Path) -> None:
    """`classes` has each category with its layer."""
    categories = [category for _, category in classes]
    listed = [
        e | {"layer": layer} for e, (layer, _) in zip(writing.entries(categories), classes, strict=True)
    ]
    index = {category.number: position for position, category in enumerate(categories)}
    extras, stems, splits = {}, set[str](), Counter[str]()
    for photo in photos:
        image = _image_path(photo, stems)
        # YOLO replaces the last `images` in a photo's path.
        label = "/labels/".join(f"/{tree.without_suffix(image)}.txt".rsplit("/images/", 1))[1:]
        for path, data in ((image, photo.data), (label, "".join(_rows(photo.masks, index)).encode())):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        extras[label] = writing.layers_entry(photo.masks)
        splits[photo.split] += 1
    folder.mkdir(parents=True, exist_ok=True)
    (folder / yolo.EXTRAS).write_text(json.dumps({"categories": listed, "labels": extras}))
    # YOLO insists on both.
    train, val = (
        next((s for s in (own, "train", "val", *splits) if splits[s]), own) for own in ("train", "val")
    )
    names = {position: category.name for position, category in enumerate(categories)}
    settings = {"train": f"images/{train}", "val": f"images/{val}", "nc": len(names), "names": names}
    (folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "utf-8")


def _image_path(photo: Photo, taken: set[str]) -> str:
    """Its own path, unless that is too long or its labels would have another photo's name."""
    file, suffix = photo.masks.file, photo.suffix
    stem = tree.without_suffix(file)
    if tree.suffix(file) == suffix or (tree.suffix(file), suffix) == (".jpeg", ".jpg"):
        suffix = file[len(stem) :]
    # macOS and Windows do not tell names apart by case.
    if (key := f"{photo.split}/{stem}".casefold()) in taken:
        stem += filenames.mark(file)
    taken.add(key)
    *folders, name = stem.split("/")
    return tree.join("images", photo.split, *map(filenames.fitted, folders), filenames.fitted(name, suffix))


def _rows(photo: writing.Exported, index: Mapping[int | None, int]) -> Iterator[str]:
    for layer in photo.layers.values():
        classes = np.array([index.get(number, -1) for number in layer.numbers], np.int16)
        mask = classes[layer.ids]
        if layer.unknown is not None:
            mask[layer.unknown] = -1
        for number in np.unique(classes[classes >= 0]).tolist():
            for corners in tracing.polygons(mask == number):
                # Seven places find a pixel's corner on the largest photo.
                cells = map(str, (corners / photo.size).round(7).ravel().tolist())
                yield f"{number} {' '.join(cells)}\n"
