"""How a line of characters lies in space: the plate's outline, and the lettering's own.

The text detector only gives turned rectangles, in which a plate seen from the side still leans and tapers.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.lettering import HEIGHT, band, glyphs_along, slanted, trimmed
from ml.vehicles.plates.quads import Quad

MARGIN = 1.25  # In line heights. A North American plate is twice as high as its characters.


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

    shapes = [glyphs_along(side, inner, freed=False) for side in (grey, 255 - grey)]
    # The gaps between characters can pass for shapes, but there is less ink than ground.
    written = grey[
        margin + HEIGHT // 6 : -margin - HEIGHT // 6, margin + HEIGHT // 4 : -margin - HEIGHT // 4 + 1
    ]
    odds = 1.3 if np.median(written) < written.mean() else 0.7
    light = bool(odds * (shapes[1][:, 3].sum() + HEIGHT) > shapes[0][:, 3].sum() + HEIGHT)
    grey = 255 - grey if light else grey
    # Only now, since freeing would also make shapes of all the gaps.
    glyphs = glyphs_along(grey, inner, freed=True)
    lettering = trimmed(colour, slanted(grey, band(glyphs, inner)))
    plate = _ground(grey, lettering)
    return Outline(
        quads.moved(lettering, frame, region),
        None if plate is None else quads.moved(plate, frame, region),
        len(glyphs),
        light,
    )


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
