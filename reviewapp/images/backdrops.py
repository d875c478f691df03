"""What shows through where an image is transparent. Each function draws it at a size."""

from collections.abc import Callable

import numpy as np
from PIL import Image

Backdrop = Callable[[tuple[int, int]], Image.Image]

# Along the longer side, so that a thumbnail has the same squares as the full image.
SQUARES = 64
# Tinted, so that a hole smaller than a square is not taken for white, silver or grey paint.
TONES = np.array([(232, 218, 240), (202, 184, 218)], np.uint8)


def chequered(size: tuple[int, int]) -> Image.Image:
    """The sign for "nothing here" that people know from image editors."""
    squares = min(SQUARES, max(size))
    across, down = ((np.arange(length) * squares // max(size) % 2).astype(np.uint8) for length in size)
    image = Image.fromarray(down[:, None] ^ across)
    image.putpalette(TONES.tobytes())
    return image.convert("RGB")


def white(size: tuple[int, int]) -> Image.Image:
    return Image.new("RGB", size, "white")


def magenta(size: tuple[int, int]) -> Image.Image:
    """For a model: far from any shaded paint, and without the squares' edges, which cause false alarms."""
    return Image.new("RGB", size, (255, 0, 255))
