"""The paper's evidence for a model, from photos that it never saw. Nothing here feeds back into it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_curve

from ml.progress import Progress, silent
from ml.segments import bootstrap, correction, meta_classifier, quality
from ml.segments.arrays import Example
from ml.segments.model import ClaimsModel
from ml.segments.photo_evaluation import GROUPS, Trial, attempt

# Of right segments and of wrong ones, before a ranking of them is reported.
MIN_SEGMENTS = 5
RECALLS = np.linspace(0, 1, 34)
SCORE_BINS = 10


def evaluate(
    model: ClaimsModel, examples: Sequence[Example], *, progress: Progress = silent
) -> dict[str, Any]:
    """Ready for JSON; docs/methods/segments.md describes the keys. An interval is [value, low, high]."""
    parts, damage = [], []
    for done, example in enumerate(examples):
        progress("Measuring on held-out photos", done, len(examples))
        parts.append(attempt(model, "parts", example))
        damage.append(attempt(model, "damage", example))
    return summarise(model, [trial for trial in parts if trial], [trial for trial in damage if trial])


def summarise(model: ClaimsModel, parts: Sequence[Trial], damage: Sequence[Trial]) -> dict[str, Any]:
    claims = [trial.claim for trial in parts]
    gains = [trial.gain for trial in parts]
    gain = bootstrap.mean(gains, claims)
    wrong_classes = {
        "raw": bootstrap.mean([_wrong_classes(trial.raw) for trial in parts], claims),
        "corrected": bootstrap.mean([_wrong_classes(trial.corrected) for trial in parts], claims),
    }
    ious = quality.class_iou(np.sum([trial.raw for trial in parts], axis=0)) if parts else np.empty(0)
    return {
        "photos": len(parts),
        "damage_photos": len(damage),
        "segments": sum(int(counted(trial).sum()) for trial in parts),
        "miou": _pooled_iou(parts),
        "damage_iou": _pooled_iou(damage, first_class=1),
        "class_iou": {value: float(iou) for value, iou in enumerate(ious) if not np.isnan(iou)},
        "auroc": rankings(model.layers["parts"].judge, parts, [counted(t) for t in parts]) if parts else [],
        "quality_by_score": _quality_by_score(parts),
        "delta_miou": gain
        and {"mean": gain, "values": gains, "worse_share": float(np.mean(np.less(gains, -correction.HARM)))},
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
            if (members := [trial for trial in parts if trial.groups[aspect] == group])
        ],
    }


def counted(trial: Trial) -> NDArray[np.bool_]:
    """Specks are nearly always wrong and background nearly always right, so both would flatter a ranking."""
    return correction.sizeable(trial.segments) & ~np.isnan(trial.truth.precision)


def rankings(
    judge: meta_classifier.Judge,
    trials: Sequence[Trial],
    chosen: Sequence[NDArray[np.bool_]],
    precision: float = quality.PRECISION,
) -> list[dict[str, Any]]:
    """How well each of the judge's classifiers finds the wrong ones among the chosen segments."""
    keep = np.concatenate(chosen)
    wrong = np.concatenate([trial.truth.precision for trial in trials])[keep] <= precision
    if np.bincount(wrong, minlength=2).min() < MIN_SEGMENTS:
        return []
    claims = np.repeat([trial.claim for trial in trials], [each.sum() for each in chosen]).tolist()
    photos = [judge.rankings(trial.segments) for trial in trials]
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
    """As a function of how often each segment is drawn. scikit-learn would sort again for every draw."""
    _, ranks = np.unique(scores, return_inverse=True)

    def area(drawn: NDArray[Any]) -> float:
        bad, good = np.bincount(ranks, drawn * wrong), np.bincount(ranks, drawn * ~wrong)
        pairs = bad.sum() * good.sum()
        return float(bad @ (good.cumsum() - good / 2) / pairs) if pairs else np.nan

    return area


def _pooled_iou(trials: Sequence[Trial], first_class: int = 0) -> list[float] | None:
    """The mean over classes, with the pixels of all photos pooled."""
    if not trials:
        return None
    counts = np.stack([trial.raw[:, first_class:] for trial in trials]).astype(float)
    counts = counts[..., counts.any(axis=(0, 1))]

    def miou(drawn: NDArray[Any]) -> float:
        pooled = np.tensordot(drawn, counts, 1)
        return float(np.nanmean(quality.class_iou(pooled))) if pooled.any() else np.nan

    return bootstrap.interval(miou, [trial.claim for trial in trials])


def _wrong_classes(counts: NDArray[np.int64]) -> int:
    """Parts that are predicted but not in the photo."""
    _, predicted, true = counts[:, 1:]
    return int(((predicted > 0) & (true == 0)).sum())


def _quality_by_score(trials: Sequence[Trial]) -> dict[str, list[float]] | None:
    """Mean quality in each tenth of the uncertainty that has segments."""
    rows = [
        np.column_stack([t.uncertainty, t.truth.precision, t.truth.iou, t.truth.iou_adj])[counted(t)]
        for t in trials
    ]
    if sum(map(len, rows)) < 2 * MIN_SEGMENTS:
        return None
    table = np.vstack(rows)
    bins = np.minimum(table[:, 0] * SCORE_BINS, SCORE_BINS - 1).astype(int)
    means = np.array([table[bins == each].mean(axis=0) for each in np.unique(bins)])
    return dict(zip(("score", "precision", "iou", "iou_adj"), means.T.tolist(), strict=True))
