"""Reads "CVAT for images 1.1"."""

import math
import re
from functools import partial
from typing import Annotated
from xml.etree.ElementTree import Element

import numpy as np
from pydantic import Field, TypeAdapter

from ml.segments.formats import regions, runs, shapes, tree
from ml.segments.formats.documents import COORDINATES, NAME, Coordinate, Entry, Name, Side, checked
from ml.segments.formats.labels import BOX, POINT, BadLabels, LabelSet, Size, check_pixels
from ml.segments.formats.regions import Drawing, Region

_WITHOUT_AREA = {"box": BOX, "cuboid": BOX, "points": POINT, "skeleton": POINT}
_TRACKS = 'Export the task as "CVAT for images 1.1"'


class _Image(Entry):
    name: Name
    width: Annotated[int, Field(ge=0, lt=2**31)] = 0
    height: Annotated[int, Field(ge=0, lt=2**31)] = 0
    subset: str = ""


class _Ellipse(Entry):
    cx: Coordinate
    cy: Coordinate
    rx: Coordinate
    ry: Coordinate
    rotation: Coordinate = 0  # Degrees.


class _Mask(Entry):
    rle: str  # Lengths that alternate, outside first, along each row of the box.
    left: Coordinate
    top: Coordinate
    width: Side
    height: Side


_IMAGE, _ELLIPSE, _MASK = TypeAdapter(_Image), TypeAdapter(_Ellipse), TypeAdapter(_Mask)
_LEVEL, _COUNTS = TypeAdapter(int), TypeAdapter(list[Annotated[int, Field(ge=0, lt=2**32)]])


def recognises(root: Element) -> bool:
    return root.tag == "annotations" and any(child.tag in ("image", "track", "meta") for child in root)


def read(root: Element, path: str, files: tree.Tree) -> LabelSet:
    folder, drawings, problems = tree.parent(path), [], []
    tracked = root.find("track") is not None
    if tracked and root.find("image") is None:
        raise BadLabels(f"it holds CVAT's video tracks, which are not read. {_TRACKS}")
    if tracked:
        problems.append(f"its video tracks are not read. {_TRACKS}")
    for number, element in enumerate(root.iterfind("image"), 1):
        try:
            image = checked(_IMAGE, element.attrib)
        except BadLabels as error:
            problems.append(f"image {number}: {error}")
            continue
        # A project's subsets may use the same names.
        saved = (tree.join("images", image.subset, image.name), tree.join("images", image.name))
        file = next((each for each in saved if tree.join(folder, each) in files.files), image.name)
        drawings.append(
            drawing := Drawing(file, (image.width, image.height) if image.width * image.height else None)
        )
        for position, child in enumerate(element, 1):
            if child.tag != "tag":
                _add(drawing, child, f"{child.tag[:20]} {position}")
    categories = regions.categories(drawings, _listed(root))
    return LabelSet(path, "CVAT XML", folder, categories, [*drawings], problems, lists_clean=not tracked)


def _listed(root: Element) -> list[str]:
    """The task's classes that can have an area."""
    kinds = (None, "any", "polygon", "polyline", "mask", "ellipse")
    labels = (label for label in root.iterfind("meta/*/labels/label") if label.findtext("type") in kinds)
    return [name for label in labels if (name := label.findtext("name", "").strip())]


def _add(drawing: Drawing, element: Element, place: str) -> None:
    name = None
    try:
        name = checked(NAME, element.get("label"), "label")
        level = checked(_LEVEL, element.get("z_order", 0), "z_order")
        drawing.regions.append(Region(name, _shape(element, drawing.size), place, level=level))
    except BadLabels as error:
        drawing.drop(name, place, error)


def _shape(element: Element, size: Size | None) -> shapes.Shape:
    if element.tag in ("polygon", "polyline"):
        points = checked(COORDINATES, re.findall(r"[^,;\s]+", element.get("points", "")), "points")
        return shapes.polygons([points], filled=element.tag == "polygon")
    if element.tag == "ellipse":
        found = checked(_ELLIPSE, element.attrib)
        return shapes.ellipse(found.cx, found.cy, found.rx, found.ry, math.radians(found.rotation))
    if element.tag == "mask":
        return _bitmap(checked(_MASK, element.attrib), size)
    raise BadLabels(_WITHOUT_AREA.get(element.tag, "this kind of shape is not read"))


def _bitmap(mask: _Mask, size: Size | None) -> shapes.Bitmap:
    counts = checked(_COUNTS, mask.rle.split(","), "rle")
    left, top, box = int(mask.left), int(mask.top), (mask.width, mask.height)
    if sum(counts) == (mask.width + 1) * (mask.height + 1):
        # The size was written as right - left and bottom - top, of a box that includes its last pixels.
        box = mask.width + 1, mask.height + 1
    check_pixels(box)
    lengths = runs.checked(counts, box)
    if not runs.area(lengths):
        raise BadLabels("its mask has no pixels")
    within = size is not None and 0 <= left <= size[0] - box[0] and 0 <= top <= size[1] - box[1]
    return shapes.Bitmap(partial(_unpacked, lengths, box, left, top), within)


def _unpacked(lengths: runs.Runs, box: Size, left: int, top: int, size: Size) -> runs.Runs:
    patch = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(box[::-1])
    return runs.of_patch(patch, left, top, size)
