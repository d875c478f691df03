"""Finding how far the camera has moved between two images of one view.

A warp is a (2, 3) affine map from the view's usual frame into an image, in pixels at `SIZE`.
"""

import contextlib
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SIZE = HEIGHT, WIDTH = 168, 224
IDENTITY = np.eye(2, 3, dtype=np.float32)
CORNERS = np.array([[0, WIDTH, 0, WIDTH], [0, 0, HEIGHT, HEIGHT], [1, 1, 1, 1]])
# A match that needs more zoom, turn or shear than this is a false one.
MAX_DISTORTION = 0.4


def edge_map(image: Array) -> Array:
    """Edge strength from 0 to 1 relative to its surroundings, which paint and light hardly change."""
    brightness = np.log(image.astype(np.float32) + 32)
    squares = cv2.Sobel(brightness, -1, 1, 0) ** 2 + cv2.Sobel(brightness, -1, 0, 1) ** 2
    strength = np.sqrt(squares @ np.ones(3, np.float32))
    return strength / (strength + cv2.blur(strength, (9, 9)) + 0.15)


def search(template: Array, edges: Array) -> Array:
    """The warp between two edge maps, from coarse to fine because the optimiser only sees a pixel or two."""
    warp = IDENTITY
    for shrink, motion in ((8, cv2.MOTION_TRANSLATION), (4, cv2.MOTION_AFFINE), (2, cv2.MOTION_AFFINE)):
        size = (HEIGHT // shrink, WIDTH // shrink)
        small = [cv2.resize(each, size[::-1], interpolation=cv2.INTER_AREA) for each in (template, edges)]
        warp = rescaled(refine(small[0], small[1], rescaled(warp, size), motion), SIZE, size)
    return refine(template, edges, warp, cv2.MOTION_AFFINE)


def refine(template: Array, edges: Array, warp: Array, motion: int) -> Array:
    """A better warp by maximising correlation, or the same one if the two do not match."""
    with contextlib.suppress(cv2.error):
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3)
        found = cv2.findTransformECC(
            template, edges, warp.copy(), motion, stop, np.ones(edges.shape, np.uint8), 3
        )[1]
        change = np.abs(found - IDENTITY)
        if change[:, :2].max() < MAX_DISTORTION and change[:, 2].max() < edges.shape[0] / 2:
            return found
    return warp


def mismatch(template: Array, edges: Array, warp: Array) -> float:
    """One minus the correlation that `refine` maximises."""
    smooth = [cv2.GaussianBlur(each, (3, 3), 0) for each in (template, unwarp(edges, warp))]
    return 1 - cv2.computeECC(smooth[0], smooth[1])


def corner_shifts(warp: Array) -> Array:
    """(2, 4): how far each corner moves across and down."""
    return (warp - IDENTITY) @ CORNERS


def unwarp(image: Array, warp: Array) -> Array:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, warp, image.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def rescaled(warp: Array, size: Sequence[int], source: Sequence[int] = SIZE) -> Array:
    """The same warp for images of another (height, width)."""
    across, down = size[1] / source[1], size[0] / source[0]
    scale = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    return (scale @ np.vstack([warp, [0, 0, 1]]) @ np.linalg.inv(scale))[:2].astype(np.float32)
