"""Masks at another size, and their edges. Importing this module does not load torch."""

from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value", bound=np.generic)


def resize(mask: NDArray[Value], size: tuple[int, int]) -> NDArray[Value]:
    """At `size` (width, height), each pixel takes the value that lies under its centre."""
    columns, rows = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(size, mask.shape[::-1], strict=True)
    )
    return mask.take(columns, axis=1).take(rows, axis=0)


def within(size: tuple[int, int], side: int) -> tuple[int, int]:
    """The largest size of the same proportions that exceeds neither `size` nor `side`."""
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def edges(mask: NDArray[np.uint8], width: int = 3) -> NDArray[np.bool_]:
    """The pixels that have another class in the square of side `width` around them."""
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((width, width), np.uint8)) > 0
