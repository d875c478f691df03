"""The pretrained models that Walkaround uses, and their download. Importing this does not load torch."""

import functools
import hashlib
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, hf_hub_download, snapshot_download
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id
from tqdm import tqdm

from ml.progress import Progress, silent


@dataclass(frozen=True)
class Pretrained:
    """Trained heads fit only the very network that they were trained on, so every file is pinned."""

    repo: str  # On Hugging Face.
    revision: str
    licence: str  # An SPDX identifier, whose text is in ml/licences.
    files: Mapping[str, str]  # Each file's SHA-256, by its name.


CATALOGUE = {
    "detr": Pretrained(
        repo="facebook/detr-resnet-50",
        revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        licence="Apache-2.0",
        files={
            "config.json": "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6",
            "model.safetensors": "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
            "preprocessor_config.json": "0673fea2a6d3cf92cdbab3c7426c0ecdf8a4729a2a4d5199033dcd66a2b8759b",
        },
    ),
    "dinov2": Pretrained(
        repo="timm/vit_small_patch14_reg4_dinov2.lvd142m",
        revision="c04b5193082a8d5b0c4856c7937384a48136c5de",
        licence="Apache-2.0",
        files={
            "model.safetensors": "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d",
        },
    ),
    "efficientnet": Pretrained(
        repo="timm/efficientnet_b2.ra_in1k",
        revision="3577c4a7d84723645311bb5a9e5086f1b62ec8e2",
        licence="Apache-2.0",
        files={
            "model.safetensors": "e9adbcce7e5d5055c571c4cafdcc7f920b6a6ec42e643c49dff1aabe1d5f53c5",
        },
    ),
    "resnet18": Pretrained(
        repo="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        licence="Apache-2.0",
        files={
            "model.safetensors": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        },
    ),
    "sam2": Pretrained(
        repo="facebook/sam2.1-hiera-tiny",
        revision="de431c4043854a71d8101e17995dfe596bf101a5",
        licence="Apache-2.0",
        files={
            "config.json": "860aff9751b139d83a4ad7df1e5535416fded533e0ead02625edbefcb9953cce",
            "model.safetensors": "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
        },
    ),
    "siglip": Pretrained(
        repo="google/siglip-base-patch16-224",
        revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        licence="Apache-2.0",
        files={
            "config.json": "cd85b3d28829722820bcb89a2cfbb4160e55fd359249a3044da724166a8d9688",
            "model.safetensors": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        },
    ),
}


class Unavailable(Exception):
    """Weights cannot be had, or are not the pinned ones. The message is written for the user."""


def fetch(name: str, folder: Path, progress: Progress = silent) -> Path:
    """The folder that holds this model's files. Only missing files cause a network call."""
    model = CATALOGUE[name]
    for file, sha256 in model.files.items():
        path = _download(name, file, folder, progress)
        if _sha256(path, path.stat().st_mtime_ns) != sha256:
            raise Unavailable(
                f"{path} is damaged, or is not that of {model.repo} at revision {model.revision}. "
                "Delete the file, and it is downloaded again."
            )
    return folder / name


def fetch_chosen(source: str, folder: Path, progress: Progress = silent) -> Path:
    """The folder of a transformers model that the user names, by its own folder or by its hub name."""
    if Path(source).is_dir():
        return Path(source)
    try:
        validate_repo_id(source)
    except HFValidationError as error:
        raise Unavailable(f"{source} is neither a folder nor a model's name on Hugging Face.") from error
    target = folder / "chosen" / source
    # Written last, so that a download that was cut off goes on, and a finished one never changes.
    finished = target / ".finished"
    if not finished.exists():
        with _downloading(source, folder, progress):
            wanted = ["*.json", "*.safetensors", "README.md", "LICENSE*"]
            snapshot_download(source, local_dir=target, allow_patterns=wanted, token=False)
        finished.touch()
    return target


def fetch_all(folder: Path, progress: Progress = silent) -> None:
    """Fetch every model, with its licence and the model card that credits its authors."""
    for name, model in CATALOGUE.items():
        target = fetch(name, folder, progress)
        _download(name, "README.md", folder, progress)
        (target / "LICENSE").write_bytes(files("ml").joinpath(f"licences/{model.licence}.txt").read_bytes())


@functools.cache
def _sha256(path: Path, modified: int) -> str:
    """`modified` only keys the cache: a process reads each file once, unless it is replaced."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(name: str, file: str, folder: Path, progress: Progress) -> Path:
    path, model = folder / name / file, CATALOGUE[name]
    # The hub client renames a file into place, so one that exists is complete.
    if path.exists():
        return path

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress(f"Downloading {model.repo}", int(self.n), int(self.total or self.n))

    with _downloading(model.repo, folder, progress):
        hf_hub_download(
            model.repo, file, revision=model.revision, local_dir=path.parent, token=False, tqdm_class=Bar
        )
    return path


@contextmanager
def _downloading(repo: str, folder: Path, progress: Progress) -> Iterator[None]:
    constants.HF_HUB_DISABLE_TELEMETRY = True
    # Xet reports progress from its own threads, where raising would not cancel the download.
    constants.HF_HUB_DISABLE_XET = True
    progress(f"Downloading {repo}", 0, 1)
    try:
        yield
    except (OSError, httpx2.HTTPError) as error:
        raise Unavailable(
            f"The pretrained model {repo} is not in {folder} and could not be downloaded from Hugging Face. "
            "Check the connection, or run `walkaround fetchweights` on a machine with internet access "
            f"and copy its weights folder to {folder}. The cause: {error}"
        ) from error
