"""Finds the corners of a plate and of its characters, so that perspective can be corrected.

The text detector gives only rotated rectangles, in which a plate seen from the side still leans and tapers.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.lettering import HEIGHT, find_glyphs, fit_slant, text_band, trim_coloured_ends
from ml.vehicles.plates.quads import Quad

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

    shapes = [find_glyphs(side, inner, remove_frame=False) for side in (grey, 255 - grey)]
    # The gaps between characters can pass for glyphs, so also use that most pixels are background.
    written = grey[
        margin + HEIGHT // 6 : -margin - HEIGHT // 6, margin + HEIGHT // 4 : -margin - HEIGHT // 4 + 1
    ]
    odds = 1.3 if np.median(written) < written.mean() else 0.7
    light = bool(odds * (shapes[1][:, 3].sum() + HEIGHT) > shapes[0][:, 3].sum() + HEIGHT)
    grey = 255 - grey if light else grey
    # The frame is removed only once the polarity is known, since that turns every gap into a glyph too.
    glyphs = find_glyphs(grey, inner, remove_frame=True)
    lettering = trim_coloured_ends(colour, fit_slant(grey, text_band(glyphs, inner)))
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
