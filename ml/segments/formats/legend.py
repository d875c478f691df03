"""The class list that comes with PNG masks: which class each pixel value or colour stands for."""

import re
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from ml.segments.arrays import BACKGROUND
from ml.segments.formats.documents import NAME, CategoryEntry, checked, parse
from ml.segments.formats.labels import BadLabels, Category, check_unique

# By preference. LabelMe writes class_names.txt, and CVAT labelmap.txt.
FILES = ("classes.json", "labelmap.txt", "classes.txt", "class_names.txt")

_ENTRIES = TypeAdapter(list[CategoryEntry])
_COLOURED = re.compile(r"([^:]+):(\d{1,3}), ?(\d{1,3}), ?(\d{1,3})(:.*)?")


@dataclass(frozen=True)
class Legend:
    categories: list[Category]
    colours: dict[tuple[int, ...], int] = field(default_factory=dict)  # RGB to pixel value.


def from_file(data: bytes, place: str) -> Legend:
    if place.lower().endswith(".json"):
        entries = checked(_ENTRIES, parse(data, place), place)
        check_unique([entry.id for entry in entries], "id", place)
        return Legend([entry.category() for entry in entries if entry.id or not _is_background(entry.name)])
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise BadLabels(f"{place} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    rows = [
        _row(checked(NAME, line, f"{place}, line {number}"))
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.startswith(("#", "__ignore__"))
    ]
    check_unique([colour for _, colour in rows if colour], "colour", place)
    # Background is 0 wherever it is listed, and the other classes count from 1.
    classes = [row for row in rows if not _is_background(row[0])]
    colours = {colour: BACKGROUND for name, colour in rows if colour and _is_background(name)}
    colours |= {colour: number for number, (_, colour) in enumerate(classes, 1) if colour}
    return Legend([Category(number, name) for number, (name, _) in enumerate(classes, 1)], colours)


def _row(line: str) -> tuple[str, tuple[int, ...] | None]:
    """`name`, or `name:r,g,b:parts:actions`."""
    if match := _COLOURED.fullmatch(line):
        return match[1].strip(), tuple(map(int, match.group(2, 3, 4)))
    return line.partition(":")[0].strip() or line, None


def _is_background(name: str) -> bool:
    return name.strip("_").lower() == "background"
