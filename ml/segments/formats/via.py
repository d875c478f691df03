"""Reads the VGG Image Annotator's forms, of versions 1 and 2: region JSON, project JSON and CSV."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter

from ml.segments.formats import regions
from ml.segments.formats.documents import NAME, Coordinate, Entry, Name, checked, parse
from ml.segments.formats.labels import BadLabels, Category, LabelSet, check_unique

CLASS_ATTRIBUTES = ("name", "label", "class", "type")
PROJECT_KEY = "_via_img_metadata"


class _Polygon(Entry):
    name: Literal["polygon", "polyline"]
    all_points_x: list[Coordinate]
    all_points_y: list[Coordinate]

    def outline(self, place: str) -> list[float]:
        if len(self.all_points_x) != len(self.all_points_y):
            raise BadLabels(f"{place}: all_points_x and all_points_y differ in length.")
        return np.column_stack([self.all_points_x, self.all_points_y]).ravel().tolist()


class _Rect(Entry):
    name: Literal["rect"]
    x: Coordinate
    y: Coordinate
    width: Coordinate
    height: Coordinate

    def outline(self, place: str) -> list[float]:
        right, bottom = self.x + self.width, self.y + self.height
        return [self.x, self.y, right, self.y, right, bottom, self.x, bottom]


class _Ellipse(Entry):
    name: Literal["ellipse"]
    cx: Coordinate
    cy: Coordinate
    rx: Coordinate
    ry: Coordinate
    theta: Coordinate = 0  # Radians, clockwise on the screen.

    def outline(self, place: str) -> list[float]:
        angles = np.radians(np.arange(0, 360, 2))
        points = (self.rx * np.cos(angles) + 1j * self.ry * np.sin(angles)) * np.exp(1j * self.theta)
        return np.column_stack([self.cx + points.real, self.cy + points.imag]).ravel().tolist()


class _Circle(Entry):
    name: Literal["circle"]
    cx: Coordinate
    cy: Coordinate
    r: Coordinate

    def outline(self, place: str) -> list[float]:
        return _Ellipse(name="ellipse", cx=self.cx, cy=self.cy, rx=self.r, ry=self.r).outline(place)


class _Region(Entry):
    shape_attributes: Annotated[_Polygon | _Rect | _Ellipse | _Circle, Field(discriminator="name")]
    region_attributes: dict[str, Any] = {}


class _Photo(Entry):
    filename: Name
    # VIA 1 numbers its regions in an object.
    regions: Annotated[list[Any], BeforeValidator(lambda r: list(r.values()) if isinstance(r, dict) else r)]


_PHOTOS, _REGION = TypeAdapter(dict[str, _Photo]), TypeAdapter(_Region)


def from_document(document: Mapping[str, Any], name: str) -> LabelSet:
    photos = checked(_PHOTOS, document.get(PROJECT_KEY, document), name).values()
    check_unique([photo.filename for photo in photos], "image", name)
    drawings = [regions.Drawing(photo.filename, f"{name}, image {photo.filename}") for photo in photos]
    for photo, drawing in zip(photos, drawings, strict=True):
        for number, region in enumerate(photo.regions, 1):
            _add(drawing, region, f"{drawing.place}, region {number}")
    return _label_set(name, drawings)


def from_rows(rows: Iterable[tuple[int, Mapping[str, str]]], name: str) -> LabelSet:
    """VIA's CSV as (line, cells): a row a region, and one with an empty shape for a photo that has none.

    A bad cell costs its photo's other rows too, since a mask that lacks a region would be wrong.
    """
    drawings: dict[str, regions.Drawing] = {}
    spoiled, faults = set(), []
    for line, cells in rows:
        place = f"{name}, line {line}"
        try:
            file = checked(NAME, cells.get("filename"), f"{place}, filename")
            drawing = drawings.setdefault(file, regions.Drawing(file, f"{name}, image {file}"))
            if shape := _cell(cells, "region_shape_attributes", place):
                attributes = _cell(cells, "region_attributes", place)
                _add(drawing, {"shape_attributes": shape, "region_attributes": attributes}, place)
        except BadLabels as error:
            spoiled.add(file := cells.get("filename", "").strip())
            faults.append(f"{file[:200]}, {error}")
    return _label_set(name, [drawing for file, drawing in drawings.items() if file not in spoiled], faults)


def _cell(cells: Mapping[str, str], column: str, place: str) -> Any:
    # VIA writes JavaScript's `undefined` for an attribute that was left unset.
    text = re.sub(r'":\s*undefined\b', '":null', cells.get(column) or "{}")
    return parse(text, f"{place}, {column}")


def _add(drawing: regions.Drawing, entry: object, place: str) -> None:
    region = checked(_REGION, entry, place)
    if shape := regions.polygons([region.shape_attributes.outline(place)], place):
        drawing.regions.append(regions.Region(_class(region.region_attributes, place), shape))


def _class(attributes: Mapping[str, Any], place: str) -> str:
    by_name = {key.strip().lower(): value for key, value in attributes.items()}
    # A file's only attribute is its class, whatever it is called.
    for key in CLASS_ATTRIBUTES if len(by_name) != 1 else by_name:
        value = by_name.get(key)
        if isinstance(value, dict):  # Check boxes.
            ticked = [option for option, on in value.items() if on]
            if len(ticked) > 1:
                raise BadLabels(f"{place} has several classes ticked under {key}. Leave one.")
            value = ticked[0] if ticked else None
        if value is not None and str(value).strip():
            return checked(NAME, value, f"{place}, {key}")
    raise BadLabels(f"{place} has no class. Give it one of the attributes {', '.join(CLASS_ATTRIBUTES)}.")


def _label_set(path: str, drawings: list[regions.Drawing], faults: Sequence[str] = ()) -> LabelSet:
    names = dict.fromkeys(region.name for drawing in drawings for region in drawing.regions)
    categories = [Category(None, name) for name in names]
    return LabelSet(
        path,
        "VIA",
        path.rpartition("/")[0],
        categories,
        [each.labelled() for each in drawings],
        list(faults),
        lists_clean=False,
    )
