"""ResNet-18 trained from scratch with the settings of the paper's section 5.2."""

import copy
from collections.abc import Mapping
from typing import Any

import timm
import torch
from sklearn.metrics import fbeta_score
from torch import Tensor, nn

from ml.progress import Progress
from ml.renderings import evidential
from ml.runtime.device import device, fast_precision, seeded
from ml.runtime.placement import placed

SIZE = 128
EPOCHS = 100
PATIENCE = 20
BATCH = 50
LEARNING_RATE = 5e-4
# The paper validates on 400 labels beside 2,000 for training.
VALIDATION_SHARE = 1 / 6


def build(seed: int) -> nn.Module:
    with seeded(seed):
        network = timm.create_model("resnet18", num_classes=2)
    return network.to(device()).to(memory_format=torch.channels_last).eval()


def restore(state: Mapping[str, Tensor]) -> Any:
    """A trained network, for scoring. That takes float32, since the queue is ordered by small margins."""
    network = build(seed=0)
    network.load_state_dict(state)
    return placed(network, dtype=torch.float32)


def inputs(pixels: Tensor) -> Tensor:
    """(n, SIZE, SIZE, 3) bytes as the network takes them."""
    return pixels.to(device()).permute(0, 3, 1, 2) / 127.5 - 1


def dirichlet(outputs: Tensor) -> Tensor:
    """The form in DEAL's own code, which keeps alpha between 0 and 2."""
    return 1 + nn.functional.softsign(outputs.float())


def train(pixels: Tensor, target: Tensor, *, seed: int, progress: Progress) -> nn.Module:
    """The network of the epoch with the best validation F2. Validation labels come out of those given."""
    generator = torch.Generator().manual_seed(seed)
    training, validation = _split(target, generator)
    network = build(seed)
    optimiser = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE, fused=True)
    best, best_f2, best_epoch = network, -1.0, 0
    for epoch in range(EPOCHS):
        network.train()
        for batch in training[torch.randperm(len(training), generator=generator)].split(BATCH):
            progress("Training the network", epoch, EPOCHS)
            with fast_precision():
                outputs = network(inputs(pixels[batch]))
            optimiser.zero_grad()
            evidential.loss(dirichlet(outputs), target[batch].to(device()), epoch).mean().backward()
            optimiser.step()
        network.eval()
        predicted = []
        for batch in validation.split(BATCH):
            progress("Training the network", epoch, EPOCHS)
            with torch.no_grad(), fast_precision():
                predicted += network(inputs(pixels[batch])).argmax(dim=1).tolist()
        f2 = fbeta_score(target[validation].tolist(), predicted, beta=2, zero_division=0)
        if f2 > best_f2:
            best, best_f2, best_epoch = copy.deepcopy(network), f2, epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    return best


def _split(target: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Training and validation indices, with both classes in each."""
    training, validation = [], []
    for label in (0, 1):
        members = (target == label).nonzero()[:, 0]
        members = members[torch.randperm(len(members), generator=generator)]
        held = max(1, round(len(members) * VALIDATION_SHARE))
        validation.append(members[:held])
        training.append(members[held:])
    return torch.cat(training), torch.cat(validation)
