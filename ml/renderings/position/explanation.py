"""Heat maps and boxes that show a fault, and the signatures (embeddings) that cluster similar faults."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml.renderings import scoring
from ml.renderings.position import registration
from ml.renderings.position.expectation import Deviation
from ml.renderings.position.tiles import DEPTH, GRID, TILES

# The tile error that is drawn at half strength. Faults usually exceed it and ok renderings rarely do.
HALF_HEAT = 6.0
# A signature is mostly place, because one fault looks different on every paint.
PLACE, DIRECTION, PLACE_WEIGHT = 44, 20, 1.7

_generator = torch.Generator().manual_seed(0)
_PLACE_PROJECTION = torch.randn(TILES, PLACE, generator=_generator)
_DIRECTION_PROJECTION = torch.randn(TILES * DEPTH, DIRECTION, generator=_generator)


def signatures(deviation: Deviation) -> NDArray[np.float16]:
    """(n, 64) of unit length: random projections of where a rendering deviates, and in which direction."""
    strength = (deviation.tile_error + 1e-3).log1p()
    place = (strength / strength.amax(dim=1, keepdim=True) - 0.4).clamp(min=0)
    direction = functional.normalize(deviation.residual, dim=2).mul_(place[:, :, None]).flatten(1)
    parts = (
        PLACE_WEIGHT * functional.normalize(place @ _PLACE_PROJECTION),
        functional.normalize(direction @ _DIRECTION_PROJECTION),
    )
    return functional.normalize(torch.cat(parts, dim=1)).half().numpy()


def heat_and_boxes(deviation: Deviation, warps: Tensor) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Both in each image's own frame, wherever its camera stood."""
    tile_error = np.stack(
        [
            cv2.warpAffine(grid, registration.rescaled(warp, GRID), GRID[::-1])
            for grid, warp in zip(deviation.tile_error.unflatten(1, GRID).numpy(), warps.numpy(), strict=True)
        ]
    )
    return (255 * tile_error / (tile_error + HALF_HEAT)).astype(np.uint8), scoring.boxes(np.log1p(tile_error))
