"""How alike two Looks are in each respect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.vehicles.car.looks import Look


def gap(a: Look, b: Look) -> float:
    """Degrees between the views. Cars are symmetric, so one side stands for the other."""
    return abs(abs(a.arrays["turn"].item()) - abs(b.arrays["turn"].item()))


def colour(a: Look, b: Look) -> float:
    """The Bhattacharyya coefficient of the paint names' probabilities."""
    return float(np.sqrt(a.arrays["colours"] * b.arrays["colours"]).sum())


def details(a: Look, b: Look) -> float:
    """The mean cosine of the patches that are each other's best match, which are those that both show."""
    cosines = unit(a.arrays["patches"]) @ unit(b.arrays["patches"]).T
    mutual = (cosines == cosines.max(axis=0)) & (cosines == cosines.max(axis=1, keepdims=True))
    return float(cosines[mutual].mean())


def unit(vectors: NDArray[Any]) -> NDArray[np.float32]:
    floats = vectors.astype(np.float32)
    return floats / np.linalg.norm(floats, axis=-1, keepdims=True).clip(1e-6)
