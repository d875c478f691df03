"""Fits the encoder's top with the additive angular margin loss (Deng et al., 2019)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.progress import Progress, tracked
from ml.runtime.device import device, fast_precision

SCALE = 30
MARGIN = 0.5
BATCH = 32
EPOCHS = 12
MAX_STEPS = 160
LEARNING_RATE = 1e-3
UNLABELLED = -1


def loss(embeddings: Tensor, centres: Tensor, labels: Tensor) -> Tensor:
    """embeddings: (photos, width), centres: (classes, width), labels: (photos,). Returns the sum."""
    cosines = functional.normalize(embeddings, dim=1) @ functional.normalize(centres, dim=1).T
    # Past 180 degrees the cosine would rise again, and reward the worst mistakes.
    widened = (cosines.clamp(-1 + 1e-6, 1 - 1e-6).acos() + MARGIN).clamp_max(math.pi).cos()
    own = labels[:, None] == torch.arange(len(centres), device=labels.device)
    logits = SCALE * torch.where(own, widened, cosines)
    return functional.cross_entropy(logits, labels, ignore_index=UNLABELLED, reduction="sum")


def train(
    top: nn.Module, trunks: Tensor, label_sets: Sequence[Sequence[str]], *, seed: int, progress: Progress
) -> None:
    """Fits `top` in place. Each label set gives each of the `trunks` a class or "", and has its own loss.

    Batch norm keeps its pretrained statistics, since a few hundred cars are too few to estimate them.
    """
    start = embed(top, trunks)
    labels = [_numbered(names) for names in label_sets if any(names)]
    centres = [
        torch.stack([start[numbers == n].mean(dim=0) for n in range(int(numbers.max()) + 1)]).requires_grad_()
        for numbers in labels
    ]
    steps = min(MAX_STEPS, math.ceil(EPOCHS * len(trunks) / BATCH))
    optimiser = torch.optim.AdamW([*top.parameters(), *centres], LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    generator = torch.Generator().manual_seed(seed)
    for _ in tracked(range(steps), "learning cars", progress):
        batch = torch.randperm(len(trunks), generator=generator)[:BATCH]
        # Spatial dropout, so that a car is not recognised by one part that another angle may not show.
        shown = torch.rand(len(batch), 1, *trunks.shape[2:], generator=generator) > 0.15
        with fast_precision():
            embeddings = top(_to_device(trunks[batch] * shown))
        losses = [loss(embeddings.float(), c, n[batch]) for c, n in zip(centres, labels, strict=True)]
        optimiser.zero_grad()
        (torch.stack(losses).sum() / len(batch)).backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def embed(top: nn.Module, trunks: Tensor) -> Tensor:
    """(photos, width), unit."""
    return functional.normalize(torch.cat([top(_to_device(batch)) for batch in trunks.split(BATCH)]), dim=1)


def _to_device(trunks: Tensor) -> Tensor:
    return trunks.to(device(), torch.float32, memory_format=torch.channels_last)


def _numbered(names: Sequence[str]) -> Tensor:
    # "" sorts first, and so becomes UNLABELLED.
    return torch.from_numpy(np.unique(["", *names], return_inverse=True)[1][1:] - 1).to(device())
