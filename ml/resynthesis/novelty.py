"""How unlike an ordinary car each patch is, learned from painted faults in the backbone's features.

Features, unlike pixels, hardly move with the light, and put a painted dent close to a real one.
"""

import functools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml.device import device
from ml.progress import Progress
from ml.resynthesis import crops
from ml.resynthesis.ensemble import Committee, Plan, Rows
from ml.resynthesis.method import Lesson
from ml.segments import masks
from ml.segments.arrays import UNKNOWN, Mask, Photo
from ml.segments.backbone import Backbone

CROPS = 400
MAX_CROPS_A_PHOTO = 30
# Taken from all photos together, as they are. A crop gives all of its patches.
PATCHES = 60_000
CONTENT_SIDE = 256
SMOOTHING = 1 / 32  # Of the photo's side.
PLAN = Plan(hidden=64, steps=400, rate=3e-3, decay=0.5, dropout=0.2, ridge=0.5)


def fit(backbone: Backbone, lessons: Sequence[Lesson], seed: int, progress: Progress) -> Committee:
    random, found = np.random.default_rng(seed), []
    for index, lesson in enumerate(lessons):
        progress("Painting faults onto photos", index, len(lessons))
        count = min(MAX_CROPS_A_PHOTO, len(range(index, CROPS, len(lessons))))
        for features, classes in _patches(backbone, lesson, count, PATCHES // len(lessons), random):
            # What is around the car matters less, and there is more of it.
            weights = torch.where(classes == crops.SURROUNDINGS, 0.5, 1) * (classes != UNKNOWN)
            kinds = (classes - crops.CAR).clamp_min(0) * (classes != UNKNOWN)
            weights *= 1 + (kinds > 0)
            found.append((features.half(), kinds, weights, torch.full_like(kinds, lesson.fold)))
    rows = Rows(*(torch.cat(each) for each in zip(*found, strict=True)))
    return Committee.fit(rows, PLAN, random, "Learning what faults look like", progress)


def log_odds(committee: Committee, backbone: Backbone, photo: Photo, fold: int | None) -> NDArray[np.float32]:
    """On a square grid, twice as fine as the patches. The photo and its mirror image have an equal say."""
    plain, mirrored = (committee.log_odds(_late(view), fold) for view in backbone.views(photo))
    both = [
        functional.interpolate(each[None, None], 2 * len(plain), mode="bilinear")
        for each in (plain, mirrored.flip(1))
    ]
    mean = torch.cat(both).mean(dim=(0, 1)).cpu().numpy()
    return np.asarray(cv2.GaussianBlur(mean, (0, 0), len(mean) * SMOOTHING), np.float32)


def _patches(
    backbone: Backbone, lesson: Lesson, count: int, plain: int, random: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Features and `crops` content: of `plain` patches of the photo itself, then of `count` crops."""
    size = CONTENT_SIDE, CONTENT_SIDE
    shown = crops.content(masks.resize(lesson.parts.load(), size), lesson.damaged(size))
    for view, content in zip(backbone.views(lesson.photo), (shown, shown[:, ::-1]), strict=True):
        features, classes = _labelled(view, content)
        chosen = random.permutation(len(classes))[: plain // 2]
        yield features[chosen], classes[chosen]
    load = functools.cache(lesson.photo.load)
    for _ in range(count):
        crop = crops.spoilt(load(), shown, random)
        yield _labelled(backbone.patches(crop.pixels, crops.SIDE), crop.content)


def _labelled(patches: Tensor, content: Mask) -> tuple[Tensor, Tensor]:
    """A patch that a fault covers only in part is UNKNOWN."""
    side = len(patches)
    samples = masks.resize(content, (4 * side, 4 * side)).reshape(side, 4, side, 4)
    centres, spoilt = samples[:, 2, :, 2], (samples >= crops.FIRST_FAULT).mean(axis=(1, 3))
    classes = np.where(np.where(centres < crops.FIRST_FAULT, spoilt == 0, spoilt > 0.7), centres, UNKNOWN)
    return _late(patches).flatten(0, 1), torch.from_numpy(classes).flatten().long().to(device())


def _late(patches: Tensor) -> Tensor:
    """The later half of the blocks. The earlier ones tell paint from photograph, which is of no use."""
    return patches[..., patches.shape[-1] // 2 :]
