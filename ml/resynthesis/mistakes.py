"""Which pixels the part segmenter gets wrong, learned from its errors on photos that it never saw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from ml.progress import Progress
from ml.resynthesis.ensemble import Ensemble, Hyperparameters, TabularDataset
from ml.resynthesis.method import TrainingSample
from ml.runtime.device import device
from ml.segments import masks, quality
from ml.segments.arrays import BACKGROUND, UNKNOWN, Output, Photo
from ml.segments.backbone import Backbone
from ml.segments.measures import measure

# The number of training pixels, over all photos.
PIXELS = 500_000
# A photo with more wrong than this counts less. Often it is the label that is wrong, over a whole part.
USUAL_ERROR = 0.04
# With few photos, longer training overfits to their mislabelled parts.
STEPS_PER_PHOTO = 8
HYPERPARAMETERS = Hyperparameters(hidden=48, steps=1200, rate=1.5e-2, decay=0.1, dropout=0, ridge=0.1)
# A pixel that is surer than this is rarely wrong, and not worth the time.
SURE = 0.99
# The surroundings are averaged over these radii, on a coarser grid.
COARSE = 128
RADII = (1, 2.5, 7)
# In pixels: a ring on which the border's direction is found, and places on a line across the border.
RING = np.round(4 * np.exp(2j * np.pi * np.arange(12) / 12))
ACROSS = np.array([-10, -7, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 10])


class PixelFeatures:
    """What predicts a misclassified pixel: uncertainty nearby, and a border that misses the real edge."""

    def __init__(self, backbone: Backbone, photo: Photo, output: Output) -> None:
        height, width = output.probabilities.shape[1:]
        self.output, self.picture = output, backbone.picture(photo, (width, height))
        self.winner, self.maps = measure(output)
        self.doubt = self.maps["one_minus_p"].clip(0, 1)
        # Never empty, even for a segmenter that is always certain.
        self.doubtful = np.flatnonzero(self.doubt >= min(1 - SURE, self.doubt.max()))

    def table(self, pixels: NDArray[np.intp]) -> NDArray[np.float32]:
        """(pixels, features) for indices into the flattened photo. Each column has a spread of about 1."""
        y, x = np.divmod(pixels, self.winner.shape[1])
        first, here = self.winner[y, x], self.output.probabilities[:, y, x]
        here[first, np.arange(len(pixels))] = -1
        second = here.argmax(axis=0)
        background = np.array(self.output.classes) == BACKGROUND
        doubt = self.doubt[y, x]
        columns = [
            4 * doubt,
            4 * here.max(axis=0),
            np.log(doubt + 1e-3),
            background[first],
            background[second],
        ]
        columns += [*self._around(y, x, first, second), *self._across(y, x, first, second)]
        return np.column_stack(columns).astype(np.float32)

    def _around(self, y: NDArray[Any], x: NDArray[Any], *rivals: NDArray[Any]) -> list[NDArray[Any]]:
        """The two likeliest classes and the measures nearby, and how far it is to a border."""
        height, width = self.winner.shape
        moved = np.zeros_like(self.doubt) if self.output.disagreement is None else self.output.disagreement
        planes = [*self.output.probabilities, 3 * self.maps["entropy"], moved]
        coarse = np.stack([cv2.resize(plane, (COARSE, COARSE)) for plane in planes])
        rows, columns = (2 * y + 1) * COARSE // (2 * height), (2 * x + 1) * COARSE // (2 * width)
        found = [4 * planes[-2][y, x], 4 * moved[y, x]]
        for radius in RADII:
            near = np.stack([cv2.GaussianBlur(plane, (0, 0), radius) for plane in coarse])
            found += [4 * near[channel, rows, columns] for channel in rivals]
            found.append(4 * near[-2:, rows, columns].T)
        inside = ~masks.edges(self.winner)
        distance = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3)
        return [*found, np.log1p(distance[y, x].clip(max=COARSE))]

    def _across(
        self, y: NDArray[Any], x: NDArray[Any], first: NDArray[Any], second: NDArray[Any]
    ) -> list[NDArray[Any]]:
        """The photo along a line from the runner-up's side to the winner's, as a segmenter sees it coarsely.

        If the real edge lies on the winner's side of a pixel, that pixel belongs to the runner-up.
        """
        height, width = self.winner.shape

        def places(steps: NDArray[Any]) -> NDArray[Any]:
            rows = np.rint(y[:, None] + steps.imag).astype(np.intp).clip(0, height - 1)
            return rows * width + np.rint(x[:, None] + steps.real).astype(np.intp).clip(0, width - 1)

        ring, flat = places(RING), self.output.probabilities.reshape(len(self.output.classes), -1)
        slope = ((flat[first[:, None], ring] - flat[second[:, None], ring]) * RING).mean(axis=1) / 4
        direction = slope / (np.abs(slope) + 1e-6)
        colours = cv2.GaussianBlur(self.picture / np.float32(255), (0, 0), 0.7).reshape(-1, 3)
        line = colours.take(places(direction[:, None] * ACROSS), axis=0)
        grey = line @ np.full(3, 1 / 3, np.float32)
        middle = grey[:, len(ACROSS) // 2, None]
        edges = (np.diff(line, axis=1) ** 2 @ np.ones(3, np.float32)) ** 0.25
        return [6 * np.abs(slope), direction.imag, 4 * middle, 5 * edges, 2 * np.tanh(5 * (grey - middle))]


def fit(backbone: Backbone, samples: Sequence[TrainingSample], seed: int, progress: Progress) -> Ensemble:
    random, found = np.random.default_rng(seed), []
    for done, sample in enumerate(samples):
        progress("Looking at the segmenter's mistakes", done, len(samples))
        features = PixelFeatures(backbone, sample.photo, sample.output())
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
    features = PixelFeatures(backbone, photo, output)
    scores = np.log(features.doubt + np.float32(1e-4))
    table = torch.from_numpy(features.table(features.doubtful)).to(device())
    scores.flat[features.doubtful] = ensemble.log_odds(table, fold).cpu().numpy()
    return scores
