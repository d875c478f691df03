"""Polygons and runs, and the mask that a photo's regions make together."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.formats import runs
from ml.segments.formats.labels import BadLabels, Dropped, Labelled, Size, fitted

# Drawing takes memory in proportion to an outline's length, the part outside the image included.
MAX_OUTLINE = 1_000_000
MAX_REGIONS = 70_000

Shape = Callable[[Size], runs.Runs]


@dataclass(frozen=True)
class Region:
    name: str
    shape: Shape
    layer: str | None = None


@dataclass
class Drawing:
    """All that a file says about one photo. Nothing is rasterised before `draw`."""

    file: str
    place: str
    size: Size | None = None
    layers: tuple[str, ...] | None = None
    regions: list[Region] = field(default_factory=list)
    unknown: dict[str, Shape] = field(default_factory=dict)  # By layer.
    dropped: list[Dropped] = field(default_factory=list)
    photo: Size = (0, 0)

    def labelled(self) -> Labelled:
        if len(self.regions) > MAX_REGIONS:
            raise BadLabels(f"{self.place} has more than {MAX_REGIONS:,} regions, which is the limit.")
        return self

    @property
    def counts(self) -> Mapping[str, int]:
        return Counter(region.name for region in self.regions)

    def on(self, size: Size) -> "Drawing":
        return replace(self, photo=size)

    def draw(self, values: Mapping[str, int], layer: str | None = None) -> Mask:
        width, height = stated = self.size or self.photo
        strokes = [
            (region.shape(stated), values[region.name])
            for region in self.regions
            if region.name in values and (layer is None or region.layer in (None, layer))
        ]
        strokes.sort(key=lambda stroke: -stroke[0][1::2].sum())
        if layer in self.unknown:
            strokes.append((self.unknown[layer](stated), UNKNOWN))
        columns = np.full(width * height, BACKGROUND, np.uint8)
        for lengths, value in strokes:
            # Only the stretch from the first pixel inside to the last is touched.
            between = lengths[1 : len(lengths) // 2 * 2]
            inside = np.repeat(np.arange(len(between)) % 2 == 0, between)
            columns[lengths[0] : lengths[0] + len(inside)][inside] = value
        return fitted(columns.reshape(width, height).T, self.photo, self.place)


def polygons(outlines: Sequence[Sequence[float]], place: str) -> Shape | None:
    """Outlines as x, y, x, y... None where all have under three points, as stray clicks do."""
    if any(len(outline) % 2 for outline in outlines):
        raise BadLabels(f"{place}: a polygon has an odd number of coordinates.")
    closed = [outline for outline in outlines if len(outline) >= 6]
    corners = (np.reshape(outline, (-1, 2)) for outline in closed)
    if sum(np.abs(np.diff(xy, axis=0, append=xy[:1])).max(axis=1).sum() for xy in corners) > MAX_OUTLINE:
        raise BadLabels(f"{place}: its outline is longer than {MAX_OUTLINE:,} pixels, which is the limit.")
    return partial(runs.of_polygons, closed) if closed else None
