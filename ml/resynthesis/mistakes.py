"""Which pixels the part segmenter gets wrong, learned from its errors on photos that it never saw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from ml.device import device
from ml.progress import Progress
from ml.resynthesis.ensemble import Ensemble, Hyperparameters, TabularDataset
from ml.resynthesis.method import TrainingSample
from ml.resynthesis.pixel_features import PixelFeatures
from ml.segments import masks, quality
from ml.segments.arrays import UNKNOWN, Output, Photo
from ml.segments.backbone import Backbone

# The number of training pixels, over all photos.
PIXELS = 500_000
# A photo with more wrong than this counts less. Often it is the label that is wrong, over a whole part.
USUAL_ERROR = 0.04
# With few photos, longer training overfits to their mislabelled parts.
STEPS_PER_PHOTO = 8
HYPERPARAMETERS = Hyperparameters(hidden=48, steps=1200, rate=1.5e-2, decay=0.1, dropout=0, ridge=0.1)


def fit(backbone: Backbone, samples: Sequence[TrainingSample], seed: int, progress: Progress) -> Ensemble:
    random, found = np.random.default_rng(seed), []
    for done, sample in enumerate(samples):
        progress("Looking at the segmenter's mistakes", done, len(samples))
        features = _pixel_features(backbone, sample.photo, sample.output())
        mask = np.array(features.output.classes, np.uint8)[features.winner]
        labels = masks.resize(sample.parts.load(), (mask.shape[1], mask.shape[0]))
        truth = quality.comparable(mask, labels, sample.parts.classes).ravel()
        known = truth != UNKNOWN
        wrong = known & (truth != mask.ravel())
        chosen = random.permutation(features.doubtful)[: PIXELS // len(samples)]
        weight = len(features.doubtful) / len(chosen) / max(1, wrong.mean() / USUAL_ERROR)
        folds = np.full(len(chosen), sample.fold)
        found.append((features.table(chosen), wrong[chosen].astype(np.int64), weight * known[chosen], folds))
    rows = TabularDataset(
        *(torch.from_numpy(np.concatenate(each)).to(device()) for each in zip(*found, strict=True))
    )
    params = replace(HYPERPARAMETERS, steps=min(HYPERPARAMETERS.steps, STEPS_PER_PHOTO * len(samples)))
    return Ensemble.fit(rows, params, random, "Learning where the segmenter errs", progress)


def log_odds(
    ensemble: Ensemble, backbone: Backbone, photo: Photo, output: Output, fold: int | None
) -> NDArray[np.float32]:
    """Log-odds of error at the output's size. Confident pixels keep the segmenter's own probability."""
    features = _pixel_features(backbone, photo, output)
    scores = np.log(features.doubt + np.float32(1e-4))
    table = torch.from_numpy(features.table(features.doubtful)).to(device())
    scores.flat[features.doubtful] = ensemble.log_odds(table, fold).cpu().numpy()
    return scores


def _pixel_features(backbone: Backbone, photo: Photo, output: Output) -> PixelFeatures:
    height, width = output.probabilities.shape[1:]
    return PixelFeatures(output, backbone.picture(photo, (width, height)))
