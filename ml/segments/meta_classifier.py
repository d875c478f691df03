"""The meta-classifiers, which tell from a segment's features how likely it is to be wrong."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ml.progress import Progress, tracked
from ml.segments.features import CONTEXT, SETS, Segments

Scores = NDArray[Any]
DEFAULT = ("XGBoost", CONTEXT)
FALLBACK = ("None", "mean log-odds")
ENTROPY = ("None", "mean entropy")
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
    unseen: dict[int, xgboost.Booster] = field(default_factory=dict)  # By the fold that they left out.

    def uncertainty(self, segments: Segments, fold: int | None = None) -> NDArray[np.float32]:
        """(n,) the chance that each segment is wrong; with a `fold`, by trees that did not train on it."""
        logit = self._logit(CONTEXT, segments, fold)
        return expit(self.calibration.logit(logit[:, None])).astype(np.float32)

    def rankings(self, segments: Segments) -> dict[tuple[str, str], Scores]:
        """Every classifier's scores, by its name and its features. Higher is more likely wrong."""
        scores = {("XGBoost", name): self._logit(name, segments) for name in self.trees}
        for name, baseline in self.baselines.items():
            scores["Logistic regression", name] = baseline.logit(segments.table(name, self.classes))
        if not self.trees:
            scores[FALLBACK] = self.uncertainty(segments)
        return scores | {ENTROPY: segments.paper["entropy"]}

    def _logit(self, feature_set: str, segments: Segments, fold: int | None = None) -> Scores:
        start = self.start.logit(_base_features(segments)) * (feature_set == CONTEXT)
        if not self.trees:
            return start
        table = segments.table(feature_set, self.classes)
        trees = self.unseen[fold] if fold in self.unseen else self.trees[feature_set]
        return trees.inplace_predict(table, predict_type="margin", base_margin=start)

    def save(self, folder: Path, layer: str) -> None:
        for name, booster in self.trees.items():
            booster.save_model(_trees_file(folder, layer, name))
        for fold, booster in self.unseen.items():
            booster.save_model(_fold_file(folder, layer, fold))
        names = {"trees": list(self.trees), "unseen": list(self.unseen)}
        settings = json.dumps(vars(self) | names, default=asdict)
        (folder / f"{layer}-judge.json").write_text(settings)

    @classmethod
    def load(cls, folder: Path, layer: str) -> "MetaClassifier":
        saved = json.loads((folder / f"{layer}-judge.json").read_text())
        return cls(
            saved["classes"],
            {name: _loaded(_trees_file(folder, layer, name)) for name in saved["trees"]},
            {name: Logistic(**fields) for name, fields in saved["baselines"].items()},
            Logistic(**saved["start"]),
            Logistic(**saved["calibration"]),
            {fold: _loaded(_fold_file(folder, layer, fold)) for fold in saved.get("unseen", [])},
        )


# Even odds of being wrong at a typical probability of 0.73, since segmenters are overconfident.
UNTRAINED = MetaClassifier([], {}, {}, Logistic([-1, 0], 1), Logistic([1], 0))


def fit(
    photos: Sequence[Segments],
    wrong: Sequence[NDArray[np.float64]],
    folds: Sequence[int],
    *,
    feature_sets: Sequence[str] = SETS,
    seed: int,
    progress: Progress,
) -> MetaClassifier:
    """`wrong` holds, for each segment of each photo, 1, 0, or NaN if it is unlabelled."""
    labels = np.concatenate([[], *wrong])
    groups = np.repeat(folds, [len(each) for each in wrong])
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(labels)))[:MAX_SEGMENTS]
    labels, groups = labels[rows] > 0, groups[rows]
    present = np.unique(groups).tolist()
    splits = [(np.flatnonzero(groups != fold), np.flatnonzero(groups == fold)) for fold in present]
    if not splits or any(np.bincount(labels[train], minlength=2).min() < MIN_SEGMENTS for train, _ in splits):
        return UNTRAINED

    classes = sorted({int(value) for segments in photos for value in segments.classes})
    base_features = np.vstack([_base_features(segments) for segments in photos])[rows]
    start = Logistic.fit(base_features, labels)
    data, baselines = {}, {}
    for name in feature_sets:
        table = np.vstack([segments.table(name, classes) for segments in photos])[rows]
        margin = start.logit(base_features) * (name == CONTEXT)
        data[name] = xgboost.DMatrix(table, labels, base_margin=margin, nthread=1)
        baselines[name] = Logistic.fit(table, labels)
    grid = [FIXED | dict(zip(GRID, each, strict=True)) for each in itertools.product(*GRID.values())]
    settings, rounds = _search(data[CONTEXT], splits, [each | {"seed": seed} for each in grid], progress)
    trees = {}
    for name, each in data.items():
        # The other feature sets serve only as comparisons, so only their number of trees is searched.
        count = rounds if name == CONTEXT else _search(each, splits, [settings], progress)[1]
        trees[name] = xgboost.train(settings, each, count)

    unseen, logits = {}, np.zeros(len(rows))
    for fold, (train, test) in zip(present, splits, strict=True):
        unseen[fold] = xgboost.train(settings, data[CONTEXT].slice(train), rounds)
        logits[test] = unseen[fold].predict(data[CONTEXT].slice(test), output_margin=True)
    return MetaClassifier(classes, trees, baselines, start, Logistic.fit(logits[:, None], labels), unseen)


def _search(
    data: xgboost.DMatrix, splits: Any, grid: Sequence[dict[str, Any]], progress: Progress
) -> tuple[dict[str, Any], int]:
    """The settings in `grid`, and the number of trees, with the least cross-validated log loss."""
    trials = []
    for settings in tracked(grid, "Learning which segments are wrong", progress):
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


def _fold_file(folder: Path, layer: str, fold: int) -> Path:
    return folder / f"{layer}-trees-without-{fold}.json"


def _loaded(file: Path) -> xgboost.Booster:
    return xgboost.Booster({"nthread": 1}, model_file=file)
