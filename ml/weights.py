"""The pretrained models that Walkaround uses, and their download. Importing this does not load torch."""

import io
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, hf_hub_download
from tqdm import tqdm

from ml.progress import Progress, silent


@dataclass(frozen=True)
class Pretrained:
    repo: str  # On Hugging Face.
    licence: str  # An SPDX identifier, whose text is in ml/licences.
    files: tuple[str, ...] = ("model.safetensors",)


CATALOGUE = {
    "detr": Pretrained(
        repo="facebook/detr-resnet-50",
        licence="Apache-2.0",
        files=("config.json", "preprocessor_config.json", "model.safetensors"),
    ),
    "dinov2": Pretrained(repo="timm/vit_small_patch14_reg4_dinov2.lvd142m", licence="Apache-2.0"),
    "efficientnet": Pretrained(repo="timm/efficientnet_b2.ra_in1k", licence="Apache-2.0"),
    "resnet18": Pretrained(repo="timm/resnet18.a1_in1k", licence="Apache-2.0"),
    "sam2": Pretrained(
        repo="facebook/sam2.1-hiera-tiny", licence="Apache-2.0", files=("config.json", "model.safetensors")
    ),
    "siglip": Pretrained(
        repo="google/siglip-base-patch16-224",
        licence="Apache-2.0",
        files=("config.json", "tokenizer.json", "model.safetensors"),
    ),
}


class Unavailable(Exception):
    """Weights are missing and cannot be downloaded. The message is written for the user."""


def fetch(name: str, folder: Path, progress: Progress = silent) -> Path:
    """The folder that holds this model's files. Only missing files cause a network call."""
    for file in CATALOGUE[name].files:
        _download(name, file, folder, progress)
    return folder / name


def fetch_all(folder: Path, progress: Progress = silent) -> None:
    """Fetch every model, with its licence and the model card that credits its authors."""
    for name, model in CATALOGUE.items():
        target = fetch(name, folder, progress)
        _download(name, "README.md", folder, progress)
        (target / "LICENSE").write_bytes(files("ml").joinpath(f"licences/{model.licence}.txt").read_bytes())


def _download(name: str, file: str, folder: Path, progress: Progress) -> None:
    # The hub client renames a file into place, so one that exists is complete.
    if (folder / name / file).exists():
        return
    repo = CATALOGUE[name].repo

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress(f"Downloading {repo}", int(self.n), int(self.total or self.n))

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # Xet reports progress from its own threads, where raising would not cancel the download.
    constants.HF_HUB_DISABLE_XET = True
    progress(f"Downloading {repo}", 0, 1)
    try:
        hf_hub_download(repo, file, local_dir=folder / name, token=False, tqdm_class=Bar)
    except (OSError, httpx2.HTTPError) as error:
        raise Unavailable(
            f"The pretrained model {repo} is not in {folder} and could not be downloaded from Hugging Face. "
            "Check the connection, or run `walkaround fetchweights` on a machine with internet access "
            f"and copy its weights folder to {folder}. The cause: {error}"
        ) from error
