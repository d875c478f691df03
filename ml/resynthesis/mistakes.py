"""Which pixels the part segmenter gets wrong, learned from its errors on photos that it never saw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from ml.device import device
from ml.progress import Progress
from ml.resynthesis.ensemble import Committee, Plan, Rows
from ml.resynthesis.method import Lesson
from ml.resynthesis.signs import Signs
from ml.segments import masks, quality
from ml.segments.arrays import UNKNOWN, Output, Photo
from ml.segments.backbone import Backbone

# Taken from all photos together.
PIXELS = 500_000
# A photo with more wrong than this counts less. Often it is the label that is wrong, over a whole part.
USUAL_ERROR = 0.04
# With few photos, longer training learns their wrong parts by heart, and grows sure of them everywhere.
STEPS_A_PHOTO = 8
PLAN = Plan(hidden=48, steps=1200, rate=1.5e-2, decay=0.1, dropout=0, ridge=0.1)


def fit(backbone: Backbone, lessons: Sequence[Lesson], seed: int, progress: Progress) -> Committee:
    random, found = np.random.default_rng(seed), []
    for done, lesson in enumerate(lessons):
        progress("Looking at the segmenter's mistakes", done, len(lessons))
        signs = _signs(backbone, lesson.photo, lesson.output())
        mask = np.array(signs.output.classes, np.uint8)[signs.winner]
        labels = masks.resize(lesson.parts.load(), (mask.shape[1], mask.shape[0]))
        truth = quality.comparable(mask, labels, lesson.parts.classes).ravel()
        known = truth != UNKNOWN
        wrong = known & (truth != mask.ravel())
        chosen = random.permutation(signs.doubtful)[: PIXELS // len(lessons)]
        weight = len(signs.doubtful) / len(chosen) / max(1, wrong.mean() / USUAL_ERROR)
        folds = np.full(len(chosen), lesson.fold)
        found.append((signs.table(chosen), wrong[chosen].astype(np.int64), weight * known[chosen], folds))
    rows = Rows(*(torch.from_numpy(np.concatenate(each)).to(device()) for each in zip(*found, strict=True)))
    plan = replace(PLAN, steps=min(PLAN.steps, STEPS_A_PHOTO * len(lessons)))
    return Committee.fit(rows, plan, random, "Learning where the segmenter errs", progress)


def log_odds(
    committee: Committee, backbone: Backbone, photo: Photo, output: Output, fold: int | None
) -> NDArray[np.float32]:
    """At the output's size. Where the segmenter is sure, it is taken at its word."""
    signs = _signs(backbone, photo, output)
    scores = np.log(signs.doubt + np.float32(1e-4))
    table = torch.from_numpy(signs.table(signs.doubtful)).to(device())
    scores.flat[signs.doubtful] = committee.log_odds(table, fold).cpu().numpy()
    return scores


def _signs(backbone: Backbone, photo: Photo, output: Output) -> Signs:
    height, width = output.probabilities.shape[1:]
    return Signs(output, backbone.picture(photo, (width, height)))
