"""The shapes that all formats are read into, and their pixels.

A pixel (x, y) is the square from (x, y) to (x + 1, y + 1), as in COCO.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.segments.arrays import Mask
from ml.segments.formats import runs
from ml.segments.formats.labels import POINT, BadLabels, Size

# Drawing takes memory in proportion to an outline's length, the part outside the image included.
MAX_OUTLINE = 1_000_000
# A stroke's width in pixels: this share of the photo's longer side, or at least the minimum.
STROKE_SHARE, MIN_STROKE = 1 / 400, 3

Corners = NDArray[np.float64]  # (n, 2): x and y.
Scale = tuple[float, float]  # From a file's coordinates to pixels.

_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True)
class Lines:
    """Polygons that together are one annotation, or an open line."""

    parts: Sequence[Corners]
    reach: float  # No coordinate is further from 0.
    filled: bool = True

    def bounds(self) -> tuple[float, ...]:
        """Left, top, right and bottom."""
        corners = np.concatenate(self.parts)
        return (*corners.min(axis=0), *corners.max(axis=0))

    def shows(self, size: Size, scale: Scale) -> bool:
        if 2 * self.reach * max(scale) * sum(map(len, self.parts)) > MAX_OUTLINE and (
            sum(np.abs(_steps(part * scale)).max(axis=1).sum() for part in self.parts) > MAX_OUTLINE
        ):
            raise BadLabels(f"its outline is longer than {MAX_OUTLINE:,} pixels, which is the limit")
        for x, y in self.parts[0][:2].tolist():
            if 0 < x * scale[0] < size[0] and 0 < y * scale[1] < size[1]:
                return True
        return runs.area(self.pixels(size, scale)) > 0

    def pixels(self, size: Size, scale: Scale) -> runs.Runs:
        draw = _filled if self.filled else _stroked
        return runs.union([draw(part * scale, size) for part in self.parts], size)


@dataclass(frozen=True, slots=True)
class Bitmap:
    """Pixels that were painted, at the size that their file states. They stay packed until drawn."""

    unpack: Callable[[Size], runs.Runs]
    within: bool = True  # It is known to have pixels on the image.

    def shows(self, size: Size, scale: Scale) -> bool:
        return self.within or runs.area(self.unpack(size)) > 0

    def pixels(self, size: Size, scale: Scale) -> runs.Runs:
        return self.unpack(size)


Shape = Lines | Bitmap


def polygons(outlines: Sequence[list[float]], *, filled: bool = True) -> Lines:
    """Outlines as x, y, x, y..."""
    if any(len(outline) % 2 for outline in outlines):
        raise BadLabels("it has an odd number of coordinates")
    # Without stray clicks, whose points are all the same.
    drawn = [outline for outline in outlines if outline[2:] != outline[:-2]]
    if not drawn:
        raise BadLabels(POINT if any(outlines) else "it has no points")
    reach = max(max(max(outline), -min(outline)) for outline in drawn)
    return Lines([np.array(outline, float).reshape(-1, 2) for outline in drawn], reach, filled)


def stroke(line: list[float]) -> Lines:
    return polygons([line], filled=False)


def rectangle(left: float, top: float, right: float, bottom: float) -> Lines:
    return polygons([[left, top, right, top, right, bottom, left, bottom]])


def ellipse(x: float, y: float, across: float, down: float, turn: float = 0, scale: Scale = (1, 1)) -> Lines:
    """From its centre and radii. `turn` is in radians, clockwise on the screen, and `scale` applies last."""
    angles = np.radians(np.arange(0, 360, 2))
    points = (across * np.cos(angles) + 1j * down * np.sin(angles)) * np.exp(1j * turn)
    return polygons([(np.column_stack([x + points.real, y + points.imag]) * scale).ravel().tolist()])


def _steps(corners: Corners) -> Corners:
    return np.diff(corners, axis=0, append=corners[:1])


def _window(corners: Corners, size: Size, margin: int) -> tuple[Mask, int, int]:
    """A blank patch for what the image has of these corners' box, with its left and top."""
    left, top = np.clip(np.floor(corners.min(axis=0)) - margin, 0, size).astype(int).tolist()
    right, bottom = np.clip(np.floor(corners.max(axis=0)) + margin + 1, 0, size).astype(int).tolist()
    return np.zeros((bottom - top, right - left), np.uint8), left, top


def _stroked(corners: Corners, size: Size) -> runs.Runs:
    width = max(MIN_STROKE, round(max(size) * STROKE_SHARE))
    patch, left, top = _window(corners, size, width)
    if patch.size:
        # OpenCV draws a line of thickness 2n as 2n + 1 pixels.
        line = (np.floor(corners) - (left, top)).astype(np.int32)
        cv2.polylines(patch, [line], False, 1, width // 2 * 2)
    return runs.of_patch(patch, left, top, size)


def _filled(corners: Corners, size: Size) -> runs.Runs:
    """COCO's pixels, and a line one pixel wide wherever those break up or vanish for being too thin."""
    exact, steps = runs.of_polygon(corners, size), np.abs(_steps(corners))
    area = runs.area(exact)
    follows_pixels = max(steps.min(axis=1).max(), np.abs(corners - corners.round()).max()) < 0.01
    if area and follows_pixels:
        return exact
    patch, left, top = _window(corners, size, 2)
    if not patch.size:
        return exact
    if area:
        columns, stretch = np.zeros((patch.shape[1], size[1]), np.uint8), runs.inside(exact)
        columns.reshape(-1)[exact[0] - left * size[1] :][: len(stretch)] = stretch
        patch[:] = columns[:, top : top + len(patch)].T
    count, pieces = cv2.connectedComponents(patch)
    is_wider_than_a_pixel = 2 * area > steps.max(axis=1).sum()
    if is_wider_than_a_pixel and count == 2:
        return exact
    edges = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
    if area:
        # Tools join an annotation's islands into one polygon by going out and back along the same line.
        taken = set(map(tuple, edges.reshape(-1, 4).tolist()))
        edges = edges[[tuple(back) not in taken for back in edges[:, ::-1].reshape(-1, 4).tolist()]]
    outline = np.zeros_like(patch)
    cv2.polylines(outline, list((np.floor(edges) - (left, top)).astype(np.int32)), False, 1)
    added = _bridges(pieces.astype(np.float32), outline > 0) if is_wider_than_a_pixel else outline
    return runs.of_patch(patch | added, left, top, size)


def _bridges(pieces: NDArray[np.float32], outline: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The stretches of the outline that lead from one piece to another. Pieces are numbered from 1."""

    def highest(values: NDArray[np.float32]) -> NDArray[Any]:
        return cv2.dilate(values, _NEIGHBOURS)

    def lowest(values: NDArray[np.float32], among: NDArray[np.bool_]) -> NDArray[Any]:
        return cv2.erode(np.where(among, values, np.float32(np.inf)), _NEIGHBOURS)

    high, low = highest(pieces), lowest(pieces, pieces > 0)
    # Where the outline touches no piece or two, or passes from one to the next.
    between = outline & ((high != low) | (highest(high * outline) != lowest(high, outline)))
    count, stretches = cv2.connectedComponents(between.view(np.uint8))
    first, last = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(first, stretches[between], low[between])
    np.maximum.at(last, stretches[between], high[between])
    return (first < last)[stretches]
