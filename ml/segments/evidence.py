"""The paper's metrics for a model, on held-out photos. Nothing here affects the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_curve

from ml.interval import Interval
from ml.progress import Progress, silent
from ml.segments import bootstrap, correction, masks, meta_classifier, quality
from ml.segments.arrays import BACKGROUND, UNKNOWN, Example, Mask, Reading, Truth
from ml.segments.features import Segments
from ml.segments.model import ClaimsModel, Segmented

# Of right segments and of wrong ones, before a ranking of them is reported.
MIN_SEGMENTS = 5
RECALLS = np.linspace(0, 1, 34)
SCORE_BINS = 10
# In the order in which they are shown.
GROUPS = {
    "perspective": ("whole car", "close-up"),
    "exposure": ("dark", "normal", "bright"),
    "resolution": ("under 1 MP", "1 to 4 MP", "over 4 MP"),
}


@dataclass(frozen=True)
class PhotoResult:
    claim: str
    segments: Segments
    uncertainty: NDArray[np.float32]
    truth: quality.Overlap
    # From `quality.counts`, at the truth's own size.
    raw: NDArray[np.int64]
    corrected: NDArray[np.int64]
    groups: dict[str, str]

    @property
    def gain(self) -> float:
        """What correction adds to this photo's mIoU."""
        return quality.mean_iou(self.corrected) - quality.mean_iou(self.raw)


def evaluate_photo(
    model: ClaimsModel, name: str, example: Example, layers: Mapping[str, Segmented]
) -> PhotoResult | None:
    """`layers` is from `model.segment`. None where the layer has no model, or no known pixel."""
    truth, photo = getattr(example, name), example.photo
    if not truth or name not in layers:
        return None
    layer, true, ids, segments = model.layers[name], truth.load(), layers[name].ids, layers[name].segments
    overlap = quality.overlap(ids, segments.classes, Truth(lambda: true, truth.classes))
    uncertainty = layer.meta_classifier.uncertainty(segments)
    enlarged = masks.resize(ids, true.shape[::-1])
    known = quality.comparable(segments.classes[enlarged], true, truth.classes)
    corrected = correction.correct(segments, uncertainty, layer.thresholds["correction"])
    before, after = (quality.counts(classes[enlarged], known) for classes in (segments.classes, corrected))
    if overlap is None or not before.any():
        return None
    width, height = photo.size or model.backbone.size(photo)
    brightness = cv2.cvtColor(model.backbone.thumbnail(photo), cv2.COLOR_RGB2GRAY).mean()
    levels: dict[str, Any] = {
        "perspective": int(_close_up(np.where(known == UNKNOWN, segments.classes[enlarged], known))),
        "exposure": np.digitize(brightness, [85, 170]),
        "resolution": np.digitize(width * height, [1e6, 4e6]),
    }
    groups = {aspect: GROUPS[aspect][level] for aspect, level in levels.items()}
    return PhotoResult(example.claim, segments, uncertainty, overlap, before, after, groups)


def _close_up(mask: Mask) -> bool:
    """A car that the frame cuts off covers a tenth or more of the photo's edge."""
    edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool((edge != BACKGROUND).mean() >= 0.1)


def evaluate(
    model: ClaimsModel,
    examples: Sequence[Example],
    *,
    progress: Progress = silent,
    read: Callable[[int, Reading], None] | None = None,
) -> dict[str, Any]:
    """Ready for JSON; docs/methods/segments.md describes the keys. An interval is [value, low, high].

    `read` gets each example's reading, which costs less here than on its own.
    """
    parts, damage = [], []
    for index, photo in enumerate(model.batched([example.photo for example in examples])):
        progress("Measuring on held-out photos", index, len(examples))
        layers = model.segment(photo)
        parts.append(evaluate_photo(model, "parts", examples[index], layers))
        damage.append(evaluate_photo(model, "damage", examples[index], layers))
        if read:
            read(index, model.reading(photo, layers))
    return summarise(model, [result for result in parts if result], [result for result in damage if result])


def summarise(
    model: ClaimsModel, parts: Sequence[PhotoResult], damage: Sequence[PhotoResult]
) -> dict[str, Any]:
    claims = [result.claim for result in parts]
    gains = [result.gain for result in parts]
    gain = bootstrap.mean(gains, claims)
    wrong_classes = {
        "raw": bootstrap.mean([_wrong_classes(result.raw) for result in parts], claims),
        "corrected": bootstrap.mean([_wrong_classes(result.corrected) for result in parts], claims),
    }
    ious = quality.class_iou(np.sum([result.raw for result in parts], axis=0)) if parts else np.empty(0)
    chosen = [counted(result) for result in parts]
    worse_share = float(np.mean(np.less(gains, -correction.MAX_MIOU_DROP))) if gain else None
    return {
        "photos": len(parts),
        "damage_photos": len(damage),
        "segments": sum(int(each.sum()) for each in chosen),
        "miou": _pooled_iou(parts),
        "damage_iou": _pooled_iou(damage, first_class=1),
        "class_iou": {value: float(iou) for value, iou in enumerate(ious) if not np.isnan(iou)},
        "auroc": rankings(model.layers["parts"].meta_classifier, parts, chosen) if parts else [],
        "quality_by_score": _quality_by_score(parts),
        "delta_miou": gain and {"mean": gain, "values": gains, "worse_share": worse_share},
        "wrong_classes": wrong_classes if gain else None,
        "breakdown": [
            {
                "aspect": aspect,
                "group": group,
                "photos": len(members),
                "miou": _pooled_iou(members),
                "delta_miou": bootstrap.mean([t.gain for t in members], [t.claim for t in members]),
            }
            for aspect, groups in GROUPS.items()
            for group in groups
            if (members := [result for result in parts if result.groups[aspect] == group])
        ],
    }


def counted(result: PhotoResult) -> NDArray[np.bool_]:
    """The segments that are ranked. Specks (nearly always wrong) and background would inflate the AUROC."""
    return correction.sizeable(result.segments) & ~np.isnan(result.truth.precision)


def rankings(
    meta_model: meta_classifier.MetaClassifier,
    results: Sequence[PhotoResult],
    chosen: Sequence[NDArray[np.bool_]],
    precision: float = quality.PRECISION,
) -> list[dict[str, Any]]:
    """AUROC and precision-recall curve of each meta-classifier at finding the wrong chosen segments."""
    keep = np.concatenate(chosen)
    wrong = np.concatenate([result.truth.precision for result in results])[keep] <= precision
    if np.bincount(wrong, minlength=2).min() < MIN_SEGMENTS:
        return []
    claims = np.repeat([result.claim for result in results], [each.sum() for each in chosen]).tolist()
    photos = [meta_model.rankings(result.segments) for result in results]
    rows = []
    for classifier, features in photos[0]:
        scores = np.concatenate([photo[classifier, features] for photo in photos])[keep]
        if (area := bootstrap.interval(auroc(wrong, scores), claims)) is None:
            return []
        precisions, recalls, _ = precision_recall_curve(wrong, scores)
        rows.append(
            {
                "classifier": classifier,
                "features": features,
                "auroc": area,
                "ap": float(average_precision_score(wrong, scores)),
                "recall": RECALLS.round(3).tolist(),
                "precision": [float(precisions[:-1][recalls[:-1] >= r].max()) for r in RECALLS],
                "default": (classifier, features) in (meta_classifier.DEFAULT, meta_classifier.FALLBACK),
            }
        )
    return rows


def auroc(wrong: NDArray[np.bool_], scores: NDArray[Any]) -> Callable[[NDArray[Any]], float]:
    """AUROC as a function of bootstrap weights. scikit-learn would sort again for every resample."""
    _, ranks = np.unique(scores, return_inverse=True)

    def area(drawn: NDArray[Any]) -> float:
        bad, good = np.bincount(ranks, drawn * wrong), np.bincount(ranks, drawn * ~wrong)
        pairs = bad.sum() * good.sum()
        return float(bad @ (good.cumsum() - good / 2) / pairs) if pairs else np.nan

    return area


def _pooled_iou(results: Sequence[PhotoResult], first_class: int = 0) -> Interval | None:
    """The mean over classes, with the pixels of all photos pooled."""
    if not results:
        return None
    counts = np.stack([result.raw[:, first_class:] for result in results]).astype(float)
    counts = counts[..., counts.any(axis=(0, 1))]

    def miou(drawn: NDArray[Any]) -> float:
        pooled = np.tensordot(drawn, counts, 1)
        return quality.mean_iou(pooled) if pooled.any() else np.nan

    return bootstrap.interval(miou, [result.claim for result in results])


def _wrong_classes(counts: NDArray[np.int64]) -> int:
    """Parts that are predicted but not in the photo."""
    _, predicted, true = counts[:, 1:]
    return int(((predicted > 0) & (true == 0)).sum())


def _quality_by_score(results: Sequence[PhotoResult]) -> dict[str, list[float]] | None:
    """Mean quality in each tenth of the uncertainty that has segments."""
    rows = [
        np.column_stack([t.uncertainty, t.truth.precision, t.truth.iou, t.truth.iou_adj])[counted(t)]
        for t in results
    ]
    if sum(map(len, rows)) < 2 * MIN_SEGMENTS:
        return None
    table = np.vstack(rows)
    bins = np.minimum(table[:, 0] * SCORE_BINS, SCORE_BINS - 1).astype(int)
    means = np.array([table[bins == each].mean(axis=0) for each in np.unique(bins)])
    return dict(zip(("score", "precision", "iou", "iou_adj"), means.T.tolist(), strict=True))
