"""A trained claims model: a segmenter and a meta-classifier for parts, and the same for damage."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml import dinov2
from ml import weights as pretrained
from ml.cache import Arrays, FeatureCache
from ml.progress import Progress, tracked
from ml.resynthesis.detector import Detector, Scores
from ml.runtime.batching import batches
from ml.segments import correction, masks
from ml.segments.arrays import Output, Photo, Reading, Segmentation
from ml.segments.backbone import Backbone, Views
from ml.segments.features import Segments, describe
from ml.segments.measures import Maps, heat_maps
from ml.segments.meta_classifier import MetaClassifier
from ml.segments.segmenter import Segmenter

FORMAT = 2
# Those of a model of format 1, which does not state them.
FIRST_VIEWS = Views(sides=(448, 336), weight=0.5, pooled=False)
# The longer side of a reading. Someone else's segmenter may show finer detail than ours.
SIDE = 384
EXTERNAL_SIDE = 512
LIKELY = 5
MAX_SEGMENTS = 1 << 16


@dataclass(frozen=True)
class Layer:
    segmenter: Segmenter | None  # None where the photos bring someone else's output.
    meta_classifier: MetaClassifier
    thresholds: dict[str, float]
    folds: Mapping[str, int] = field(default_factory=dict)  # Of each claim that these three trained on.
    labels: int = 0  # How many labelled photos that was.
    later_labels: int = 0  # How many it has been given since, in warm starts.


@dataclass(frozen=True)
class Segmented:
    """One layer of one photo, with all that is known of its segments."""

    output: Output
    ids: NDArray[np.uint16]
    segments: Segments
    maps: Maps


@dataclass(frozen=True)
class ClaimsModel:
    backbone: Backbone
    layers: Mapping[str, Layer]  # "parts" and "damage", where there is a model for them.
    external: bool
    detector: Detector | None = None  # Of the unexpected.
    # Keeps what the heads say out of fold, which training asks for several times.
    scratch: FeatureCache | None = None

    @property
    def thresholds(self) -> dict[str, float]:
        """The uncertainties above which parts are "doubtful", and undergo "correction"."""
        layer = self.layers.get("parts") or self.layers.get("damage")
        return layer.thresholds if layer else correction.thresholds([])

    def look_at(self, photos: Sequence[Photo], progress: Progress) -> None:
        """Cache all that training needs of these photos."""
        pretrained.fetch(dinov2.NAME, self.backbone.folder, progress)
        for batch in tracked(list(batches(photos)), "Looking at photos", progress):
            self._precomputed(batch)

    def batched(self, photos: Sequence[Photo]) -> Iterator[Photo]:
        """The same photos, which go through the backbone a batch ahead if our segmenters will need it."""
        ours = any(layer.segmenter for layer in self.layers.values())
        for batch in batches(photos):
            yield from self._precomputed(batch) if ours else (photo.memoised() for photo in batch)

    def _precomputed(self, batch: Sequence[Photo]) -> list[Photo]:
        memoised = [photo.memoised() for photo in batch]
        self.backbone.precompute(memoised)
        for photo in memoised:
            self.backbone.picture(photo, self._size(photo))
        return memoised

    def read(self, photo: Photo) -> Reading:
        photo = photo.memoised()
        return self.reading(photo, self.segment(photo))

    def segment(self, photo: Photo, folds: Mapping[str, int] | None = None) -> dict[str, Segmented]:
        """By layer. With `folds`, each layer's is by the head that did not train on its fold."""
        return {
            name: segmented(output)
            for name, layer in self.layers.items()
            if (output := self.output(layer.segmenter, photo, folds[name] if folds else None))
        }

    def reading(
        self,
        photo: Photo,
        layers: Mapping[str, Segmented],
        folds: Mapping[str, int] | None = None,
        scores: Scores | None = None,
    ) -> Reading:
        """From what `segment` gave for the same `folds`. `scores` are the detector's, if already known."""
        found, learned, folds = {}, {}, folds or {}
        for name, each in layers.items():
            layer = self.layers[name]
            learned[name] = layer.segmenter.learned if layer.segmenter else each.output.classes
            found[name] = _segmentation(layer, each, folds.get(name))
        embedding = self.backbone.embedding(photo, external=self.external)
        unexpected = None
        if self.detector and "parts" in layers:
            output = layers["parts"].output
            if scores is None:
                scores = self.detector.method.score(self.backbone, photo, output, folds.get("parts"))
            unexpected = self.detector.unexpected(scores, found["parts"], found.get("damage"))
            unexpected = replace(unexpected, imagined=self.detector.method.resynthesise(output))
        return Reading(found.get("parts"), found.get("damage"), embedding, unexpected, learned)

    def output(self, segmenter: Segmenter | None, photo: Photo, fold: int | None = None) -> Output | None:
        """At the reading's size. None for a photo that should bring its own output and does not."""
        size = self._size(photo)
        if segmenter is None:
            return _resized(photo.external(), size, cv2.INTER_LINEAR) if photo.external else None

        def compute() -> Arrays:
            return {"planes": segmenter.planes(self.backbone, photo, fold)}

        recipe = f"segmenter {id(segmenter)}, fold {fold}"
        arrays = self.scratch.get_or_set(recipe, photo.key, compute) if self.scratch else compute()
        return segmenter.output(arrays["planes"], size)

    def _size(self, photo: Photo) -> tuple[int, int]:
        return masks.within(self.backbone.size(photo), EXTERNAL_SIDE if self.external else SIDE)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, layer in self.layers.items():
            layer.meta_classifier.save(folder, name)
            if layer.segmenter:
                layer.segmenter.save(folder, name)
        if self.detector:
            self.detector.save(folder)
        thresholds = {name: layer.thresholds for name, layer in self.layers.items()}
        settings = {
            "format": FORMAT,
            "external": self.external,
            "thresholds": thresholds,
            "detector": bool(self.detector),
            "views": asdict(self.backbone.seeing),
            "training": {
                name: {"folds": layer.folds, "labels": layer.labels, "later_labels": layer.later_labels}
                for name, layer in self.layers.items()
            },
        }
        (folder / "model.json").write_text(json.dumps(settings))


def load(folder: Path, *, cache: FeatureCache, weights: Path) -> ClaimsModel:
    saved = json.loads((folder / "model.json").read_text())
    if saved["format"] not in (1, FORMAT):
        raise ValueError("This model was saved by another release of Walkaround. Retrain to replace it.")
    layers = {
        name: Layer(
            None if saved["external"] and name == "parts" else Segmenter.load(folder, name),
            MetaClassifier.load(folder, name),
            thresholds,
            **saved.get("training", {}).get(name, {}),
        )
        for name, thresholds in saved["thresholds"].items()
    }
    detector = Detector.load(folder) if saved.get("detector") else None
    views = FIRST_VIEWS
    if "views" in saved:
        views = Views(**saved["views"] | {"sides": tuple(saved["views"]["sides"])})
    return ClaimsModel(Backbone(cache, weights, views), layers, saved["external"], detector)


def segmented(output: Output) -> Segmented:
    """As `describe`, but an output so noisy that its segments outnumber 16 bits is made coarser first."""
    ids, segments, maps = describe(output)
    if len(segments.classes) > MAX_SEGMENTS:
        height, width = ids.shape
        coarse = _resized(output, (width // 2, height // 2), cv2.INTER_AREA)
        ids, segments, maps = describe(_resized(coarse, (width, height), cv2.INTER_NEAREST))
    return Segmented(output, ids.astype(np.uint16), segments, maps)


def _segmentation(layer: Layer, found: Segmented, fold: int | None) -> Segmentation:
    segments = found.segments
    uncertainty = layer.meta_classifier.uncertainty(segments, fold)
    return Segmentation(
        ids=found.ids,
        classes=segments.classes,
        uncertainty=uncertainty,
        corrected=correction.correct(segments, uncertainty, layer.thresholds["correction"]),
        removed=segments.removed,
        likely=segments.channels[np.argsort(-segments.probabilities, axis=1, kind="stable")[:, :LIKELY]],
        measures=heat_maps(found.maps, found.output.feature_norm),
    )


def _resized(output: Output, size: tuple[int, int], interpolation: int) -> Output:
    def resize(plane: NDArray[Any]) -> NDArray[Any]:
        return cv2.resize(plane, size, interpolation=interpolation)

    extras = (None if each is None else resize(each) for each in (output.feature_norm, output.disagreement))
    return Output(np.stack([resize(plane) for plane in output.probabilities]), output.classes, *extras)
