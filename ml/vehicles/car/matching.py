"""Whether two photos show the same car, by appearance alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import nn

from ml.progress import Progress, tracked
from ml.vehicles.car import arcface, encoder, similarities, training
from ml.vehicles.car.features import CarFeatures
from ml.vehicles.car.siglip import WIDTH
from ml.vehicles.car.training import Example

# A false approval is the worst outcome, so this is the highest threshold that 85% of true pairs pass on the
# benchmark's validation half. The most similar pair of different cars there scores 0.870.
THRESHOLD = 0.879
# How much a true pair's cosines fall for each unit of `similarities.change`. Adding it back lets one
# threshold serve pairs from the same viewpoint and from different ones.
SHAPE_ALLOWANCE = 0.15
DETAILS_ALLOWANCE = 0.21
# Colour only counts against a pair, as most cars share theirs with many others. Daylight moves it a little.
SAME_COLOUR = 0.96
COLOUR_COST = 0.45
ENCODER_WEIGHTS = (0.0, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Comparison:
    similarity: float  # 0 to 1, the same either way round.
    too_far: bool  # The angles are too far apart to judge.
    parts: dict[str, float]  # "colour", "shape" and "details", each 0 to 1.


@dataclass(eq=False)
class Matcher:
    """The defaults are the untrained matcher. `fit` sets the fields after `threshold`."""

    weights: Path
    threshold: float = THRESHOLD
    nuisances: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, WIDTH), np.float32))
    top: nn.Module | None = None  # The encoder's fine-tuned layers.
    encoder_weight: float = 0.0
    offset: float = 0.0  # Keeps the hardest validation negatives at their untrained similarity.

    def compare(self, a: CarFeatures, b: CarFeatures) -> Comparison:
        change, colour = similarities.change(a, b), similarities.colour(a, b)
        shape = similarities.shape(a, b, self.nuisances) + SHAPE_ALLOWANCE * change
        details = similarities.details(a, b) + DETAILS_ALLOWANCE * change
        similarity = (shape + details) / 2 + self.offset
        similarity -= COLOUR_COST * max(SAME_COLOUR - colour, 0)
        if self.top is not None:
            first, second = arcface.embed(self.top, encoder.trunks([a.arrays, b.arrays]))
            similarity -= self.encoder_weight * (1 - float(first @ second))
        parts = {"colour": _clamp(colour), "shape": _clamp(shape), "details": _clamp(details)}
        return Comparison(_clamp(similarity), similarities.too_far(a, b), parts)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        numbers = {"threshold": self.threshold, "encoder_weight": self.encoder_weight, "offset": self.offset}
        (folder / "matcher.json").write_text(json.dumps(numbers))
        tensors = {} if self.top is None else self.top.state_dict()
        save_file(tensors | {"nuisances": torch.from_numpy(self.nuisances)}, folder / "matcher.safetensors")

    @classmethod
    def load(cls, folder: Path, weights: Path) -> Self:
        tensors = load_file(folder / "matcher.safetensors")
        numbers = json.loads((folder / "matcher.json").read_text())
        matcher = cls(weights, nuisances=tensors.pop("nuisances").numpy(), **numbers)
        if tensors:
            matcher.top = encoder.top(weights)
            matcher.top.load_state_dict(tensors)
        return matcher


def fit(examples: Sequence[Example], *, weights: Path, seed: int, progress: Progress) -> Matcher:
    """Fit the nuisance directions and the encoder, and keep each only if it helps on the validation cars."""
    untrained = Matcher(weights)
    train_set, held = training.split(examples, seed=seed)
    if not train_set:
        return untrained
    validation = [example for group in held for example in group]
    unseen = [example.load() for example in tracked(validation, "reading cars", progress)]
    pairs, same = training.pairs(unseen, [len(group) for group in held], seed=seed)
    if same.all() or not same.any():
        return untrained
    cars = [example.load() for example in tracked(train_set, "reading cars", progress)]
    top = training.fit_encoder(train_set, cars, weights=weights, seed=seed, progress=progress)
    embeddings = arcface.embed(top, encoder.trunks([car.arrays for car in unseen])).cpu().numpy()
    distances = 1 - (embeddings[pairs[:, 0]] * embeddings[pairs[:, 1]]).sum(axis=1)

    tried: list[tuple[Matcher, NDArray[np.float64]]] = []
    damped = replace(untrained, nuisances=training.nuisances(train_set, cars))
    for matcher in tracked([untrained, damped], "checking on other cars", progress):
        scores = np.array([matcher.compare(unseen[a], unseen[b]).similarity for a, b in pairs])
        for weight in ENCODER_WEIGHTS:
            candidate = replace(matcher, top=top if weight else None, encoder_weight=weight)
            tried.append((candidate, scores - weight * distances))
    # The untrained matcher comes first, so it wins a tie.
    best, scores = max(tried, key=lambda entry: training.separation(entry[1], same))
    return replace(best, offset=training.highest(tried[0][1][~same]) - training.highest(scores[~same]))


def _clamp(value: float) -> float:
    return min(max(value, 0.0), 1.0)
