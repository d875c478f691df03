"""Finds the labels among the files of a folder or zip. Formats are recognised by their content."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath

from ml.segments.formats import coco, legend, png, via
from ml.segments.formats.documents import parse
from ml.segments.formats.labels import Found

Rows = Iterable[tuple[int, Mapping[str, str]]]


def find(
    files: Mapping[str, Callable[[], bytes]],
    *,
    encoding: str = "",
    via_rows: Callable[[bytes, str], Rows | None] | None = None,
    explicit: bool = False,
) -> Found:
    found = Found()
    for path, read in files.items():
        try:
            if path.endswith(".csv") and via_rows and (rows := via_rows(read(), path)) is not None:
                found.sets.append(via.from_rows(rows, path))
            elif path.endswith(".json") and isinstance(document := parse(read(), path), dict):
                found.sets.append((coco if "images" in document else via).from_document(document, path))
            else:
                continue
        except ValueError as error:
            found.problems.append((path, str(error)))
        found.used.add(path)
    if explicit and any(path.endswith(".png") for path in files):
        masks = [path for path in files if path.endswith((".png", *legend.FILES))]
        found.used.update(masks)
        try:
            found.sets.append(png.from_files({PurePosixPath(path): files[path]() for path in masks}, "masks"))
        except ValueError as error:
            found.problems.append((masks[0], str(error)))
    return found
