"""The colours that each tile has been seen to take, by which a new paint or trim is noticed."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from ml.renderings.position.tiles import GRID, TILES

LEVELS = 32
# Share of the tiles that must be in new colours, however well the pool covers its own.
MIN_AREA = 0.03


def colours(images: Tensor) -> Tensor:
    """(n, TILES, 3): each tile's mean colour, from 0 to LEVELS - 1."""
    means = np.stack(
        [cv2.resize(image, GRID[::-1], interpolation=cv2.INTER_AREA) for image in images.numpy()]
    )
    return torch.from_numpy(means // (256 // LEVELS)).flatten(1, 2)


@dataclass(frozen=True)
class Palette:
    seen: Tensor  # (TILES, LEVELS, LEVELS) int32: red and green index a bit mask of blues.
    limit: Tensor  # The number of tiles in new colours that makes a rendering unfamiliar.

    @classmethod
    def fit(cls, colours: Tensor) -> "Palette":
        """A small pool has gaps, so the limit is above what one half of it finds new in the other."""
        half = cls(_seen(colours[::2]), torch.empty(0))
        usual = half.new(colours).sum(dim=1).float().quantile(0.98)
        return cls(_seen(colours), (usual + MIN_AREA * TILES))

    def new(self, colours: Tensor) -> Tensor:
        """(n, TILES): true where no rendering of the pool had nearly this colour."""
        red, green, blue = colours.long().unbind(dim=2)
        return (self.seen[torch.arange(TILES), red, green] >> blue) & 1 == 0


def _seen(colours: Tensor) -> Tensor:
    red, green, blue = colours.numpy().astype(np.uint32).transpose(2, 0, 1)
    seen = np.zeros((TILES, LEVELS, LEVELS), np.uint32)
    np.bitwise_or.at(seen, (np.arange(TILES), red, green), np.uint32(1) << blue)
    seen |= seen << 1 | seen >> 1
    for axis in (seen, seen.swapaxes(1, 2)):
        axis[:, 1:] |= axis[:, :-1]
        axis[:, :-1] |= axis[:, 1:]
    return torch.from_numpy(seen.view(np.int32))
