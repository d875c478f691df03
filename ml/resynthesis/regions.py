"""From a map of scores to the few regions that are worth a person's look."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.segments import masks
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask

Flags = NDArray[np.bool_]
# As shares of the photo's side. Doubt along the border between two parts is narrower than THINNEST.
THINNEST = 0.035
MARGIN = 0.03
MAX_REGIONS = 12
# Regions are worked out on a square, whatever the photo's proportions.
SIZE = (192, 192)
# The share of ordinary photos that get a region.
FALSE_ALARMS = 0.04


def car(parts: Mask) -> Flags:
    """The parts and all between them: labels leave panels out, and bad damage is no longer seen as a part."""
    known = (parts != BACKGROUND) & (parts != UNKNOWN)
    count, groups = cv2.connectedComponents(widened(known, 2 * MARGIN).astype(np.uint8))
    found = np.zeros(parts.shape, np.uint8)
    for group in range(1, count):
        points = cv2.findNonZero((known & (groups == group)).astype(np.uint8))
        cv2.fillConvexPoly(found, cv2.convexHull(points), (1,))
    return found > 0


def widened(flags: Flags, reach: float = MARGIN) -> Flags:
    return cv2.dilate(flags.astype(np.uint8), _disc(flags.shape, 2 * reach)) > 0


def sustained(scores: NDArray[Any], where: Flags) -> NDArray[Any]:
    """A morphological opening: peaks narrower than THINNEST are removed. Minus infinity outside `where`."""
    inside = np.where(where, scores, -np.inf).astype(np.float32)
    lowest = cv2.erode(inside, _disc(scores.shape, THINNEST), borderType=cv2.BORDER_REPLICATE)
    return cv2.dilate(lowest, _disc(scores.shape, THINNEST), borderType=cv2.BORDER_REPLICATE)


def find(levels: NDArray[Any], threshold: float, outline: float) -> tuple[Mask, NDArray[np.float32]]:
    """Regions numbered from 1, and their peaks, the highest first. `levels` are `sustained` scores.

    A region has to pass `threshold` somewhere, and then reaches as far as the lower `outline` holds.
    """
    count, labels = cv2.connectedComponents((levels > outline).astype(np.uint8))
    blobs = labels.astype(np.intp)
    peaks = np.full(count, -np.inf, np.float32)
    np.maximum.at(peaks, blobs[blobs > 0], levels[blobs > 0])
    kept = np.argsort(-peaks, kind="stable")[: min(MAX_REGIONS, int((peaks > threshold).sum()))]
    numbers = np.zeros(count, np.uint8)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return numbers[blobs], peaks[kept]


def square(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """At SIZE."""
    interpolation = cv2.INTER_AREA if min(scores.shape) > min(SIZE) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(scores, SIZE, interpolation=interpolation), np.float32)


def searched(parts: Mask, damaged: Flags) -> Flags:
    """At SIZE, where a region may lie: on the car, but not on or beside damage that is known."""
    return car(masks.resize(parts, SIZE)) & ~widened(masks.resize(damaged, SIZE))


def peak(scores: NDArray[np.float32], parts: Mask, damaged: Flags) -> float:
    """The threshold below which a photo gets a region. Minus infinity where there is no car."""
    return float(sustained(square(scores), searched(parts, damaged)).max())


def rare(peaks: Sequence[float]) -> float:
    """The conformal quantile that a share FALSE_ALARMS of new photos exceed; with few photos, the maximum.

    If no photo shows a car it is 0, which is even odds.
    """
    found = np.sort([each for each in peaks if np.isfinite(each)] or [0])
    return float(found[min(len(found), math.ceil((len(found) + 1) * (1 - FALSE_ALARMS))) - 1])


def _disc(shape: tuple[int, ...], width: float) -> NDArray[Any]:
    rows, columns = (2 * round(side * width / 2) + 1 for side in shape)
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (columns, rows))
