"""The EfficientNet-B2 car encoder, in two parts: a frozen trunk, and the top that Retrain fits."""

import copy
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml import imagenet
from ml.runtime.device import device, precision
from ml.vehicles.photo import Pixels

FROZEN_STAGES = 6


@torch.inference_mode()
def trunk(pixels: Pixels, *, weights: Path) -> Tensor:
    """(208, 7, 7) activations. They are stored, so that neither training nor a new version opens a photo."""
    image = imagenet.normalise(torch.from_numpy(pixels))[None]
    return _trunk(weights)(image.to(device(), precision()))[0].float().cpu()


def trunks(stored: Sequence[Mapping[str, NDArray[Any]]]) -> Tensor:
    """The stored trunk activations of several cars, as one batch."""
    return torch.from_numpy(np.stack([arrays["trunk"] for arrays in stored]))


def top(weights: Path) -> nn.Module:
    """A copy of the pretrained last stage and head: (cars, 208, 7, 7) to (cars, 1408)."""
    model = _pretrained(weights)
    layers = nn.Sequential(*model.blocks[FROZEN_STAGES:], model.conv_head, model.bn2, model.global_pool)
    return copy.deepcopy(layers).to(device()).eval()


@functools.cache
def _trunk(weights: Path) -> Any:
    model = _pretrained(weights)
    layers: Any = copy.deepcopy(nn.Sequential(model.conv_stem, model.bn1, *model.blocks[:FROZEN_STAGES]))
    return layers.to(device(), precision(), memory_format=torch.channels_last).eval()


@functools.cache
def _pretrained(weights: Path) -> Any:
    return imagenet.timm_model("efficientnet", weights)
