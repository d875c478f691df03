"""Reads a zip of PNG masks, whose pixel values are class numbers."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import TypeAdapter

from ml.filenames import LONG_NAMES
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.formats import legend
from ml.segments.formats.documents import checked, parse
from ml.segments.formats.labels import (
    BadLabels,
    Category,
    Labelled,
    LabelSet,
    Size,
    check_pixels,
    fitted,
)

SUFFIXES = {"parts": ".png", "damage": ".damage.png"}
# A text chunk of our own masks. Without it, a lone mask may hold parts, damage or both.
LAYER_CHUNK = "Layer"
# In a decoded mask, whatever its depth.
TOP = 2**16 - 1

_VOC_FOLDER, _VOC_VOID = "SegmentationClass", (224, 224, 192)
_NAMES = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class _Png:
    data: bytes
    place: str
    classes: legend.Legend

    def open(self) -> Image.Image:
        try:
            image = Image.open(io.BytesIO(self.data), formats=["PNG"])
            check_pixels(image.size, self.place)
            image.load()
        except BadLabels:
            raise
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            raise BadLabels(f"{self.place} is not a readable PNG, or is far too large.") from None
        return image

    def numbers(self, image: Image.Image) -> NDArray[np.uint16]:
        if image.mode in ("RGB", "RGBA"):
            return self._from_colours(image.convert("RGB"))
        numbers = np.array(image.getchannel("L") if image.mode == "LA" else image).astype(np.uint16)
        if image.mode != "I;16" and all(category.number != UNKNOWN for category in self.classes.categories):
            numbers[numbers == UNKNOWN] = TOP
        return numbers

    def _from_colours(self, image: Image.Image) -> NDArray[np.uint16]:
        if not self.classes.colours:
            raise BadLabels(
                f"{self.place} is a colour image. Save masks as grey or palette PNGs whose values are "
                "class numbers, or add a labelmap.txt with a `name:r,g,b::` line a class."
            )
        known = {(0, 0, 0): BACKGROUND, _VOC_VOID: TOP} | self.classes.colours
        packed = np.asarray(image.convert("RGBX")).view("<u4")[..., 0] & 0xFFFFFF
        table = np.zeros(2**24, np.uint16)
        for value in np.unique(packed).tolist():
            if (colour := tuple(value.to_bytes(3, "little"))) not in known:
                raise BadLabels(f"{self.place} has the colour {colour}, which the label map does not list.")
            table[value] = known[colour]
        return table[packed]


@dataclass(frozen=True)
class _Masks:
    """One photo's PNGs, by layer. They are decoded again for each drawing."""

    pngs: Mapping[str, _Png]
    names: Mapping[int, str]
    layered: bool
    file: str
    layers: tuple[str, ...] | None
    size: Size = (0, 0)
    dropped = ()

    @property
    def counts(self) -> Mapping[str, int]:
        return dict.fromkeys(self.names.values(), 1)

    def on(self, size: Size) -> "_Masks":
        return replace(self, size=size)

    def draw(self, values: Mapping[str, int], layer: str | None = None) -> Mask:
        table = np.full(TOP + 1, BACKGROUND, np.uint8)
        for number, name in self.names.items():
            table[number] = values.get(name, BACKGROUND)
        table[TOP] = UNKNOWN if layer or not self.layered else BACKGROUND
        mask = np.full(self.size[::-1], BACKGROUND, np.uint8)
        for own, png in self.pngs.items():
            if not self.layered or layer in (None, own):
                drawn = fitted(table[png.numbers(png.open())], self.size, png.place)
                np.copyto(mask, drawn, where=drawn != BACKGROUND)
        return mask


def from_files(files: Mapping[PurePosixPath, bytes], name: str) -> LabelSet:
    lists = [path for wanted in legend.FILES for path in files if path.name.lower() == wanted]
    listed = legend.from_file(files[lists[0]], f"{name}, {lists[0]}") if lists else None
    full_names = _full_names(files, name)
    by_photo: dict[str, dict[str, _Png]] = {}
    for file, path in _masks([path for path in files if path.suffix.lower() == ".png"], lists, name):
        file = full_names.get(file, file)
        layer = "damage" if file.lower().endswith(SUFFIXES["damage"]) else "parts"
        png = _Png(files[path], f"{name}, {path}", listed or legend.Legend([]))
        by_photo.setdefault(file[: -len(SUFFIXES[layer])], {})[layer] = png
    layered = any("damage" in pngs for pngs in by_photo.values())
    seen: dict[int, str] = {}
    photos = [_labelled(file, pngs, listed, layered, seen) for file, pngs in by_photo.items()]
    if not listed and not seen:
        raise BadLabels(
            f"{name}: its masks hold only background and the top value, which means unknown. If white is "
            'a class, add a classes.json such as [{"id": 255, "name": "damage"}].'
        )
    found = [Category(number, seen[number]) for number in sorted(seen)]
    return LabelSet(
        name, "PNG masks", "", listed.categories if listed else found, photos, without_suffix=True
    )


def _full_names(files: Mapping[PurePosixPath, bytes], name: str) -> dict[str, str]:
    """Of the masks whose names our own export had to cut."""
    for path in files:
        if path.name == LONG_NAMES:
            return checked(_NAMES, parse(files[path], f"{name}, {path}"), f"{name}, {path}")
    return {}


def _labelled(
    file: str, pngs: dict[str, _Png], listed: legend.Legend | None, layered: bool, seen: dict[int, str]
) -> Labelled:
    """Decodes each mask once, to refuse a bad one now and to add its classes to `seen`."""
    known = {category.number: category.name for category in listed.categories} if listed else {}
    pngs, names = dict(sorted(pngs.items(), key=lambda pair: pair[0] == "damage")), {}
    for png in pngs.values():
        image = png.open()
        layered = layered or LAYER_CHUNK in image.info
        present = np.zeros(TOP + 1, bool)
        present[png.numbers(image)] = True
        for number in np.flatnonzero(present[:TOP]).tolist():
            if number == BACKGROUND and number not in known:
                continue
            if listed and number not in known:
                raise BadLabels(f"{png.place} has the value {number}, which the class list does not name.")
            names[number] = known.get(number, f"class {number}")
    seen |= names
    return _Masks(pngs, names, layered, file, tuple(pngs) if layered else None)


def _masks(
    pngs: list[PurePosixPath], lists: list[PurePosixPath], name: str
) -> list[tuple[str, PurePosixPath]]:
    """Each mask's name, without the folders that only wrap the set, and its path."""
    if not pngs:
        raise BadLabels(f"{name} holds no PNG masks. If it holds a COCO or VIA file, unzip that first.")
    # Pascal VOC keeps instance masks and previews in other folders, which are not labels.
    root = next((folder for path in pngs for folder in path.parents if folder.name == _VOC_FOLDER), None)
    if root:
        pngs = [path for path in pngs if root in path.parents]
    else:
        wrappers = [path.parent for path in lists[:1]] or list(pngs[0].parents[-2:-1])
        root = next((f for f in wrappers if all(f in path.parents for path in pngs)), PurePosixPath())
    return [(str(path.relative_to(root)), path) for path in pngs]
