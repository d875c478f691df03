"""The paper's recipe behind the learner interface.

The network has seen the renderings that it was trained on, so it rarely disputes their labels.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from ml.cache import FeatureCache
from ml.progress import Progress, silent
from ml.renderings import evidential, pixels, scoring
from ml.renderings.learner import Rendering, Scores, require_both_classes
from ml.renderings.paper import network

SIZE = (network.SIZE, network.SIZE)
# A rendering is unfamiliar when it is this much further from the labelled ones than nearly all of them are.
UNFAMILIAR = 1.5


@dataclass(frozen=True)
class PaperModel:
    cache: FeatureCache
    state: dict[str, Tensor]  # The network's, in float16.
    labelled: pixels.References
    defective: list[bool]
    threshold: float = 0.5

    def score(self, renderings: Sequence[Rendering], progress: Progress = silent) -> Scores:
        resnet = network.restore(self.state)
        known = self.labelled
        ok = [index for index, label in enumerate(self.defective) if not label]
        references = pixels.References([known.keys[index] for index in ok], known.thumbnails[ok])
        usual = known.distances(known.keys, known.thumbnails).amin(dim=1).quantile(0.99)

        @torch.no_grad()
        def score_chunk(chunk: Sequence[Rendering], report: Progress) -> Scores:
            images = pixels.read(self.cache, chunk, SIZE, report)
            keys, thumbnails = [rendering.key for rendering in chunk], pixels.thumbnails(images)
            features = resnet.forward_features(network.inputs(images))
            alpha = network.dirichlet(resnet.forward_head(features)).cpu()
            # The classifier applied at each position is the class activation map.
            heat = resnet.fc(features.permute(0, 2, 3, 1)).softmax(dim=3)[..., 1].cpu()
            direction = functional.adaptive_avg_pool1d(features.mean(dim=(2, 3)), 48).cpu()
            direction = functional.normalize(direction - direction.mean(dim=1, keepdim=True))
            signature = torch.cat([functional.normalize(heat.flatten(1) + 1e-6), direction], dim=1)
            return Scores(
                p_defective=evidential.p_defective(alpha).numpy(),
                margin=evidential.margin(alpha).numpy(),
                uncertainty=(1 - evidential.margin(alpha) / 2).numpy(),
                signature=functional.normalize(signature).half().numpy(),
                heat=(heat * 255).byte().numpy(),
                box=scoring.boxes(heat.numpy()),
                nearest_ok=references.nearest(keys, thumbnails),
                unfamiliar=(known.distances(keys, thumbnails).amin(dim=1) > UNFAMILIAR * usual).numpy(),
            )

        return scoring.in_chunks(score_chunk, renderings, 16, progress)

    def save(self, folder: Path) -> None:
        save_file(self.state, folder / "network.safetensors")
        save_file({"thumbnails": self.labelled.thumbnails}, folder / "labelled.safetensors")
        labels = {"keys": list(self.labelled.keys), "defective": self.defective}
        (folder / "labelled.json").write_text(json.dumps(labels))


@dataclass(frozen=True)
class PaperLearner:
    cache: FeatureCache

    def first_order(
        self, pool: Sequence[Rendering], *, seed: int, progress: Progress = silent
    ) -> NDArray[np.intp]:
        return np.random.default_rng(seed).permutation(len(pool))

    def fit(
        self,
        pool: Sequence[Rendering],
        defective: Mapping[int, bool],
        *,
        seed: int,
        progress: Progress = silent,
    ) -> PaperModel:
        require_both_classes(defective)
        labelled = [pool[index] for index in sorted(defective)]
        labels = [bool(defective[index]) for index in sorted(defective)]
        images = pixels.read(self.cache, labelled, SIZE, progress)
        trained = network.train(images, torch.tensor(labels).long(), seed=seed, progress=progress)
        state = {name: tensor.half().cpu().contiguous() for name, tensor in trained.state_dict().items()}
        known = pixels.References([each.key for each in labelled], pixels.thumbnails(images))
        return PaperModel(self.cache, state, known, labels)

    def load(self, folder: Path) -> PaperModel:
        labels = json.loads((folder / "labelled.json").read_text())
        thumbnails = load_file(folder / "labelled.safetensors")["thumbnails"]
        known = pixels.References(labels["keys"], thumbnails)
        return PaperModel(self.cache, load_file(folder / "network.safetensors"), known, labels["defective"])
