"""Which pixels the part segmenter gets wrong, learned from its errors on photos that it never saw."""

from collections.abc import Iterator, Sequence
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

# The number of training pixels, over all photos.
PIXELS = 500_000
# A photo with more wrong than this counts less. Often it is the label that is wrong, over a whole part.
USUAL_ERROR = 0.04
# With few photos, longer training overfits to their mislabelled parts.
STEPS_PER_PHOTO = 8
HYPERPARAMETERS = Hyperparameters(hidden=96, steps=2400, rate=1.5e-2, decay=0.1, dropout=0, ridge=0.1)
# A pixel that is surer than this is rarely wrong, and not worth the time.
SURE = 0.99
# The surroundings are averaged over these radii, on a coarser grid.
COARSE = 128
RADII = (1, 2.5, 7)
# In pixels: a ring on which the border's direction is found, and places on a line across the border.
RING = np.rint([4 * axis(np.arange(12) * np.pi / 6) for axis in (np.cos, np.sin)]).astype(np.intp)
ACROSS = np.array([-10, -7, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 10], np.float32)[:, None]
# So many pixels are described at once, which stay in the processor's cache.
CHUNK = 2048


class PixelFeatures:
    """What predicts a misclassified pixel: uncertainty nearby, and a border that misses the real edge."""

    def __init__(self, backbone: Backbone, photo: Photo, output: Output) -> None:
        self.output, (self.winner, maps) = output, output.measured
        height, width = self.winner.shape
        self.doubt = maps["one_minus_p"].clip(0, 1)
        # Never empty, even for a segmenter that is always certain.
        self.doubtful = np.flatnonzero(self.doubt >= min(1 - SURE, self.doubt.max()))
        moved = np.zeros_like(self.doubt) if output.disagreement is None else output.disagreement
        self.measures = 3 * maps["entropy"], moved
        coarse = [cv2.resize(plane, (COARSE, COARSE)) for plane in (*output.probabilities, *self.measures)]
        self.near = [np.stack([cv2.GaussianBlur(plane, (0, 0), r) for plane in coarse]) for r in RADII]
        self.distance = cv2.distanceTransform((~masks.edges(self.winner)).astype(np.uint8), cv2.DIST_L2, 3)
        self.colours = cv2.GaussianBlur(
            backbone.picture(photo, (width, height)) / np.float32(255), (0, 0), 0.7
        )

    def tables(self, pixels: NDArray[np.intp]) -> Iterator[NDArray[np.float32]]:
        """(pixels, features) in chunks, for indices into the flattened photo. Columns spread by about 1."""
        background = np.array(self.output.classes) == BACKGROUND
        for chunk in np.split(pixels, range(CHUNK, len(pixels), CHUNK)):
            y, x = np.divmod(chunk, self.winner.shape[1])
            first, doubt = self.winner.take(chunk).astype(np.intp), self.doubt.take(chunk)
            here = self.output.probabilities.reshape(len(background), -1).take(chunk, axis=1)
            here[first, np.arange(len(chunk))] = -1
            second = here.argmax(axis=0)
            rows = [
                4 * doubt,
                4 * here.max(axis=0),
                np.log(doubt + 1e-3),
                background[first],
                background[second],
            ]
            rows += [*self._around(y, x, first, second), *self._across(y, x, first, second)]
            yield np.vstack(rows, dtype=np.float32).T

    def _around(self, y: NDArray[Any], x: NDArray[Any], *rivals: NDArray[Any]) -> list[NDArray[Any]]:
        """The two likeliest classes and the measures nearby, and how far it is to a border."""
        height, width = self.winner.shape
        cells = (2 * y + 1) * COARSE // (2 * height) * COARSE + (2 * x + 1) * COARSE // (2 * width)
        classes, pixels = len(self.output.classes), y * width + x
        planes = np.stack([*rivals, np.full_like(cells, classes), np.full_like(cells, classes + 1)])
        places = planes * COARSE**2 + cells
        found = [*(each.take(pixels) for each in self.measures), *(each.take(places) for each in self.near)]
        return [*(4 * each for each in found), np.log1p(self.distance.take(pixels).clip(max=COARSE))]

    def _across(
        self, y: NDArray[Any], x: NDArray[Any], first: NDArray[Any], second: NDArray[Any]
    ) -> list[NDArray[Any]]:
        """The photo along a line from the runner-up's side to the winner's, as a segmenter sees it coarsely.

        If the real edge lies on the winner's side of a pixel, that pixel belongs to the runner-up.
        """
        (height, width), probabilities = self.winner.shape, self.output.probabilities
        ring = (y + RING[1, :, None]).clip(0, height - 1) * width + (x + RING[0, :, None]).clip(0, width - 1)
        winner, runner_up = (probabilities.take(ring + each * height * width) for each in (first, second))
        slope = RING.astype(np.float32) @ (winner - runner_up) / (4 * len(ring))
        steepness = np.hypot(*slope)
        right, down = slope / (steepness + 1e-6)
        places = x.astype(np.float32) + right * ACROSS, y.astype(np.float32) + down * ACROSS
        line = cv2.remap(self.colours, *places, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        grey = cv2.transform(line, np.full((1, 3), 1 / 3))
        middle = grey[len(ACROSS) // 2]
        edges = np.sqrt(np.sqrt(cv2.transform(np.diff(line, axis=0) ** 2, np.ones((1, 3)))))
        return [6 * steepness, down, 4 * middle, 5 * edges, 2 * np.tanh(5 * (grey - middle))]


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
        table = np.ascontiguousarray(np.vstack(list(features.tables(chosen))))
        found.append((table, wrong[chosen].astype(np.int64), weight * known[chosen], folds))
    rows = TabularDataset(
        *(torch.from_numpy(np.concatenate(each)).to(device()) for each in zip(*found, strict=True))
    )
    found.clear()
    params = replace(HYPERPARAMETERS, steps=min(HYPERPARAMETERS.steps, STEPS_PER_PHOTO * len(samples)))
    return Ensemble.fit(rows, params, random, "Learning where the segmenter errs", progress)


def log_odds(
    ensemble: Ensemble, backbone: Backbone, photo: Photo, output: Output, fold: int | None
) -> NDArray[np.float32]:
    """Log-odds of error at the output's size. Confident pixels keep the segmenter's own probability."""
    features = PixelFeatures(backbone, photo, output)
    scores = np.log(features.doubt + np.float32(1e-4))
    tables = (torch.from_numpy(table).to(device()) for table in features.tables(features.doubtful))
    scores.flat[features.doubtful] = torch.cat([ensemble.log_odds(t, fold) for t in tables]).cpu().numpy()
    return scores
