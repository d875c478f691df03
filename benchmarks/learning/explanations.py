"""Whether heat maps, boxes, signatures and the unfamiliar mark tell the truth."""

import numpy as np

from benchmarks.learning import simulation
from benchmarks.learning.data import Split
from ml.renderings.acquisition import SAME_FAULT
from ml.renderings.learner import Learner, Scores


def evaluate(test: Split, scores: Scores) -> dict[str, float]:
    """Places are judged on images with one faulty part, since the data gives one box an image."""
    single = np.flatnonzero([row["label"] == "defective" and ";" not in row["parts"] for row in test.rows])
    height, width = test.renderings[0].load().shape[:2]
    truth = np.array([test.rows[i]["box"].split() for i in single], float) / [width, height, width, height]
    box, heat = scores.box[single], scores.heat[single]

    row, column = np.unravel_index(heat.reshape(len(heat), -1).argmax(axis=1), heat.shape[1:])
    hottest = np.column_stack([column, row, column + 1, row + 1]) / np.tile(heat.shape[:0:-1], 2)

    def area(boxes: np.ndarray) -> np.ndarray:
        return (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(axis=1)

    def overlap(boxes: np.ndarray) -> np.ndarray:
        return area(np.hstack([np.maximum(boxes, truth)[:, :2], np.minimum(boxes, truth)[:, 2:]]))

    pairs = np.triu_indices(len(single), 1)
    signature = scores.signature[single].astype(np.float32)
    grouped = (signature @ signature.T)[pairs] >= SAME_FAULT
    part, fault = (np.array([test.rows[i][name] for i in single]) for name in ("parts", "fault"))
    same_part = (part[:, None] == part)[pairs]
    same_fault = same_part & (fault[:, None] == fault)[pairs]
    return {
        "hottest tile touches the true box": float((overlap(hottest) > 0).mean()),
        "box IoU": float((overlap(box) / (area(box) + area(truth) - overlap(box))).mean()),
        "pairs with one fault that are grouped": float(grouped[same_fault].mean()),
        "grouped pairs with the same part": float(same_part[grouped].mean()),
        "grouped pairs with the same part and fault": float(same_fault[grouped].mean()),
    }


def new_option(learner: Learner, pool: Split, test: Split, option: str, value: str) -> dict[str, float]:
    """Fit on 300 random labels with one option's value kept out of the pool, then meet it in ok images."""
    known = pool.where(np.array([row[option] != value for row in pool.rows]))
    [model] = simulation.random_order(learner, known, [300], seed=0)
    scores = model.score(test.renderings)
    forwarded = scores.p_defective >= model.threshold
    has_option = np.array([row[option] == value for row in test.rows])
    new = has_option & ~test.defective
    return {
        "new ok images": int(new.sum()),
        "of them unfamiliar": float(scores.unfamiliar[new].mean()),
        "forwarded and not unfamiliar": float((forwarded & ~scores.unfamiliar)[new].mean()),
        "ordinary faults unfamiliar": float(scores.unfamiliar[~has_option & test.defective].mean()),
        "ordinary ok unfamiliar": float(scores.unfamiliar[~has_option & ~test.defective].mean()),
    }
