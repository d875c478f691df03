"""What the networks take: square photos and masks for the GAN, and triplets of patches for the comparer.

A triplet is a real patch, the same patch redrawn, and a negative: a redrawn patch of something else.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ml.progress import Progress
from ml.resynthesis.method import TrainingSample
from ml.runtime.device import device, precision
from ml.segments import masks
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask, Photo

# A negative is accepted when at least this share of its pixels has another class than the positive's.
DIFFERENT = 0.5
# Candidates tried for each negative. A patch for which none is accepted is left out of its batch.
CANDIDATES = 24
# A negative's brightness and contrast each change by up to this share.
CHANGE = 0.2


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


def cut(planes: Tensor, patch: int) -> Tensor:
    """(n, channels, side, side) as (n * patches, channels, patch, patch), row by row without overlap."""
    return planes.unfold(2, patch, patch).unfold(3, patch, patch).permute(0, 2, 3, 1, 4, 5).flatten(0, 2)


def join(patches: Tensor, side: int) -> Tensor:
    """One picture's (patches, patch, patch) as (side, side)."""
    across = side // patches.shape[-1]
    return patches.unflatten(0, (across, across)).transpose(1, 2).reshape(side, side)


@dataclass(frozen=True)
class Patches:
    """Those of the training photos that are labelled throughout."""

    real: Tensor  # (n, 3, patch, patch) uint8
    drawn: Tensor  # Likewise.
    labels: Tensor  # (n, patch * patch)
    photo: Tensor  # (n,) which photo each is from.

    @classmethod
    def of(cls, photos: Tensor, drawn: Tensor, masks: Tensor, patch: int) -> "Patches":
        labels = cut(masks[:, None], patch).flatten(1)
        photo = torch.arange(len(labels), device=labels.device) // (len(labels) // len(masks))
        known = (labels != UNKNOWN).all(dim=1)
        return cls(cut(photos, patch)[known], cut(drawn, patch)[known], labels[known], photo[known])

    def pick(self, count: int) -> tuple[Tensor, Tensor]:
        """The indices of at most `count` patches, and of a negative from another photo for each."""
        if not len(self.photo):
            return self.photo, self.photo
        drawn = torch.randint(len(self.photo), (count, 1 + CANDIDATES), device=self.photo.device)
        anchors, candidates = drawn[:, :1], drawn[:, 1:]
        differing = (self.labels[candidates] != self.labels[anchors]).float().mean(dim=2)
        accepted = (differing >= DIFFERENT) & (self.photo[candidates] != self.photo[anchors])
        first, found = accepted.byte().argmax(dim=1, keepdim=True), accepted.any(dim=1)
        return anchors[found, 0], candidates.gather(1, first)[found, 0]

    def triplets(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Real, positive and negative patches, each (at most count, 3, patch, patch) from -1 to 1.

        The matching pair is flipped too, as one. Otherwise the GAN's grain tells which patches are flipped,
        and so negative, and a comparer learns to do without the real patch.
        """
        anchors, negatives = self.pick(count)
        real, positive = flip(torch.cat([self.real[anchors], self.drawn[anchors]], dim=1)).chunk(2, dim=1)
        return signed(real), signed(positive), signed(augment(self.drawn[negatives]))


def augment(patches: Tensor) -> Tensor:
    """(n, 3, patch, patch) from 0 to 255, each with its own brightness, contrast and flips."""
    brightness, contrast = 1 + CHANGE * (2 * torch.rand(2, len(patches), 1, 1, 1, device=patches.device) - 1)
    patches = patches * brightness
    return flip(torch.lerp(patches.mean(dim=(1, 2, 3), keepdim=True), patches, contrast).clamp(0, 255))


def flip(patches: Tensor) -> Tensor:
    for axis in (2, 3):
        chosen = torch.rand(len(patches), 1, 1, 1, device=patches.device) < 0.5
        patches = torch.where(chosen, patches.flip(axis), patches)
    return patches
