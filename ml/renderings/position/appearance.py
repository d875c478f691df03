"""A fallback classifier on pooled ResNet-18 features, for views that have no fixed camera position.

It is far weaker than comparing tile with tile, so only those views use it and download its weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ml import imagenet, weights
from ml.cache import Arrays, FeatureCache
from ml.progress import Progress, tracked
from ml.renderings import pixels
from ml.renderings.learner import Rendering
from ml.renderings.position import registration
from ml.runtime import loading
from ml.runtime.placement import placed, to_network

RECIPE = f"{weights.CATALOGUE['resnet18'].repo} at {registration.SIZE}, mean and maximum of each stage"
RIDGE = 0.1


@dataclass(frozen=True)
class Backbone:
    cache: FeatureCache
    folder: Path

    def describe(self, renderings: Sequence[Rendering], progress: Progress) -> Tensor:
        """(n, d) float16: the mean and the maximum of each channel in each of the network's stages."""
        descriptions = []
        for rendering in tracked(renderings, "Describing renderings", progress):
            arrays = self.cache.get_or_set(RECIPE, rendering.key, partial(self._pool, rendering, progress))
            descriptions.append(arrays["description"])
        return torch.from_numpy(np.stack(descriptions))

    def _pool(self, rendering: Rendering, progress: Progress) -> Arrays:
        weights.fetch("resnet18", self.folder, progress)
        image = imagenet.normalise(pixels.read(self.cache, [rendering], registration.SIZE))
        stages = [stage[0].float().flatten(1) for stage in _network(self.folder)(to_network(image))]
        pooled = torch.cat([part for stage in stages for part in (stage.mean(dim=1), stage.amax(dim=1))])
        return {"description": pooled.half().cpu().numpy()}


@loading.network
def _network(folder: Path) -> nn.Module:
    return placed(imagenet.timm_model("resnet18", folder, features_only=True, out_indices=(1, 2, 3, 4)))


@dataclass(frozen=True)
class Appearance:
    """Kernel ridge regression from descriptions to labels."""

    keys: list[str]
    descriptions: Tensor  # (m, d) float16
    defective: Tensor  # (m,)

    def predict(self, keys: Sequence[str], descriptions: Tensor) -> Tensor:
        """(n,) about -1 for ok and 1 for defective. A labelled rendering gets its leave-one-out value."""
        coefficients, left_out = self._solution
        fresh = self._kernel(descriptions) @ coefficients
        own = dict(zip(self.keys, left_out.tolist(), strict=True))
        return torch.tensor([own.get(key, value) for key, value in zip(keys, fresh.tolist(), strict=True)])

    @cached_property
    def _solution(self) -> tuple[Tensor, Tensor]:
        inverse = torch.linalg.inv(self._kernel(self.descriptions) + RIDGE * torch.eye(len(self.keys)))
        target = 2 * self.defective.double() - 1
        coefficients = inverse @ target
        return coefficients, target - coefficients / inverse.diagonal()

    def _kernel(self, descriptions: Tensor) -> Tensor:
        known = self.descriptions.double()
        spread = known.std(dim=0, correction=0) + 1e-2
        distance = torch.cdist(descriptions / spread, known / spread).square() / known.shape[1]
        return (-distance / 4).exp()
