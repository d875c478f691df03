"""SIFT keypoints (Lowe, 2004): pooled into a vector for search, and matched to align two photos."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Box

Array = NDArray[Any]

MAX_KEYPOINTS = 350
MIN_MATCHES = 8
WIDTH = 128
# The kernel's inverse bandwidth. Higher tells more keypoints apart, and lower tolerates more editing.
SELECTIVITY = 4.7
BACKGROUND = 0.3  # A keypoint's weight outside the car, where crops cut and studios repeat.
# A descriptor is 4 x 4 cells of 8 directions. These orders describe the mirror image and the negative.
CELLS = np.arange(128).reshape(4, 4, 8)
MIRRORED, NEGATIVE = CELLS[::-1, :, -np.arange(8)].ravel(), CELLS[::-1, ::-1].ravel()


def detect(grey: Array) -> dict[str, Array]:
    """The "points" (n, 4) as x, y, size and degrees, and their "descriptors" (n, 128)."""
    stretched = cv2.normalize(grey, grey.copy(), 0, 255, cv2.NORM_MINMAX)
    found, descriptors = cv2.SIFT.create(MAX_KEYPOINTS, contrastThreshold=0.02).detectAndCompute(
        stretched, None
    )
    points = np.array([(*point.pt, point.size, point.angle) for point in found], np.float32)
    return {
        "points": points.reshape(-1, 4)[:MAX_KEYPOINTS],
        "descriptors": np.array(descriptors if found else [], np.uint8).reshape(-1, 128)[:MAX_KEYPOINTS],
    }


def embed(keypoints: Mapping[str, Array], car: Box, shape: tuple[int, ...]) -> NDArray[np.float16]:
    """(WIDTH,), unit. The cosine of two grows with the keypoints they share, wherever those lie.

    It sums random Fourier features (Rahimi and Recht, 2007) of each keypoint and of its mirror image.
    Subtracting the features of the inverted image cancels what all photos share, with no mean to learn.
    """
    x, y, size, degrees = keypoints["points"].T
    x, y, angle = x / shape[1], y / shape[0], np.radians(degrees)
    inside = (x > car.left) & (x < car.right) & (y > car.top) & (y < car.bottom)
    # Large keypoints survive shrinking and recompression.
    weights = np.minimum(size, 12) * np.where(inside, 1, BACKGROUND)
    # RandomState's stream is frozen, so vectors stay comparable across NumPy's versions.
    random = np.random.RandomState(0)
    frequencies = SELECTIVITY * random.randn(128, WIDTH)
    phases = np.abs([np.cos(angle), np.sin(angle)]).T @ random.randn(2, WIDTH) + random.rand(WIDTH) * np.pi
    rooted = _root_sift(keypoints)
    total = 1e-6 + sum(
        weights @ (np.cos(view @ frequencies + phases) - np.cos(view[:, NEGATIVE] @ frequencies + phases))
        for view in (rooted, rooted[:, MIRRORED])
    )
    return np.asarray(total / np.linalg.norm(total), np.float16)


def homography(a: Mapping[str, Array], b: Mapping[str, Array], *, mirrored: bool) -> Array | None:
    """The (3, 3) homography from a's pixels to b's that most keypoints agree on."""
    if min(len(a["points"]), len(b["points"])) < MIN_MATCHES:
        return None
    distances = 1 - _root_sift(a)[:, MIRRORED if mirrored else slice(None)] @ _root_sift(b).T
    nearest, second = np.partition(distances, 1, axis=1)[:, :2].T
    partner = distances.argmin(axis=1)
    good = (nearest < 0.7 * second) & (distances.argmin(axis=0)[partner] == np.arange(len(partner)))
    if good.sum() < MIN_MATCHES:
        return None
    # USAC is several times quicker than plain RANSAC, but refuses a map that mirrors.
    flip = np.array([-1 if mirrored else 1, 1, 1], np.float32)
    ours, theirs = a["points"][good, :2] * flip[:2], b["points"][partner[good], :2]
    found, inliers = cv2.findHomography(ours, theirs, cv2.USAC_FAST, 1.5, maxIters=500)
    return found * flip if found is not None and inliers.sum() >= MIN_MATCHES else None


def _root_sift(keypoints: Mapping[str, Array]) -> Array:
    """RootSIFT (Arandjelović and Zisserman, 2012), of unit length."""
    descriptors = keypoints["descriptors"].astype(np.float32)
    return np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
