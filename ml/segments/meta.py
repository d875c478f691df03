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
from ml.segments.features import SETS, Segments

Scores = NDArray[Any]
DEFAULT = ("XGBoost", SETS[-1])
FALLBACK = ("None", "mean margin")
FOLDS = 5
GRID = {"max_depth": (2, 4), "min_child_weight": (1, 8)}
FIXED = {
    "objective": "binary:logistic",
    "eta": 0.08,
    "subsample": 0.7,
    "colsample_bynode": 0.3,
    "max_bin": 64,
    "nthread": 1,
}
MAX_TREES = 300
# Of right segments and of wrong ones, in every fold's training set. With fewer, a plain measure ranks better.
MIN_SEGMENTS = 15
MAX_SEGMENTS = 20_000


@dataclass(frozen=True)
class Logistic:
    weights: list[float]
    bias: float

    @classmethod
    def fit(cls, table: NDArray[Any], wrong: NDArray[np.bool_]) -> "Logistic":
        scaler = StandardScaler().fit(table)
        model = LogisticRegression(C=0.1, max_iter=500).fit(scaler.transform(table), wrong)
        weights = model.coef_[0] / scaler.scale_
        return cls(weights.tolist(), float(model.intercept_[0] - weights @ scaler.mean_))

    def logit(self, table: NDArray[Any]) -> Scores:
        return table @ self.weights + self.bias


@dataclass(frozen=True)
class Judge:
    classes: list[int]
    trees: dict[str, xgboost.Booster]  # By feature set. Empty where there were too few segments.
    baselines: dict[str, Logistic]
    calibration: Logistic | None

    def uncertainty(self, segments: Segments) -> NDArray[np.float32]:
        """(n,) the chance that each segment is wrong."""
        if self.calibration is None:
            return segments.paper["one_minus_margin"].clip(0, 1).astype(np.float32)
        logit = self._trees_logit(DEFAULT[1], segments)
        return expit(self.calibration.logit(logit[:, None])).astype(np.float32)

    def rankings(self, segments: Segments) -> dict[tuple[str, str], Scores]:
        """Every classifier's scores, by its name and its features. Higher is more likely wrong."""
        scores = {("XGBoost", name): self._trees_logit(name, segments) for name in self.trees}
        for name, baseline in self.baselines.items():
            scores["Logistic regression", name] = baseline.logit(segments.table(name, self.classes))
        if not self.trees:
            scores[FALLBACK] = self.uncertainty(segments)
        return scores | {("None", "mean entropy"): segments.paper["entropy"]}

    def _trees_logit(self, feature_set: str, segments: Segments) -> Scores:
        table = segments.table(feature_set, self.classes)
        return self.trees[feature_set].inplace_predict(table, predict_type="margin")

    def save(self, folder: Path, layer: str) -> None:
        for name, booster in self.trees.items():
            booster.save_model(folder / f"{layer}-trees-{SETS.index(name)}.json")
        settings = {
            "classes": self.classes,
            "baselines": {name: asdict(baseline) for name, baseline in self.baselines.items()},
            "calibration": self.calibration and asdict(self.calibration),
        }
        (folder / f"{layer}-judge.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path, layer: str) -> "Judge":
        saved = json.loads((folder / f"{layer}-judge.json").read_text())
        baselines = {name: Logistic(**fields) for name, fields in saved["baselines"].items()}
        trees = {
            name: xgboost.Booster(
                {"nthread": 1}, model_file=folder / f"{layer}-trees-{SETS.index(name)}.json"
            )
            for name in baselines
        }
        return cls(
            saved["classes"], trees, baselines, saved["calibration"] and Logistic(**saved["calibration"])
        )


def fit(
    photos: Sequence[Segments],
    wrong: Sequence[NDArray[np.float64]],
    claims: Sequence[int],
    *,
    feature_sets: Sequence[str] = SETS,
    seed: int,
    progress: Progress,
) -> tuple[Judge, list[Scores]]:
    """The judge, and each photo's uncertainties by trees that did not train on its claim.

    `wrong` holds 1, 0, or NaN where nobody knows, for each segment of each photo.
    """
    fallback = Judge([], {}, {}, None)
    labels = np.concatenate([[], *wrong])
    groups = np.repeat(claims, [len(each) for each in wrong])
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(labels)))[:MAX_SEGMENTS]
    labels, groups = labels[rows] > 0, groups[rows]
    count = min(FOLDS, len(set(groups)))
    splits = list(GroupKFold(count).split(rows, groups=groups)) if count > 1 else []
    if not splits or any(np.bincount(labels[train], minlength=2).min() < MIN_SEGMENTS for train, _ in splits):
        return fallback, [fallback.uncertainty(segments) for segments in photos]

    classes = sorted({int(value) for segments in photos for value in segments.classes})
    tables = {name: np.vstack([p.table(name, classes) for p in photos])[rows] for name in feature_sets}
    table = tables[DEFAULT[1]]
    settings, rounds = _search(xgboost.DMatrix(table, labels, nthread=1), splits, seed, progress)

    def grow(features: NDArray[Any], train: NDArray[Any] | slice) -> xgboost.Booster:
        return xgboost.train(settings, xgboost.DMatrix(features[train], labels[train], nthread=1), rounds)

    trees = {name: grow(features, slice(None)) for name, features in tables.items()}
    unseen, logits = {}, np.zeros(len(rows))
    for train, test in splits:
        booster = grow(table, train)
        unseen |= dict.fromkeys(groups[test].tolist(), booster)
        logits[test] = booster.inplace_predict(table[test], predict_type="margin")
    calibration = Logistic.fit(logits[:, None], labels)
    baselines = {name: Logistic.fit(features, labels) for name, features in tables.items()}
    scores = [
        Judge(classes, {DEFAULT[1]: unseen.get(claim, trees[DEFAULT[1]])}, {}, calibration).uncertainty(photo)
        for photo, claim in zip(photos, claims, strict=True)
    ]
    return Judge(classes, trees, baselines, calibration), scores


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
        losses = history["test-logloss-mean"]
        trials.append((losses[-1], settings, len(losses)))
    return min(trials, key=lambda trial: trial[0])[1:]
