"""How one head is trained."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml.device import device, fast_precision
from ml.segments.head import Head
from ml.segments.lessons import Batch, Lessons

BATCH = 4
POINTS = 1024


def steps_for(photos: int) -> int:
    return round(40 * min(photos, 4000) ** 0.55)


def teach(
    lessons: Lessons,
    photos: NDArray[Any],
    mirror: Tensor | None,
    steps: int,
    random: np.random.Generator,
    stepped: Callable[[int], None],
) -> Head:
    """`mirror` gives each channel's twin, or is None where the mirrored view has to be turned back."""
    with torch.random.fork_rng():
        torch.manual_seed(int(random.integers(1 << 31)))
        head = Head(lessons.unsought.shape[1]).to(device(), memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)
    order = np.concatenate([random.permutation(photos) for _ in range(steps * BATCH // len(photos) + 1)])
    for step in range(steps):
        stepped(step)
        view = step % 2
        batch = lessons.batch(order[step * BATCH :][:BATCH], view, POINTS, random)
        if view:
            batch = _mirrored(batch, mirror)
        with fast_precision():
            logits, _ = head(batch.patches, batch.points)
        optimiser.zero_grad()
        loss(logits, batch).backward()
        optimiser.step()
        schedule.step()
    return head.eval().requires_grad_(False)


def _mirrored(batch: Batch, mirror: Tensor | None) -> Batch:
    if mirror is None:
        return replace(batch, patches=batch.patches.flip(2))
    return replace(
        batch,
        points=batch.points * batch.points.new_tensor([-1, 1]),
        channels=mirror[batch.channels],
        unsought=batch.unsought[:, mirror],
    )


def loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy, plus one minus a soft IoU of each class in the batch. Channel 0 is background."""
    p = logits.softmax(dim=-1)
    true = functional.one_hot(batch.channels, p.shape[-1]).to(p)
    # On background, a class that nobody looked for is as right as background itself.
    excused = true[..., :1] * batch.unsought[:, None]
    right = (p * (true + excused)).sum(dim=-1)
    weights = batch.areas.sqrt()
    entropy = -(weights * (right + 1e-8).log()).sum() / (weights.sum() + 1e-8)
    areas = batch.areas.flatten()
    both = areas @ (true * right[..., None]).flatten(0, 1)
    size = areas @ true.flatten(0, 1)
    union = size + areas @ (p * (1 - true - excused)).flatten(0, 1)
    present = size > 0
    return entropy + ((1 - both / (union + 1e-8)) * present).sum() / present.sum().clamp_min(1)
