"""A preview's photos, with the masks that they would get."""

import base64
from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw

from ml import memory_budget
from ml.segments.arrays import UNKNOWN
from ml.segments.formats.labels import BadLabels
from reviewapp.claims.io.mask_import import UNDECIDED, Part, overlay
from reviewapp.claims.models import Layer
from reviewapp.images import decoding
from reviewapp.images.encoding import encode
from reviewapp.imports.plan import ClassRow, Sample

COUNT = 12
SIDE = 420


def draw(
    parts: Mapping[str, list[Part]], rows: Sequence[ClassRow], read: Callable[[str], bytes]
) -> list[Sample]:
    samples = []
    for path in _varied(parts, rows):
        try:
            samples.append(_sample(path, parts[path], rows, read(path)))
        except (decoding.BadImage, BadLabels):
            continue  # It has changed since it was checked, and the import will say so.
    return samples


def _varied(parts: Mapping[str, list[Part]], rows: Sequence[ClassRow]) -> list[str]:
    """A photo of each class, the rarest first, and then some from all through the import."""
    paths, first = list(parts), dict[str, str]()
    for path in paths:
        for part in parts[path]:
            for name in part.looked_for & part.photo.counts.keys():
                first.setdefault(name, path)
    rarest = [
        first[row["name"]] for row in sorted(rows, key=lambda row: row["count"]) if row["name"] in first
    ]
    spread = paths[:: max(len(paths) // COUNT, 1)]
    return sorted(list(dict.fromkeys([*rarest, *spread]))[:COUNT])


@memory_budget.limited
def _sample(path: str, parts: list[Part], rows: Sequence[ClassRow], data: bytes) -> Sample:
    memory_budget.take(len(data))
    photo = decoding.upright(data, SIDE)
    pixels, shown = np.array(photo), []
    numbers = {row["name"]: number for number, row in enumerate(rows, 1)}
    for layer in (*Layer.values, UNDECIDED):
        if not (own := [part for part in parts if part.layer == layer]):
            continue
        # A mask has room for the classes of one photo, though not for all of the import's.
        present = sorted({name for part in own for name in part.photo.counts}, key=numbers.__getitem__)
        values = dict.fromkeys(numbers, 0) | dict(zip(present, range(1, UNKNOWN), strict=False))
        mask = overlay(own, values)
        memory_budget.take(6 * mask.size)
        for name in present:
            # By area, so that a thin scratch does not vanish from the smaller picture.
            small = cv2.resize(
                (mask == values[name]) * np.float32(1), photo.size, interpolation=cv2.INTER_AREA
            )
            if values[name] and small.any():
                _paint(pixels, (small > 0).astype(np.uint8), rows[numbers[name] - 1]["colour"], numbers[name])
                shown.append(numbers[name])
    return Sample(
        file=path, classes=shown, jpeg=base64.b64encode(encode(pixels, "JPEG", quality=85)).decode()
    )


def _paint(pixels: np.ndarray, inside: np.ndarray, colour: str, number: int) -> None:
    """A tint, an outline, and the class's number, so that colour is not the only sign."""
    rgb = ImageColor.getrgb(colour)
    pixels[inside > 0] = pixels[inside > 0] * 0.6 + np.multiply(rgb, 0.4)
    cv2.drawContours(pixels, cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, rgb, 1)
    x, y = cv2.minMaxLoc(cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3))[3]
    numbered = Image.fromarray(pixels)
    ImageDraw.Draw(numbered).text(
        (x, y),
        str(number),
        "white",
        anchor="mm",
        font_size=len(pixels) // 16 + 1,
        stroke_width=2,
        stroke_fill="black",
    )
    pixels[:] = np.asarray(numbered)
