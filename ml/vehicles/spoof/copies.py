"""Near-duplicate detection: whether one photo is an edited copy of another.

Keypoints align the two, and then their pixels are compared tile by tile. Keypoints alone would not do: they
also match between two honest photos of a car, whose reflections and parallax differ.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import WHOLE, Box, Photo
from ml.vehicles.spoof import keypoints
from ml.vehicles.spoof.keypoints import Array

MARGIN = 0.15
SIDE = 340
TILE = 16
MIN_TILES = 8
MIN_CORRELATION = 0.93  # At which a tile is the same in both.
MIN_AGREEMENT = 0.6  # The share of such tiles. It leaves room for a plate or a sticker painted over the car.


@dataclass(frozen=True)
class Fingerprint:
    vector: NDArray[np.float16]  # For the nearest-neighbour search.
    arrays: Mapping[str, Array]  # The keypoints, a small grey JPEG of the car, and the car's box in it.


def fingerprint(photo: Photo, car: Box | None) -> Fingerprint:
    grey, box = _crop(photo, car or WHOLE)
    found = keypoints.detect(grey)
    jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    arrays = {**found, "jpeg": jpeg, "box": np.array(box, np.float32)}
    return Fingerprint(keypoints.embed(found, box, grey.shape), arrays)


def is_copy(a: Fingerprint, b: Fingerprint) -> bool:
    if np.array_equal(a.arrays["jpeg"], b.arrays["jpeg"]):
        return True
    maps = (keypoints.homography(a.arrays, b.arrays, mirrored=mirrored) for mirrored in (False, True))
    return any(_agreement(a.arrays, b.arrays, m) >= MIN_AGREEMENT for m in maps if m is not None)


def _crop(photo: Photo, car: Box) -> tuple[Array, Box]:
    """The car and a margin in grey, about SIDE pixels square at most, and the car's place in that."""
    corners = np.reshape(car, (2, 2))
    low, high = np.clip(corners + MARGIN * (corners - corners[::-1]), 0, 1)
    grey = cv2.cvtColor(Box(*low, *high).cut(photo.reduced(1600)), cv2.COLOR_RGB2GRAY)
    scale = min(1.0, SIDE / np.sqrt(grey.size), 4 * SIDE / max(grey.shape))
    shape = [max(1, round(length * scale)) for length in grey.shape[::-1]]
    place = (corners - low) / np.maximum(high - low, 1e-6)
    return cv2.resize(grey, shape, interpolation=cv2.INTER_AREA), Box(*place.ravel())


def _agreement(a: Mapping[str, Array], b: Mapping[str, Array], homography: Array) -> float:
    """The share of the car's textured tiles that are the same in both, once they are aligned."""
    depth = homography[2] @ [*a["points"][:, :2].mean(axis=0), 1]
    scale = np.sqrt(abs(np.linalg.det(homography)) / max(abs(depth) ** 3, 1e-9))
    if not 1 / 8 < scale < 8:
        return 0.0
    # Compare at the lower of the two resolutions.
    if scale < 1:
        a, b, homography, scale = b, a, np.linalg.inv(homography), 1 / scale
    ours, theirs = _band_pass(a["jpeg"], 1), _band_pass(b["jpeg"], scale)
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
    return float((both > MIN_CORRELATION * np.sqrt(first * second))[counted].mean())


def _band_pass(jpeg: Array, scale: float) -> Array:
    """A band-pass filter. It keeps detail that survives recompression, and drops shading that edits alter."""
    grey = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.float32)
    return cv2.GaussianBlur(grey, (0, 0), scale) - cv2.GaussianBlur(grey, (0, 0), 3 * scale)
