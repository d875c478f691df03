"""Reads Label Studio's JSON and JSON-MIN. Predictions, drafts and skipped tasks are not labels."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from pydantic import AliasChoices, Field, TypeAdapter

from ml.segments.formats import brush, regions, shapes, tree
from ml.segments.formats.documents import NAME, Coordinate, Entry, Side, checked
from ml.segments.formats.labels import BOX, POINT, BadLabels, LabelSet, check_pixels
from ml.segments.formats.regions import Drawing, Region

_GEOMETRY = {"points", "rle", "x", "vertices", "imageDataURL"}
_MIN_KEYS = {"annotation_id", "annotator", "lead_time"}


class _Result(Entry):
    id: str | None = None
    to_name: str | None = None
    original_width: Any = None
    original_height: Any = None
    item_index: int | None = None
    value: dict[str, Any] = Field(default_factory=dict)


class _Annotation(Entry):
    result: list[Any] | None = None
    was_cancelled: bool | None = Field(None, validation_alias=AliasChoices("was_cancelled", "skipped"))
    ground_truth: bool | None = None
    updated_at: str | None = Field(None, validation_alias=AliasChoices("updated_at", "created_at"))


class _Task(Entry):
    data: dict[str, Any]
    file_upload: Any = None
    annotations: list[_Annotation] = Field([], validation_alias=AliasChoices("annotations", "completions"))


class _Value(Entry):
    """Lengths are percentages of the image's width or height."""

    original_width: Side | None = None
    original_height: Side | None = None
    points: list[tuple[Coordinate, Coordinate]] | None = None
    rle: list[Annotated[int, Field(ge=0, lt=256)]] | None = None
    x: Coordinate | None = None
    y: Coordinate = 0
    height: Coordinate | None = None
    radiusX: Coordinate | None = None
    radiusY: Coordinate = 0
    rotation: Coordinate | None = None  # Degrees.


@dataclass(frozen=True)
class _Submitted:
    data: dict[str, Any]
    # Each region's keys, as JSON-MIN has them.
    values: list[dict[str, Any]]
    rank: tuple[bool, str]  # The highest counts: the ground truth, or else the latest.


_TASK, _RESULT, _VALUE = TypeAdapter(_Task), TypeAdapter(_Result), TypeAdapter(_Value)


def _tasks(document: Any) -> list[Any]:
    """Target storage saves each annotation as a file of its own, with its task inside."""
    if isinstance(document, dict) and "result" in document and isinstance(document.get("task"), dict):
        return [document["task"] | {"annotations": [document]}]
    return document if isinstance(document, list) else [document]


def recognises(document: Any) -> bool:
    return any(
        isinstance(task, dict) and (_is_full(task) or len(_MIN_KEYS & task.keys()) > 1 or _has_regions(task))
        for task in _tasks(document)
    )


def _is_full(task: dict[str, Any]) -> bool:
    return isinstance(task.get("data"), dict) and bool(
        task.keys() & {"annotations", "completions", "predictions"}
    )


def _has_regions(row: dict[str, Any]) -> bool:
    return any("original_width" in value for value in _listed_values(row))


def _listed_values(row: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        each for cell in row.values() if isinstance(cell, list) for each in cell if isinstance(each, dict)
    ]


def read(document: Any, path: str, files: tree.Tree) -> LabelSet:
    by_photo: defaultdict[str, list[_Submitted]] = defaultdict(list)
    problems = []
    for position, task in enumerate(_tasks(document)):
        try:
            for file, submitted in [(_photo(each), each) for each in _submitted(task)]:
                by_photo[file].append(submitted)
        except BadLabels as error:
            number = task.get("id", position + 1) if isinstance(task, dict) else position + 1
            problems.append(f"task {number!s:.20}: {error}")
    if not by_photo and not problems:
        raise BadLabels(
            "it holds Label Studio tasks with no submitted annotation. Predictions are not labels"
        )
    drawings = []
    for file, several in by_photo.items():
        drawings.append(_drawing(file, max(reversed(several), key=lambda each: each.rank).values))
        if len(several) > 1:
            problems.append(
                f"{file} was annotated {len(several)} times: the ground truth is read, or else the latest"
            )
    categories = regions.categories(drawings)
    return LabelSet(path, "Label Studio", tree.parent(path), categories, [*drawings], problems)


def _submitted(entry: Any) -> Iterator[_Submitted]:
    if isinstance(entry, dict) and not isinstance(entry.get("data"), dict):
        values = _listed_values(entry)
        # JSON-MIN has a row without an annotation for a task that nobody has done.
        if (values or entry.get("annotation_id")) and not entry.get("was_cancelled"):
            yield _Submitted(entry, _joined(values), (False, str(entry.get("updated_at") or "")))
        return
    task = checked(_TASK, entry)
    # An address that is no picture's name says less than the name of the file that was uploaded.
    if len(task.data) == 1 and _is_picture(str(task.file_upload)):
        task.data = {
            key: cell if _is_picture(str(cell)) else task.file_upload for key, cell in task.data.items()
        }
    for annotation in task.annotations:
        if not annotation.was_cancelled:
            values = _merged([checked(_RESULT, result, "result") for result in annotation.result or ()])
            yield _Submitted(task.data, values, (bool(annotation.ground_truth), annotation.updated_at or ""))


def _merged(results: list[_Result]) -> list[dict[str, Any]]:
    """A region's outline and its class may be two results with one id."""
    by_id: dict[object, dict[str, Any]] = {}
    for position, result in enumerate(results):
        keys = result.value | result.model_dump(exclude={"id", "value"}, exclude_none=True)
        first = by_id.setdefault(result.id or position, keys)
        if first is not keys and _geometry(keys) in ({}, _geometry(first)):
            first.update(keys)
        elif first is not keys:
            by_id[position] = keys
    return list(by_id.values())


def _joined(values: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """JSON-MIN has no ids, but repeats the outline beside its class."""
    named = [_geometry(value) for value in values if _classes(value)]
    return [value for value in values if _classes(value) or _geometry(value) not in named]


def _geometry(value: dict[str, Any]) -> dict[str, Any]:
    return {key: value[key] for key in value.keys() & (_GEOMETRY | {"y"})}


def _classes(value: dict[str, Any]) -> list[Any]:
    return next(
        (
            names
            for key, names in value.items()
            if key.endswith("labels") and isinstance(names, list) and names
        ),
        [],
    )


def _photo(submitted: _Submitted) -> str:
    """The task's one image, or the one that its regions name."""
    cells = {key: cell for key, cell in submitted.data.items() if key != "file_upload"}
    texts = {key: cell for key, cell in cells.items() if isinstance(cell, str)}
    pictures = {key: cell for key, cell in texts.items() if _is_picture(cell)}
    targets = {value.get("to_name") for value in submitted.values if _geometry(value)}
    if len(targets) <= 1 and not any(value.get("item_index") for value in submitted.values):
        only = list(pictures) if len(pictures) == 1 else []
        for key in (*only, *targets, "image", "img"):
            if key in texts:
                return checked(NAME, _without_query(texts[key]), key)
    raise BadLabels("it does not name exactly one image")


def _without_query(address: str) -> str:
    """Local storage names the file in `?d=`, and a signed link's query is no part of the name."""
    if "/data/local-files/?d=" in address:
        return address.partition("?d=")[2]
    return address.partition("?")[0] if address.startswith(("http://", "https://")) else address


def _is_picture(address: str) -> bool:
    return tree.suffix(_without_query(address)) in tree.PHOTO_SUFFIXES


def _drawing(file: str, values: list[dict[str, Any]]) -> Drawing:
    drawing = Drawing(file, relative=True)
    for number, value in enumerate(filter(_geometry, values), 1):
        name, place = None, f"region {number}"
        try:
            if not (names := _classes(value)):
                raise BadLabels("it has no class")
            name = checked(NAME, names[0], "labels")
            shape = _shape(checked(_VALUE, value), drawing)
            drawing.regions += [Region(checked(NAME, each, "labels"), shape, place) for each in names]
        except BadLabels as error:
            drawing.drop(name, place, error)
    return drawing


def _shape(value: _Value, drawing: Drawing) -> shapes.Shape:
    size = (
        (value.original_width, value.original_height)
        if value.original_width and value.original_height
        else None
    )
    # The size is 1x1 for a region that was saved before its image had loaded.
    if size == (1, 1):
        size = None
    drawing.size = drawing.size or size
    if value.rle is not None:
        if not size or size != drawing.size:
            raise BadLabels(
                "its original_width and original_height are missing, or differ from the other regions'"
            )
        check_pixels(size)
        if not brush.painted(data := bytes(value.rle), size)[0].any():
            raise BadLabels("its mask has no pixels")
        return shapes.Bitmap(partial(brush.unpacked, data))
    if value.points is not None:
        return shapes.polygons([[each / 100 for point in value.points for each in point]])
    if value.x is None:
        raise BadLabels("this kind of shape is not read. Use polygons or the brush")
    if value.radiusX is None:
        raise BadLabels(POINT if value.height is None else BOX)
    # It is turned in pixels, which are square where percentages are not.
    width, height = size or (1, 1)
    centre, radii = (value.x * width, value.y * height), (value.radiusX * width, value.radiusY * height)
    return shapes.ellipse(*centre, *radii, math.radians(value.rotation or 0), (0.01 / width, 0.01 / height))
