"""The class list that comes with PNG masks: which class each pixel value or colour stands for."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from ml.segments.arrays import BACKGROUND
from ml.segments.formats import tree
from ml.segments.formats.documents import NAME, CategoryEntry, checked, from_json
from ml.segments.formats.labels import BadLabels, Category, is_background
from ml.segments.formats.regions import IGNORED

# By preference. Roboflow writes _classes.csv, CVAT the next two, and labelme the last three.
FILES = (
    "classes.json",
    "_classes.csv",
    "labelmap.txt",
    "label_colors.txt",
    "classes.txt",
    "class_names.txt",
    "label_names.txt",
    "labels.txt",
)

Colour = tuple[int, ...]  # Red, green and blue.

_ENTRIES, _ENTRY = TypeAdapter(list[CategoryEntry]), TypeAdapter(CategoryEntry)
_COLOURED = re.compile(r"(.+?):(\d{1,3}), ?(\d{1,3}), ?(\d{1,3})(:.*)?")
_CAMVID = re.compile(r"(\d{1,3}) +(\d{1,3}) +(\d{1,3}) +(.+)")
_NUMBERED = re.compile(r'\s*"?(\d+)"?\s*[,;\t]\s*"?(.*?)"?\s*')


@dataclass(frozen=True)
class Legend:
    categories: list[Category]
    colours: dict[Colour, int] = field(default_factory=dict)  # To pixel values.


def read(path: str, files: tree.Tree) -> Legend:
    text = files.text(path)
    if tree.suffix(path) == ".json":
        return _numbered(checked(_ENTRIES, from_json(text)))
    if tree.suffix(path) == ".csv":
        matches = filter(None, map(_NUMBERED.fullmatch, (line[:2000] for line in text.splitlines())))
        return _numbered([checked(_ENTRY, {"id": match[1], "name": match[2]}) for match in matches])
    rows = [
        _row(checked(NAME, line.replace("\t", " "), f"line {number}"))
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip() and not line.startswith(("#", IGNORED))
    ]
    _check_unique([colour for _, colour in rows if colour], "colour")
    # Background is 0 wherever it is listed, and the other classes count from 1.
    classes = [row for row in rows if not is_background(row[0])]
    colours = {colour: BACKGROUND for name, colour in rows if colour and is_background(name)}
    colours |= {colour: number for number, (_, colour) in enumerate(classes, 1) if colour}
    return Legend([Category(number, name) for number, (name, _) in enumerate(classes, 1)], colours)


def voc_colour(number: int) -> Colour:
    """Pascal VOC's palette, which deals a number's bits out to the channels from their top bit down."""
    return tuple(sum((number >> (3 * n + channel) & 1) << (7 - n) for n in range(3)) for channel in range(3))


def _numbered(entries: list[CategoryEntry]) -> Legend:
    _check_unique([entry.id for entry in entries], "value")
    return Legend([entry.category() for entry in entries if entry.id or not is_background(entry.name)])


def _check_unique(values: Sequence[object], what: str) -> None:
    for value, times in Counter(values).most_common(1):
        if times > 1:
            raise BadLabels(f"the {what} {value} is listed {times} times. List each once")


def _row(line: str) -> tuple[str, Colour | None]:
    """`name`, `name:r,g,b:parts:actions`, or CamVid's `r g b name`, which calls the background Void."""
    if match := _CAMVID.fullmatch(line):
        return "background" if match[4] == "Void" else match[4], tuple(map(int, match.group(1, 2, 3)))
    if match := _COLOURED.fullmatch(line):
        return match[1].strip(), tuple(map(int, match.group(2, 3, 4)))
    return line.partition(":")[0].strip() or line, None
