"""Training a claims model: segmenters, then their judges and thresholds from out-of-fold predictions."""

import functools
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ml import weights as pretrained
from ml.cache import FeatureCache
from ml.progress import Progress, silent
from ml.segments import backbone, correction, meta, quality, segmenter, sides
from ml.segments.arrays import MIN_PHOTOS, Example, Output, Reading, Segmentation, Truth
from ml.segments.features import SETS, Segments
from ml.segments.model import ClaimsModel, Layer, cut, segmentation

FOLDS = 3


@dataclass(frozen=True)
class Draft:
    """One layer of a photo, by a segmenter that did not train on it."""

    packed_ids: bytes  # Compressed, as every photo's draft waits for the judge.
    shape: tuple[int, ...]
    segments: Segments
    truth: quality.Overlap | None

    @classmethod
    def of(cls, output: Output, truth: Truth | None) -> "Draft":
        ids, segments, _ = cut(output)
        overlap = truth and quality.overlap(ids, segments.classes, truth)
        return cls(zlib.compress(ids.tobytes(), 1), ids.shape, segments, overlap)

    def wrong(self, precision: float = quality.PRECISION) -> meta.Scores:
        """(n,) 1 or 0, or NaN where nobody knows."""
        if self.truth is None:
            return np.full(len(self.segments.classes), np.nan)
        return np.heaviside(precision - self.truth.precision, 1)

    def finish(self, layer: Layer, uncertainty: meta.Scores) -> Segmentation:
        ids = np.frombuffer(bytearray(zlib.decompress(self.packed_ids)), np.uint16).reshape(self.shape)
        return segmentation(layer, ids, self.segments, uncertainty, {})


def fit(
    examples: Sequence[Example],
    *,
    names: Mapping[int, str],
    cache: FeatureCache,
    weights: Path,
    seed: int,
    progress: Progress = silent,
    out_of_fold: Callable[[int, Reading], None] | None = None,
    external: bool = False,
) -> ClaimsModel:
    """Each layer is trained if MIN_PHOTOS have it labelled. `names` are those of the part classes.

    With `external`, or when a photo has one, someone else's output stands in for our part segmenter.
    `out_of_fold` gets each example's reading by heads and trees that never saw its claim. A layer whose
    labels all belong to one claim has no such heads, and is None in that claim's readings.
    """
    external = external or any(example.photo.external for example in examples)
    model = ClaimsModel(backbone.Backbone(cache, weights), {}, external)
    claims = groups(examples)
    truths = {"parts": [e.parts for e in examples], "damage": [e.damage for e in examples]}
    layers, unseen = {}, {}
    for name, labels in truths.items():
        own, folds = None, {}
        if name == "damage" or not external:
            if sum(truth is not None for truth in labels) < MIN_PHOTOS:
                continue
            twins = sides.twins(names) if name == "parts" else {}
            own, folds = _segmenter(model, name, examples, labels, claims, twins, seed, progress)
        drafts = {}
        for index, (example, truth) in enumerate(zip(examples, labels, strict=True)):
            progress(f"Checking {name} on unseen photos", index, len(examples))
            trained_on = len(folds) == 1 and claims[index] in folds
            if trained_on or not (truth or out_of_fold):
                continue
            if output := model.output(own, example.photo, folds.get(claims[index])):
                drafts[index] = Draft.of(output, truth)
        judge, scores = meta.fit(
            [draft.segments for draft in drafts.values()],
            [draft.wrong() for draft in drafts.values()],
            [claims[index] for index in drafts],
            feature_sets=SETS if name == "parts" else [meta.DEFAULT[1]],
            seed=seed,
            progress=progress,
        )
        unseen[name] = dict(zip(drafts, zip(drafts.values(), scores, strict=True), strict=True))
        scored = [(draft.segments, each, draft.truth) for draft, each in unseen[name].values() if draft.truth]
        layers[name] = Layer(own, judge, correction.thresholds(scored))
    for index, example in enumerate(examples if out_of_fold else ()):
        progress("Reading photos out of fold", index, len(examples))
        found = {
            name: photos[index][0].finish(layers[name], photos[index][1])
            for name, photos in unseen.items()
            if index in photos
        }
        if out_of_fold:
            embedding = model.backbone.embedding(example.photo)
            out_of_fold(index, Reading(found.get("parts"), found.get("damage"), embedding))
    return replace(model, layers=layers)


def groups(examples: Sequence[Example]) -> list[int]:
    """A number for each example, shared within a claim and between claims that have a photo in common."""
    joined = DisjointSet(range(len(examples)))
    first: dict[tuple[str, str], int] = {}
    for index, example in enumerate(examples):
        for bond in (("claim", example.claim), ("photo", example.photo.key)):
            joined.merge(first.setdefault(bond, index), index)
    return [joined[index] for index in range(len(examples))]


def _segmenter(
    model: ClaimsModel,
    name: str,
    examples: Sequence[Example],
    truths: Sequence[Truth | None],
    claims: Sequence[int],
    twins: Mapping[int, int] | None,
    seed: int,
    progress: Progress,
) -> tuple[segmenter.Segmenter, dict[int, int]]:
    """The segmenter, and the fold of each claim that it trained on."""
    labelled = [(example.photo, truth) for example, truth in zip(examples, truths, strict=True) if truth]
    owners = [claim for claim, truth in zip(claims, truths, strict=True) if truth]
    pretrained.fetch(backbone.NAME, model.backbone.folder, progress)
    for done, (photo, _) in enumerate(labelled):
        progress("Looking at photos", done, len(labelled))
        once = replace(photo, load=functools.cache(photo.load))
        model.backbone.views(once)
        model.backbone.size(once)
    folds, sizes = {}, [0] * FOLDS
    for claim, size in Counter(np.random.default_rng(seed).permutation(owners).tolist()).most_common():
        folds[claim] = sizes.index(min(sizes))
        sizes[folds[claim]] += size
    photo_folds = [folds[claim] for claim in owners]
    trained = segmenter.train(
        model.backbone, labelled, photo_folds, twins=twins, layer=name, seed=seed, progress=progress
    )
    return trained, folds
