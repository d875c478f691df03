"""DINOv2 with registers (Oquab et al., 2023; Darcet et al., 2024), loaded once for all that use it."""

from pathlib import Path
from typing import Any

from ml import imagenet, weights
from ml.runtime import loading
from ml.runtime.placement import placed

NAME = "dinov2"
REPO = weights.CATALOGUE[NAME].repo


@loading.network
def network(folder: Path) -> Any:
    return placed(imagenet.timm_model(NAME, folder, dynamic_img_size=True), quantise=True)
