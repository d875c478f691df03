"""Training a claims model: segmenters, then meta-classifiers and thresholds on out-of-fold predictions."""

import functools
import logging
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ml import weights as pretrained
from ml.cache import FeatureCache
from ml.progress import Progress, silent, tracked
from ml.resynthesis import detector
from ml.resynthesis.method import TrainingSample
from ml.runtime.loading import release_memory
from ml.segments import backbone, correction, folds, meta_classifier, quality, segmenter, warm_start
from ml.segments.arrays import METHODS, MIN_PHOTOS, Example, Output, Reading, Truth
from ml.segments.features import CONTEXT, SETS, Segments
from ml.segments.model import ClaimsModel, Layer, segmented

SCRATCH_BYTES = 1_500_000_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutOfFoldPrediction:
    """One layer of a training photo, predicted out of fold. The meta-classifier is trained on these."""

    fold: int
    segments: Segments
    truth: quality.Overlap

    @classmethod
    def of(cls, output: Output, truth: Truth, fold: int) -> "OutOfFoldPrediction | None":
        """None where no pixel is known."""
        found = segmented(output)
        overlap = quality.overlap(found.ids, found.segments.classes, truth)
        return cls(fold, found.segments, overlap) if overlap else None

    def wrong(self, precision: float) -> NDArray[np.float64]:
        """(n,) 1 where at most `precision` of a segment is right, else 0, or NaN where nobody knows."""
        return np.heaviside(precision - self.truth.precision, 1)


@dataclass(frozen=True)
class TrainedSegmenter:
    """A layer's segmenter and its out-of-fold predictions."""

    segmenter: segmenter.Segmenter | None
    predictions: list[OutOfFoldPrediction]
    folds: dict[str, int]
    labels: int


def fit(
    examples: Sequence[Example],
    *,
    names: Mapping[int, str],
    cache: FeatureCache,
    weights: Path,
    seed: int,
    progress: Progress = silent,
    out_of_fold: Callable[[int, Reading | None], None] | None = None,
    external: bool = False,
    method: str = METHODS[0],
    start: warm_start.Start | None = None,
) -> ClaimsModel:
    """Each layer is trained if MIN_PHOTOS have it labelled. `names` are those of the part classes.

    With `external`, or when a photo has one, someone else's output stands in for our part segmenter.
    `out_of_fold` gets each example's reading by heads and trees that never saw its claim, or None where the
    one that the caller has from `start` still holds. It is not called where every head has seen the claim.
    `method` is that of the detector of the unexpected, which is trained if MIN_PHOTOS have parts labelled.
    """
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    external = external or any(example.photo.external for example in examples)
    seeing = start.model.backbone.seeing if start else backbone.Views()
    with tempfile.TemporaryDirectory() as folder:
        scratch = FeatureCache(Path(folder), SCRATCH_BYTES)
        model = ClaimsModel(backbone.Backbone(cache, weights, seeing), {}, external, scratch=scratch)
        layers: dict[str, Layer] = {}
        for name in ("parts", "damage"):
            if start and name in start.layers:
                layers[name] = warm_start.go_on(start, name, examples, seed=seed, progress=progress)
            elif trained := train_segmenter(model, name, examples, names=names, seed=seed, progress=progress):
                layers[name] = fit_layer(name, trained, seed=seed, progress=progress)
                release_memory()
        model = replace(model, layers=layers)
        scores: Mapping[int, NDArray[np.float16]] = {}
        if start and "parts" in start.layers and start.model.detector:
            model = replace(model, detector=start.model.detector)
        else:
            model, scores = fit_detector(model, examples, method, seed=seed, progress=progress)
            release_memory()
        if out_of_fold:
            same = start and start.layers == layers.keys() and start.model.detector is model.detector
            read = start.read if start and same else ()
            _read_out_of_fold(model, examples, read, scores, out_of_fold, progress)
    return replace(model, scratch=None)


def _read_out_of_fold(
    model: ClaimsModel,
    examples: Sequence[Example],
    unchanged: Collection[int],
    scores: Mapping[int, NDArray[np.float16]],
    keep: Callable[[int, Reading | None], None],
    progress: Progress,
) -> None:
    unseen = {name: folds.unseen(examples, layer.folds) for name, layer in model.layers.items()}
    for index in tracked(range(len(examples)), "Reading photos out of fold", progress):
        chosen = {name: fold for name, each in unseen.items() if (fold := each[index]) is not None}
        if index in unchanged:
            keep(index, None)
        elif len(chosen) == len(unseen):
            photo = examples[index].photo.memoised()
            known = scores[index].astype(np.float32) if index in scores else None
            keep(index, model.reading(photo, model.segment(photo, chosen), chosen, known))


def fit_detector(
    model: ClaimsModel, examples: Sequence[Example], method: str, *, seed: int, progress: Progress
) -> tuple[ClaimsModel, dict[int, NDArray[np.float16]]]:
    """The model with a detector of the unexpected, and the scores that set its threshold, by example.

    `examples` are those that the model's part segmenter was trained with.
    """
    if "parts" not in model.layers:
        return model, {}
    layer = model.layers["parts"]
    unseen = [fold or 0 for fold in folds.unseen(examples, layer.folds)]

    def output(index: int) -> Output:
        found = model.output(layer.segmenter, examples[index].photo, unseen[index])
        assert found
        return found

    samples = {
        index: TrainingSample(
            each.photo, each.parts, each.damage, unseen[index], functools.partial(output, index)
        )
        for index, each in enumerate(examples)
        if each.parts and (each.photo.external or not model.external)
    }
    if len(samples) < MIN_PHOTOS:
        return model, {}
    try:
        fitted, scores = detector.fit(method, model.backbone, samples, seed=seed, progress=progress)
    except pretrained.Unavailable as error:
        # Only someone else's segmenter gets this far without weights, and it needs none for anything else.
        logger.warning("This model will not look for the unexpected. %s", error)
        return model, {}
    return replace(model, detector=fitted), scores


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
    labelled = [(example, truth) for example in examples if (truth := getattr(example, name))]
    own, assigned = None, folds.assign(examples, name, seed)
    if name == "damage" or not model.external:
        if len(labelled) < MIN_PHOTOS:
            return None
        model.look_at([example.photo for example, _ in labelled], progress)
        own = segmenter.train(
            model.backbone,
            [(example.photo, truth) for example, truth in labelled],
            [assigned[example.claim] for example, _ in labelled],
            opposites=segmenter.opposites_in(name, names),
            layer=name,
            seed=seed,
            progress=progress,
        )
    predictions = []
    # With one fold, the only head has seen every label.
    unseen = labelled if own is None or len(own.heads) > 1 else []
    for example, truth in tracked(unseen, f"Checking {name} on unseen photos", progress):
        fold = assigned[example.claim]
        if output := model.output(own, example.photo, fold):
            predictions.append(OutOfFoldPrediction.of(output, truth, fold))
    return TrainedSegmenter(own, [each for each in predictions if each], assigned, len(labelled))


def fit_layer(
    name: str,
    trained: TrainedSegmenter,
    *,
    seed: int,
    progress: Progress,
    precision: float = quality.PRECISION,
) -> Layer:
    """Fit the meta-classifier and thresholds."""
    predictions = trained.predictions
    meta_model = meta_classifier.fit(
        [prediction.segments for prediction in predictions],
        [prediction.wrong(precision) for prediction in predictions],
        [prediction.fold for prediction in predictions],
        # The other feature sets serve only the evidence, which is about parts.
        feature_sets=SETS if name == "parts" else [CONTEXT],
        seed=seed,
        progress=progress,
    )
    scored = [(p.segments, meta_model.uncertainty(p.segments, p.fold), p.truth) for p in predictions]
    return Layer(trained.segmenter, meta_model, correction.thresholds(scored), trained.folds, trained.labels)
