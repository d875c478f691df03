"""A car's appearance features, computed once for each photo."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.car import encoder
from ml.vehicles.car.cutout import cut_out
from ml.vehicles.car.siglip import COLOURS, GRID, WIDTH, encode
from ml.vehicles.photo import Box, Corners, Photo

RECIPE = "looks 2"
VECTOR = 256
MASK_SIDE = 56


@dataclass(frozen=True)
class CarFeatures:
    facing: str  # Where the photographer stands. Left and right are the driver's.
    colour: str
    vector: NDArray[np.float16]  # (VECTOR,), unit, for the look-alike search.
    arrays: Mapping[str, NDArray[Any]]  # All that any Matcher needs, and "mask" over the box.


def describe(photo: Photo, car: Box, plate: Corners | None, *, weights: Path) -> CarFeatures:
    pixels, mask = cut_out(photo, car, plate, weights=weights)
    output = encode(pixels, weights=weights)
    patches = output.patches.numpy()[_coverage(mask, GRID).ravel() > 0.7]
    patches = patches - patches.mean(axis=0)
    # RandomState's stream is frozen, so vectors stay comparable across NumPy's versions.
    vector = np.random.RandomState(0).randn(VECTOR, WIDTH) @ output.regions[0].numpy()
    arrays = {
        "mask": _coverage(mask, MASK_SIDE) > 0.5,
        "regions": output.regions.numpy(),
        "patches": (127 * patches / np.abs(patches).max(axis=1, keepdims=True)).round().astype(np.int8),
        "colours": output.colours.numpy(),
        "turn": np.array([output.turn], np.float32),
        "trunk": encoder.trunk(pixels, weights=weights).half().contiguous().numpy(),
    }
    colour = COLOURS[int(output.colours.argmax())]
    unit = (vector / np.linalg.norm(vector)).astype(np.float16)
    return CarFeatures(facing(output.turn), colour, unit, arrays)


def facing(turn: float) -> str:
    side = "left" if turn > 0 else "right"
    return ("front", f"front {side}", "side", f"rear {side}", "rear")[round(abs(turn) / 45)]


def _coverage(mask: NDArray[np.bool_], side: int) -> NDArray[Any]:
    return cv2.resize(mask.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
