"""How wide a picture's sharpest edges are, whatever their contrast."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Pixels

DIRECTIONS = np.arange(8) * np.pi / 8
FINE, COARSE = 0.8, 2.5
STRONGEST = 0.004
WIDEST = 10.0


def edge_widths(grey: Pixels) -> NDArray[np.float64]:
    """The blur along each of DIRECTIONS, as a Gaussian's sigma in pixels. Shake widens only some.

    A step blurred by w and then by s has a slope in proportion to 1 / hypot(w, s), so two values of s give w.
    Only the strongest slopes count, which noise and plain paint do not reach.
    """
    fine, coarse = (_steepest(grey, sigma) for sigma in (FINE, COARSE))
    ratio = ((fine + 1e-3) / (coarse + 1e-3)) ** 2
    squared = np.maximum(COARSE**2 - ratio * FINE**2, 0) / np.maximum(ratio - 1, 1e-6)
    return np.minimum(np.sqrt(squared), WIDEST)


def _steepest(grey: Pixels, sigma: float) -> NDArray[np.float32]:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)
    gradient = np.array([cv2.Scharr(smooth, -1, *axis)[::2, ::2].ravel() for axis in ((1, 0), (0, 1))])
    slopes = np.abs(np.array([np.cos(DIRECTIONS), np.sin(DIRECTIONS)], np.float32).T @ gradient)
    count = int(STRONGEST * slopes.shape[1]) + 1
    return np.partition(slopes, -count)[:, -count:].mean(axis=1)
