"""Texture features from the first two stages of a ResNet-18, which respond to grain and not to objects."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ml import imagenet
from ml.runtime import loading
from ml.runtime.placement import placed, to_network
from ml.vehicles.photo import Pixels

PATCH = 96
FEATURES = 64 + 128


def texture(pixels: Pixels, *, weights: Path) -> NDArray[np.float32]:
    """(FEATURES,): each channel's log mean over nine patches around the middle, which are not resized."""
    tops, lefts = (np.linspace(0, max(n - PATCH, 0), 5, dtype=int)[1:-1] for n in pixels.shape[:2])
    crops = [torch.from_numpy(pixels[y : y + PATCH, x : x + PATCH].copy()) for y in tops for x in lefts]
    patches = [imagenet.normalise(crop)[None] for crop in crops]
    with torch.inference_mode():
        stages = _network(weights)(to_network(torch.cat(patches)))
    return torch.cat([stage.float().mean(dim=(0, 2, 3)) for stage in stages]).add(0.01).log().cpu().numpy()


@loading.network
def _network(weights: Path) -> Any:
    stages = imagenet.timm_model("resnet18", weights, features_only=True, out_indices=(1, 2))
    return placed(stages, quantise=True)
