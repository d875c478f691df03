"""Masks as the browser sends and gets them: [value, length, value, length, ...], row by row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.segments.arrays import Mask
from ml.segments.masks import within
from reviewapp.base.refusals import Refused
from reviewapp.images.models import Image

EDITING_SIDE = 1024


def editing_size(image: Image) -> tuple[int, int]:
    return within((image.width, image.height), EDITING_SIDE)


def encode(mask: NDArray[Any]) -> list[int]:
    flat = mask.ravel().astype(np.int64)
    starts = np.flatnonzero(np.diff(flat, prepend=-1))
    return list(np.stack([flat[starts], np.diff(starts, append=len(flat))], axis=1).ravel().tolist())


def decode(runs: Any, size: tuple[int, int]) -> Mask:
    pixels = size[0] * size[1]
    if not isinstance(runs, list) or len(runs) % 2 or not set(map(type, runs)) <= {int}:
        raise Refused("A mask is a list of whole numbers: value, length, value, length, and so on.")
    values, lengths = runs[::2], runs[1::2]
    if sum(lengths) != pixels or min(runs) < 0 or max(values) > 255:
        raise Refused(f"A mask's lengths add up to its {pixels:,} pixels, and its values are 0 to 255.")
    return np.repeat(np.array(values, np.uint8), lengths).reshape(size[::-1])
