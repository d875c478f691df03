"""The EfficientNet-B2 car encoder, in two parts: a frozen trunk, and the top that Retrain fits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml import imagenet
from ml.runtime import loading
from ml.runtime.device import device
from ml.runtime.placement import placed, to_network
from ml.vehicles.photo import Pixels

FROZEN_STAGES = 6


@torch.inference_mode()
def trunk(pixels: Pixels, *, weights: Path) -> Tensor:
    """(208, 7, 7) activations. They are stored, so that neither training nor a new version opens a photo."""
    image = imagenet.normalise(torch.from_numpy(pixels))[None]
    return _trunk(weights)(to_network(image))[0].float().cpu()


def trunks(stored: Sequence[Mapping[str, NDArray[Any]]]) -> Tensor:
    """The stored trunk activations of several cars, as one batch."""
    return torch.from_numpy(np.stack([arrays["trunk"] for arrays in stored]))


def top(weights: Path) -> nn.Module:
    """A copy of the pretrained last stage and head: (cars, 208, 7, 7) to (cars, 1408)."""
    model = imagenet.timm_model("efficientnet", weights)
    layers = nn.Sequential(*model.blocks[FROZEN_STAGES:], model.conv_head, model.bn2, model.global_pool)
    return layers.to(device()).eval()


@loading.network
def _trunk(weights: Path) -> Any:
    model = imagenet.timm_model("efficientnet", weights)
    return placed(nn.Sequential(model.conv_stem, model.bn1, *model.blocks[:FROZEN_STAGES]))
