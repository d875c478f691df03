"""A backbone that sees only colours, so that training takes a moment and needs no download."""

from dataclasses import replace

import pytest
import torch
from torch.nn import functional

from ml.cache import FeatureCache
from ml.resynthesis import mistakes, novelty
from ml.runtime.device import device
from ml.segments import backbone, train_loop

PATCH = 28


class Colours:
    def __init__(self):
        mix = torch.randn(len(backbone.BLOCKS), 96, 3, 1, 1, generator=torch.Generator().manual_seed(0))
        self.mix = mix.to(device())

    def forward_intermediates(self, pixels, **_):
        blocks = [
            functional.conv2d(functional.avg_pool2d(pixels.float(), PATCH), mix).sin() for mix in self.mix
        ]
        return [(block, block.mean(dim=(2, 3))[:, None]) for block in blocks]


@pytest.fixture(scope="module")
def where(tmp_path_factory):
    """The keywords `cache` and `weights`."""
    folder = tmp_path_factory.mktemp("segments")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backbone, "network", lambda folder: Colours())
        patch.setattr("ml.weights.fetch", lambda *_: None)
        patch.setattr(train_loop, "POINTS", 256)
        patch.setattr(train_loop, "steps_for", lambda photos: 40)
        patch.setattr(novelty, "CROPS", 6)
        patch.setattr(mistakes, "PIXELS", 3000)
        for module in (mistakes, novelty):
            patch.setattr(module, "HYPERPARAMETERS", replace(module.HYPERPARAMETERS, steps=2))
        yield {"cache": FeatureCache(folder / "cache", 10**9), "weights": folder / "weights"}
