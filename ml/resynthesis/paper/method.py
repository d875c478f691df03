"""The paper's method as the product uses it: redraw the photo from its mask, and compare the two."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.progress import Progress
from ml.resynthesis.method import TrainingSample, predicted
from ml.resynthesis.paper import dissimilarity, pix2pix, sizes
from ml.resynthesis.paper.inputs import Patches, Squares, square_mask, square_photo
from ml.runtime.device import device, seeded
from ml.segments.arrays import Output, Photo
from ml.segments.backbone import Backbone

# The heads tie on the mean AUROC of the two tasks. This one, which the paper favours, is best on mistakes.
HEAD = "deconvolution"
WEIGHT = 1.0  # λ
# Training holds its photos in memory, so from more than this it takes a sample.
MAX_PHOTOS = 2000


@dataclass(frozen=True)
class Paper:
    size: sizes.Size
    head: str
    generator: pix2pix.Generator
    comparer: dissimilarity.Comparer
    unseen: frozenset[int]

    @classmethod
    def fit(
        cls, backbone: Backbone, samples: Sequence[TrainingSample], *, seed: int, progress: Progress
    ) -> Self:
        size = sizes.for_this_machine()
        train_set, unseen = split(samples, seed)
        squares = Squares.of(train_set, size.side, progress)
        with seeded(seed):
            generator, _ = pix2pix.train(squares, size, progress)
        patches = Patches.of(squares.photos, generator.draw(squares.masks), squares.masks, size.patch)
        with seeded(seed):
            comparer = dissimilarity.Comparer.new(HEAD, size)
            dissimilarity.train(comparer, patches, size, WEIGHT, progress)
        return cls(size, HEAD, generator, comparer, unseen)

    def score(
        self, backbone: Backbone, photo: Photo, output: Output, fold: int | None = None
    ) -> NDArray[np.float32]:
        return self.comparer.compare(square_photo(photo, self.size.side), self._drawn(output)).cpu().numpy()

    def resynthesise(self, output: Output) -> NDArray[np.uint8]:
        return self._drawn(output).permute(1, 2, 0).contiguous().cpu().numpy()

    def _drawn(self, output: Output) -> Tensor:
        return self.generator.draw(square_mask(predicted(output), self.size.side)[None])[0]

    def _networks(self) -> nn.Module:
        return nn.ModuleDict({"generator": self.generator, "comparer": self.comparer})

    def save(self, folder: Path) -> None:
        state = {name: each.contiguous() for name, each in self._networks().state_dict().items()}
        save_file(state, folder / "paper.safetensors")
        settings = {
            "size": asdict(self.size),
            "head": self.head,
            "classes": self.generator.classes,
            "unseen": sorted(self.unseen),
        }
        (folder / "paper.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = json.loads((folder / "paper.json").read_text())
        size, head = sizes.Size(**saved["size"]), saved["head"]
        generator = pix2pix.Generator(saved["classes"], size)
        comparer = dissimilarity.Comparer.new(head, size)
        paper = cls(size, head, generator, comparer, frozenset(saved["unseen"]))
        networks = paper._networks().to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        networks.eval().load_state_dict(load_file(folder / "paper.safetensors"))
        return paper


def split(samples: Sequence[TrainingSample], seed: int) -> tuple[list[TrainingSample], frozenset[int]]:
    """The samples to train on, and the fold left out: the smallest, if there are several.

    A GAN redraws its training photos better than new ones, so a threshold set on them would flag too much.
    """
    folds = Counter(sample.fold for sample in samples).most_common()
    unseen = frozenset(fold for fold, _ in folds[1:][-1:])
    train_set = [sample for sample in samples if sample.fold not in unseen]
    chosen = np.random.default_rng(seed).permutation(len(train_set))[:MAX_PHOTOS]
    return [train_set[i] for i in chosen], unseen
