"""DINOv2 with registers (Oquab et al., 2023; Darcet et al., 2024), loaded once for all that use it."""

import functools
from pathlib import Path
from typing import Any

from ml import imagenet, weights
from ml.runtime.device import device, precision

NAME = "dinov2"
REPO = weights.CATALOGUE[NAME].repo


@functools.cache
def network(folder: Path) -> Any:
    # Autocast would convert the weights again for every photo.
    return imagenet.timm_model(NAME, folder, dynamic_img_size=True).to(device(), precision())
