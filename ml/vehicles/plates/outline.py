"""Finds the corners of a plate and of its characters, so that perspective can be corrected.

The text detector gives only rotated rectangles, in which a plate seen from the side still leans and tapers.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.quads import Quad

HEIGHT = 48  # In pixels. The line is cropped to this height, level, with its characters dark on light.
TAPER = 0.15  # Perspective shrinks a line's far end by at most this share, since a plate is short.
SLANTS = np.linspace(-0.8, 0.8, 33)  # The shears to try: sideways per unit of height.
OTHER_HUE = 0.15  # A distance in chromaticity. Shade under a blue sky moves a colour by half of this.
MARGIN = 1.25  # In line heights. A North American plate is twice as high as its characters.


class Outline(NamedTuple):
    lettering: Quad  # As long as the line, as high as its characters, and slanted as they are.
    plate: Quad | None  # The edge of the characters' background. None for a badge on paint, for instance.
    glyphs: int  # The number of character-sized shapes.
    light: bool  # The characters are lighter than their background.


def find_outline(pixels: Pixels, line: Quad) -> Outline:
    region = quads.padded(line, MARGIN, MARGIN)
    margin = round(MARGIN * HEIGHT)
    length = round(HEIGHT * float(np.clip(np.divide(*quads.size(line)), 0.5, 12)))
    frame = quads.rectangle(0, 0, length + 2 * margin, HEIGHT + 2 * margin)
    colour = quads.rectify(pixels, region, length + 2 * margin, HEIGHT + 2 * margin)
    grey = np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), np.uint8)
    inner = quads.rectangle(margin, margin, margin + length, margin + HEIGHT)

    shapes = [_find_glyphs(side, inner, remove_frame=False) for side in (grey, 255 - grey)]
    # The gaps between characters can pass for glyphs, so also use that most pixels are background.
    written = grey[
        margin + HEIGHT // 6 : -margin - HEIGHT // 6, margin + HEIGHT // 4 : -margin - HEIGHT // 4 + 1
    ]
    odds = 1.3 if np.median(written) < written.mean() else 0.7
    light = bool(odds * (shapes[1][:, 3].sum() + HEIGHT) > shapes[0][:, 3].sum() + HEIGHT)
    grey = 255 - grey if light else grey
    # The frame is removed only once the polarity is known, since that turns every gap into a glyph too.
    glyphs = _find_glyphs(grey, inner, remove_frame=True)
    lettering = _trim_coloured_ends(colour, _fit_slant(grey, _text_band(glyphs, inner)))
    plate = _plate_corners(grey, lettering)
    return Outline(
        quads.project(lettering, frame, region),
        None if plate is None else quads.project(plate, frame, region),
        len(glyphs),
        light,
    )


def _plate_corners(grey: Pixels, lettering: Quad) -> Quad | None:
    """Four corners fitted to the convex hull of the light area round the characters, if it is a plate."""
    inside = cv2.fillConvexPoly(np.zeros_like(grey), np.rint(lettering).astype(np.int32), 1) > 0
    ink, paper = np.percentile(grey[inside], (10, 80))
    length, height = quads.size(lettering)
    # A plate on a pale car separates from the paint only at a threshold near its own brightness.
    for share in (0.5, 0.7, 0.85):
        bright = (grey > ink + share * (paper - ink)).astype(np.uint8)
        areas = cv2.connectedComponents(bright, connectivity=4)[1]
        counts = np.bincount(areas[inside], minlength=areas.max() + 1)
        counts[0] = 0
        total = counts.sum()
        counts[areas[[0, -1]]] = counts[areas[:, [0, -1]]] = 0
        # A line before a region code, or a character that touches the frame, splits the background in two.
        enclosed = counts > 0.04 * total
        if counts[enclosed].sum() <= 0.65 * total:
            continue
        bridged = cv2.morphologyEx(
            enclosed[areas].astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, HEIGHT // 2 + 1), np.uint8)
        )
        outlines = cv2.findContours(bridged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
        if len(hull) < 4:
            continue
        plate = quads.ordered(cv2.approxPolyN(hull.astype(np.float32), 4).reshape(4, 2) + 0.5)
        across, down = quads.size(plate)
        four_sided = cv2.contourArea(hull) > 0.88 * cv2.contourArea(plate)
        x, y = (quads.project(plate, lettering, quads.UNIT) * (length / height, 1)).T
        askew = np.abs([x[0] - x[3], x[1] - x[2], y[0] - y[1], y[2] - y[3]]).max()
        if four_sided and askew < 0.6 and across > 0.7 * length and height < down < 3 * height:
            return plate
    return None


def _find_glyphs(grey: Pixels, line: Quad, *, remove_frame: bool) -> NDArray[np.int32]:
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


def _text_band(glyphs: NDArray[np.int32], line: Quad) -> Quad:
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


def _fit_slant(grey: Pixels, level: Quad) -> Quad:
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


def _trim_coloured_ends(colour: Pixels, lettering: Quad) -> Quad:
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
