"""Fitting the position-aware model, and the order in which to label before there is one."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ml.cache import FeatureCache
from ml.progress import Progress, part_of, silent
from ml.renderings import acquisition, evidential
from ml.renderings.learner import Rendering, require_both_classes
from ml.renderings.pixels import References
from ml.renderings.position import explanation, head, model, references, sample, threshold
from ml.renderings.position.appearance import Appearance, Backbone
from ml.renderings.position.camera import Camera
from ml.renderings.position.expectation import Expectation
from ml.renderings.position.palette import Palette
from ml.renderings.position.patterns import Patterns
from ml.renderings.position.tiles import Tiling

# Fitting looks at random samples of these sizes, so its time and memory do not grow with the pool.
MAX_UNLABELLED = 2500
MAX_PER_CLASS = 1500
MAX_FOR_TILING = 500
# Before a model exists, one rendering in this many is a typical one, so that both classes turn up.
TYPICAL_EVERY = 4
TYPICAL = 25
# The weight of being unique. Such an outlier is far more often a fault than one that recurs.
UNIQUENESS = 3


class PositionLearner:
    def __init__(self, *, cache: FeatureCache, weights: Path) -> None:
        self.cache = cache
        self.backbone = Backbone(cache, weights)

    def first_order(
        self, pool: Sequence[Rendering], *, seed: int, progress: Progress = silent
    ) -> NDArray[np.intp]:
        """The likeliest outliers first, in varied batches, with a few typical renderings among them."""
        if not pool:
            return np.empty(0, np.intp)
        camera, tiling, seen = self._prepare(pool, _shuffled(pool, seed)[:MAX_UNLABELLED], seed, progress)
        everything = torch.arange(len(seen.keys))
        # Against the typical renderings, recurring faults stand out, but so do rare options.
        typical_ones = references.most_typical(seen, everything, (0.15, 0.35), progress)
        strict, _ = Expectation.fit(seen, typical_ones, trim=references.UNSUPERVISED_TRIM)
        progress("Finding outliers", 0, 1)
        # Against the whole pool, only what is unique does.
        lenient, _ = Expectation.fit(seen, everything[: references.MAX_REFERENCES])
        outlier_scores, uniqueness, signatures = [], [], []
        for start in range(0, len(pool), model.CHUNK):
            report = part_of(progress, start, len(pool))
            part = sample.read(self.cache, camera, tiling, pool[start : start + model.CHUNK], report)
            deviation = strict.deviation(part)
            uniqueness.append(references.anomaly_score(lenient.deviation(part)).numpy())
            outlier_scores.append(references.anomaly_score(deviation).numpy() + UNIQUENESS * uniqueness[-1])
            signatures.append(explanation.signatures(deviation))
        ranked = acquisition.varied(-np.concatenate(outlier_scores), np.concatenate(signatures), seed=seed)
        count = min(TYPICAL, len(pool) // TYPICAL_EVERY)
        # Typical of the whole pool, since the strict references may lack an option altogether.
        common = np.concatenate(uniqueness).argsort(kind="stable")[: len(pool) // 2]
        typical = np.random.default_rng(seed).choice(common, count, replace=False)
        outliers = ranked[~np.isin(ranked, typical)]
        return np.insert(outliers, (TYPICAL_EVERY - 1) * np.arange(1, count + 1), typical)

    def fit(
        self,
        pool: Sequence[Rendering],
        defective: Mapping[int, bool],
        *,
        seed: int,
        progress: Progress = silent,
    ) -> model.PositionModel:
        require_both_classes(defective)
        renderings, labels = _draw(pool, defective, seed)
        camera, tiling, seen = self._prepare(pool, renderings, seed, progress)
        if camera.fixed:
            labels = references.without_label_noise(seen, labels)
            chosen = references.grow(seen, labels, progress)
        else:
            # Without a fixed camera, references chosen by label would only leak the labels to the head.
            chosen = references.most_typical(seen, torch.arange(len(seen.keys)), (0.35,), progress)
        expectation, deviation = Expectation.fit(seen, chosen)
        progress("Fitting the head", 0, 1)
        patterns = Patterns.of(seen.keys, deviation)
        labelled = patterns.take(labels.index)
        measurements = references.measure(deviation, patterns, labelled, labels.defective)
        appearance = None
        if not camera.fixed:
            descriptions = self.backbone.describe(renderings, progress)
            appearance = Appearance(labelled.keys, descriptions[labels.index], labels.defective)
            measurements = torch.column_stack([measurements, appearance.predict(seen.keys, descriptions)])
        fitted, out_of_fold = head.fit(measurements[labels.index], labels.defective)
        scores = fitted.score(measurements)
        cut = threshold.choose(scores, out_of_fold, labels.defective)
        suspects = patterns.take((scores >= cut).nonzero()[:, 0])
        ok = labels.index[~labels.defective]
        return model.PositionModel(
            backbone=self.backbone,
            camera=camera,
            tiling=tiling,
            expectation=expectation,
            labelled=labelled,
            defective=labels.defective.tolist(),
            suspects=suspects,
            palette=Palette.fit(seen.colours),
            ok=References([seen.keys[index] for index in ok.tolist()], seen.thumbnails[ok]),
            head=fitted,
            threshold=float(evidential.p_defective(fitted.alpha(cut[None]))),
            faults_recur=suspects.recur(),
            appearance=appearance,
        )

    def load(self, folder: Path) -> model.PositionModel:
        return model.PositionModel.load(folder, self.backbone)

    def _prepare(
        self, pool: Sequence[Rendering], renderings: Sequence[Rendering], seed: int, progress: Progress
    ) -> tuple[Camera, Tiling, sample.Sample]:
        camera = Camera.fit(self.cache, pool, progress)
        images, _ = camera.read(
            self.cache, renderings[:MAX_FOR_TILING], part_of(progress, 0, len(renderings))
        )
        tiling = Tiling.fit(images, torch.Generator().manual_seed(seed))
        return camera, tiling, sample.read(self.cache, camera, tiling, renderings, progress)


def _shuffled(pool: Sequence[Rendering], seed: int) -> list[Rendering]:
    """Each distinct image once, in random order."""
    distinct = list({rendering.key: rendering for rendering in pool}.values())
    return [distinct[index] for index in np.random.default_rng(seed).permutation(len(distinct))]


def _draw(
    pool: Sequence[Rendering], defective: Mapping[int, bool], seed: int
) -> tuple[list[Rendering], references.Labels]:
    """The renderings to fit on, shuffled, and their labels. Identical images keep conflicting labels."""
    said = {(pool[index].key, bool(label)) for index, label in defective.items()}
    room = {False: MAX_PER_CLASS, True: MAX_PER_CLASS, None: MAX_UNLABELLED}
    drawn: list[Rendering] = []
    rows = []
    for rendering in _shuffled(pool, seed):
        given: list[bool | None] = [label for label in (False, True) if (rendering.key, label) in said]
        fitting = [label for label in given or [None] if room[label]]
        for label in fitting:
            room[label] -= 1
            if label is not None:
                rows.append((len(drawn), label))
        if fitting:
            drawn.append(rendering)
    index, labels = zip(*rows, strict=True)
    return drawn, references.Labels(torch.tensor(index), torch.tensor(labels))
