"""A k-fold ensemble of small MLPs. Each member leaves out one fold; on a new photo they are averaged."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from ml.progress import Progress
from ml.runtime import threads
from ml.runtime.device import device, fast_precision, seeded

BATCH = 512


@dataclass(frozen=True)
class TabularDataset:
    features: Tensor  # (n, features)
    classes: Tensor  # (n,) 0 for ordinary, and from 1 the ways of being otherwise.
    weights: Tensor  # (n,) how often each is to be drawn, compared with the others.
    folds: Tensor  # (n,)


@dataclass(frozen=True)
class Hyperparameters:
    hidden: int
    steps: int
    rate: float
    decay: float
    dropout: float
    ridge: float  # Added to the variances before whitening, so that faint directions stay faint.


@dataclass(frozen=True)
class Ensemble:
    """Each member is a network with one hidden layer."""

    inner: Tensor  # (members, features, hidden)
    inner_bias: Tensor  # (members, 1, hidden)
    outer: Tensor  # (members, hidden, classes)
    outer_bias: Tensor  # (members, 1, classes)

    def log_odds(self, features: Tensor, fold: int | None) -> Tensor:
        """Log-odds that (..., features) are anomalous: by all members, or the one that left out `fold`."""
        # A fold past the last had no rows, so any member will do.
        members = slice(None) if fold is None else slice(fold % len(self.inner), fold % len(self.inner) + 1)
        # With rows last, the few classes do not leave the processor's vectors mostly empty.
        hidden = (self.inner[members].mT @ features.flatten(0, -2).T).add_(self.inner_bias[members].mT)
        logits = self.outer[members].mT @ functional.silu(hidden, inplace=True) + self.outer_bias[members].mT
        return (logits[:, 1:].logsumexp(dim=1) - logits[:, 0]).mean(dim=0).view(features.shape[:-1])

    @classmethod
    def fit(
        cls,
        rows: TabularDataset,
        params: Hyperparameters,
        random: np.random.Generator,
        stage: str,
        progress: Progress,
    ) -> Self:
        """Member k trains on the rows outside fold k, or on all where there are no others."""
        ordinary = rows.features[_draw(rows.weights * (rows.classes == 0), 32 * BATCH, random)].float()
        mean = ordinary.mean(dim=0)
        variances, axes = torch.linalg.eigh(ordinary.T.cov())
        whiten = axes * (variances + params.ridge).rsqrt()
        white = torch.empty_like(rows.features, dtype=torch.half)
        with fast_precision():
            for chunk, target in zip(rows.features.split(8 * BATCH), white.split(8 * BATCH), strict=True):
                target.copy_((chunk - mean) @ whiten)
        trained, members = [], int(rows.folds.max()) + 1
        for member in range(members):
            progress(stage, member, members)
            others = rows.weights * (rows.folds != member)
            order = _draw(others if others.any() else rows.weights, params.steps * BATCH, random)
            first, second = _train(white, rows.classes, order, params, int(random.integers(1 << 31)))
            # Whitening becomes part of the first layer, so that it costs a new photo nothing.
            inner = whiten @ first.weight.T
            trained.append((inner, (first.bias - mean @ inner)[None], second.weight.T, second.bias[None]))
        return cls(*(torch.stack(each) for each in zip(*trained, strict=True)))

    def save(self, file: Path) -> None:
        save_file({name: each.contiguous() for name, each in vars(self).items()}, file)

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls(**{name: each.to(device()) for name, each in load_file(file).items()})


def _draw(weights: Tensor, count: int, random: np.random.Generator) -> Tensor:
    """Sample row indices in proportion to `weights`, or uniformly if all are zero."""
    chances = weights.double().cpu().numpy() + 1e-30
    return torch.from_numpy(random.choice(len(chances), count, p=chances / chances.sum())).to(device())


@threads.single()
def _train(
    features: Tensor, classes: Tensor, order: Tensor, params: Hyperparameters, seed: int
) -> tuple[nn.Linear, ...]:
    with seeded(seed):
        first = nn.Linear(features.shape[1], params.hidden)
        second = nn.Linear(params.hidden, max(2, int(classes.max()) + 1))
        network = nn.Sequential(first, nn.SiLU(), second).to(device())
        # Drawing a new dropout mask for each batch would take longer than all the rest.
        kept = functional.dropout(torch.ones(2 * BATCH, features.shape[1]), params.dropout).to(device())
        optimiser = torch.optim.AdamW(
            network.parameters(), params.rate, weight_decay=params.decay, fused=True
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, params.steps)
        for step, batch in enumerate(order.split(BATCH)):
            optimiser.zero_grad()
            inputs = features.index_select(0, batch) * kept[step % BATCH :][:BATCH]
            functional.cross_entropy(network(inputs), classes[batch]).backward()
            optimiser.step()
            schedule.step()
    return first.requires_grad_(False), second.requires_grad_(False)
