"""A photo's annotations, and the mask that they make together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.formats import runs
from ml.segments.formats.labels import (
    BadLabels,
    Category,
    Dropped,
    Size,
    check_pixels,
    check_shape,
    is_background,
    resized,
    same_shape,
)
from ml.segments.formats.shapes import Bitmap, Lines, Scale, Shape

MAX_REGIONS = 70_000
# labelme's name for pixels that training should ignore.
IGNORED = "__ignore__"
# How many pixels an outline may overshoot the edge and still be said to fit.
_SLACK = 2


class Region(NamedTuple):
    name: str
    shape: Shape
    place: str  # How a report names it.
    layer: str | None = None
    level: int = 0  # A higher one lies on top.


@dataclass
class Drawing:
    """All that a file says about one photo. Nothing is rasterised before `draw`."""

    file: str
    size: Size | None = None  # As the file states it.
    relative: bool = False  # Coordinates run from 0 to 1.
    layers: tuple[str, ...] | None = None
    regions: list[Region] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    unknown: dict[str, Bitmap] = field(default_factory=dict)  # By layer.
    # The coordinates were stretched to the stated size, so it does no harm if its sides are swapped.
    stretched: bool = False

    @property
    def counts(self) -> Mapping[str, int]:
        return Counter(region.name for region in self.regions if _is_class(region.name))

    def drop(self, name: str | None, place: str, reason: object) -> None:
        self.dropped.append((name, f"{place}: {reason}"))

    def on(self, size: Size) -> "Placed":
        if len(self.regions) > MAX_REGIONS:
            raise BadLabels(f"it has more than {MAX_REGIONS:,} annotations, which is the limit")
        frame = self._frame(size)
        painted = self.unknown or any(isinstance(region.shape, Bitmap) for region in self.regions)
        canvas = frame if painted else size
        check_pixels(canvas)
        scale = canvas if self.relative else (canvas[0] / frame[0], canvas[1] / frame[1])
        kept = replace(self, regions=[], dropped=list(self.dropped))
        sideways = self._drawn_sideways(size)
        hint = ", and was probably drawn before its EXIF rotation was applied" if sideways else ""
        for region in self.regions:
            try:
                if not region.shape.shows(canvas, scale):
                    raise BadLabels(f"it lies outside the photo, which is {size[0]}x{size[1]}{hint}")
                if sideways:
                    raise BadLabels(f"this or another annotation lies outside the photo{hint}")
                kept.regions.append(region)
            except BadLabels as error:
                kept.drop(region.name, region.place, error)
        return Placed(
            kept.file, kept.counts, kept.dropped, kept.layers, self, kept.regions, size, canvas, scale
        )

    def _frame(self, photo: Size) -> Size:
        """The size of the image that the annotations were made on."""
        if self.size is None:
            return photo
        turned = self.size[::-1]
        if not same_shape(self.size, photo) and same_shape(turned, photo) and not self.unknown:
            if self.stretched or not self.regions:
                return self.size
            # Some tools show the upright photo, but write the size that its file stores.
            if not self.relative and self._fits(turned) and not self._fits(self.size):
                return turned
        check_shape(self.size, photo)
        return self.size

    def _drawn_sideways(self, photo: Size) -> bool:
        """Whether, with no size stated, the annotations fit only the photo turned on its side."""
        if self.size or self.relative or not self._fits(photo[::-1]):
            return False
        boxes = (region.shape.bounds() for region in self.regions if isinstance(region.shape, Lines))
        return any(
            left + right > 2 * photo[0] or top + bottom > 2 * photo[1] for left, top, right, bottom in boxes
        )

    def _fits(self, size: Size) -> bool:
        return all(
            isinstance(region.shape, Lines) and (np.subtract(region.shape.bounds()[2:], size) <= _SLACK).all()
            for region in self.regions
        )


@dataclass(frozen=True)
class Placed:
    """A drawing on its photo."""

    file: str
    counts: Mapping[str, int]
    dropped: list[Dropped]
    layers: tuple[str, ...] | None
    drawing: Drawing
    regions: list[Region]
    size: Size
    canvas: Size  # Painted pixels are drawn at their own size, and the mask is scaled afterwards.
    scale: Scale

    def on(self, size: Size) -> "Placed":
        return self.drawing.on(size)

    def draw(self, values: Mapping[str, int], layer: str | None = None) -> Mask:
        """Within a level, the smaller lies on top. A region of the background cuts a hole."""
        strokes = [
            (region.level, region.shape.pixels(self.canvas, self.scale), value)
            for region in self.regions
            if (layer is None or region.layer in (None, layer))
            and (value := _value(region.name, values)) is not None
        ]
        strokes.sort(key=lambda stroke: (stroke[0], -runs.area(stroke[1])))
        if layer in self.drawing.unknown:
            strokes.append((0, self.drawing.unknown[layer].unpack(self.canvas), UNKNOWN))
        width, height = self.canvas
        columns = np.full(width * height, BACKGROUND, np.uint8)
        for _, lengths, value in strokes:
            inside = runs.inside(lengths)
            columns[lengths[0] : lengths[0] + len(inside)][inside] = value
        return resized(columns.reshape(width, height).T, self.size)


def categories(drawings: Iterable[Drawing], listed: Iterable[str] = ()) -> list[Category]:
    """For formats that do not number their classes: those listed, then the others as they occur."""
    names = dict.fromkeys([*listed, *(region.name for each in drawings for region in each.regions)])
    return [Category(None, name) for name in names if _is_class(name)]


def _is_class(name: str) -> bool:
    return name != IGNORED and not is_background(name)


def _value(name: str, values: Mapping[str, int]) -> int | None:
    return UNKNOWN if name == IGNORED else values.get(name, BACKGROUND if is_background(name) else None)
