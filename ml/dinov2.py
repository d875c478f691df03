"""DINOv2 with registers (Oquab et al., 2023; Darcet et al., 2024), loaded once for all that use it."""

import functools
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from ml import weights
from ml.device import device, precision

NAME = "dinov2"
REPO = weights.CATALOGUE[NAME].repo


@functools.cache
def network(folder: Path) -> Any:
    # Importing timm takes seconds, which training on cached photos need not spend.
    import timm

    with torch.device("meta"):
        model = timm.create_model(REPO.removeprefix("timm/"), dynamic_img_size=True)
    model.load_state_dict(load_file(weights.fetch(NAME, folder) / "model.safetensors"), assign=True)
    # Autocast would convert the weights again for every photo.
    return model.to(device(), precision()).eval()
