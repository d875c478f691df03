"""A trained claims model: a segmenter and a meta-classifier for parts, and the same for damage."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.cache import FeatureCache
from ml.resynthesis.detector import Detector
from ml.segments import correction, masks
from ml.segments.arrays import Output, Photo, Reading, Segmentation
from ml.segments.backbone import Backbone
from ml.segments.features import Segments, describe
from ml.segments.measures import Maps, heat_maps
from ml.segments.meta_classifier import MetaClassifier
from ml.segments.segmenter import Segmenter

FORMAT = 1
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


@dataclass(frozen=True)
class ClaimsModel:
    backbone: Backbone
    layers: Mapping[str, Layer]  # "parts" and "damage", where there is a model for them.
    external: bool
    detector: Detector | None = None  # Of the unexpected.

    @property
    def thresholds(self) -> dict[str, float]:
        """The uncertainties above which parts are "doubtful", and undergo "correction"."""
        layer = self.layers.get("parts") or self.layers.get("damage")
        return layer.thresholds if layer else correction.thresholds([])

    def read(self, photo: Photo) -> Reading:
        photo = photo.memoised()
        found, outputs, learned = {}, {}, {}
        for name, layer in self.layers.items():
            if output := self.output(layer.segmenter, photo):
                outputs[name] = output
                learned[name] = layer.segmenter.learned if layer.segmenter else output.classes
                ids, segments, maps = to_segments(output)
                uncertainty = layer.meta_classifier.uncertainty(segments)
                found[name] = segmentation(layer, ids, segments, uncertainty, heat_maps(output, maps))
        embedding = self.backbone.embedding(photo, external=self.external)
        unexpected = None
        if self.detector and (output := outputs.get("parts")):
            scores = self.detector.method.score(self.backbone, photo, output)
            unexpected = self.detector.unexpected(scores, found["parts"], found.get("damage"))
            unexpected = replace(unexpected, imagined=self.detector.method.resynthesise(output))
        return Reading(found.get("parts"), found.get("damage"), embedding, unexpected, learned)

    def output(self, segmenter: Segmenter | None, photo: Photo, fold: int | None = None) -> Output | None:
        """At the reading's size. None for a photo that should bring its own output and does not."""
        size = masks.within(self.backbone.size(photo), EXTERNAL_SIDE if self.external else SIDE)
        if segmenter:
            return segmenter.output(self.backbone, photo, size, fold)
        return _resized(photo.external(), size, cv2.INTER_LINEAR) if photo.external else None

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
        }
        (folder / "model.json").write_text(json.dumps(settings))


def load(folder: Path, *, cache: FeatureCache, weights: Path) -> ClaimsModel:
    saved = json.loads((folder / "model.json").read_text())
    if saved["format"] != FORMAT:
        raise ValueError("This model was saved by another release of Walkaround. Retrain to replace it.")
    layers = {
        name: Layer(
            None if saved["external"] and name == "parts" else Segmenter.load(folder, name),
            MetaClassifier.load(folder, name),
            thresholds,
        )
        for name, thresholds in saved["thresholds"].items()
    }
    detector = Detector.load(folder) if saved.get("detector") else None
    return ClaimsModel(Backbone(cache, weights), layers, saved["external"], detector)


def to_segments(output: Output) -> tuple[NDArray[np.uint16], Segments, Maps]:
    """As `describe`, but an output so noisy that its segments outnumber 16 bits is made coarser first."""
    ids, segments, maps = describe(output)
    if len(segments.classes) > MAX_SEGMENTS:
        height, width = ids.shape
        coarse = _resized(output, (width // 2, height // 2), cv2.INTER_AREA)
        ids, segments, maps = describe(_resized(coarse, (width, height), cv2.INTER_NEAREST))
    return ids.astype(np.uint16), segments, maps


def segmentation(
    layer: Layer,
    ids: NDArray[np.uint16],
    segments: Segments,
    uncertainty: NDArray[np.float32],
    measures: Mapping[str, NDArray[np.uint8]],
) -> Segmentation:
    return Segmentation(
        ids=ids,
        classes=segments.classes,
        uncertainty=uncertainty,
        corrected=correction.correct(segments, uncertainty, layer.thresholds["correction"]),
        removed=segments.removed,
        likely=segments.channels[np.argsort(-segments.probabilities, axis=1, kind="stable")[:, :LIKELY]],
        measures=measures,
    )


def _resized(output: Output, size: tuple[int, int], interpolation: int) -> Output:
    def resize(plane: NDArray[Any]) -> NDArray[Any]:
        return cv2.resize(plane, size, interpolation=interpolation)

    extras = (None if each is None else resize(each) for each in (output.feature_norm, output.disagreement))
    return Output(np.stack([resize(plane) for plane in output.probabilities]), output.classes, *extras)
