"""Training a claims model: segmenters, then meta-classifiers and thresholds on out-of-fold predictions."""

import functools
import logging
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from ml import dinov2
from ml import weights as pretrained
from ml.cache import FeatureCache
from ml.progress import Progress, silent
from ml.resynthesis import detector
from ml.resynthesis.method import TrainingSample
from ml.segments import backbone, correction, meta_classifier, quality, segmenter
from ml.segments.arrays import METHODS, MIN_PHOTOS, Example, Output, Reading, Truth
from ml.segments.features import CONTEXT, SETS, Segments
from ml.segments.model import ClaimsModel, Layer, segmentation, to_segments

FOLDS = 3
# The most out-of-fold readings that get anomaly scores, so that the time does not grow with the project.
MAX_SCORED = 500

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutOfFoldPrediction:
    """One layer of a training photo, predicted out of fold. The meta-classifier is trained on these."""

    claim: int
    packed_ids: bytes  # Compressed, because the predictions of all photos are in memory at once.
    shape: tuple[int, ...]
    segments: Segments
    truth: quality.Overlap | None

    @classmethod
    def of(cls, output: Output, truth: Truth | None, claim: int) -> "OutOfFoldPrediction":
        ids, segments, _ = to_segments(output)
        overlap = quality.overlap(ids, segments.classes, truth) if truth else None
        return cls(claim, zlib.compress(ids.tobytes(), 1), ids.shape, segments, overlap)

    def wrong(self, precision: float) -> NDArray[np.float64]:
        """(n,) 1 where at most `precision` of a segment is right, else 0, or NaN where nobody knows."""
        if self.truth is None:
            return np.full(len(self.segments.classes), np.nan)
        return np.heaviside(precision - self.truth.precision, 1)

    @property
    def ids(self) -> NDArray[np.uint16]:
        return np.frombuffer(bytearray(zlib.decompress(self.packed_ids)), np.uint16).reshape(self.shape)


@dataclass(frozen=True)
class TrainedSegmenter:
    """A layer's segmenter and its out-of-fold predictions."""

    segmenter: segmenter.Segmenter | None
    predictions: dict[int, OutOfFoldPrediction]  # By the example's index.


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
    method: str = METHODS[0],
) -> ClaimsModel:
    """Each layer is trained if MIN_PHOTOS have it labelled. `names` are those of the part classes.

    With `external`, or when a photo has one, someone else's output stands in for our part segmenter.
    `out_of_fold` gets each example's reading by heads and trees that never saw its claim. A layer whose
    labels all belong to one claim has no such heads, and is None in that claim's readings.
    `method` is that of the detector of the unexpected, which is trained if MIN_PHOTOS have parts labelled.
    """
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    external = external or any(example.photo.external for example in examples)
    model = ClaimsModel(backbone.Backbone(cache, weights), {}, external)
    layers, unseen = {}, {}
    for name in ("parts", "damage"):
        if trained := train_segmenter(model, name, examples, names=names, seed=seed, progress=progress):
            layers[name], doubts = fit_layer(name, trained, seed=seed, progress=progress)
            unseen[name] = trained.predictions, dict(zip(trained.predictions, doubts, strict=True))
    model, scored = fit_detector(
        replace(model, layers=layers), examples, method, seed=seed, progress=progress
    )
    if out_of_fold:
        for index, example in enumerate(examples):
            progress("Reading photos out of fold", index, len(examples))
            found = {
                name: segmentation(layers[name], each.ids, each.segments, uncertainties[index], {})
                for name, (predictions, uncertainties) in unseen.items()
                if (each := predictions.get(index))
            }
            embedding = model.backbone.embedding(example.photo, external=external)
            unexpected = None
            if model.detector and "parts" in found and (scores := scored(index)) is not None:
                unexpected = model.detector.unexpected(scores, found["parts"], found.get("damage"))
            out_of_fold(index, Reading(found.get("parts"), found.get("damage"), embedding, unexpected))
    return model


def fit_detector(
    model: ClaimsModel, examples: Sequence[Example], method: str, *, seed: int, progress: Progress
) -> tuple[ClaimsModel, Callable[[int], detector.Scores | None]]:
    """The model with a detector of the unexpected, and the scores of an example by its index.

    Scores are None where the method cannot treat the example's claim as new, and past MAX_SCORED examples.
    `examples` and `seed` are those that the model's part segmenter was trained with.
    """
    claims = groups(examples)
    folds = assign_folds([claim for claim, each in zip(claims, examples, strict=True) if each.parts], seed)

    def output(index: int) -> Output:
        found = model.output(model.layers["parts"].segmenter, examples[index].photo, folds.get(claims[index]))
        assert found
        return found

    samples = {
        index: TrainingSample(
            each.photo, each.parts, each.damage, folds[claims[index]], functools.partial(output, index)
        )
        for index, each in enumerate(examples)
        if each.parts and (each.photo.external or not model.external)
    }
    if len(samples) < MIN_PHOTOS:
        return model, lambda index: None
    try:
        fitted, known = detector.fit(method, model.backbone, samples, seed=seed, progress=progress)
    except pretrained.Unavailable as error:
        # Only someone else's segmenter gets this far without weights, and it needs none for anything else.
        logger.warning("This model will not look for the unexpected. %s", error)
        return model, lambda index: None

    new = [
        index
        for index, claim in enumerate(claims)
        if claim not in folds or folds[claim] in fitted.method.unseen
    ]
    wanted = set(sorted(new, key=lambda index: index not in known)[:MAX_SCORED])

    def scored(index: int) -> detector.Scores | None:
        if index not in wanted:
            return None
        if index in known:
            return known[index]
        return fitted.method.score(
            model.backbone, examples[index].photo, output(index), folds.get(claims[index])
        )

    return replace(model, detector=fitted), scored


def train_segmenter(
    model: ClaimsModel,
    name: str,
    examples: Sequence[Example],
    *,
    names: Mapping[int, str],
    seed: int,
    progress: Progress,
) -> TrainedSegmenter | None:
    """Train a layer's segmenter and predict out of fold. None if it needs training and has too few labels."""
    claims, truths = groups(examples), [getattr(example, name) for example in examples]
    own, folds = None, {}
    if name == "damage" or not model.external:
        labelled = [(example.photo, truth) for example, truth in zip(examples, truths, strict=True) if truth]
        if len(labelled) < MIN_PHOTOS:
            return None
        pretrained.fetch(dinov2.NAME, model.backbone.folder, progress)
        for done, (photo, _) in enumerate(labelled):
            progress("Looking at photos", done, len(labelled))
            model.backbone.precompute(photo.memoised())
        owners = [claim for claim, truth in zip(claims, truths, strict=True) if truth]
        folds = assign_folds(owners, seed)
        own = segmenter.train(
            model.backbone,
            labelled,
            [folds[claim] for claim in owners],
            opposites=segmenter.flip_pairs(names) if name == "parts" else {},
            layer=name,
            seed=seed,
            progress=progress,
        )
    predictions = {}
    for index, (example, claim) in enumerate(zip(examples, claims, strict=True)):
        progress(f"Checking {name} on unseen photos", index, len(examples))
        seen_by_all = folds.keys() == {claim}
        if not seen_by_all and (output := model.output(own, example.photo, folds.get(claim))):
            predictions[index] = OutOfFoldPrediction.of(output, truths[index], claim)
    return TrainedSegmenter(own, predictions)


def fit_layer(
    name: str,
    trained: TrainedSegmenter,
    *,
    seed: int,
    progress: Progress,
    precision: float = quality.PRECISION,
) -> tuple[Layer, list[meta_classifier.Scores]]:
    """Fit the meta-classifier and thresholds. Also returns each prediction's out-of-fold uncertainties."""
    predictions = list(trained.predictions.values())
    meta_model, scores = meta_classifier.fit(
        [prediction.segments for prediction in predictions],
        [prediction.wrong(precision) for prediction in predictions],
        [prediction.claim for prediction in predictions],
        # The other feature sets serve only the evidence, which is about parts.
        feature_sets=SETS if name == "parts" else [CONTEXT],
        seed=seed,
        progress=progress,
    )
    scored = [(d.segments, each, d.truth) for d, each in zip(predictions, scores, strict=True) if d.truth]
    return Layer(trained.segmenter, meta_model, correction.thresholds(scored)), scores


def groups(examples: Sequence[Example]) -> list[int]:
    """A number for each example, shared within a claim and between claims that have a photo in common."""
    joined = DisjointSet(range(len(examples)))
    first: dict[tuple[str, str], int] = {}
    for index, example in enumerate(examples):
        for key in (("claim", example.claim), ("photo", example.photo.key)):
            joined.merge(first.setdefault(key, index), index)
    return [joined[index] for index in range(len(examples))]


def assign_folds(owners: Sequence[int], seed: int) -> dict[int, int]:
    """Each claim's fold, from the claim of each photo. The largest go first, each to the emptiest fold."""
    folds, sizes = {}, [0] * FOLDS
    for claim, size in Counter(np.random.default_rng(seed).permutation(owners).tolist()).most_common():
        folds[claim] = sizes.index(min(sizes))
        sizes[folds[claim]] += size
    return folds
