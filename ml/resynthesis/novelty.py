"""How unlike an ordinary car each patch is, learned from painted faults in the backbone's features.

Features, unlike pixels, hardly move with the light, and put a painted dent close to a real one.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml.progress import Progress, tracked
from ml.resynthesis import crops
from ml.resynthesis.ensemble import Ensemble, Hyperparameters, TabularDataset
from ml.resynthesis.method import TrainingSample
from ml.runtime.batching import batches
from ml.runtime.device import device
from ml.runtime.loading import release_memory
from ml.segments import masks
from ml.segments.arrays import UNKNOWN, Mask, Photo
from ml.segments.backbone import Backbone

CROPS = 400
MAX_CROPS_PER_PHOTO = 30
# The number of patches from unaltered photos, over all photos. Every patch of a crop is used as well.
PATCHES = 60_000
CONTENT_SIDE = 256
SMOOTHING = 1 / 32  # Of the photo's side.
HYPERPARAMETERS = Hyperparameters(hidden=64, steps=400, rate=3e-3, decay=0.5, dropout=0.2, ridge=0.5)


def fit(backbone: Backbone, samples: Sequence[TrainingSample], seed: int, progress: Progress) -> Ensemble:
    found = []
    random = np.random.default_rng(seed)
    for features, classes, fold in _patches(backbone, samples, random, progress):
        # What is around the car matters less, and there is more of it.
        weights = torch.where(classes == crops.SURROUNDINGS, 0.5, 1) * (classes != UNKNOWN)
        kinds = (classes - crops.CAR).clamp_min(0) * (classes != UNKNOWN)
        weights *= 1 + (kinds > 0)
        found.append((features.to(torch.half, copy=True), kinds, weights, torch.full_like(kinds, fold)))
    rows = TabularDataset(*(torch.cat(each) for each in zip(*found, strict=True)))
    found.clear()
    release_memory()
    return Ensemble.fit(rows, HYPERPARAMETERS, random, "Learning what faults look like", progress)


def log_odds(ensemble: Ensemble, backbone: Backbone, photo: Photo, fold: int | None) -> NDArray[np.float32]:
    """Novelty on a square grid twice as fine as the patches, averaged over the photo and its mirror image."""
    plain, mirrored = (ensemble.log_odds(_late(view), fold) for view in backbone.views(photo))
    both = [
        functional.interpolate(each[None, None], 2 * len(plain), mode="bilinear")
        for each in (plain, mirrored.flip(1))
    ]
    mean = torch.cat(both).mean(dim=(0, 1)).cpu().numpy()
    return np.asarray(cv2.GaussianBlur(mean, (0, 0), len(mean) * SMOOTHING), np.float32)


def _patches(
    backbone: Backbone, samples: Sequence[TrainingSample], random: np.random.Generator, progress: Progress
) -> Iterator[tuple[Tensor, Tensor, int]]:
    """Features, `crops` content and fold: of some patches of each photo itself, then of each crop."""
    size, painted = (CONTENT_SIDE, CONTENT_SIDE), []
    for index, sample in enumerate(tracked(samples, "Painting faults onto photos", progress)):
        shown = crops.content(masks.resize(sample.parts.load(), size), sample.damaged(size))
        for view, content in zip(backbone.views(sample.photo), (shown, shown[:, ::-1]), strict=True):
            features, classes = _labelled(view, content)
            chosen = random.permutation(len(classes))[: PATCHES // len(samples) // 2]
            yield features[chosen], classes[chosen], sample.fold
        photo = sample.photo.memoised()
        for _turn in range(index, CROPS, len(samples))[:MAX_CROPS_PER_PHOTO]:
            painted.append((crops.with_faults(photo.load(), shown, random), sample.fold))
    for batch in tracked(list(batches(painted)), "Looking at the painted faults", progress):
        seen, _ = backbone.patches([crop.pixels for crop, _ in batch], crops.SIDE)
        for patches, (crop, fold) in zip(seen, batch, strict=True):
            yield *_labelled(patches, crop.content), fold


def _labelled(patches: Tensor, content: Mask) -> tuple[Tensor, Tensor]:
    """A patch that a fault covers only in part is UNKNOWN."""
    side = len(patches)
    samples = masks.resize(content, (4 * side, 4 * side)).reshape(side, 4, side, 4)
    centres, fault_share = samples[:, 2, :, 2], (samples >= crops.FIRST_FAULT).mean(axis=(1, 3))
    classes = np.where(
        np.where(centres < crops.FIRST_FAULT, fault_share == 0, fault_share > 0.7), centres, UNKNOWN
    )
    return _late(patches).flatten(0, 1), torch.from_numpy(classes).flatten().long().to(device())


def _late(patches: Tensor) -> Tensor:
    """The later half of the blocks. The earlier ones would only learn to spot synthetic texture."""
    return patches[..., patches.shape[-1] // 2 :]
