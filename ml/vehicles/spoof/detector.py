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

from ml.vehicles.spoof import cues, texture
from ml.vehicles.spoof.traces import Traces

FILE = "spoof.json"
FALSE_ALARMS = 0.02
MIN_EXAMPLES = 10  # Of real photos, of spoofs, and of groups.
FOLDS = 5
PENALTY = 0.02
TEXTURE_SPREAD = 0.3  # Less than a measure's, since there are many more of them.
# The weights are learned as if half of all photos were spoofs. This log-odds makes it one in four.
RARITY = 1.1
# Evidence this plain always flags, so that one screenshot approved by mistake cannot switch the check off.
CERTAIN = 0.99


@dataclass(frozen=True)
class SpoofPrediction:
    score: float
    flagged: bool
    kind: str  # "screenshot" or "recapture" when flagged.


@dataclass(frozen=True)
class Detector:
    threshold: float = 0.5
    # One for each of `_evidence`. They replace the rule for faint traces; plain ones always count.
    weights: tuple[float, ...] = ()

    def predict(self, traces: Traces) -> SpoofPrediction:
        seen = traces.named()
        faint = cues.second_hand(seen)
        if self.weights:
            faint = min(float(_evidence(traces) @ self.weights) - RARITY, cues.steady(seen))
        odds = {"screenshot": cues.screenshot(seen), "recapture": max(cues.surface(seen), faint)}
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
    """Rules or learned weights, whichever rank unseen groups better, set to flag 2% of real photos."""
    truth = np.array(spoofed, bool)
    if min(truth.sum(), (~truth).sum(), len(set(groups))) < MIN_EXAMPLES:
        return Detector()
    seen = [each.named() for each in traces]
    evidence = np.array([_evidence(each) for each in traces])
    faint = np.array([max(cues.screenshot(each), cues.surface(each)) <= 0 for each in seen])

    def learn(rows: NDArray[np.intp]) -> Detector:
        rows = rows[faint[rows]]
        return Detector(weights=_regress(evidence[rows], truth[rows]))

    unseen = np.zeros(len(truth))
    for train, test in GroupKFold(FOLDS, shuffle=True, random_state=seed).split(evidence, truth, groups):
        detector = learn(train)
        unseen[test] = [detector.predict(traces[row]).score for row in test]
    by_rules = np.array([Detector().predict(each).score for each in traces])
    better = roc_auc_score(truth, unseen) > roc_auc_score(truth, by_rules)
    detector, scores = (learn(np.arange(len(truth))), unseen) if better else (Detector(), by_rules)
    # A few dozen real photos cannot show that a threshold under even odds is safe.
    strict = float(np.quantile(scores[~truth], 1 - FALSE_ALARMS, method="higher"))
    return replace(detector, threshold=min(max(detector.threshold, strict), CERTAIN))


def _evidence(traces: Traces) -> NDArray[np.float64]:
    """A constant; measures that recapture raises, in steps of about their spread; and the texture."""
    seen = traces.named()
    return np.array(
        [
            1,
            (seen.softness - 0.8) / 0.3,
            (seen.grain - 0.3) / 0.15,
            (seen.edge_grain - 0.25) / 0.15,
            (seen.grid - 0.8) / 0.2,
            max(seen.black - 10, 0) / 30,
            np.clip(cues.dull(seen), -3, 2),
            -seen.flat / 0.15,
            *traces.features[-texture.FEATURES :],
        ]
    )


def _regress(evidence: NDArray[np.float64], truth: NDArray[np.bool_]) -> tuple[float, ...]:
    """Balanced logistic regression; nothing if a class is missing.

    No measure's weight may be negative, so being sharper or cleaner than the examples is no evidence.
    """
    if len(set(truth)) < 2:
        return ()
    sign, share = np.where(truth, 1, -1), 0.5 / np.where(truth, truth.sum(), (~truth).sum())

    textures = np.arange(evidence.shape[1]) >= evidence.shape[1] - texture.FEATURES
    centre = np.where(textures, evidence.mean(axis=0), 0)
    scale = np.where(textures, TEXTURE_SPREAD / (evidence.std(axis=0) + 0.01), 1)
    signed = sign[:, None] * (evidence - centre) * scale

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins, penalised = signed @ weights, np.append(0, weights[1:])
        value = share @ np.logaddexp(0, -margins) + PENALTY * penalised @ penalised / 2
        return value, PENALTY * penalised - (share * expit(-margins)) @ signed

    bounds = [(None if free else 0, None) for free in (True, *textures[1:])]
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x * scale
    weights[0] -= weights @ centre
    return tuple(weights.tolist())
