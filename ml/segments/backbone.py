"""Features of a frozen DINOv2, cached by photo."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml import imagenet
from ml.cache import Arrays, FeatureCache
from ml.dinov2 import REPO, network
from ml.runtime.device import device
from ml.segments.arrays import Photo

BLOCKS = [3, 7, 9, 11]
# Photos are squashed to squares. The second view is mirrored, so it varies both the side and the scale.
SIDES = (448, 336)
EMBEDDING_SIDE = 140
EMBEDDING = 64
THUMBNAIL = 128


@dataclass(frozen=True)
class Backbone:
    cache: FeatureCache
    folder: Path

    def views(self, photo: Photo) -> list[Tensor]:
        """(rows, columns, features) for the photo and for its mirror image."""
        arrays = {
            name: torch.from_numpy(array).to(device()) for name, array in self._quantised(photo).items()
        }
        return [arrays[f"levels{view}"].float().mul_(arrays[f"step{view}"]) for view in range(len(SIDES))]

    def patches(self, image: NDArray[np.uint8], side: int) -> Tensor:
        """(rows, columns, features) of any image, squashed to `side`. Nothing is cached."""
        blocks = self._blocks(image, side)
        return torch.cat([functional.layer_norm(block, block.shape[-1:]) for block, _ in blocks], dim=-1)

    def precompute(self, photo: Photo) -> None:
        """Cache all the features that training needs of a photo."""
        self._quantised(photo)
        self._thumbnail_and_shape(photo)
        self.embedding(photo, external=photo.external is not None)

    def _quantised(self, photo: Photo) -> Arrays:
        def compute() -> Arrays:
            image, arrays = photo.load(), {}
            for view, side in enumerate(SIDES):
                patches = self.patches(np.ascontiguousarray(image[:, ::-1]) if view else image, side)
                step = patches.abs().amax(dim=(0, 1)).clamp_min(1e-6) / 127
                arrays[f"levels{view}"] = (patches / step).round().to(torch.int8).contiguous().cpu().numpy()
                arrays[f"step{view}"] = step.cpu().numpy()
            return arrays

        return self._cached(f"{REPO}, blocks {BLOCKS} at {SIDES}", photo, compute)

    def embedding(self, photo: Photo, *, external: bool) -> NDArray[np.float16]:
        """(EMBEDDING,) unit length. With someone else's segmenter it is of colours, and needs no weights."""

        def compute() -> Arrays:
            patches, token = self._blocks(photo.load(), EMBEDDING_SIDE)[-1]
            pooled = functional.normalize(torch.stack([token, patches.mean(dim=(0, 1))]), dim=1)
            return {"pooled": pooled.flatten().half().cpu().numpy()}

        if external:
            description = cv2.resize(self.thumbnail(photo), (8, 8), interpolation=cv2.INTER_AREA) - 127.5
        else:
            description = self._cached(f"{REPO}, pooled at {EMBEDDING_SIDE}", photo, compute)["pooled"]
        # RandomState's stream is frozen, so embeddings stay comparable across NumPy's versions.
        projected = np.random.RandomState(0).randn(EMBEDDING, description.size) @ description.ravel()
        return (projected / np.linalg.norm(projected)).astype(np.float16)

    def thumbnail(self, photo: Photo) -> NDArray[np.uint8]:
        """(THUMBNAIL, THUMBNAIL, 3)"""
        return self._thumbnail_and_shape(photo)["thumbnail"]

    def picture(self, photo: Photo, size: tuple[int, int]) -> NDArray[np.uint8]:
        """The photo at `size` (width, height), which is no larger than its own."""

        def compute() -> Arrays:
            return {"picture": cv2.resize(photo.load(), size, interpolation=cv2.INTER_AREA)}

        return self._cached(f"picture at {size}", photo, compute)["picture"]

    def size(self, photo: Photo) -> tuple[int, int]:
        """(width, height) of the pixels that `photo.load` gives."""
        height, width = self._thumbnail_and_shape(photo)["shape"].tolist()
        return width, height

    def _thumbnail_and_shape(self, photo: Photo) -> Arrays:
        def compute() -> Arrays:
            image = photo.load()
            return {"thumbnail": _square(image, THUMBNAIL), "shape": np.array(image.shape[:2])}

        return self._cached(f"thumbnail at {THUMBNAIL}, and shape", photo, compute)

    def _cached(self, recipe: str, photo: Photo, compute: Callable[[], Arrays]) -> Arrays:
        arrays = self.cache.get(recipe, photo.key)
        if arrays is None:
            arrays = compute()
            self.cache.put(recipe, photo.key, arrays)
        return arrays

    @torch.no_grad()
    def _blocks(self, image: NDArray[np.uint8], side: int) -> list[tuple[Tensor, Tensor]]:
        """For each of BLOCKS, its patches (rows, columns, width) and its class token (width,)."""
        model = network(self.folder)
        blocks = model.forward_intermediates(
            imagenet.normalise(torch.from_numpy(_square(image, side)))[None].to(model.cls_token),
            indices=BLOCKS,
            return_prefix_tokens=True,
            norm=True,
            intermediates_only=True,
        )
        return [(patches[0].permute(1, 2, 0).float(), tokens[0, 0].float()) for patches, tokens in blocks]


def _square(image: NDArray[np.uint8], side: int) -> NDArray[Any]:
    shrinking = min(image.shape[:2]) >= side
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
