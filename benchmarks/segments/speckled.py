"""The paper's setting: someone else's segmenter, which scatters specks of wrong classes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from ml.segments import masks
from ml.segments.arrays import Example, Output, Photo
from ml.segments.backbone import BLOCKS, Backbone

PATCHES_A_PHOTO = 200
SIDE = 256


class Probe:
    """Classifies each patch alone, linearly, from the second of the backbone's blocks that are kept."""

    def __init__(self, backbone: Backbone, examples: Sequence[Example]) -> None:
        self.backbone = backbone
        random, rows, labels = np.random.default_rng(0), [], []
        for example in examples:
            assert example.parts
            patches = self._patches(example.photo)
            side = len(patches)
            chosen = random.choice(side**2, PATCHES_A_PHOTO, replace=False)
            rows.append(patches.reshape(side**2, -1)[chosen])
            labels.append(masks.resize(example.parts.load(), (side, side)).ravel()[chosen])
        self.model = LogisticRegression(max_iter=2000).fit(np.vstack(rows), np.concatenate(labels))

    def attached(self, examples: Sequence[Example]) -> list[Example]:
        return [replace(e, photo=replace(e.photo, external=partial(self._output, e.photo))) for e in examples]

    def _patches(self, photo: Photo) -> NDArray[np.float32]:
        return self.backbone.views(photo)[0].chunk(len(BLOCKS), dim=-1)[1].cpu().numpy()

    def _output(self, photo: Photo) -> Output:
        patches = self._patches(photo)
        logits = torch.from_numpy(
            self.model.decision_function(patches.reshape(-1, patches.shape[-1]))
        ).float()
        enlarged = functional.interpolate(logits.T.reshape(1, -1, *patches.shape[:2]), SIDE, mode="bilinear")
        return Output(enlarged[0].softmax(dim=0).numpy(), tuple(self.model.classes_.tolist()))
