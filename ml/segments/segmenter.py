"""The built-in segmenter for one layer: one head for each fold of the claims, averaged on a new photo."""

import functools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.progress import Progress
from ml.runtime import threads
from ml.runtime.device import device, fast_precision, precision
from ml.segments import train_loop
from ml.segments.arrays import BACKGROUND, Output, Photo
from ml.segments.backbone import Backbone
from ml.segments.dataset import Labelled, PointDataset, reduction
from ml.segments.head import FEATURES, Head, all_contrasts

PAIRS = {"left": "right", "lh": "rh", "l": "r"}
OPPOSITE = PAIRS | {right: left for left, right in PAIRS.items()}
# Tuning takes this many steps for each new photo, and mixes in this many earlier photos so as not to forget.
TUNING_STEPS = 3
REPLAYED = 6


@dataclass(frozen=True)
class Segmenter:
    classes: tuple[int, ...]
    mirror: Tensor | None  # Each channel's opposite side. None where flips are not known to be safe.
    reduce: nn.Linear
    heads: nn.ModuleList  # One for each fold, which it never trained on.
    learned: tuple[int, ...]  # The classes of which it has seen an example.
    # Copies of the heads that have gone on to learn later labels, of any fold. They read the new photos.
    tuned: nn.ModuleList

    @torch.no_grad()
    @threads.single()
    def planes(self, backbone: Backbone, photo: Photo, fold: int | None = None) -> NDArray[np.float32]:
        """What `output` enlarges: by all heads, or by the one that did not train on `fold`.

        (classes + 2, THUMBNAIL, THUMBNAIL): the probabilities, the features' norm and the disagreement.
        """
        heads: Any = (self.tuned or self.heads) if fold is None else [self.heads[fold]]
        thumbnail = torch.from_numpy(backbone.thumbnail(photo)).to(device())
        plain, mirrored = backbone.views(photo)
        first, first_norm = self._averaged(heads, plain, thumbnail)
        if self.mirror is None:
            second, second_norm = self._averaged(heads, mirrored.flip(1), thumbnail)
        else:
            second, second_norm = self._averaged(heads, mirrored, thumbnail.flip(1))
            second, second_norm = second[self.mirror].flip(2), second_norm.flip(1)
        disagreement = (first.softmax(dim=0) - second.softmax(dim=0)).abs().sum(dim=0) / 2
        extras = torch.stack([(first_norm + second_norm) / 2, disagreement])
        return torch.cat([second.lerp(first, backbone.seeing.weight).softmax(dim=0), extras]).cpu().numpy()

    def _averaged(self, heads: Sequence[Head], patches: Tensor, thumbnail: Tensor) -> tuple[Tensor, Tensor]:
        """The heads' mean logits (classes, side, side) for one view, and the mean norm of their features."""
        windows = all_contrasts(thumbnail).to(precision())
        with fast_precision():
            reduced = self.reduce(patches)
            answers = [head.everywhere(reduced, windows) for head in heads]
        logits, norms = (
            functools.reduce(torch.add, each) / len(heads) for each in zip(*answers, strict=True)
        )
        return logits.permute(2, 0, 1).contiguous(), norms

    def output(self, planes: NDArray[np.float32], size: tuple[int, int]) -> Output:
        """At `size` (width, height)."""
        enlarged = np.empty((len(planes), *size[::-1]), np.float32)
        for plane, target in zip(planes, enlarged, strict=True):
            cv2.resize(plane, size, target)
        return Output(enlarged[:-2], self.classes, enlarged[-2], enlarged[-1])

    def save(self, folder: Path, layer: str) -> None:
        state = nn.ModuleDict({"reduce": self.reduce, "heads": self.heads, "tuned": self.tuned}).state_dict()
        save_file({name: each.contiguous() for name, each in state.items()}, folder / f"{layer}.safetensors")
        mirror = None if self.mirror is None else self.mirror.tolist()
        settings = {
            "classes": self.classes,
            "mirror": mirror,
            "heads": len(self.heads),
            "tuned": len(self.tuned),
            "learned": self.learned,
        }
        (folder / f"{layer}-segmenter.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path, layer: str) -> "Segmenter":
        saved = json.loads((folder / f"{layer}-segmenter.json").read_text())
        state = load_file(folder / f"{layer}.safetensors")
        reduce = nn.Linear(state["reduce.weight"].shape[1], FEATURES)
        heads, tuned = (
            nn.ModuleList(Head(len(saved["classes"])) for _ in range(saved.get(name, 0)))
            for name in ("heads", "tuned")
        )
        modules = nn.ModuleDict({"reduce": reduce, "heads": heads, "tuned": tuned})
        modules.load_state_dict(state)
        modules.to(device()).eval().requires_grad_(False)
        mirror = saved["mirror"] and torch.tensor(saved["mirror"], device=device())
        learned = tuple(saved.get("learned", saved["classes"]))
        return cls(tuple(saved["classes"]), mirror, reduce, heads, learned, tuned)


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

    `opposites` is from `opposites_in`.
    """
    random = np.random.default_rng(seed)
    twins = opposites or {}
    classes, swapped = channels({value for _, truth in labelled for value in truth.classes}, opposites)
    mirror = None if swapped is None else torch.tensor(swapped, device=device())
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
    return Segmenter(classes, mirror, reduce, heads, tuple(sorted(learned)), nn.ModuleList())


def tune(
    start: Segmenter,
    backbone: Backbone,
    new: Labelled,
    earlier: Labelled,
    *,
    layer: str,
    seed: int,
    progress: Progress,
) -> Segmenter:
    """`start`, having learned the `new` photos too. Its heads for the folds stay as they are."""
    random = np.random.default_rng([seed, len(earlier)])
    replayed = [earlier[index] for index in random.permutation(len(earlier))[: REPLAYED * len(new)]]
    dataset = PointDataset(backbone, [*new, *replayed], start.classes, start.reduce, random, progress)
    # A new photo is drawn three times as often as an earlier one.
    photos = np.concatenate([np.arange(len(new)).repeat(2), np.arange(len(new) + len(replayed))])
    steps, tuned = TUNING_STEPS * len(new), nn.ModuleList()

    def stepped(step: int) -> None:
        progress(f"Learning to find {layer}", len(tuned) * steps + step, len(start.heads) * steps)

    heads: Any = start.tuned or start.heads
    for head in heads:
        tuned.append(train_loop.train_head(dataset, photos, start.mirror, steps, random, stepped, head))
    return replace(start, tuned=tuned)


def channels(
    annotated: set[int], opposites: Mapping[int, int] | None
) -> tuple[tuple[int, ...], list[int] | None]:
    """The class of each channel, and each channel's opposite side where flips are safe."""
    twins = opposites or {}
    classes = (BACKGROUND, *sorted((annotated | {twins.get(c, c) for c in annotated}) - {BACKGROUND}))
    return classes, None if opposites is None else [classes.index(twins.get(c, c)) for c in classes]


def opposites_in(layer: str, names: Mapping[int, str]) -> dict[int, int] | None:
    """`names` are those of the parts. Damage has no sides, so it is always safe to flip."""
    return flip_pairs(names) if layer == "parts" else {}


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
