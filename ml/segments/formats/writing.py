"""Writes COCO and PNG masks, a photo at a time. `reading.find` gives the same pixels back."""

import itertools
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin
from pycocotools import mask as coco_mask

from ml import filenames
from ml.segments.arrays import BACKGROUND, UNKNOWN
from ml.segments.formats import png, runs
from ml.segments.formats.labels import Category, Size


@dataclass(frozen=True)
class Layer:
    ids: NDArray[np.uint16]  # (height, width) at the photo's size: each pixel's segment.
    numbers: Sequence[int | None]  # Each segment's category; None for background.
    scores: Sequence[float]
    unknown: NDArray[np.bool_] | None = None  # These pixels belong to no segment, whatever `ids` says.


@dataclass(frozen=True)
class Exported:
    file: str
    size: Size
    layers: Mapping[str, Layer]  # "parts", "damage" or both.

    def __post_init__(self) -> None:
        path = PurePosixPath(self.file)
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"{self.file} is not a relative path.")
        if any(layer.ids.shape != self.size[::-1] for layer in self.layers.values()):
            raise ValueError(f"A layer of {self.file} is not at the photo's size.")


def coco(categories: Sequence[Category], photos: Iterable[Exported], file: IO[str]) -> None:
    """One compressed RLE annotation a segment."""
    file.write(
        f'{{"info": {{}}, "licenses": [],\n"categories": {json.dumps(entries(categories))},\n"images": ['
    )
    numbering = itertools.count(1)
    # Annotations follow the images in the file, so they wait on disk.
    with tempfile.TemporaryFile("w+") as waiting:
        for image_id, photo in enumerate(photos, 1):
            _append(file, image_id, _image(photo))
            for name, layer in photo.layers.items():
                for annotation in _annotations(layer):
                    _append(waiting, next(numbering), {"image_id": image_id, "layer": name, **annotation})
        file.write('\n],\n"annotations": [')
        waiting.seek(0)
        shutil.copyfileobj(waiting, file)
    file.write("\n]}\n")


def png_masks(categories: Sequence[Category], photos: Iterable[Exported], folder: Path) -> None:
    """A PNG a layer, whose pixels are the ids in classes.json: 0 is background and the top value unknown."""
    listed = entries(categories)
    pixel = {entry["id"]: entry["id"] for entry in listed}
    if not all(BACKGROUND < number < png.TOP for number in pixel):
        # COCO allows ids that no pixel can hold.
        pixel = {number: position for position, number in enumerate(pixel, 1)}
    depth = np.uint8 if max(pixel.values(), default=0) < UNKNOWN else np.uint16
    folder.mkdir(parents=True, exist_ok=True)
    listed = [entry | {"id": pixel[entry["id"]]} for entry in listed]
    (folder / "classes.json").write_text(json.dumps(listed, indent=1))
    with filenames.Folder(folder) as out:
        for photo in photos:
            for name, layer in photo.layers.items():
                values = [BACKGROUND if number is None else pixel[number] for number in layer.numbers]
                mask = np.array(values, depth)[layer.ids]
                if layer.unknown is not None:
                    mask[layer.unknown] = np.iinfo(depth).max
                path, chunks = out.path(photo.file, png.SUFFIXES[name]), PngImagePlugin.PngInfo()
                chunks.add_text(png.LAYER_CHUNK, name)
                Image.fromarray(mask).save(path, pnginfo=chunks)


def entries(categories: Sequence[Category]) -> list[dict[str, Any]]:
    if len({category.number for category in categories} - {None}) < len(categories):
        raise ValueError("Each exported category needs a number of its own.")
    return [{"id": c.number, "name": c.name, "supercategory": c.supercategory} for c in categories]


def _append(file: IO[str], number: int, entry: Mapping[str, Any]) -> None:
    file.write(("\n" if number == 1 else ",\n") + json.dumps({"id": number, **entry}, allow_nan=False))


def layers_entry(photo: Exported) -> dict[str, Any]:
    """Which layers the photo has, and their unknown pixels."""
    unknown = {
        name: dict(runs.encoded(layer.unknown))[True]
        for name, layer in photo.layers.items()
        if layer.unknown is not None and layer.unknown.any()
    }
    return {"layers": list(photo.layers)} | ({"unknown": unknown} if unknown else {})


def _image(photo: Exported) -> dict[str, Any]:
    return {"file_name": photo.file, "width": photo.size[0], "height": photo.size[1]} | layers_entry(photo)


def _annotations(layer: Layer) -> Iterator[dict[str, Any]]:
    ids = layer.ids if layer.unknown is None else np.where(layer.unknown, np.int32(-1), layer.ids)
    for segment, rle in runs.encoded(ids):
        if segment >= 0 and (number := layer.numbers[segment]) is not None:
            yield {
                "category_id": int(number),
                "segmentation": rle,
                "bbox": coco_mask.toBbox(rle).astype(int).tolist(),
                "area": int(coco_mask.area(rle)),
                "iscrowd": 0,
                "score": round(float(layer.scores[segment]), 6),
            }
