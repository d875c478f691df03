"""Features of a frozen DINOv2, cached by photo."""

from collections.abc import Callable, Sequence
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
from ml.runtime.batching import batches
from ml.runtime.device import device
from ml.runtime.placement import to_network
from ml.segments.arrays import Photo

BLOCKS = [3, 7, 9, 11]
GLANCE_SIDE = 140
EMBEDDING = 64
THUMBNAIL = 128


@dataclass(frozen=True)
class Views:
    """How the backbone sees a photo. A model is saved with its own, since its heads know no other."""

    # Photos are squashed to squares. The second view is mirrored, so it varies both the side and the scale.
    sides: tuple[int, int] = (336, 224)
    weight: float = 2 / 3  # Of the first view, in the mean of the two views' logits.
    # Whether a reading's embedding is pooled from the first view, or takes a `glance` of its own.
    pooled: bool = True


@dataclass(frozen=True)
class Backbone:
    cache: FeatureCache
    folder: Path
    seeing: Views = Views()

    def views(self, photo: Photo) -> list[Tensor]:
        """(rows, columns, features) for the photo and for its mirror image."""
        arrays = {
            name: torch.from_numpy(array).to(device()) for name, array in self._quantised(photo).items()
        }
        return [arrays[f"levels{view}"].float().mul_(arrays[f"step{view}"]) for view in range(2)]

    def patches(self, images: Sequence[NDArray[np.uint8]], side: int) -> tuple[Tensor, Tensor]:
        """(images, rows, columns, features) of any images, squashed to `side`, and a summary of each.

        Nothing is cached.
        """
        pixels = torch.from_numpy(np.stack([_square(image, side) for image in images])).to(device())
        with torch.no_grad():
            found = network(self.folder).forward_intermediates(
                to_network(imagenet.normalise(pixels)),
                indices=BLOCKS,
                return_prefix_tokens=True,
                norm=True,
                intermediates_only=True,
            )
        blocks = [patches.permute(0, 2, 3, 1).float() for patches, _ in found]
        class_token, mean = found[-1][1][:, 0].float(), blocks[-1].mean(dim=(1, 2))
        pooled = functional.normalize(torch.stack([class_token, mean], dim=1), dim=2).flatten(1)
        return torch.cat([functional.layer_norm(block, block.shape[-1:]) for block in blocks], dim=-1), pooled

    def precompute(self, photos: Sequence[Photo]) -> None:
        """Cache the views of these photos, as many at once as suits the device."""
        missing = [photo for photo in photos if self.cache.get(self._recipe, photo.key) is None]
        for batch in batches(missing):
            for photo, arrays in zip(batch, self._look_at(batch), strict=True):
                self.cache.put(self._recipe, photo.key, arrays)

    @property
    def _recipe(self) -> str:
        return f"{REPO}, blocks {BLOCKS} at {self.seeing.sides}"

    def _quantised(self, photo: Photo) -> Arrays:
        return self._cached(self._recipe, photo, lambda: self._look_at([photo])[0])

    def _look_at(self, photos: Sequence[Photo]) -> list[dict[str, NDArray[Any]]]:
        images = [photo.load() for photo in photos]
        arrays: dict[str, Tensor] = {}
        for view, side in enumerate(self.seeing.sides):
            patches, pooled = self.patches(
                [each[:, ::-1].copy() for each in images] if view else images, side
            )
            step = patches.abs().amax(dim=(1, 2)).clamp_min(1e-6) / 127
            levels = patches.div_(step[:, None, None]).round_().to(torch.int8).contiguous()
            arrays |= {f"levels{view}": levels, f"step{view}": step, f"pooled{view}": pooled.half()}
        return [{name: each[i].cpu().numpy() for name, each in arrays.items()} for i in range(len(photos))]

    def embedding(self, photo: Photo, *, external: bool) -> NDArray[np.float16]:
        """(EMBEDDING,) unit length. With someone else's segmenter it is of colours, and needs no weights."""
        if external or not self.seeing.pooled:
            return self.glance(photo, external=external)
        return _projected(self._quantised(photo)["pooled0"])

    def glance(self, photo: Photo, *, external: bool) -> NDArray[np.float16]:
        """An `embedding` at a small part of the views' cost. It is comparable only with other glances."""

        def compute() -> Arrays:
            return {"pooled": self.patches([photo.load()], GLANCE_SIDE)[1][0].half().cpu().numpy()}

        if external:
            return _projected(cv2.resize(self.thumbnail(photo), (8, 8), interpolation=cv2.INTER_AREA) - 127.5)
        return _projected(self._cached(f"{REPO}, pooled at {GLANCE_SIDE}", photo, compute)["pooled"])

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
        return self.cache.get_or_set(recipe, photo.key, compute)


def _projected(description: NDArray[Any]) -> NDArray[np.float16]:
    # RandomState's stream is frozen, so embeddings stay comparable across NumPy's versions.
    projected = np.random.RandomState(0).randn(EMBEDDING, description.size) @ description.ravel()
    return (projected / np.linalg.norm(projected)).astype(np.float16)


def _square(image: NDArray[np.uint8], side: int) -> NDArray[Any]:
    shrinking = min(image.shape[:2]) >= side
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
