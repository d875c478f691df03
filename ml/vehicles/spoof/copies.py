"""Whether two photos come from one exposure.

Keypoints propose how one lies on the other, and the pixels decide. Keypoints alone would not do: they
also match between two honest photos of a car, whose reflections and parallax differ.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Box, Photo
from ml.vehicles.spoof import keypoints
from ml.vehicles.spoof.keypoints import Array

MARGIN = 0.15
SIDE = 340
TILE = 16
MIN_TILES = 8
ALIKE = 0.93  # The correlation at which a tile is the same in both.
AGREEMENT = 0.6  # Leaves room for a plate or a sticker painted over the car.


@dataclass(frozen=True)
class Fingerprint:
    vector: NDArray[np.float16]
    arrays: Mapping[str, Array]


def fingerprint(photo: Photo, car: Box | None) -> Fingerprint:
    grey, box = _surroundings(photo, car or Box(0, 0, 1, 1))
    found = keypoints.detect(grey)
    jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    arrays = {**found, "jpeg": jpeg, "box": np.array(box, np.float32)}
    return Fingerprint(keypoints.sketch(found, box, grey.shape), arrays)


def is_copy(a: Fingerprint, b: Fingerprint) -> bool:
    return agreement(a, b) >= AGREEMENT


def agreement(a: Fingerprint, b: Fingerprint) -> float:
    """The share of the car's detail that is the same in both, once one is laid on the other."""
    if np.array_equal(a.arrays["jpeg"], b.arrays["jpeg"]):
        return 1.0
    maps = (keypoints.homography(a.arrays, b.arrays, mirrored=mirrored) for mirrored in (False, True))
    return max((_same_detail(a.arrays, b.arrays, m) for m in maps if m is not None), default=0.0)


def _surroundings(photo: Photo, car: Box) -> tuple[Array, Box]:
    """The car and a margin in grey, about SIDE pixels square at most, and the car's place in that."""
    corners = np.reshape(car, (2, 2))
    low, high = np.clip(corners + MARGIN * (corners - corners[::-1]), 0, 1)
    grey = cv2.cvtColor(Box(*low, *high).cut(photo.reduced(1600)), cv2.COLOR_RGB2GRAY)
    scale = min(1.0, SIDE / np.sqrt(grey.size), 4 * SIDE / max(grey.shape))
    shape = [max(1, round(length * scale)) for length in grey.shape[::-1]]
    place = (corners - low) / np.maximum(high - low, 1e-6)
    return cv2.resize(grey, shape, interpolation=cv2.INTER_AREA), Box(*place.ravel())


def _same_detail(a: Mapping[str, Array], b: Mapping[str, Array], homography: Array) -> float:
    depth = homography[2] @ [*a["points"][:, :2].mean(axis=0), 1]
    scale = np.sqrt(abs(np.linalg.det(homography)) / max(abs(depth) ** 3, 1e-9))
    if not 1 / 8 < scale < 8:
        return 0.0
    # The coarser of the two sets the detail that both must have.
    if scale < 1:
        a, b, homography, scale = b, a, np.linalg.inv(homography), 1 / scale
    ours, theirs = _band(a["jpeg"], 1), _band(b["jpeg"], scale)
    theirs, covered = (
        cv2.warpPerspective(each, homography, ours.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for each in (theirs, np.ones_like(theirs))
    )
    ours, theirs, covered = (
        Box(*a["box"].tolist()).cut(cast(Array, each)) for each in (ours, theirs, covered)
    )
    grid = max(1, ours.shape[1] // TILE), max(1, ours.shape[0] // TILE)
    both, first, second, covered = (
        cv2.resize(np.asarray(each), grid, interpolation=cv2.INTER_AREA)
        for each in (ours * theirs, ours * ours, theirs * theirs, covered)
    )
    # Plain paint holds only noise, which recompression changes.
    counted = (covered > 0.99) & (np.maximum(first, second) > 4)
    if counted.sum() < MIN_TILES:
        return 0.0
    return float((both > ALIKE * np.sqrt(first * second))[counted].mean())


def _band(jpeg: Array, scale: float) -> Array:
    """Detail that outlives recompression, without the shading that a change of tone alters."""
    grey = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.float32)
    return cv2.GaussianBlur(grey, (0, 0), scale) - cv2.GaussianBlur(grey, (0, 0), 3 * scale)
