"""Compares each patch with a Gaussian of the ok patches at the same position."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor

from ml.cache import FeatureCache
from ml.progress import Progress, silent
from ml.renderings import evidential
from ml.renderings.learner import Rendering, Scores

ROWS, COLUMNS, CELL = 21, 28, 4
DIMENSIONS = 3 * CELL * CELL


def _patches(cache: FeatureCache, renderings: Sequence[Rendering], progress: Progress) -> Tensor:
    patches = []
    for done, rendering in enumerate(renderings):
        progress("Reading renderings", done, len(renderings))
        arrays = cache.get("thumbnail", rendering.key)
        if arrays is None:
            size = (COLUMNS * CELL, ROWS * CELL)
            arrays = {"pixels": cv2.resize(rendering.load(), size, interpolation=cv2.INTER_AREA)}
            cache.put("thumbnail", rendering.key, arrays)
        patches.append(torch.tensor(arrays["pixels"]).view(ROWS, CELL, COLUMNS, CELL, 3).transpose(1, 2))
    return torch.stack(patches).reshape(-1, ROWS * COLUMNS, DIMENSIONS).transpose(0, 1) / 255


def _gaussian(patches: Tensor) -> dict[str, Tensor]:
    mean = patches.mean(dim=1, keepdim=True)
    covariance = (patches - mean).mT @ (patches - mean) / patches.shape[1] + 1e-4 * torch.eye(DIMENSIONS)
    return {"mean": mean, "whiten": torch.linalg.inv(torch.linalg.cholesky(covariance)).mT.contiguous()}


def _distance(patches: Tensor, tensors: dict[str, Tensor]) -> Tensor:
    return ((patches - tensors["mean"]) @ tensors["whiten"]).square().mean(dim=2).T


def _summary(distance: Tensor) -> Tensor:
    return distance.topk(16).values[:, [0, 3, 15]].log1p() - 1.5


@dataclass(frozen=True)
class PositionModel:
    cache: FeatureCache
    tensors: dict[str, Tensor]
    ok_keys: list[str]
    threshold: float = 0.35

    def score(self, renderings: Sequence[Rendering], progress: Progress = silent) -> Scores:
        patches = _patches(self.cache, renderings, progress)
        distance = _distance(patches, self.tensors)
        alpha = evidential.dirichlet(_summary(distance) @ self.tensors["weight"] + self.tensors["bias"])
        heat = distance.view(-1, 1, ROWS, COLUMNS)
        signature = torch.nn.functional.adaptive_max_pool2d(heat, (7, 9)).flatten(1) ** 3 + 1e-6
        peak = distance.argmax(dim=1)
        corner = torch.stack([peak % COLUMNS, peak // COLUMNS], dim=1)
        box = torch.cat([corner - 1, corner + 2], dim=1) / torch.tensor([COLUMNS, ROWS] * 2)
        apart = torch.cdist(patches.mean(dim=2).T, self.tensors["ok"]).argsort(dim=1).tolist()
        return Scores(
            p_defective=evidential.p_defective(alpha).numpy(),
            margin=evidential.margin(alpha).numpy(),
            uncertainty=evidential.vacuity(alpha).numpy(),
            signature=torch.nn.functional.normalize(signature).half().numpy(),
            heat=(heat[:, 0] * 20).clamp(max=255).byte().numpy(),
            box=box.clamp(0, 1).numpy(),
            nearest_ok=[
                next((self.ok_keys[i] for i in row if self.ok_keys[i] != rendering.key), "")
                for row, rendering in zip(apart, renderings, strict=True)
            ],
            unfamiliar=(distance.median(dim=1).values > 4).numpy(),
        )

    def save(self, folder: Path) -> None:
        save_file(self.tensors, folder / "model.safetensors")
        (folder / "model.json").write_text(json.dumps({"ok_keys": self.ok_keys}))


@dataclass(frozen=True)
class PositionLearner:
    cache: FeatureCache
    weights: Path

    def first_order(
        self, pool: Sequence[Rendering], *, seed: int, progress: Progress = silent
    ) -> NDArray[np.intp]:
        patches = _patches(self.cache, pool, progress)
        return _distance(patches, _gaussian(patches)).amax(dim=1).argsort(descending=True).numpy()

    def fit(
        self,
        pool: Sequence[Rendering],
        defective: Mapping[int, bool],
        *,
        seed: int,
        progress: Progress = silent,
    ) -> PositionModel:
        patches = _patches(self.cache, pool, progress)
        tensors = _gaussian(patches)
        summary = _summary(_distance(patches[:, list(defective)], tensors))
        target = torch.tensor(list(defective.values())).long()
        weight, bias = torch.zeros(3, 2, requires_grad=True), torch.zeros(2, requires_grad=True)
        optimiser = torch.optim.Adam([weight, bias], lr=0.1)
        for epoch in range(200):
            optimiser.zero_grad()
            evidential.loss(evidential.dirichlet(summary @ weight + bias), target, epoch).mean().backward()
            optimiser.step()
        ok = [index for index, label in defective.items() if not label]
        tensors |= {"weight": weight.detach(), "bias": bias.detach()}
        tensors["ok"] = patches[:, ok].mean(dim=2).T.contiguous()
        return PositionModel(self.cache, tensors, [pool[index].key for index in ok])

    def load(self, folder: Path) -> PositionModel:
        settings = json.loads((folder / "model.json").read_text())
        return PositionModel(self.cache, load_file(folder / "model.safetensors"), **settings)
