"""Reads YOLO segmentation: a text file for each photo, with a row for each polygon."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from ml.segments.formats import coco, shapes, tree
from ml.segments.formats.documents import (
    COORDINATES,
    NAME,
    CategoryEntry,
    Entry,
    Name,
    checked,
    from_json,
    from_yaml,
)
from ml.segments.formats.labels import BOX, BadLabels, Category, Found, LabelSet
from ml.segments.formats.regions import Drawing, Region

# Beside data.yaml in our own exports, with what YOLO cannot say.
EXTRAS = "walkaround.json"
# Label Studio and labelImg write classes.txt, CVAT obj.names and Roboflow _darknet.labels.
_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_NOT_LABELS = re.compile(r"(classes|labels|readme.*|licen[cs]e.*)\.txt", re.IGNORECASE)
# A class, and at least four numbers that are about 0 to 1.
_ROW = re.compile(rb"[ \t]*\d+(\.0*)?([ \t]+-?([01](\.\d*)?|\.\d+|\d(\.\d+)?[eE]-\d+)(?!\S)){4}")
# Tools let an outline overshoot the edge, but not by half the photo.
_REACH = 1.5


class _Class(CategoryEntry):
    layer: coco.Layer | None = None


class _Extras(Entry):
    categories: list[_Class]  # In the order of data.yaml's names.
    labels: dict[str, coco.Layers]  # By the label file's path.


_EXTRAS = TypeAdapter(_Extras)
_NAMES = TypeAdapter(dict[Annotated[int, Field(ge=0, lt=2**31)], Name])


@dataclass(frozen=True)
class _Classes:
    folder: str
    categories: dict[int, Category] | None  # None where nothing names them.
    layers: dict[int, str | None] = field(default_factory=dict)
    extras: dict[str, coco.Layers] = field(default_factory=dict)


def find(files: tree.Tree, found: Found, explicit: bool) -> None:
    """Adds a set for each folder of label files."""
    every = _settings(files, explicit)
    settings = {tree.parent(path): path for path in every}

    @cache
    def class_list(folder: str) -> str | None:
        own = settings.get(folder) or files.named(folder, *_LISTS)
        return own or (class_list(tree.parent(folder)) if folder else None)

    folders = defaultdict(list)
    for path in files.ending(".txt"):
        if path not in found.used and not _NOT_LABELS.fullmatch(tree.name(path)):
            listed = class_list(tree.parent(path))
            folders[_labels_folder(path) or tree.parent(path), listed].append(path)
    before = len(found.sets), len(found.problems)
    for (folder, listed), paths in folders.items():
        is_named = tree.name(folder).lower() == "labels"
        expected = {path for path in paths if is_named or files.photos(tree.without_suffix(path))}
        contents = {
            path: _content(path, files) for path in (paths if listed or explicit else sorted(expected))
        }
        # Where nothing else speaks of YOLO, a note about a photo may have a line of numbers too.
        enough = any if listed or explicit or is_named else all
        lines = ((path, _lines(data or b"")) for path, data in contents.items())
        with_rows = {path for path, own in lines if own and enough(map(_ROW.match, own))}
        if with_rows or (is_named and listed):
            chosen = {
                p: data for p, data in contents.items() if p in expected or p in with_rows or data == b""
            }
            found.used.update(chosen, filter(None, [listed]))
            try:
                classes = _classes(listed, folder, files, found)
            except ValueError as error:
                found.problems.append((listed or folder, str(error)))
            else:
                found.sets.append(_label_set(folder, chosen, classes, files))
    if explicit and before == (len(found.sets), len(found.problems)) and not found.sets:
        reason = "it is YOLO's list of classes, without the labels. Give the folder that holds it and labels/"
        found.problems += [(path, reason) for path in settings.values()]
    # Without any labels, a data.yaml may be a claim's own.
    if explicit or before != (len(found.sets), len(found.problems)):
        found.used.update(every)


def _settings(files: tree.Tree, explicit: bool) -> list[str]:
    """Every data.yaml, which may have any name. Those that have the usual one come last."""
    paths = []
    for path in sorted(files.ending(".yaml", ".yml"), key=lambda path: tree.name(path) == "data.yaml"):
        data = (_content(path, files) or b"").replace(b"\0", b"")
        is_usual = tree.without_suffix(tree.name(path)).lower() in ("data", "dataset")
        if re.search(rb"\b(names|nc)[\"']?\s*:", data) and (is_usual or explicit or b"train" in data):
            paths.append(path)
    return paths


def _content(path: str, files: tree.Tree) -> bytes | None:
    try:
        return files.files[path]()
    except ValueError:
        return None


def _lines(data: bytes) -> list[bytes]:
    """Those that are not blank, whatever the encoding."""
    plain = data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return [line for line in plain.splitlines() if line.strip()]


def _labels_folder(path: str) -> str | None:
    return next((folder for folder in tree.ancestors(path) if tree.name(folder).lower() == "labels"), None)


def _classes(path: str | None, labels_folder: str, files: tree.Tree, found: Found) -> _Classes:
    if path is None:
        return _Classes(tree.parent(labels_folder), None)
    names, folder = _names(path, files), tree.parent(path)
    categories = {number: Category(number, name) for number, name in names.items()}
    if not (extras_path := files.named(folder, EXTRAS)):
        return _Classes(folder, categories or None)
    found.used.add(extras_path)
    try:
        extras = checked(_EXTRAS, from_json(files.text(extras_path)))
    except ValueError as error:
        raise BadLabels(f"the {EXTRAS} beside it is damaged: {error}") from None
    # A class that was renamed or moved in data.yaml since is no longer the one that was exported.
    same = {n: entry for n, entry in enumerate(extras.categories) if names.get(n) == entry.name}
    categories = {n: Category(None, c.name) for n, c in categories.items()} | {
        n: e.category() for n, e in same.items()
    }
    return _Classes(folder, categories, {n: entry.layer for n, entry in same.items()}, extras.labels)


def _names(path: str, files: tree.Tree) -> dict[int, str]:
    if tree.suffix(path) not in (".yaml", ".yml"):
        lines = enumerate(files.text(path).strip().splitlines())
        return {number: checked(NAME, line, f"line {number + 1}") for number, line in lines if line.strip()}
    document: Any = from_yaml(files.text(path))
    if not isinstance(document, dict):
        raise BadLabels("it has no `names`")
    if "kpt_shape" in document:
        raise BadLabels(
            "it is YOLO pose, whose keypoints are not read. Export the labels as YOLO segmentation"
        )
    names = document.get("names") or []
    return checked(_NAMES, dict(enumerate(names)) if isinstance(names, list) else names, "names")


def _label_set(
    folder: str, contents: dict[str, bytes | None], classes: _Classes, files: tree.Tree
) -> LabelSet:
    categories, drawings = dict(classes.categories or {}), []
    top = tree.parent(folder) if tree.name(folder).lower() == "labels" else folder
    stems = {path: _stem(path, files) for path in contents}
    if not all(tree.under(stem, top) for stem in stems.values()):
        top = ""
    for path, data in contents.items():
        drawings.append(drawing := Drawing(tree.relative(stems[path], top), relative=True))
        try:
            lines = files.decoded(files.files[path]() if data is None else data).splitlines()
            if extras := classes.extras.get(tree.relative(path, classes.folder)):
                extras.add_to(drawing)
        except ValueError as error:
            drawing.drop(None, tree.name(path), error)
            continue
        for number, line in enumerate(lines, 1):
            if (cells := line.split()) and not cells[0].startswith("#"):
                _add(drawing, cells, f"line {number}", categories, classes)
    listed = [categories[number] for number in sorted(categories)]
    return LabelSet(folder, "YOLO", top, listed, [*drawings], without_suffix=True)


def _stem(path: str, files: tree.Tree) -> str:
    """The photo's path without its suffix: under images/ in place of labels/, or beside its labels."""
    stem = tree.without_suffix(path)
    mirrored = [
        tree.join(tree.parent(folder), "images", tree.relative(stem, folder))
        for folder in tree.ancestors(path)
        if tree.name(folder).lower() == "labels"
    ]
    return next((each for each in (*mirrored, stem) if files.photos(each)), [*mirrored, stem][0])


def _add(
    drawing: Drawing, cells: list[str], place: str, categories: dict[int, Category], classes: _Classes
) -> None:
    name = None
    try:
        if not (match := re.fullmatch(r"(\d{1,9})(\.0*)?", cells[0])):
            raise BadLabels("it does not begin with a class's number")
        if (number := int(match[1])) not in categories:
            if classes.categories is not None:
                raise BadLabels(f"its class {number} is not in the list of classes")
            categories[number] = Category(number, f"class {number}")
        name = categories[number].name
        # A box may be followed by a confidence or a track's number.
        if len(cells) in (5, 6):
            raise BadLabels(BOX)
        shape = shapes.polygons([checked(COORDINATES, cells[1:], "coordinates")])
        if shape.reach > _REACH:
            raise BadLabels("its coordinates are not fractions of the photo, from 0 to 1")
        drawing.regions.append(Region(name, shape, place, classes.layers.get(number)))
    except BadLabels as error:
        drawing.drop(name, place, error)
