"""Reads a folder of masks. What a value means depends on the class list, and on all the masks together."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.formats import png
from ml.segments.formats.labels import (
    BadLabels,
    Category,
    Dropped,
    LabelSet,
    Size,
    check_shape,
    resized,
    with_layers,
)
from ml.segments.formats.legend import Legend, voc_colour


@dataclass(frozen=True)
class _Layer:
    file: png.Png
    names: Mapping[int, str | None]  # By key, other than the background's. None is unknown.


@dataclass
class _Masks:
    """One photo's masks."""

    file: str
    masks: dict[str, _Layer] = field(default_factory=dict)
    dropped: list[Dropped] = field(default_factory=list)
    layers: tuple[str, ...] | None = None
    size: Size = (0, 0)

    @property
    def counts(self) -> Mapping[str, int]:
        return {name: 1 for mask in self.masks.values() for name in mask.names.values() if name}

    def on(self, size: Size) -> "_Masks":
        for mask in self.masks.values():
            check_shape(mask.file.size, size)
        return replace(self, size=size)

    def draw(self, values: Mapping[str, int], layer: str | None = None) -> Mask:
        unknown = UNKNOWN if layer or self.layers is None else BACKGROUND
        result = np.full(self.size[::-1], BACKGROUND, np.uint8)
        for own, mask in self.masks.items():
            if self.layers is None or layer in (None, own):
                table = np.zeros(2**24 if mask.file.by_colour else png.TOP + 1, np.uint8)
                for key, name in mask.names.items():
                    table[key] = values.get(name, BACKGROUND) if name else unknown
                drawn = resized(table[mask.file.keys()], self.size)
                np.copyto(result, drawn, where=drawn != BACKGROUND)
        return result


class _Meanings:
    """The class of each key. Without a list, classes are called after their values or colours."""

    def __init__(self, legend: Legend | None, masks: list[png.Png]) -> None:
        self.listed = legend is not None
        self.categories = {c.number: c for c in legend.categories} if legend else {}
        given = legend.colours if legend else {}
        colours = given or {voc_colour(number): number for number in self.categories if number is not None}
        self._numbers = {0: BACKGROUND, png.key(voc_colour(255)): png.TOP} | {
            png.key(c): n for c, n in colours.items()
        }
        self._white: Category | None = None
        painted = [mask for mask in masks if any(mask.pixels)]
        is_blurred = 2 * sum(mask.is_blurred for mask in painted) > len(painted) and len(self.categories) < 2
        if is_blurred or (painted and all(mask.is_black_and_white for mask in painted)):
            self._white = self._white_class()
        # Levels such as 0, 128 and 255 were chosen to be seen, so the last is a class like the others.
        is_spread = not any(mask.is_ours or 0 < key < 32 for mask in painted for key in mask.pixels)
        self._has_unknown = self.listed or not is_spread

    def _white_class(self) -> Category:
        if not self.listed:
            self.categories[png.WHITE] = Category(png.WHITE, f"class {png.WHITE}")
        if png.WHITE not in self.categories and len(self.categories) != 1:
            raise BadLabels(
                f"its masks are black and white, but the list has {len(self.categories)} classes. "
                'List only the one that is white, or add a classes.json such as [{"id": 255, "name": "dent"}]'
            )
        return self.categories.get(png.WHITE) or next(iter(self.categories.values()))

    def of(self, mask: png.Png) -> tuple[dict[int, str | None], list[str]]:
        """Each key's class, and the keys that the list does not name. Their pixels are unknown."""
        if self._white and not mask.by_colour:
            return {key: self._white.name for key in mask.pixels if key >= 128}, []
        names: dict[int, str | None] = {}
        unlisted = []
        for key in sorted(mask.pixels):
            number = self._numbers.get(key) if mask.by_colour else key
            if number is not None and number in self.categories:
                names[key] = self.categories[number].name
            elif number == png.TOP or (number == mask.top and self._has_unknown and not mask.by_colour):
                names[key] = None
            elif number != BACKGROUND:
                title = f"colour #{key.to_bytes(3, 'little').hex()}" if mask.by_colour else f"class {key}"
                names[key] = None if self.listed else title
                if self.listed:
                    unlisted.append(title if mask.by_colour else f"value {key}")
                else:
                    self.categories[key + 2**24 * mask.by_colour] = Category(number, title)
        return names, unlisted


def label_set(
    name: str, folder: str, masks: Mapping[tuple[str, str], png.Png | str], legend: Legend | None
) -> LabelSet:
    """`masks` is by photo and layer, with the reason in place of each that cannot be read."""
    readable = [mask for mask in masks.values() if isinstance(mask, png.Png)]
    meanings = _Meanings(legend, readable)
    layered = any(layer == "damage" for _, layer in masks) or any(mask.is_ours for mask in readable)
    photos: dict[str, _Masks] = {}
    seen = defaultdict[str, set[str]](set)
    for (file, layer), mask in sorted(masks.items(), key=lambda pair: pair[0][1] == "damage"):
        photo = photos.setdefault(file, _Masks(file))
        if isinstance(mask, str):
            photo.dropped.append((None, mask))
        else:
            names, unlisted = meanings.of(mask)
            photo.masks[layer] = _Layer(mask, names)
            seen[layer] |= set(filter(None, names.values()))
            if unlisted:
                photo.dropped.append((None, f"the class list does not name its {', '.join(unlisted[:5])}"))
        photo.layers = tuple(photo.masks) if layered else None
    categories = [meanings.categories[key] for key in sorted(meanings.categories, key=lambda key: key or 0)]
    categories = legend.categories if legend else categories
    if layered:
        categories = with_layers(categories, ((each, layer) for layer in seen for each in seen[layer]))
    return LabelSet(name, "PNG masks", folder, categories, [*photos.values()], without_suffix=True)
