"""The meta-classifiers, which tell from a segment's features how likely it is to be wrong."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from ml.progress import Progress
from ml.segments.features import CONTEXT, SETS, Segments

Scores = NDArray[Any]
DEFAULT = ("XGBoost", CONTEXT)
FALLBACK = ("None", "mean log-odds")
ENTROPY = ("None", "mean entropy")
FOLDS = 5
GRID = {"max_depth": (2, 4), "min_child_weight": (2, 8)}
FIXED = {
    "objective": "binary:logistic",
    "eta": 0.06,
    "subsample": 0.7,
    "colsample_bynode": 0.3,
    "max_bin": 64,
    "nthread": 1,
}
MAX_TREES = 300
# Of right segments and of wrong ones, in every fold's training set.
MIN_SEGMENTS = 15
MAX_SEGMENTS = 20_000


@dataclass(frozen=True)
class Logistic:
    weights: list[float]
    bias: float

    @classmethod
    def fit(cls, table: NDArray[Any], wrong: NDArray[np.bool_]) -> "Logistic":
        scaler = StandardScaler().fit(table)
        model = LogisticRegression(C=1 / table.shape[1], max_iter=500).fit(scaler.transform(table), wrong)
        weights = model.coef_[0] / scaler.scale_
        return cls(weights.tolist(), float(model.intercept_[0] - weights @ scaler.mean_))

    def logit(self, table: NDArray[Any]) -> Scores:
        return table @ self.weights + self.bias


@dataclass(frozen=True)
class MetaClassifier:
    """XGBoost on top of the logistic model `start`, which keeps scores from tying when data is scarce."""

    classes: list[int]
    trees: dict[str, xgboost.Booster]  # By feature set. Empty where there were too few segments.
    baselines: dict[str, Logistic]
    start: Logistic  # Of `_base_features`.
    calibration: Logistic

    def uncertainty(self, segments: Segments) -> NDArray[np.float32]:
        """(n,) the chance that each segment is wrong."""
        logit = self._logit(CONTEXT, segments)
        return expit(self.calibration.logit(logit[:, None])).astype(np.float32)

    def rankings(self, segments: Segments) -> dict[tuple[str, str], Scores]:
        """Every classifier's scores, by its name and its features. Higher is more likely wrong."""
        scores = {("XGBoost", name): self._logit(name, segments) for name in self.trees}
        for name, baseline in self.baselines.items():
            scores["Logistic regression", name] = baseline.logit(segments.table(name, self.classes))
        if not self.trees:
            scores[FALLBACK] = self.uncertainty(segments)
        return scores | {ENTROPY: segments.paper["entropy"]}

    def _logit(self, feature_set: str, segments: Segments) -> Scores:
        start = self.start.logit(_base_features(segments)) * (feature_set == CONTEXT)
        if not self.trees:
            return start
        table = segments.table(feature_set, self.classes)
        return self.trees[feature_set].inplace_predict(table, predict_type="margin", base_margin=start)

    def save(self, folder: Path, layer: str) -> None:
        for name, booster in self.trees.items():
            booster.save_model(_trees_file(folder, layer, name))
        settings = json.dumps(vars(self) | {"trees": list(self.trees)}, default=asdict)
        (folder / f"{layer}-judge.json").write_text(settings)

    @classmethod
    def load(cls, folder: Path, layer: str) -> "MetaClassifier":
        saved = json.loads((folder / f"{layer}-judge.json").read_text())
        files = {name: _trees_file(folder, layer, name) for name in saved["trees"]}
        return cls(
            saved["classes"],
            {name: xgboost.Booster({"nthread": 1}, model_file=file) for name, file in files.items()},
            {name: Logistic(**fields) for name, fields in saved["baselines"].items()},
            Logistic(**saved["start"]),
            Logistic(**saved["calibration"]),
        )


# Even odds of being wrong at a typical probability of 0.73, since segmenters are overconfident.
UNTRAINED = MetaClassifier([], {}, {}, Logistic([-1, 0], 1), Logistic([1], 0))


def fit(
    photos: Sequence[Segments],
    wrong: Sequence[NDArray[np.float64]],
    claims: Sequence[int],
    *,
    feature_sets: Sequence[str] = SETS,
    seed: int,
    progress: Progress,
) -> tuple[MetaClassifier, list[Scores]]:
    """The meta-classifier, and each photo's uncertainties from trees that did not train on its claim.

    `wrong` holds, for each segment of each photo, 1, 0, or NaN if it is unlabelled.
    """
    labels = np.concatenate([[], *wrong])
    groups = np.repeat(claims, [len(each) for each in wrong])
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(labels)))[:MAX_SEGMENTS]
    labels, groups = labels[rows] > 0, groups[rows]
    count = min(FOLDS, len(set(groups)))
    splits = list(GroupKFold(count).split(rows, groups=groups)) if count > 1 else []
    if not splits or any(np.bincount(labels[train], minlength=2).min() < MIN_SEGMENTS for train, _ in splits):
        return UNTRAINED, [UNTRAINED.uncertainty(segments) for segments in photos]

    classes = sorted({int(value) for segments in photos for value in segments.classes})
    base_features = np.vstack([_base_features(segments) for segments in photos])[rows]
    start = Logistic.fit(base_features, labels)
    data, baselines = {}, {}
    for name in feature_sets:
        table = np.vstack([segments.table(name, classes) for segments in photos])[rows]
        margin = start.logit(base_features) * (name == CONTEXT)
        data[name] = xgboost.DMatrix(table, labels, base_margin=margin, nthread=1)
        baselines[name] = Logistic.fit(table, labels)
    searches = {name: _search(each, splits, seed, progress) for name, each in data.items()}
    trees = {name: xgboost.train(settings, data[name], n) for name, (settings, n) in searches.items()}

    unseen: dict[int, xgboost.Booster] = {}
    logits, (settings, rounds) = np.zeros(len(rows)), searches[CONTEXT]
    for train, test in splits:
        booster = xgboost.train(settings, data[CONTEXT].slice(train), rounds)
        unseen |= dict.fromkeys(groups[test].tolist(), booster)
        logits[test] = booster.predict(data[CONTEXT].slice(test), output_margin=True)
    calibration = Logistic.fit(logits[:, None], labels)
    scores = [
        MetaClassifier(
            classes, {CONTEXT: unseen.get(claim, trees[CONTEXT])}, {}, start, calibration
        ).uncertainty(photo)
        for photo, claim in zip(photos, claims, strict=True)
    ]
    return MetaClassifier(classes, trees, baselines, start, calibration), scores


def _search(data: xgboost.DMatrix, splits: Any, seed: int, progress: Progress) -> tuple[dict[str, Any], int]:
    """The settings in GRID, and the number of trees, with the least cross-validated log loss."""
    grid = list(itertools.product(*GRID.values()))
    trials = []
    for done, values in enumerate(grid):
        progress("Learning which segments are wrong", done, len(grid))
        settings = FIXED | dict(zip(GRID, values, strict=True)) | {"seed": seed}
        history = xgboost.cv(
            settings, data, MAX_TREES, folds=splits, early_stopping_rounds=15, as_pandas=False
        )
        losses = np.asarray(history["test-logloss-mean"])
        trials.append((losses[-1], settings, len(losses)))
    return min(trials, key=lambda trial: trial[0])[1:]


def _base_features(segments: Segments) -> NDArray[Any]:
    return np.column_stack([segments.context["log_odds"], segments.paper["log_size"]])


def _trees_file(folder: Path, layer: str, feature_set: str) -> Path:
    return folder / f"{layer}-trees-{SETS.index(feature_set)}.json"
