"""How one head is trained."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml.runtime import threads
from ml.runtime.device import device, fast_precision, seeded
from ml.segments.dataset import Batch, PointDataset
from ml.segments.head import FINE, Head, contrasts

BATCH = 4
POINTS = 1536
# Hiding patches makes a head use their surroundings, which matters most when photos are few.
HIDDEN = 0.25
MOMENTUM = 0.9
# The share of the learning rate at which a head that is already trained goes on.
TUNING_RATE = 0.07


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024), with which a head needs far fewer steps than with Adam alone.

    torch's own takes no convolutions, and computes in bfloat16 even on processors that only emulate it.
    """

    def __init__(self, parameters: Iterable[Tensor], *, lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            direction = orthogonalised(weight.grad.lerp(momentum, MOMENTUM).flatten(1)).reshape(weight.shape)
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=group["lr"])


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    with fast_precision():
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def steps_for(photos: int) -> int:
    return round(27 * photos**0.55)


def steps_for_damage(photos: int) -> int:
    """Fewer steps than for parts: damage varies so much that a head soon overfits."""
    return min(steps_for(photos), 70 + photos // 2)


@threads.single()
def train_head(
    dataset: PointDataset,
    photos: NDArray[Any],
    mirror: Tensor | None,
    steps: int,
    random: np.random.Generator,
    stepped: Callable[[int], None],
    start: Head | None = None,
) -> Head:
    """A new head, or a copy of `start` trained further. A photo that is listed twice is drawn twice as often.

    `mirror` maps each channel to its opposite side. If None, mirrored features are flipped back.
    """
    if start:
        head = copy.deepcopy(start).requires_grad_()
        schedules = _schedules(head, steps, rate=TUNING_RATE, decay=0)
    else:
        with seeded(int(random.integers(1 << 31))):
            head = Head(dataset.unannotated.shape[1]).to(device())
        # Short runs have few photos, so they decay more.
        schedules = _schedules(head, steps, rate=1, decay=min(0.5, 75 / steps))
    order = np.concatenate([random.permutation(photos) for _ in range(steps * BATCH // len(photos) + 1)])
    for step in range(steps):
        stepped(step)
        view = step % 2
        batch = dataset.batch(order[step * BATCH :][:BATCH], view, POINTS, random)
        if view:
            batch = mirrored(batch, mirror)
        batch.patches[torch.from_numpy(random.random(batch.patches.shape[:3]) < HIDDEN)] = 0
        windows = contrasts(batch.thumbnails, batch.points)
        with fast_precision():
            logits, _ = head(batch.patches, batch.points, windows)
        head.zero_grad()
        loss(logits, batch).backward()
        for schedule in schedules:
            schedule.optimizer.step()
            schedule.step()
    return head.eval().requires_grad_(False)


def _schedules(head: Head, steps: int, rate: float, decay: float) -> list[torch.optim.lr_scheduler.LambdaLR]:
    """Muon for the hidden matrices and Adam for the rest."""
    last = head.classify.weight
    hidden = [p for p in head.parameters() if p.ndim > 1 and p.shape[1] >= FINE and p is not last]
    rest = [p for p in head.parameters() if not any(p is matrix for matrix in hidden)]
    return [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min(1, (step + 1) / (0.05 * steps), (1 - step / steps) / 0.7)
        )
        for optimiser in (
            Muon(hidden, lr=0.025 * rate, weight_decay=decay),
            torch.optim.AdamW(rest, lr=0.0125 * rate, weight_decay=decay, fused=True),
        )
    ]


def mirrored(batch: Batch, mirror: Tensor | None) -> Batch:
    if mirror is None:
        return replace(batch, patches=batch.patches.flip(2))
    return replace(
        batch,
        thumbnails=batch.thumbnails.flip(2),
        points=batch.points * batch.points.new_tensor([-1, 1]),
        channels=mirror[batch.channels],
        unannotated=batch.unannotated[:, mirror],
    )


def loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy, plus one minus a soft IoU of each class in the batch. Channel 0 is background."""
    # On background, a class that nobody looked for is as right as background itself.
    if batch.unannotated.any():
        excused = (batch.channels == 0)[..., None] & batch.unannotated[:, None]
        either = excused | (torch.arange(logits.shape[-1], device=logits.device) == 0)
        background = logits.masked_fill(~either, -1e4).logsumexp(dim=-1, keepdim=True)
        logits = torch.cat([background, logits.masked_fill(excused, -1e4)[..., 1:]], dim=-1)
    log_p = logits.flatten(0, 1).log_softmax(dim=1)
    channels, areas = batch.channels.flatten(), batch.areas.flatten()
    nll = functional.nll_loss(log_p, channels, reduction="none")
    entropy = areas.sqrt() @ nll / (areas.sqrt().sum() + 1e-8)
    nothing = torch.zeros_like(log_p[0])
    both, size = (nothing.index_add(0, channels, each) for each in (areas * (-nll).exp(), areas))
    missed = 1 - both / (size + areas @ log_p.exp() - both + 1e-8)
    return entropy + missed[size > 0].sum() / (size > 0).sum().clamp_min(1)
