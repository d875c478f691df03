"""Pretrained networks from timm, and the ImageNet normalisation that they and SAM expect."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from ml import weights

# As in timm.data, which takes seconds to import.
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


def normalise(pixels: Tensor) -> Tensor:
    """RGB (..., height, width, 3) from 0 to 255, as normalised floats (..., 3, height, width)."""
    scaled = pixels / 255
    return ((scaled - scaled.new_tensor(MEAN)) / scaled.new_tensor(STD)).movedim(-1, -3)


def timm_model(name: str, folder: Path, **options: Any) -> Any:
    """A network of `weights.CATALOGUE`, on the CPU and in evaluation mode."""
    # Importing timm takes seconds, which work on cached features need not spend.
    import timm

    with torch.device("meta"):
        model = timm.create_model(weights.CATALOGUE[name].repo.removeprefix("timm/"), **options)
    state = load_file(weights.fetch(name, folder) / "model.safetensors")
    model.load_state_dict({key: state[key] for key in model.state_dict()}, assign=True)
    return model.eval()
