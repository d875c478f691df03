"""Quadrilaterals in an image: (4, 2) as (x, y) in pixels, clockwise from the top left."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Pixels

Quad = NDArray[np.float32]
Points = NDArray[np.float32]  # (n, 2)


def rectangle(left: float, top: float, right: float, bottom: float) -> Quad:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


UNIT = rectangle(0, 0, 1, 1)


def size(quad: Quad) -> tuple[float, float]:
    """The mean length of its top and bottom, and of its sides."""
    a, b, c, d = quad.tolist()
    return (math.dist(a, b) + math.dist(d, c)) / 2, (math.dist(a, d) + math.dist(b, c)) / 2


def ordered(corners: Points) -> Quad:
    """Sort four corners clockwise, so that the most horizontal side is the top."""
    offsets = corners - corners.mean(axis=0)
    clockwise = corners[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    sides = np.roll(clockwise, -1, axis=0) - clockwise
    rightwards = sides[:, 0] / (np.linalg.norm(sides, axis=1) + 1e-6)
    return np.roll(clockwise, -int(rightwards.argmax()), axis=0).astype(np.float32)


def project(points: Points, source: Quad, target: Quad) -> Points:
    """Apply the homography that maps `source` to `target`."""
    matrix = cv2.getPerspectiveTransform(source, target)
    return np.asarray(cv2.perspectiveTransform(points[None].astype(np.float32), matrix)[0], np.float32)


def bounding(points: Points, like: Quad) -> Quad:
    """The smallest region that holds the points and is a rectangle in the same plane as `like`."""
    flat = project(points, like, UNIT)
    return project(rectangle(*flat.min(axis=0), *flat.max(axis=0)), UNIT, like)


def padded(quad: Quad, sideways: float, upwards: float) -> Quad:
    """Add margins, both given in units of the quad's height."""
    width, height = size(quad)
    across = sideways * height / width
    return project(rectangle(-across, -upwards, 1 + across, 1 + upwards), UNIT, quad)


def rectify(pixels: Pixels, quad: Quad, width: int, height: int) -> Pixels:
    """Crop the quad and correct its perspective."""
    limits = np.array(pixels.shape[1::-1])
    low = np.clip(np.floor(quad.min(axis=0)).astype(int) - 2, 0, limits - 1)
    high = np.clip(np.ceil(quad.max(axis=0)).astype(int) + 2, low + 1, limits)
    part, quad = pixels[low[1] : high[1], low[0] : high[0]], (quad - low).astype(np.float32)
    # Shrink by averaging first: warping only samples, which would alias a large photo's fine detail.
    shrink = min(round(size(quad)[1] / height), *part.shape[:2])
    if shrink > 1:
        part = np.asarray(cv2.resize(part, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA))
        quad = quad / np.float32(shrink)
    # OpenCV counts from the middle of the first pixel.
    matrix = cv2.getPerspectiveTransform(quad - 0.5, rectangle(0, 0, width, height) - 0.5)
    return np.asarray(
        cv2.warpPerspective(
            part, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
    )
