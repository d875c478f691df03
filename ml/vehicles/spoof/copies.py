"""Whether two photos come from one exposure.

Keypoints propose how one lies on the other, and the pixels decide. Keypoints alone would not do: they
also match between two honest photos of a car, whose reflections and parallax differ.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Box, Photo

Array = NDArray[Any]

WHOLE = Box(0, 0, 1, 1)
MARGIN = 0.15
SIDE = 340
KEYPOINTS = 350
FEWEST_MATCHES = 6
TILE = 16
ALIKE = 0.85
AGREEMENT = 0.7
# A SIFT descriptor is 4 x 4 cells of 8 directions. Mirroring reverses its rows and its directions.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Fingerprint:
    vector: NDArray[np.float16]
    arrays: Mapping[str, Array]


def fingerprint(photo: Photo, car: Box | None) -> Fingerprint:
    grey, box = _surroundings(photo, car or WHOLE)
    found, descriptors = cv2.SIFT.create(KEYPOINTS, contrastThreshold=0.02).detectAndCompute(
        cv2.normalize(grey, grey.copy(), 0, 255, cv2.NORM_MINMAX), None
    )
    arrays = {
        "jpeg": cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1],
        "box": np.array(box, np.float32),
        "points": np.array([point.pt for point in found], np.float32).reshape(-1, 2)[:KEYPOINTS],
        "descriptors": np.array(descriptors if found else [], np.uint8).reshape(-1, 128)[:KEYPOINTS],
    }
    return Fingerprint(_layout(box.cut(grey)), arrays)


def is_copy(a: Fingerprint, b: Fingerprint) -> bool:
    return agreement(a, b) >= AGREEMENT


def agreement(a: Fingerprint, b: Fingerprint) -> float:
    """The share of the car's detail that is the same in both, once one is laid on the other."""
    if np.array_equal(a.arrays["jpeg"], b.arrays["jpeg"]):
        return 1.0
    maps = (_placement(a.arrays, b.arrays, mirrored) for mirrored in (False, True))
    return max((_same_detail(a.arrays, b.arrays, m) for m in maps if m is not None), default=0.0)


def _surroundings(photo: Photo, car: Box) -> tuple[Array, Box]:
    """The car and a margin in grey, about SIDE pixels square at most, and the car's place in that."""
    size = np.array([car.right - car.left, car.bottom - car.top])
    low, high = np.maximum(np.array(car[:2]) - MARGIN * size, 0), np.minimum(car[2:] + MARGIN * size, 1)
    grey = cv2.cvtColor(Box(*low, *high).cut(photo.pixels), cv2.COLOR_RGB2GRAY)
    scale = min(1.0, SIDE / np.sqrt(grey.size))
    shape = [max(1, round(length * scale)) for length in grey.shape[::-1]]
    place = (np.reshape(car, (2, 2)) - low) / np.maximum(high - low, 1e-6)
    return cv2.resize(grey, shape, interpolation=cv2.INTER_AREA), Box(*place.ravel())


def _layout(car: Array) -> NDArray[np.float16]:
    small = cv2.equalizeHist(cv2.resize(car, (48, 48), interpolation=cv2.INTER_AREA))
    waves = cv2.dct(small.astype(np.float32))[:12, :10] * np.hypot(*np.ogrid[:12, :10]) ** 0.7
    odd = np.abs(waves[:, 1::2])
    vector = np.append(waves[:, ::2], odd - odd.mean()) + 1e-3
    return (vector / np.linalg.norm(vector)).astype(np.float16)


def _placement(a: Mapping[str, Array], b: Mapping[str, Array], mirrored: bool) -> Array | None:
    """The (2, 3) affine map from a's pixels to b's that most keypoints agree on."""
    if min(len(a["points"]), len(b["points"])) < FEWEST_MATCHES:
        return None
    ours, theirs = (np.sqrt(each["descriptors"].astype(np.float32)) for each in (a, b))
    ours, theirs = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (ours, theirs))
    distances = 1 - (ours[:, MIRRORED] if mirrored else ours) @ theirs.T
    nearest, second = np.partition(distances, 1, axis=1)[:, :2].T
    partner = distances.argmin(axis=1)
    good = (nearest < 0.7 * second) & (distances.argmin(axis=0)[partner] == np.arange(len(ours)))
    if good.sum() < FEWEST_MATCHES:
        return None
    placement, inliers = cv2.estimateAffine2D(
        a["points"][good], b["points"][partner[good]], ransacReprojThreshold=2, maxIters=500
    )
    return placement if placement is not None and inliers.sum() >= FEWEST_MATCHES else None


def _same_detail(a: Mapping[str, Array], b: Mapping[str, Array], placement: Array) -> float:
    scale = np.sqrt(abs(np.linalg.det(placement[:, :2])))
    if not 1 / 8 < scale < 8:
        return 0.0
    if scale < 1:
        a, b, placement, scale = b, a, cv2.invertAffineTransform(placement), 1 / scale
    ours, theirs = (
        np.asarray(cv2.imdecode(each["jpeg"], cv2.IMREAD_GRAYSCALE), np.float32) for each in (a, b)
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    covered = cv2.warpAffine(np.ones_like(theirs), placement, ours.shape[::-1], flags=flags)
    theirs = cv2.warpAffine(
        _band(theirs, scale), placement, ours.shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT
    )
    box = Box(*a["box"].tolist())
    ours, theirs, covered = (box.cut(each) for each in (_band(ours, 1), theirs, covered))
    grid = max(1, ours.shape[1] // TILE), max(1, ours.shape[0] // TILE)
    both, first, second, covered = (
        cv2.resize(each, grid, interpolation=cv2.INTER_AREA)
        for each in (ours * theirs, ours * ours, theirs * theirs, covered)
    )
    counted = (covered > 0.99) & (np.maximum(first, second) > 4)
    if counted.sum() < 8:
        return 0.0
    return float((both > ALIKE * np.sqrt(first * second))[counted].mean())


def _band(grey: Array, scale: float) -> Array:
    """Detail that outlives recompression, without the shading that a change of tone alters."""
    return cv2.GaussianBlur(grey, (0, 0), scale) - cv2.GaussianBlur(grey, (0, 0), 3 * scale)
