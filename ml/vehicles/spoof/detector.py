"""Spoof detection from a photo's features, by rules or with weights learned from a project's verdicts."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from ml.vehicles.spoof import rules, texture
from ml.vehicles.spoof.traces import Traces

FILE = "spoof.json"
TARGET_FPR = 0.02
MIN_EXAMPLES = 10  # Of real photos, of spoofs, and of groups.
FOLDS = 5
L2_PENALTY = 0.02
TEXTURE_STD = 0.3  # Texture features get less spread than the measures, since there are many more of them.
# The weights are learned with balanced classes. Subtracting this log-odds makes the prior one in four.
PRIOR_SHIFT = 1.1
# A score above this always flags, so that one screenshot approved by mistake cannot switch the check off.
MAX_THRESHOLD = 0.99


@dataclass(frozen=True)
class SpoofPrediction:
    score: float
    flagged: bool
    kind: str  # "screenshot" or "recapture" when flagged.


@dataclass(frozen=True)
class Detector:
    threshold: float = 0.5
    # One for each of `_features`. They replace only `rules.subtle_recapture`; the other rules always apply.
    weights: tuple[float, ...] = ()

    def predict(self, traces: Traces) -> SpoofPrediction:
        measures = traces.measures()
        subtle = rules.subtle_recapture(measures)
        if self.weights:
            subtle = min(float(_features(traces) @ self.weights) - PRIOR_SHIFT, rules.not_blurred(measures))
        recapture = max(rules.visible_recapture(measures), subtle)
        odds = {"screenshot": rules.screenshot(measures), "recapture": recapture}
        kind = max(odds, key=odds.__getitem__)
        score = float(expit(odds[kind]))
        return SpoofPrediction(score, score > self.threshold, kind if score > self.threshold else "")

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> "Detector":
        saved = json.loads((folder / FILE).read_text())
        return cls(saved["threshold"], tuple(saved["weights"]))


def fit(traces: Sequence[Traces], spoofed: Sequence[bool], groups: Sequence[str], *, seed: int) -> Detector:
    """The rules or learned weights, whichever has the higher cross-validated AUROC, at a 2% FPR."""
    truth = np.array(spoofed, bool)
    if min(truth.sum(), (~truth).sum(), len(set(groups))) < MIN_EXAMPLES:
        return Detector()
    measures = [each.measures() for each in traces]
    features = np.array([_features(each) for each in traces])
    subtle = np.array([max(rules.screenshot(each), rules.visible_recapture(each)) <= 0 for each in measures])

    def learn(rows: NDArray[np.intp]) -> Detector:
        rows = rows[subtle[rows]]
        return Detector(weights=_logistic_regression(features[rows], truth[rows]))

    out_of_fold = np.zeros(len(truth))
    for train, test in GroupKFold(FOLDS, shuffle=True, random_state=seed).split(features, truth, groups):
        detector = learn(train)
        out_of_fold[test] = [detector.predict(traces[row]).score for row in test]
    by_rules = np.array([Detector().predict(each).score for each in traces])
    better = roc_auc_score(truth, out_of_fold) > roc_auc_score(truth, by_rules)
    detector, scores = (learn(np.arange(len(truth))), out_of_fold) if better else (Detector(), by_rules)
    # A few dozen real photos cannot show that a threshold under 0.5 is safe.
    strict = float(np.quantile(scores[~truth], 1 - TARGET_FPR, method="higher"))
    return replace(detector, threshold=min(max(detector.threshold, strict), MAX_THRESHOLD))


def _features(traces: Traces) -> NDArray[np.float64]:
    """A constant, the measures that recapture raises (roughly standardised), and the texture features."""
    measures = traces.measures()
    return np.array(
        [
            1,
            (measures.softness - 0.8) / 0.3,
            (measures.grain - 0.3) / 0.15,
            (measures.edge_grain - 0.25) / 0.15,
            (measures.grid - 0.8) / 0.2,
            max(measures.black - 10, 0) / 30,
            np.clip(rules.no_highlights(measures), -3, 2),
            -measures.flat / 0.15,
            *traces.features[-texture.FEATURES :],
        ]
    )


def _logistic_regression(features: NDArray[np.float64], truth: NDArray[np.bool_]) -> tuple[float, ...]:
    """Balanced logistic regression. Returns no weights if a class is missing.

    No measure's weight may be negative, so being sharper or cleaner than the examples is never suspect.
    """
    if len(set(truth)) < 2:
        return ()
    sign, share = np.where(truth, 1, -1), 0.5 / np.where(truth, truth.sum(), (~truth).sum())

    textures = np.arange(features.shape[1]) >= features.shape[1] - texture.FEATURES
    centre = np.where(textures, features.mean(axis=0), 0)
    scale = np.where(textures, TEXTURE_STD / (features.std(axis=0) + 0.01), 1)
    signed = sign[:, None] * (features - centre) * scale

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins, penalised = signed @ weights, np.append(0, weights[1:])
        value = share @ np.logaddexp(0, -margins) + L2_PENALTY * penalised @ penalised / 2
        return value, L2_PENALTY * penalised - (share * expit(-margins)) @ signed

    bounds = [(None if free else 0, None) for free in (True, *textures[1:])]
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x * scale
    weights[0] -= weights @ centre
    return tuple(weights.tolist())
