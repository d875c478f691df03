"""Fits a quadrilateral to a line's characters, in a crop that shows them level and dark on light."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.quads import Quad

HEIGHT = 48  # The line's height in that crop, in pixels.
TAPER = 0.15  # Perspective shrinks a line's far end by at most this share, since a plate is short.
SLANTS = np.linspace(-0.8, 0.8, 33)  # The shears to try: sideways per unit of height.
OTHER_HUE = 0.15  # A distance in chromaticity. Shade under a blue sky moves a colour by half of this.


def find_glyphs(grey: Pixels, line: Quad, *, remove_frame: bool) -> NDArray[np.int32]:
    """(n, 4) as left, top, width, height: dark connected components of about equal height on the line."""
    (left, top), (right, bottom) = line[0], line[2]
    best = np.zeros((0, 4), np.int32)
    # Threshold against the local mean, because of shadows. Blurred characters separate only at darker levels.
    darkness = cv2.blur(grey.astype(np.float32), (HEIGHT, HEIGHT // 3)) - grey
    spread = darkness[int(top) + HEIGHT // 4 : int(bottom) - HEIGHT // 4, int(left) : int(right)].std()
    masks = [(darkness > level * spread).astype(np.uint8) for level in (0.1, 0.45, 0.8)]
    if remove_frame:
        # Characters that touch the frame separate from it only once long horizontal strokes are removed.
        rule, thicker = np.ones((1, HEIGHT * 2 // 3 + 1), np.uint8), np.ones((3, 3), np.uint8)
        lines = [cv2.dilate(cv2.morphologyEx(mask, cv2.MORPH_OPEN, rule), thicker) for mask in masks[:2]]
        masks += [mask * (frame == 0) for mask, frame in zip(masks[:2], lines, strict=True)]
    for mask in masks:
        boxes = cv2.connectedComponentsWithStats(mask)[2][1:, :4]
        x, y, width, height = boxes.T
        boxes = boxes[
            (height > 0.35 * HEIGHT)
            & (height < 1.15 * HEIGHT)
            & (width < 1.3 * height)
            & (abs(y + height / 2 - (top + bottom) / 2) < 0.3 * HEIGHT)
            & (x > left - 2)
            & (x + width < right + 2)
        ]
        if len(boxes):
            boxes = boxes[abs(boxes[:, 3] / np.median(boxes[:, 3]) - 1) < 0.35]
        # The holes in 0 and D are shapes too, but shorter ones.
        best = max(best, boxes, key=lambda found: found[:, 3].sum())
    return best


def text_band(glyphs: NDArray[np.int32], line: Quad) -> Quad:
    """The area between two straight lines, fitted to the tops and to the bottoms of the glyphs."""
    (left, top), (right, bottom) = line[0], line[2]
    x, y, width, height = glyphs.T
    if len(glyphs) < 3 or np.ptp(x) < 0.35 * (right - left):
        return quads.rectangle(left, top + 0.14 * HEIGHT, right, bottom - 0.14 * HEIGHT)
    middles, ends = x + width / 2, np.array([left, right])
    first, second = np.nonzero(middles[:, None] > middles)
    # Theil-Sen: a screw that touches one character does not tilt the line.
    slopes = [(edge[first] - edge[second]) / (middles[first] - middles[second]) for edge in (y, y + height)]
    slope = np.median(slopes)
    spread = np.clip(
        np.median(slopes[1] - slopes[0]), *(np.array([-TAPER, TAPER]) * np.median(height) / (right - left))
    )
    # Outer percentiles instead of the median, since some plates' letters are smaller than their digits.
    tops, bottoms = (
        np.percentile(edge - tilt * middles, outermost) + tilt * ends
        for edge, tilt, outermost in ((y, slope - spread / 2, 30), (y + height, slope + spread / 2, 70))
    )
    return np.array([[left, tops[0]], [right, tops[1]], [right, bottoms[1]], [left, bottoms[0]]], np.float32)


def fit_slant(grey: Pixels, level: Quad) -> Quad:
    """Shear the band so that the strokes in it are as upright as possible once it is rectified."""
    length, height = (max(round(side), 4) for side in quads.size(level))
    edges = cv2.Sobel(quads.rectify(grey, level, length, height), cv2.CV_32F, 1, 0)
    rows, columns = np.indices(edges.shape)

    def uprightness(slant: float) -> float:
        shifted = np.rint(columns + slant * (rows - height / 2)).astype(int) + height
        return float((np.abs(np.bincount(shifted.ravel(), edges.ravel())) ** 3).sum())

    lean = max(SLANTS, key=lambda slant: (uprightness(slant), -abs(slant))) * height / length / 2
    leaning = quads.UNIT + np.array([[lean, 0], [lean, 0], [-lean, 0], [-lean, 0]], np.float32)
    return quads.project(leaning, quads.UNIT, level)


def trim_coloured_ends(colour: Pixels, lettering: Quad) -> Quad:
    """Cut off an end whose colour is neither the text's nor the background's, such as the blue EU band."""
    length, height = (max(round(side), 4) for side in quads.size(lettering))
    strip = quads.rectify(colour, lettering, length, height)
    middle = strip[:, length // 4 : -length // 4].reshape(-1, 3)
    by_brightness = np.array_split(middle[middle.sum(axis=1).argsort()], 6)
    dark, bright = (_hue(np.median(by_brightness[end], axis=0)) for end in (0, -1))
    blends = np.linspace(dark, bright, 6)[:, None]
    other = np.linalg.norm(_hue(np.median(strip, axis=0)) - blends, axis=2).min(axis=0) > OTHER_HUE

    def cut(columns: NDArray[np.bool_]) -> float:
        # Further in, it would be an emblem behind the first character.
        start = np.flatnonzero(columns[: round(0.45 * height)])
        if len(start) < 0.1 * height:
            return 0
        end = start[-1] + np.argmin(columns[start[-1] :])
        # The crops that are read take off another tenth of the height.
        return max(end - 0.1 * height, 0) / length if end < min(1.3 * height, length / 4) else 0

    return quads.project(quads.rectangle(cut(other), 0, 1 - cut(other[::-1]), 1), quads.UNIT, lettering)


def _hue(colours: NDArray[np.float64]) -> NDArray[np.float64]:
    lifted = colours + 10  # Pure black has no hue.
    return lifted / lifted.sum(axis=-1, keepdims=True)
