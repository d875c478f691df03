"""The default detector of the unexpected against its targets: python -m benchmarks.unexpected DATA."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import platformdirs
import torch

from benchmarks.markdown import print_row, print_table
from benchmarks.segments import data, report
from benchmarks.unexpected import objects, segment_uncertainty, tasks
from benchmarks.unexpected.paper import LIGHT, SEED, Task, lit
from ml.cache import FeatureCache
from ml.progress import silent
from ml.segments import bootstrap, masks, model, training
from ml.segments.arrays import BACKGROUND, METHODS, Example, Reading
from ml.segments.backbone import Backbone

PHASES = ("choosing", "damage", "errors", "light", "objects", "speed", "judge")
# Pixels are counted at the photo's size, up to this.
SIDE = 768


@dataclass(frozen=True)
class Benchmark:
    folder: Path
    fitted: model.ClaimsModel

    def choosing(self) -> None:
        self._damaged("Damage, the half for choosing", tasks.damage_halves(self.folder)[0])

    def damage(self) -> None:
        self._damaged("Damage, the half for scoring", tasks.damage_halves(self.folder)[1])

    def errors(self) -> None:
        readings = self._ranked(
            "Misclassified, car-parts/test", tasks.errors, data.parts(self.folder, "test")
        )
        _share("Photos with any region", [_flagged(each) for each in readings])

    def light(self) -> None:
        for name, gain in LIGHT.items():
            photos = (lit(each, gain).photo for each in data.parts(self.folder, "test"))
            _share(f"Photos with any region, {name}", [_flagged(self.fitted.read(each)) for each in photos])

    def objects(self) -> None:
        pasted = objects.pasted(self.folder, data.parts(self.folder, "test"), SEED)
        self._damaged("Household objects pasted on car-parts/test", pasted)

    def speed(self) -> None:
        """With and without take turns, each with a cache of its own that starts empty."""
        with tempfile.TemporaryDirectory() as scratch:
            models = [
                replace(
                    self.fitted,
                    backbone=Backbone(FeatureCache(Path(scratch, name), 10**9), self.fitted.backbone.folder),
                    detector=detector,
                )
                for name, detector in (("without", None), ("with", self.fitted.detector))
            ]
            photos = [each.photo for each in data.parts(self.folder, "test")[:12]]
            seconds = [[_seconds(each.read, photo) for each in models] for photo in photos]
        before, after = np.mean(seconds[1:], axis=0)
        report.line("Reading a new photo", f"{before:.2f} to {after:.2f} s of CPU, {after / before - 1:+.0%}")

    def judge(self) -> None:
        segment_uncertainty.run(self.fitted, data.parts(self.folder, "train"), SEED)

    def _damaged(self, title: str, examples: Sequence[Example]) -> None:
        hits = []
        for example, reading in zip(examples, self._ranked(title, tasks.damage, examples), strict=True):
            assert example.damage
            assert reading.unexpected
            found = reading.unexpected.regions > 0
            truth = masks.resize(example.damage.load(), (found.shape[1], found.shape[0])) != BACKGROUND
            hits.append(((found & truth).sum(), found.sum()))
        on_it, area = np.transpose(hits)
        _share("Photos with a region on it", (on_it > 0).tolist())
        report.line("Share of the regions' area that is on it", f"{on_it.sum() / max(area.sum(), 1):.0%}")

    def _ranked(self, title: str, task: Task, examples: Sequence[Example]) -> list[Reading]:
        readings, ours, entropy = [self.fitted.read(each.photo) for each in examples], [], []
        for example, reading in zip(examples, readings, strict=True):
            output = self.fitted.output(self.fitted.layers["parts"].segmenter, example.photo)
            assert output
            assert reading.parts
            assert reading.unexpected
            size = masks.within(self.fitted.backbone.size(example.photo), SIDE)
            parts = masks.resize(reading.parts.classes[reading.parts.ids], size)
            ours.append(task(example, parts, reading.unexpected.heat))
            entropy.append(task(example, parts, output.measured[1]["entropy"]))
        print_table([f"{title}, {len(examples)} photos", "AUROC", "AP", "FPR at 95% TPR"])
        for row, pixels in (("Heat", ours), ("Softmax entropy", entropy)):
            print_row(row, *map(report.interval, tasks.measure(pixels).values()))
        print()
        report.line("AP above entropy's", report.interval(tasks.lead(ours, entropy, "AP"), "+"))
        return readings


def _flagged(reading: Reading) -> bool:
    assert reading.unexpected
    return len(reading.unexpected.scores) > 0


def _share(what: str, flags: Sequence[bool]) -> None:
    figure = report.interval(bootstrap.mean(flags, range(len(flags))))
    report.line(what, f"{sum(flags)} of {len(flags)}, {figure}")


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def train(folder: Path, fitted: model.ClaimsModel) -> model.ClaimsModel:
    """What `fitted` lacks, in the steps of `training.fit`, so that the detector's time can be told apart."""
    examples = data.parts(folder, "train")
    if "parts" not in fitted.layers:
        names = data.part_names(folder)
        trained = training.train_segmenter(fitted, "parts", examples, names=names, seed=SEED, progress=silent)
        assert trained
        layer = training.fit_layer("parts", trained, seed=SEED, progress=silent)
        fitted = replace(fitted, layers={"parts": layer})
    if not fitted.detector:
        with report.timed(f"Training the detector on {len(examples)} photos"):
            fitted, _ = training.fit_detector(fitted, examples, METHODS[0], seed=SEED, progress=silent)
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PHASES, default=PHASES)
    parser.add_argument("--keep", type=Path, help="a folder that keeps backbone features for the next run")
    parser.add_argument("--model", type=Path, help="a folder that keeps the trained model for the next run")
    options = parser.parse_args()
    weights = os.environ.get("WALKAROUND_WEIGHTS") or platformdirs.user_cache_path("walkaround") / "weights"
    with tempfile.TemporaryDirectory() as scratch:
        cache, saved = FeatureCache(options.keep or Path(scratch), 10**10), options.model
        fitted = model.ClaimsModel(Backbone(cache, Path(weights)), {}, external=False)
        if saved and saved.exists():
            fitted = model.load(saved, cache=cache, weights=Path(weights))
        fitted = train(options.data, fitted)
        if saved:
            fitted.save(saved)
        for phase in options.only:
            print(f"\n## {phase} (threads: {torch.get_num_threads()})\n")
            getattr(Benchmark(options.data, fitted), phase)()


if __name__ == "__main__":
    main()
