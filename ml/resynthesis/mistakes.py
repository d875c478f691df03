"""Which pixels the part segmenter gets wrong, learned from its errors on photos that it never saw."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ml.device import device
from ml.progress import Progress
from ml.resynthesis.committee import Committee, Plan, Rows
from ml.resynthesis.method import Lesson
from ml.segments import masks, quality
from ml.segments.arrays import UNKNOWN, Mask, Output

SIDE = 192
PIXELS = 400_000
PLAN = Plan(hidden=16, rate=2e-2, dropout=0, ridge=1e-3)


def fit(lessons: Sequence[Lesson], seed: int, progress: Progress) -> Committee:
    random, found = np.random.default_rng(seed), []
    for done, lesson in enumerate(lessons):
        progress("Looking at the segmenter's mistakes", done, len(lessons))
        mask, features = signs(lesson.output())
        truth = quality.comparable(
            mask, masks.resize(lesson.parts.load(), (SIDE, SIDE)), lesson.parts.classes
        )
        chosen = random.permutation(SIDE * SIDE)[: PIXELS // len(lessons)]
        wrong, known = (torch.from_numpy(each.ravel()[chosen]) for each in (truth != mask, truth != UNKNOWN))
        found.append(
            (
                features.flatten(0, 1)[chosen],
                wrong.long(),
                known.float(),
                torch.full(wrong.shape, lesson.fold),
            )
        )
    rows = Rows(*(torch.cat(each).to(device()) for each in zip(*found, strict=True)))
    members = 1 + max(lesson.fold for lesson in lessons)
    return Committee.fit(
        rows, PLAN, members, random, lambda done: progress("Learning mistakes", done, members)
    )


def log_odds(committee: Committee, output: Output, fold: int | None) -> NDArray[np.float32]:
    return committee.log_odds(signs(output)[1].to(device()), fold).cpu().numpy()


def signs(output: Output) -> tuple[Mask, Tensor]:
    p = np.stack([cv2.resize(plane, (SIDE, SIDE)) for plane in output.probabilities])
    entropy = -(p * np.log(p + 1e-9)).sum(axis=0)
    planes = [p.max(axis=0), np.log(1.001 - p.max(axis=0)), entropy, cv2.GaussianBlur(entropy, (0, 0), 6)]
    return np.array(output.classes, np.uint8)[p.argmax(axis=0)], torch.from_numpy(np.stack(planes, axis=-1))
