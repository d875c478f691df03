"""Drawn stand-ins for photos: sharp shapes of many sizes, a glint, and sensor noise."""

import cv2
import numpy as np

from benchmarks.vehicles.augmentations import noisy


def scene(seed=0, width=800, height=600):
    rng = np.random.default_rng(seed)
    pixels = np.full((height * 2, width * 2, 3), 120, np.uint8)
    for radius in np.geomspace(width / 3, width / 70, 500):
        corners = rng.uniform(0, 2, 2) * (width, height) + rng.uniform(-radius, radius, (3, 2))
        colour = rng.uniform(25, 215) + rng.uniform(-20, 20, 3)
        cv2.fillPoly(pixels, [corners.astype(np.int32)], colour.tolist())
    cv2.circle(pixels, (width, height), width // 14, (255, 255, 255), -1)
    return noisy(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), 2, rng)


ODD = {
    "one pixel": np.zeros((1, 1, 3), np.uint8),
    "a row": np.full((1, 5000, 3), 90, np.uint8),
    "a column": np.full((3000, 70, 3), 90, np.uint8),
    "blank": np.full((300, 400, 3), 255, np.uint8),
    "noise": np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8),
}
