"""How a line of characters lies in space: the plate's outline, and the lettering's own.

The text detector only gives turned rectangles, in which a plate seen from the side still leans and tapers.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.quads import Quad

HEIGHT = 48  # Of the line, in the picture that is analysed.
MARGIN = 1.25  # In line heights. A North American plate is twice as high as its characters.
TAPER = 0.15  # At most this much lower at its far end: a plate is short against its distance.
SLANTS = np.linspace(-0.8, 0.8, 33)  # Sideways per unit of height.


class Outline(NamedTuple):
    # As long as the line, as high as its characters, and leaning as they do.
    lettering: Quad
    # The edge of the ground that the characters stand on. None for a badge on paint, for instance.
    plate: Quad | None
    glyphs: int  # Separate shapes of the characters' height.
    light: bool  # The characters are lighter than their ground.


def trace(pixels: Pixels, line: Quad) -> Outline:
    region = quads.grown(line, MARGIN, MARGIN)
    margin = round(MARGIN * HEIGHT)
    length = round(HEIGHT * float(np.clip(np.divide(*quads.size(line)), 0.5, 12)))
    frame = quads.rectangle(0, 0, length + 2 * margin, HEIGHT + 2 * margin)
    colour = quads.straightened(pixels, region, length + 2 * margin, HEIGHT + 2 * margin)
    grey = np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), np.uint8)
    inner = quads.rectangle(margin, margin, margin + length, margin + HEIGHT)

    shapes = [_glyphs(side, inner) for side in (grey, 255 - grey)]
    # The gaps between characters can pass for shapes, but there is less ink than ground.
    written = grey[
        margin + HEIGHT // 6 : -margin - HEIGHT // 6, margin + HEIGHT // 4 : -margin - HEIGHT // 4 + 1
    ]
    odds = 1.3 if np.median(written) < written.mean() else 0.7
    light = bool(odds * (shapes[1][:, 3].sum() + HEIGHT) > shapes[0][:, 3].sum() + HEIGHT)
    grey = 255 - grey if light else grey
    lettering = _slanted(grey, _band(shapes[light], inner))
    plate = _ground(grey, lettering)
    return Outline(
        quads.moved(lettering, frame, region),
        None if plate is None else quads.moved(plate, frame, region),
        len(shapes[light]),
        light,
    )


def _glyphs(grey: Pixels, line: Quad) -> NDArray[np.int32]:
    """(n, 4) as left, top, width, height: the dark shapes along the line that are about equally high."""
    (left, top), (right, bottom) = line[0], line[2]
    best = np.zeros((0, 4), np.int32)
    # Against the local mean, because of shadows. Blurred characters only part at a darker level.
    darkness = cv2.blur(grey.astype(np.float32), (HEIGHT, HEIGHT // 3)) - grey
    spread = darkness[int(top) + HEIGHT // 4 : int(bottom) - HEIGHT // 4, int(left) : int(right)].std()
    for level in (0.1, 0.45, 0.8):
        boxes = cv2.connectedComponentsWithStats((darkness > level * spread).astype(np.uint8))[2][1:, :4]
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


def _band(glyphs: NDArray[np.int32], line: Quad) -> Quad:
    """Between the straight lines along the glyphs' tops and their feet."""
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
    # Nearly the hull, for the plates whose letters are smaller than their digits.
    tops, feet = (
        np.percentile(edge - tilt * middles, outermost) + tilt * ends
        for edge, tilt, outermost in ((y, slope - spread / 2, 30), (y + height, slope + spread / 2, 70))
    )
    return np.array([[left, tops[0]], [right, tops[1]], [right, feet[1]], [left, feet[0]]], np.float32)


def _slanted(grey: Pixels, band: Quad) -> Quad:
    """The band, leaning so that the strokes in it stand most upright."""
    length, height = (max(round(side), 4) for side in quads.size(band))
    edges = cv2.Sobel(quads.straightened(grey, band, length, height), cv2.CV_32F, 1, 0)
    rows, columns = np.indices(edges.shape)

    def uprightness(slant: float) -> float:
        shifted = np.rint(columns + slant * (rows - height / 2)).astype(int) + height
        return float((np.abs(np.bincount(shifted.ravel(), edges.ravel())) ** 3).sum())

    lean = max(SLANTS, key=lambda slant: (uprightness(slant), -abs(slant))) * height / length / 2
    leaning = quads.UNIT + np.array([[lean, 0], [lean, 0], [-lean, 0], [-lean, 0]], np.float32)
    return quads.moved(leaning, quads.UNIT, band)


def _ground(grey: Pixels, lettering: Quad) -> Quad | None:
    """The light area round the characters: its outline, that outline's convex hull, and four corners."""
    inside = cv2.fillConvexPoly(np.zeros_like(grey), np.rint(lettering).astype(np.int32), 1) > 0
    ink, paper = np.percentile(grey[inside], (10, 80))
    length, height = quads.size(lettering)
    # A plate on a pale car only parts from the paint close to its own brightness.
    for share in (0.5, 0.7, 0.85):
        bright = (grey > ink + share * (paper - ink)).astype(np.uint8)
        areas = cv2.connectedComponents(bright, connectivity=4)[1]
        counts = np.bincount(areas[inside], minlength=areas.max() + 1)
        counts[0] = 0
        total = counts.sum()
        counts[areas[[0, -1]]] = counts[areas[:, [0, -1]]] = 0
        # A rule before a region code, or a character that touches the frame, divides the ground.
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
        x, y = (quads.moved(plate, lettering, quads.UNIT) * (length / height, 1)).T
        askew = np.abs([x[0] - x[3], x[1] - x[2], y[0] - y[1], y[2] - y[3]]).max()
        if four_sided and askew < 0.6 and across > 0.7 * length and height < down < 3 * height:
            return plate
    return None
