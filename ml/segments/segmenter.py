"""The built-in segmenter for one layer: one head for each fold of the claims, averaged on a new photo."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from ml.progress import Progress
from ml.runtime.device import device, fast_precision, precision
from ml.segments import train_loop
from ml.segments.arrays import BACKGROUND, Output, Photo
from ml.segments.backbone import THUMBNAIL, Backbone
from ml.segments.dataset import Labelled, PointDataset, reduction
from ml.segments.head import FEATURES, Head, contrasts, grid

PAIRS = {"left": "right", "lh": "rh", "l": "r"}
OPPOSITE = PAIRS | {right: left for left, right in PAIRS.items()}


@dataclass(frozen=True)
class Segmenter:
    classes: tuple[int, ...]
    mirror: Tensor | None  # Each channel's opposite side. None where flips are not known to be safe.
    reduce: nn.Linear
    heads: nn.ModuleList
    learned: tuple[int, ...]  # The classes of which it has seen an example.

    @torch.no_grad()
    def output(
        self, backbone: Backbone, photo: Photo, size: tuple[int, int], fold: int | None = None
    ) -> Output:
        """At `size` (width, height), by all heads, or by the one that did not train on `fold`."""
        heads = self.heads if fold is None else [self.heads[fold]]
        points = grid(THUMBNAIL).view(1, -1, 2).to(device())
        thumbnail = torch.from_numpy(backbone.thumbnail(photo))[None].to(device())
        view_logits, norms = [], []
        for view, patches in enumerate(backbone.views(photo)):
            if view and self.mirror is None:
                patches = patches.flip(1)
            elif view:
                points, thumbnail = points * points.new_tensor([-1, 1]), thumbnail.flip(2)
            windows = contrasts(thumbnail, points).to(precision())
            with fast_precision():
                reduced = self.reduce(patches)[None]
                answers = [head(reduced, points, windows) for head in heads]
            view_logits.append(torch.cat([logits for logits, _ in answers]).mean(dim=0).T.contiguous())
            norms += [features[0].float().norm(dim=-1) for _, features in answers]
        first, second = view_logits
        if self.mirror is not None:
            second = second[self.mirror]
        disagreement = (first.softmax(dim=0) - second.softmax(dim=0)).abs().sum(dim=0) / 2
        planes = torch.vstack(
            [((first + second) / 2).softmax(dim=0), torch.stack(norms).mean(dim=0), disagreement]
        )
        planes = functional.interpolate(planes.view(1, -1, THUMBNAIL, THUMBNAIL), size[::-1], mode="bilinear")
        enlarged = planes[0].cpu().numpy()
        return Output(enlarged[:-2], self.classes, enlarged[-2], enlarged[-1])

    def save(self, folder: Path, layer: str) -> None:
        state = nn.ModuleDict({"reduce": self.reduce, "heads": self.heads}).state_dict()
        save_file({name: each.contiguous() for name, each in state.items()}, folder / f"{layer}.safetensors")
        mirror = None if self.mirror is None else self.mirror.tolist()
        settings = {
            "classes": self.classes,
            "mirror": mirror,
            "heads": len(self.heads),
            "learned": self.learned,
        }
        (folder / f"{layer}-segmenter.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path, layer: str) -> "Segmenter":
        saved = json.loads((folder / f"{layer}-segmenter.json").read_text())
        state = load_file(folder / f"{layer}.safetensors")
        reduce = nn.Linear(state["reduce.weight"].shape[1], FEATURES)
        heads = nn.ModuleList(Head(len(saved["classes"])) for _ in range(saved["heads"]))
        modules = nn.ModuleDict({"reduce": reduce, "heads": heads})
        modules.load_state_dict(state)
        modules.to(device()).eval()
        mirror = saved["mirror"] and torch.tensor(saved["mirror"], device=device())
        return cls(
            tuple(saved["classes"]), mirror, reduce, heads, tuple(saved.get("learned", saved["classes"]))
        )


def train(
    backbone: Backbone,
    labelled: Labelled,
    folds: Sequence[int],
    *,
    opposites: Mapping[int, int] | None,
    layer: str,
    seed: int,
    progress: Progress,
) -> Segmenter:
    """Head k trains on the photos outside fold k; where there is only one fold, on all of them.

    `opposites` is from `flip_pairs`.
    """
    random = np.random.default_rng(seed)
    annotated = {value for _, truth in labelled for value in truth.classes}
    twins = opposites or {}
    classes = (BACKGROUND, *sorted((annotated | {twins.get(c, c) for c in annotated}) - {BACKGROUND}))
    mirror = None
    if opposites is not None:
        mirror = torch.tensor([classes.index(twins.get(c, c)) for c in classes], device=device())
    reduce = reduction(backbone, labelled, random)
    dataset = PointDataset(backbone, labelled, classes, reduce, random, progress)
    count = max(folds) + 1
    steps = (train_loop.steps_for_damage if layer == "damage" else train_loop.steps_for)(len(labelled))
    heads = nn.ModuleList()

    def stepped(step: int) -> None:
        progress(f"Learning to find {layer}", len(heads) * steps + step, count * steps)

    for fold in range(count):
        photos = np.flatnonzero((np.array(folds) != fold) | (count == 1))
        heads.append(train_loop.train_head(dataset, photos, mirror, steps, random, stepped))
    seen = {classes[channel] for channel in dataset.channels}
    learned = seen | {twins.get(value, value) for value in seen}
    return Segmenter(classes, mirror, reduce, heads, tuple(sorted(learned)))


def flip_pairs(names: Mapping[int, str]) -> dict[int, int] | None:
    """Each left or right class, mapped to its opposite. None if the names do not show that flips are safe.

    That is the case if a class lacks its opposite, or if no name has a side: they may be in another language.
    """
    words = {
        value: tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
        for value, name in names.items()
    }
    values = {name: value for value, name in words.items()}
    found = {}
    for value, name in words.items():
        mirrored = tuple(OPPOSITE.get(word, word) for word in name)
        if mirrored not in values:
            return None
        if mirrored != name:
            found[value] = values[mirrored]
    return found if found and all(found[twin] == value for value, twin in found.items()) else None
