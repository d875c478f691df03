"""A photo with cached smaller copies, and boxes in coordinates from 0 to 1."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
# (4, 2) as (x, y), clockwise from the top left, from 0 to 1 like a `Box`.
Corners = NDArray[np.float32]


class Box(NamedTuple):
    """As fractions of the photo's width and height, so that it holds at any size."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    def cut(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        top, left = min(int(self.top * height), height - 1), min(int(self.left * width), width - 1)
        bottom, right = max(round(self.bottom * height), top + 1), max(round(self.right * width), left + 1)
        return pixels[top:bottom, left:right]


WHOLE = Box(0, 0, 1, 1)


class Photo:
    """Upright RGB pixels (height, width, 3) at the size they were sent. Checks share its smaller copies."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]
        self._copies = {max(self.height, self.width): pixels}

    def reduced(self, longest: int) -> Pixels:
        """With its longer side at most `longest`."""
        scale = longest / max(self.height, self.width)
        if scale >= 1:
            return self.pixels
        if longest not in self._copies:
            size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
            source = self.pixels
            # OpenCV averages areas several times faster by a whole factor.
            if (whole := int(1 / scale)) > 1 and min(self.height, self.width) >= whole:
                source = np.asarray(
                    cv2.resize(source, None, fx=1 / whole, fy=1 / whole, interpolation=cv2.INTER_AREA)
                )
            self._copies[longest] = np.asarray(cv2.resize(source, size, interpolation=cv2.INTER_AREA))
        return self._copies[longest]
