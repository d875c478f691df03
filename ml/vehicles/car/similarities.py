"""Similarities between two cars' features: colour, shape and details."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.vehicles.car.features import CarFeatures

# Degrees. Views 45 degrees apart must stay below it, with the error of two estimates.
MAX_GAP = 67
LENGTH = 2.5  # Of a car, in widths.
# About what lies between the front and the front corner. Wider gaps earn no more allowance.
MAX_CHANGE = 0.8
BEST_SHARE = 0.3


def too_far(a: CarFeatures, b: CarFeatures) -> bool:
    """Whether the views are too far apart to judge. Cars are symmetric, so one side stands for the other."""
    return abs(abs(a.arrays["turn"].item()) - abs(b.arrays["turn"].item())) > MAX_GAP


def change(a: CarFeatures, b: CarFeatures) -> float:
    """The share of the picture that goes to another face of the car from one view to the other.

    It says better than the angle how much less alike one car looks: a step aside from the nose reveals a
    whole flank, and a step along the flank reveals little.
    """
    return min(abs(_flank(a) - _flank(b)), MAX_CHANGE)


def _flank(car: CarFeatures) -> float:
    """The flank's share of a box's outline: 0 from the front, 1 from the side, and on to 2 from behind."""
    angle = math.radians(abs(car.arrays["turn"].item()))
    flank, end = LENGTH * math.sin(angle), math.cos(angle)
    return 1 - end / (flank + abs(end))


def colour(a: CarFeatures, b: CarFeatures) -> float:
    """The Bhattacharyya coefficient of the paint names' probabilities."""
    return float(np.sqrt(a.arrays["colours"] * b.arrays["colours"]).sum())


def shape(a: CarFeatures, b: CarFeatures, nuisances: NDArray[np.float32]) -> float:
    """The mean of the whole cars' cosine and their most alike regions', with the `nuisances` damped."""
    first, second = (car.arrays["regions"] for car in (a, b))
    first, second = (unit(regions - regions @ nuisances.T @ nuisances) for regions in (first, second))
    cosines = first @ second.T
    return float(cosines[0, 0] + cosines.max()) / 2


def details(a: CarFeatures, b: CarFeatures) -> float:
    """The mean cosine of the patches that match best, for the photo that the other explains better.

    Similar cars match fairly well all over; only one car matches very well anywhere. A photo from the corner
    shows all that one from the front does, but not the reverse.
    """
    cosines = unit(a.arrays["patches"]) @ unit(b.arrays["patches"]).T
    matches = (np.sort(cosines.max(axis=axis)) for axis in (0, 1))
    return float(max(best[int((1 - BEST_SHARE) * len(best)) :].mean() for best in matches))


def unit(vectors: NDArray[Any]) -> NDArray[np.float32]:
    floats = vectors.astype(np.float32)
    return floats / np.linalg.norm(floats, axis=-1, keepdims=True).clip(1e-6)
