"""Reads labelme's JSON, a file for each photo. AnyLabeling writes the same."""

import base64
import io
import math
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import TypeAdapter

from ml import memory_budget
from ml.segments.formats import png, regions, runs, shapes, tree
from ml.segments.formats.documents import NAME, Coordinate, Entry, Name, checked, from_json, keyword
from ml.segments.formats.labels import POINT, BadLabels, LabelSet, Size
from ml.segments.formats.regions import Drawing, Region


class _Shape(Entry):
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: Name | Literal[""] | None = None
    mask: str | None = None  # A PNG in base64, whose corner is the first point.


class _Document(Entry):
    shapes: list[Any]
    imagePath: Name | None = None
    imageWidth: Coordinate | None = None
    imageHeight: Coordinate | None = None


_DOCUMENT, _SHAPE = TypeAdapter(_Document), TypeAdapter(_Shape)


def recognises(document: Any) -> bool:
    return (
        isinstance(document, dict)
        and "shapes" in document
        and bool({"imagePath", "imageData"} & document.keys())
    )


def drawing(document: object, path: str, files: tree.Tree) -> Drawing:
    found = checked(_DOCUMENT, document)
    size = round(found.imageWidth or 0), round(found.imageHeight or 0)
    result = Drawing(_photo(found.imagePath, path, files), size if min(size) > 0 else None)
    for number, entry in enumerate(found.shapes, 1):
        name, place = None, f"shape {number}"
        try:
            name = checked(NAME, entry.get("label") if isinstance(entry, dict) else None, "label")
            result.regions.append(Region(name, _shape(checked(_SHAPE, entry)), place))
        except BadLabels as error:
            result.drop(name, place, error)
    return result


def label_set(folder: str, drawings: list[Drawing]) -> LabelSet:
    return LabelSet(folder, "labelme", folder, regions.categories(drawings), [*drawings])


def embedded_photo(path: str, files: tree.Tree) -> bytes:
    return base64.b64decode(str(from_json(files.text(path))["imageData"]))


def _photo(written: str | None, path: str, files: tree.Tree) -> str:
    """labelme opens the JSON that has a photo's stem, so `imagePath` goes stale when both are renamed."""
    stem = tree.without_suffix(path)
    beside = [tree.name(photo) for photo in files.photos(stem)]
    return (
        written if written and (written in beside or not beside) else [*beside, f"{tree.name(stem)}.jpg"][0]
    )


def _shape(shape: _Shape) -> shapes.Shape:
    flat = [each for point in shape.points for each in point]
    match keyword(shape.shape_type or "polygon"), len(shape.points):
        case ("polygon", _) | ("rectangle" | "oriented_rectangle" | "rotation", 4):
            return shapes.polygons([flat])
        case "line" | "linestrip", _:
            return shapes.stroke(flat)
        case "rectangle", 2:
            return shapes.rectangle(*flat)
        case "circle", 2:
            radius = math.dist(*shape.points)
            return shapes.ellipse(*shape.points[0], radius, radius)
        case "mask", 2:
            if not _patch(shape.mask or "").any():
                raise BadLabels("its mask has no pixels")
            return shapes.Bitmap(
                partial(_unpacked, shape.mask or "", int(flat[0]), int(flat[1])), within=False
            )
        case "point" | "points", _:
            raise BadLabels(POINT)
    raise BadLabels(f"a {shape.shape_type!s:.20} of {len(shape.points)} points is not read")


@memory_budget.limited
def _patch(encoded: str) -> NDArray[np.uint8]:
    try:
        image = Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"])
        png.load(image)
        return np.asarray(image.convert("L"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise BadLabels("its mask is not a readable PNG, or is far too large") from None


def _unpacked(encoded: str, left: int, top: int, size: Size) -> runs.Runs:
    return runs.of_patch(_patch(encoded), left, top, size)
