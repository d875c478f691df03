"""Whether a photo shows the car well enough to judge it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ml.vehicles.photo import Box, Photo, Pixels

WHOLE = Box(0, 0, 1, 1)
# The car is measured at this many pixels square, so a better camera changes no figure.
SIDE = 320
BLUR = 2.0
DARK = 50
BRIGHT = 0.6
SMALLEST_SIDE = 100
EDGE = 0.008


@dataclass(frozen=True)
class Quality:
    faults: tuple[str, ...]
    measures: dict[str, float]


def assess(photo: Photo, car: Box | None) -> Quality:
    cut = (car or WHOLE).cut(photo.pixels)
    side = float(np.sqrt(cut.shape[0] * cut.shape[1]))
    grey = cv2.cvtColor(cv2.resize(cut, (SIDE, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
    measures = {
        "blur": _blur(np.asarray(grey)),
        "highlights": float(np.percentile(grey, 98)),
        "blown": float((grey > 250).mean()),
        "side": side,
    }
    found = {
        "blurred": measures["blur"] > BLUR,
        "too_dark": measures["highlights"] < DARK,
        "too_bright": measures["blown"] > BRIGHT,
        "too_small": side < SMALLEST_SIDE,
        "cut_off": car is not None and (car.left < EDGE) != (car.right > 1 - EDGE),
    }
    return Quality(tuple(fault for fault, present in found.items() if present), measures)


def _blur(grey: Pixels) -> float:
    fine, coarse = (
        np.percentile(np.abs(np.diff(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), s))), 99.5) + 1e-3
        for s in (1, 3)
    )
    ratio = max(float(fine / coarse) ** 2, 1.01)
    return float(np.sqrt(max(9 - ratio, 0) / (ratio - 1)))
