"""Renderings at a learner's working size, through the cache."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from ml.cache import FeatureCache
from ml.progress import Progress, silent
from ml.renderings.learner import Rendering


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
