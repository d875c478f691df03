"""The claims models against car-parts and car-damage: python -m benchmarks.segments DATA_FOLDER."""

import argparse
import functools
import os
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import torch

from benchmarks.segments import data, report, speckled, speed
from ml.cache import FeatureCache
from ml.interval import Interval
from ml.progress import silent
from ml.segments import acquisition, bootstrap, evidence, meta_classifier, model, quality, training
from ml.segments.arrays import Example
from ml.segments.backbone import Backbone

PHASES = ("parts", "queue", "speckled", "damage", "speed")
SEED = 0
# Labelled photos at which the model is retrained and the queue ranked again.
ROUNDS = (10, 20, 30, 60, 100)
PROBE_PHOTOS = 100


@dataclass(frozen=True)
class Benchmark:
    folder: Path
    backbone: Backbone

    @functools.cached_property
    def train(self) -> list[Example]:
        return data.parts(self.folder, "train")

    @functools.cached_property
    def test(self) -> list[Example]:
        return data.parts(self.folder, "test")

    @property
    def where(self) -> dict[str, Any]:
        return {"cache": self.backbone.cache, "weights": self.backbone.folder}

    @property
    def untrained(self) -> model.ClaimsModel:
        return model.ClaimsModel(self.backbone, {}, external=False)

    def fit(self, examples: Sequence[Example], layer: str = "parts") -> model.ClaimsModel:
        """One layer, without the detector of the unexpected, which has a benchmark of its own."""
        empty = replace(self.untrained, external=any(example.photo.external for example in examples))
        empty.look_at([example.photo for example in examples], silent)
        with report.timed(f"Training on {len(examples)} cached photos"):
            names = data.part_names(self.folder)
            trained = training.train_segmenter(
                empty, layer, examples, names=names, seed=SEED, progress=silent
            )
            assert trained
            return replace(
                empty, layers={layer: training.fit_layer(layer, trained, seed=SEED, progress=silent)}
            )

    def parts(self) -> None:
        """The two steps of `fit` are taken apart, so that one segmenter serves all three precisions."""
        names, empty = data.part_names(self.folder), self.untrained
        empty.look_at([example.photo for example in self.train], silent)
        with report.timed(f"Training on {len(self.train)} cached photos"):
            trained = training.train_segmenter(
                empty, "parts", self.train, names=names, seed=SEED, progress=silent
            )
            assert trained
            layer = training.fit_layer("parts", trained, seed=SEED, progress=silent)
        fitted = replace(empty, layers={"parts": layer})
        results, figures = self.score(fitted, self.test)
        report.line(
            "IoU by class", {names.get(c, "none"): round(v, 2) for c, v in figures["class_iou"].items()}
        )
        for row in figures["breakdown"]:
            gain = report.interval(row["delta_miou"], "+")
            report.line(f"{row['group']}, {row['photos']} photos", f"{report.interval(row['miou'])}; {gain}")
        for precision in (0.2, 0.8):
            other = training.fit_layer("parts", trained, seed=SEED, progress=silent, precision=precision)
            rows = evidence.rankings(
                other.meta_classifier, results, [evidence.counted(t) for t in results], precision
            )
            report.rankings(f"Wrong at precision {precision}", _headline(rows))
        self.time_reading(fitted)

    def score(
        self, fitted: model.ClaimsModel, test: Sequence[Example]
    ) -> tuple[list[evidence.PhotoResult], Any]:
        each = (evidence.evaluate_photo(fitted, "parts", e, fitted.segment(e.photo)) for e in test)
        results = [result for result in each if result]
        figures = evidence.summarise(fitted, results, [])
        report.masks(figures, fitted.thresholds["correction"])
        wrong = np.concatenate([t.truth.precision[evidence.counted(t)] for t in results]) <= quality.PRECISION
        report.line("AUROC above mean entropy's", report.interval(_lead(results, wrong), "+"))
        report.rankings(f"{len(wrong)} segments of 0.1% or more, {wrong.sum()} wrong", figures["auroc"])
        every = [~np.isnan(result.truth.precision) for result in results]
        rows = evidence.rankings(fitted.layers["parts"].meta_classifier, results, every)
        report.rankings(f"All {np.concatenate(every).sum()} segments", _headline(rows))
        return results, figures

    def time_reading(self, fitted: model.ClaimsModel) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            fitted.save(Path(scratch))
            start = time.process_time()
            loaded = model.load(
                Path(scratch), cache=FeatureCache(Path(scratch), 10**9), weights=self.backbone.folder
            )
            report.line("Loading", f"{time.process_time() - start:.2f} s of CPU")
            seconds = []
            for example in self.test[:7]:
                cpu, wall = time.process_time(), time.perf_counter()
                loaded.read(example.photo)
                seconds.append((time.process_time() - cpu, time.perf_counter() - wall))
        cpu, wall = np.median(seconds, axis=0)
        report.line("Reading a new photo", f"{cpu:.2f} s of CPU, {wall:.2f} s by the clock")

    def queue(self) -> None:
        embeddings = np.stack([acquisition.embed(example.photo, **self.where) for example in self.train])
        labelled, doubts = np.zeros(len(self.train), bool), None
        for count in ROUNDS:
            labelled[acquisition.order(embeddings, doubts, labelled, seed=SEED)[: count - labelled.sum()]] = (
                True
            )
            fitted = self.fit([self.train[index] for index in np.flatnonzero(labelled)])
            report.line(f"mIoU from {count}", report.interval(evidence.evaluate(fitted, self.test)["miou"]))
            if count < ROUNDS[-1]:
                pairs = zip(self.train, labelled, strict=True)
                doubts = np.array(
                    [0 if done else acquisition.doubt(fitted.read(e.photo)) for e, done in pairs]
                )

    def speckled(self) -> None:
        probe = speckled.Probe(self.backbone, self.train[:PROBE_PHOTOS])
        self.score(self.fit(probe.attached(self.train[PROBE_PHOTOS:])), probe.attached(self.test))

    def damage(self) -> None:
        figures = evidence.evaluate(
            self.fit(data.damage(self.folder, "train"), "damage"), data.damage(self.folder, "val")
        )
        report.line(
            f"Damage IoU on {figures['damage_photos']} photos", report.interval(figures["damage_iou"])
        )

    def speed(self) -> None:
        speed.run()


def _headline(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        row
        for row in rows
        if (row["classifier"], row["features"]) in (meta_classifier.DEFAULT, meta_classifier.ENTROPY)
    ]


def _lead(results: Sequence[evidence.PhotoResult], wrong: meta_classifier.Scores) -> Interval | None:
    """Both are scored on the same draws, which gives a much narrower interval than their own two suggest."""
    rows = [np.stack([t.uncertainty, t.segments.paper["entropy"]])[:, evidence.counted(t)] for t in results]
    ours, entropy = (evidence.auroc(wrong, scores) for scores in np.hstack(rows))
    claims = [result.claim for result, each in zip(results, rows, strict=True) for _ in each.T]
    return bootstrap.interval(lambda drawn: ours(drawn) - entropy(drawn), claims)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PHASES, default=PHASES)
    parser.add_argument("--keep", type=Path, help="a folder that keeps backbone features for the next run")
    options = parser.parse_args()
    weights = os.environ.get("WALKAROUND_WEIGHTS") or platformdirs.user_cache_path("walkaround") / "weights"
    with tempfile.TemporaryDirectory() as scratch:
        cache = FeatureCache(options.keep or Path(scratch), 10**10)
        benchmark = Benchmark(options.data, Backbone(cache, Path(weights)))
        for phase in options.only:
            print(f"\n## {phase} (threads: {torch.get_num_threads()})\n")
            getattr(benchmark, phase)()


if __name__ == "__main__":
    main()
