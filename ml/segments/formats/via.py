"""Reads the VGG Image Annotator's forms, of versions 1 and 2: region JSON, project JSON and CSV.

The VehiDE data set's JSON is VIA's with other names for the keys.
"""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, Field, TypeAdapter

from ml.segments.formats import regions, shapes, tree
from ml.segments.formats.documents import NAME, Coordinate, Entry, Name, checked, from_json, keyword
from ml.segments.formats.labels import POINT, BadLabels, LabelSet
from ml.segments.formats.regions import Drawing, Region

Rows = Iterable[tuple[int, Mapping[str, str]]]

CLASS_ATTRIBUTES = ("name", "label", "class", "type", "category", "object", "damage", "part")
# The class of every region in a file where none has a class.
UNNAMED = "unnamed"
_PROJECT_KEY = "_via_img_metadata"
# A polyline that ends within this many pixels of its start outlines an area.
_CLOSED = 3


class _Polygon(Entry):
    name: Literal["polygon", "polyline"]
    all_points_x: list[Coordinate]
    all_points_y: list[Coordinate]

    def shape(self) -> shapes.Shape:
        if len(self.all_points_x) != len(self.all_points_y):
            raise BadLabels("all_points_x and all_points_y differ in length")
        flat = [each for point in zip(self.all_points_x, self.all_points_y, strict=True) for each in point]
        closed = len(flat) >= 8 and math.dist(flat[:2], flat[-2:]) <= _CLOSED
        return shapes.polygons([flat], filled=self.name == "polygon" or closed)


class _Rect(Entry):
    name: Literal["rect"]
    x: Coordinate
    y: Coordinate
    width: Coordinate
    height: Coordinate

    def shape(self) -> shapes.Shape:
        return shapes.rectangle(self.x, self.y, self.x + self.width, self.y + self.height)


class _Ellipse(Entry):
    name: Literal["ellipse", "circle"]
    cx: Coordinate
    cy: Coordinate
    rx: Coordinate = Field(validation_alias=AliasChoices("rx", "r"))
    ry: Coordinate = Field(validation_alias=AliasChoices("ry", "r"))
    theta: Coordinate = 0

    def shape(self) -> shapes.Shape:
        return shapes.ellipse(self.cx, self.cy, self.rx, self.ry, self.theta)


class _Point(Entry):
    name: Literal["point"]

    def shape(self) -> shapes.Shape:
        raise BadLabels(POINT)


def _spelt(shape: Any) -> Any:
    return shape | {"name": keyword(shape.get("name"))} if isinstance(shape, dict) else shape


class _Region(Entry):
    shape_attributes: Annotated[
        _Polygon | _Rect | _Ellipse | _Point, Field(discriminator="name"), BeforeValidator(_spelt)
    ]
    region_attributes: dict[str, Any] | None = None


class _Photo(Entry):
    filename: Name = Field(validation_alias=AliasChoices("filename", "name"))
    # VIA 1 numbers its regions in an object.
    regions: Annotated[
        list[Any], BeforeValidator(lambda r: [*r.values()] if isinstance(r, dict) else r or [])
    ]


_PHOTO, _REGION = TypeAdapter(_Photo), TypeAdapter(_Region)


def _entries(document: Any) -> list[Any]:
    photos = document.get(_PROJECT_KEY, document) if isinstance(document, dict) else document
    return list(photos.values()) if isinstance(photos, dict) else photos if isinstance(photos, list) else []


def recognises(document: Any) -> bool:
    if isinstance(document, dict) and _PROJECT_KEY in document:
        return True
    return any(
        isinstance(entry, dict)
        and "regions" in entry
        and ("filename" in entry or "all_x" in str(entry["regions"]))
        for entry in _entries(document)
    )


def is_attribute_file(document: Any) -> bool:
    return isinstance(document, dict) and document.keys() == {"region", "file"}


def read(document: Any, path: str, files: tree.Tree) -> LabelSet:
    drawings, problems = [], []
    for number, entry in enumerate(_entries(document), 1):
        try:
            photo = checked(_PHOTO, entry)
        except BadLabels as error:
            problems.append(f"image {number}: {error}")
            continue
        drawings.append(drawing := Drawing(photo.filename))
        for position, region in enumerate(photo.regions, 1):
            if isinstance(region, dict) and "all_x" in region:
                polygon = {
                    "name": "polygon",
                    "all_points_x": region["all_x"],
                    "all_points_y": region.get("all_y"),
                }
                region = {"shape_attributes": polygon, "region_attributes": {"class": region.get("class")}}
            _add(drawing, region, f"region {position}")
    return _label_set(path, drawings, problems)


def from_rows(rows: Rows, path: str) -> LabelSet:
    """VIA's CSV as (line, cells): a row a region, and one with an empty shape for a photo that has none."""
    drawings: dict[str, Drawing] = {}
    problems = []
    for line, cells in rows:
        try:
            file = checked(NAME, cells.get("filename"), "filename")
        except BadLabels as error:
            problems.append(f"line {line}: {error}")
            continue
        drawing = drawings.setdefault(file, Drawing(file))
        try:
            if shape := _cell(cells, "region_shape_attributes"):
                region = {"shape_attributes": shape, "region_attributes": _cell(cells, "region_attributes")}
                _add(drawing, region, f"line {line}")
        except BadLabels as error:
            drawing.drop(None, f"line {line}", error)
    return _label_set(path, list(drawings.values()), problems)


def _cell(cells: Mapping[str, str], column: str) -> Any:
    try:
        # VIA writes JavaScript's `undefined` for an attribute that was left unset.
        return from_json(re.sub(r'":\s*undefined\b', '":null', cells.get(column) or "{}"))
    except BadLabels as error:
        raise BadLabels(f"{column}: {error}") from None


def _add(drawing: Drawing, entry: object, place: str) -> None:
    name = None
    try:
        region = checked(_REGION, entry)
        name = _class(region.region_attributes or {})
        drawing.regions.append(Region(name, region.shape_attributes.shape(), place))
    except BadLabels as error:
        drawing.drop(name or None, place, error)


def _class(attributes: Mapping[str, Any]) -> str:
    """Empty where no attribute is filled in."""
    given = {}
    for key, value in attributes.items():
        # Check boxes are an object.
        chosen = [option for option, on in value.items() if on] if isinstance(value, dict) else [value]
        if chosen := [each for each in chosen if each is not None and str(each).strip()]:
            given[key.strip().lower()] = chosen
    # A region's only attribute is its class, whatever it is called.
    for key in CLASS_ATTRIBUTES if len(attributes) != 1 else given:
        if len(given.get(key, ())) > 1:
            raise BadLabels(f"it has several classes ticked under {key}. Leave one")
        if key in given:
            return checked(NAME, given[key][0], key)
    if given:
        raise BadLabels(
            f"none of its attributes is known as a class. Call one {' or '.join(CLASS_ATTRIBUTES[:4])}"
        )
    return ""


def _label_set(path: str, drawings: list[Drawing], problems: list[str]) -> LabelSet:
    has_classes = any(region.name for drawing in drawings for region in drawing.regions)
    for drawing in drawings:
        if has_classes:
            drawing.dropped += [
                (None, f"{each.place}: it has no class") for each in drawing.regions if not each.name
            ]
            drawing.regions = [region for region in drawing.regions if region.name]
        else:
            drawing.regions = [region._replace(name=UNNAMED) for region in drawing.regions]
    categories = regions.categories(drawings)
    # VIA lists every image that was opened.
    return LabelSet(path, "VIA", tree.parent(path), categories, [*drawings], problems, lists_clean=False)
