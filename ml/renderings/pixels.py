"""Renderings resized for a learner, and the thumbnails by which the most similar reference is found."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from ml.cache import FeatureCache
from ml.progress import Progress, silent
from ml.renderings.learner import Rendering

THUMBNAIL = (16, 16)


def read(
    cache: FeatureCache, renderings: Sequence[Rendering], size: tuple[int, int], progress: Progress = silent
) -> Tensor:
    """(n, height, width, 3) bytes. Each image is squeezed whole into `size`, given as (height, width)."""
    recipe = f"area-resized to {size}"
    pixels = np.empty((len(renderings), *size, 3), np.uint8)
    for index, rendering in enumerate(renderings):
        arrays = cache.get(recipe, rendering.key)
        if arrays is None:
            arrays = {"pixels": cv2.resize(rendering.load(), size[::-1], interpolation=cv2.INTER_AREA)}
            cache.put(recipe, rendering.key, arrays)
        pixels[index] = arrays["pixels"]
        progress("Reading renderings", index + 1, len(renderings))
    return torch.from_numpy(pixels)


def same(keys: Sequence[str], others: Sequence[str]) -> Tensor:
    """(keys, others): true where both name one image."""
    number = {key: index for index, key in enumerate(keys)}
    rows = torch.tensor([number[key] for key in keys])
    return rows[:, None] == torch.tensor([number.get(key, -1) for key in others])


def thumbnails(pixels: Tensor) -> Tensor:
    """(n, height, width, 3) bytes as (n, d) bytes that keep the colours and the layout."""
    small = torch.nn.functional.adaptive_avg_pool2d(pixels.permute(0, 3, 1, 2).float(), THUMBNAIL)
    return small.flatten(1).round().byte().contiguous()


@dataclass(frozen=True)
class References:
    keys: list[str]
    thumbnails: Tensor

    def distances(self, keys: Sequence[str], thumbnails: Tensor) -> Tensor:
        """(n, references), infinite from a rendering to itself."""
        # In float64 these sums of integers are exact, so ties fall the same way in every call.
        apart = torch.cdist(thumbnails.double(), self.thumbnails.double())
        return apart.masked_fill(same(keys, self.keys), torch.inf)

    def nearest(self, keys: Sequence[str], thumbnails: Tensor) -> list[str]:
        apart, index = self.distances(keys, thumbnails).min(dim=1)
        found = zip(apart.tolist(), index.tolist(), strict=True)
        return [self.keys[i] if distance < torch.inf else "" for distance, i in found]
