"""Photos and masks as the square tensors that the networks take."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ml.device import device, precision
from ml.progress import Progress
from ml.resynthesis.method import TrainingSample
from ml.segments import masks
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask, Photo


@dataclass(frozen=True)
class Squares:
    """What training sees."""

    photos: Tensor  # (n, 3, side, side) uint8
    masks: Tensor  # (n, side, side) uint8 class values. Damage is UNKNOWN, so it is not learned as normal.
    classes: tuple[int, ...]

    @classmethod
    def of(cls, samples: Sequence[TrainingSample], side: int, progress: Progress) -> "Squares":
        photos, labels = [], []
        for done, sample in enumerate(samples):
            progress("Preparing photos to redraw", done, len(samples))
            photos.append(square_photo(sample.photo, side))
            damaged = torch.from_numpy(sample.damaged((side, side))).to(device())
            labels.append(square_mask(sample.parts.load(), side).masked_fill(damaged, UNKNOWN))
        classes = {BACKGROUND}.union(*(sample.parts.classes for sample in samples))
        return cls(torch.stack(photos), torch.stack(labels), tuple(sorted(classes)))


def square_photo(photo: Photo, side: int) -> Tensor:
    """(3, side, side) uint8"""
    pixels = cv2.resize(photo.load(), (side, side), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(pixels).permute(2, 0, 1).to(device())


def square_mask(mask: Mask, side: int) -> Tensor:
    """(side, side) uint8"""
    return torch.from_numpy(np.ascontiguousarray(masks.resize(mask, (side, side)))).to(device())


def signed(levels: Tensor) -> Tensor:
    """(n, 3, height, width) from 0 to 255, as -1 to 1 in the layout that convolutions are quickest in."""
    return (levels / 127.5 - 1).contiguous(memory_format=torch.channels_last)


def levels(pictures: Tensor) -> Tensor:
    """The inverse of `signed`."""
    return ((pictures.float() + 1) * 127.5).round().to(torch.uint8)


def one_hot(labels: Tensor, classes: Sequence[int]) -> Tensor:
    """(n, height, width) class values as (n, classes, height, width). Any other value is all zeros."""
    table = torch.arange(256, device=labels.device)[:, None] == labels.new_tensor(classes)
    return functional.embedding(labels.int(), table.to(precision())).permute(0, 3, 1, 2)
