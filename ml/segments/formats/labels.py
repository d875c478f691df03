"""What a label file says, whatever its format."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import cv2

from ml.segments.arrays import Mask

Size = tuple[int, int]  # (width, height)

MAX_PIXELS = 210_000_000
BOX = "it is only a box, which does not say which pixels belong to it"
POINT = "it is a point, which has no area"


class BadLabels(ValueError):
    """The message is written for the user, to follow the name of a file, a photo or an annotation."""


@dataclass(frozen=True)
class Category:
    number: int | None  # None where the format does not number its classes.
    name: str
    supercategory: str = ""


# An annotation's class, where that is known, and why it is left out.
Dropped = tuple[str | None, str]


class Labelled(Protocol):
    """What the labels say about one photo."""

    @property
    def file(self) -> str: ...

    @property
    def counts(self) -> Mapping[str, int]:
        """The usable annotations, by class."""

    @property
    def dropped(self) -> Sequence[Dropped]: ...

    @property
    def layers(self) -> tuple[str, ...] | None:
        """Those that were labelled, where the file says so."""

    def on(self, size: Size) -> "Placed":
        """The same for an upright photo of this size, less the annotations that give it no pixels.

        Nothing is rasterised. Raises BadLabels if the labels are for another shape of photo.
        """


class Placed(Labelled, Protocol):
    @property
    def size(self) -> Size:
        """Of the masks that it draws."""

    def draw(self, values: Mapping[str, int], layer: str | None = None) -> Mask:
        """The annotations whose class is in `values`, with those values.

        Where the file tells layers apart, `layer` picks one and adds its UNKNOWN pixels.
        """


@dataclass(frozen=True)
class LabelSet:
    """One label file, or one folder with a file a photo."""

    name: str  # Its path.
    format: str  # As users call it.
    folder: str  # What the photos' paths are relative to.
    categories: list[Category]
    photos: list[Labelled]
    problems: list[str] = field(default_factory=list)  # About annotations that belong to no photo.
    lists_clean: bool = True  # A listed photo without annotations has none of the classes.
    without_suffix: bool = False  # Photos are named by their stem.


@dataclass
class Found:
    sets: list[LabelSet] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # The export's files that are no photos.
    # Each label file that is broken or in a format that is not read, and why.
    problems: list[tuple[str, str]] = field(default_factory=list)
    # Those of the problems that may be a claim's own files, once a caller has set them apart.
    unread: dict[str, str] = field(default_factory=dict)
    # Photos that exist only inside their label file, by the path that the labels give them.
    embedded: dict[str, Callable[[], bytes]] = field(default_factory=dict)


def is_background(name: str) -> bool:
    return name.strip("_").lower() == "background"


def with_layers(categories: Sequence[Category], seen: Iterable[tuple[str, str]]) -> list[Category]:
    """Each class that is `seen`, as (name, layer), in just one layer gets that as its supercategory."""
    layers = defaultdict(set)
    for name, layer in seen:
        layers[name].add(layer)
    return [
        replace(c, supercategory=min(layers[c.name])) if len(layers[c.name]) == 1 else c for c in categories
    ]


def check_pixels(size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise BadLabels(f"{size[0]}x{size[1]} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def same_shape(first: Size, second: Size) -> bool:
    """Equal aspect ratios, but for rounding the smaller one's sides to whole pixels."""
    return abs(first[0] * second[1] - first[1] * second[0]) < max(*first, *second)


def check_shape(stated: Size, photo: Size) -> None:
    if same_shape(stated, photo):
        return
    cause = (
        "The sides are swapped, so they may have been drawn before its EXIF rotation was applied. "
        "State the upright size, with labels that match the upright photo"
        if same_shape(stated[::-1], photo)
        else "They may belong to another photo, or to a cropped or stretched copy"
    )
    raise BadLabels(
        f"the labels are for {stated[0]}x{stated[1]} pixels, "
        f"but the upright photo is {photo[0]}x{photo[1]}. {cause}"
    )


def resized(mask: Mask, size: Size) -> Mask:
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(mask.dtype, copy=False)
