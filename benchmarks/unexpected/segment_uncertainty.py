"""Whether the detector's score would help the meta-classifier, out of fold on the training photos."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.special import expit

from benchmarks.segments import report
from ml.progress import silent
from ml.segments import bootstrap, correction, evidence, meta_classifier, model, quality
from ml.segments.arrays import Example
from ml.segments.features import CONTEXT
from ml.segments.training import OutOfFoldPrediction


def run(fitted: model.ClaimsModel, examples: Sequence[Example], seed: int) -> None:
    assert fitted.detector
    claims, predictions, richer = [], [], []
    for example in examples:
        fold = fitted.layers["parts"].folds[example.claim]
        output = fitted.output(fitted.layers["parts"].segmenter, example.photo, fold)
        assert output
        assert example.parts
        prediction = OutOfFoldPrediction.of(output, example.parts, fold)
        assert prediction
        scores = fitted.detector.method.score(fitted.backbone, example.photo, output, fold)
        ids = model.segmented(output).ids
        flat, ids = cv2.resize(scores, ids.shape[::-1]).ravel(), ids.ravel()
        means = {
            f"unexpected {name}": np.bincount(ids, values) / np.bincount(ids)
            for name, values in (("log-odds", flat), ("chance", expit(flat)))
        }
        claims.append(example.claim)
        predictions.append(prediction)
        richer.append(replace(prediction.segments, context=prediction.segments.context | means))
    wrong, plain = (
        [prediction.wrong(quality.PRECISION) for prediction in predictions],
        [prediction.segments for prediction in predictions],
    )
    labels = np.concatenate(wrong)
    counted = np.concatenate([correction.sizeable(each) for each in plain]) & ~np.isnan(labels)
    owners = np.repeat(claims, [len(each) for each in wrong])[counted].tolist()
    areas, folds = [], [prediction.fold for prediction in predictions]
    for name, segments in (("without", plain), ("with", richer)):
        judge = meta_classifier.fit(
            segments, wrong, folds, feature_sets=[CONTEXT], seed=seed, progress=silent
        )
        doubts = list(map(judge.uncertainty, segments, folds))
        areas.append(evidence.auroc(labels[counted] > 0, np.concatenate(doubts)[counted]))
        report.line(f"AUROC {name} the score", report.interval(bootstrap.interval(areas[-1], owners)))
    gain = bootstrap.interval(lambda drawn: areas[1](drawn) - areas[0](drawn), owners)
    report.line(f"Gain over {len(owners)} segments", report.interval(gain, "+"))
