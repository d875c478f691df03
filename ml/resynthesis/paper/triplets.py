"""Triplets of a real patch, the same patch redrawn, and a redrawn patch of something else."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ml.resynthesis.paper.squares import signed
from ml.segments.arrays import UNKNOWN

# A negative is accepted when at least this share of its pixels has another class than the positive's.
DIFFERENT = 0.5
# Candidates tried for each negative. A patch for which none is accepted is left out of its batch.
CANDIDATES = 24
# A negative's brightness and contrast each change by up to this share.
CHANGE = 0.2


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
