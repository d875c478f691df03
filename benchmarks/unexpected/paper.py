"""The dissimilarity paper's Table 1 and λ study on cars: python -m benchmarks.unexpected.paper DATA."""

import argparse
import functools
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from benchmarks.markdown import print_table
from benchmarks.segments import data, report
from benchmarks.unexpected import tasks
from ml.cache import FeatureCache
from ml.progress import silent
from ml.resynthesis.method import TrainingSample, predicted
from ml.resynthesis.paper import dissimilarity, method, pix2pix, sizes
from ml.resynthesis.paper.inputs import Patches, Squares, square_mask, square_photo
from ml.runtime.device import seeded
from ml.segments import bootstrap, model, training
from ml.segments.arrays import Example, Mask, Output, Photo

SEED = 0
OTHER_WEIGHTS = (0.25, 4)
LIGHT = {"30% darker": 0.7, "30% brighter": 1.3}
TABLE = (*dissimilarity.HEADS, "transfer learning", "discriminator", "softmax entropy")
STUDY = dict(sorted({method.WEIGHT: "fully connected", **{w: f"λ {w}" for w in OTHER_WEIGHTS}}.items()))

Task = Callable[[Example, Mask, NDArray[Any]], tasks.Pixels]
Scored = Mapping[str, Sequence[tasks.Pixels]]  # By row.


@dataclass(frozen=True)
class Rows:
    """Every method of the tables, on one GAN."""

    size: sizes.Size
    generator: pix2pix.Generator
    critic: pix2pix.Discriminator
    comparers: Mapping[str, dissimilarity.Comparer]

    @classmethod
    def fit(cls, samples: Sequence[TrainingSample]) -> "Rows":
        """In the steps of `Paper.fit`, so the row of its head is the product's model."""
        size = sizes.for_this_machine()
        squares = Squares.of(samples, size.side, silent)
        with report.timed(f"The GAN at {size.side} pixels, on {len(samples)} photos"), seeded(SEED):
            generator, critic = pix2pix.train(squares, size, silent)
        patches = Patches.of(squares.photos, generator.draw(squares.masks), squares.masks, size.patch)
        comparers = {}
        plan = [(head, head, method.WEIGHT) for head in dissimilarity.HEADS]
        plan += [(STUDY[weight], "fully connected", weight) for weight in OTHER_WEIGHTS]
        for row, head, weight in [*plan, ("transfer learning", "", method.WEIGHT)]:
            with report.timed(row), seeded(SEED):
                new = dissimilarity.Comparer.new(head, size) if head else dissimilarity.transfer(critic, size)
                comparers[row] = dissimilarity.train(new, patches, size, weight, silent)
        return cls(size, generator, critic, comparers)

    def score(self, task: Task, seen: Iterable[tuple[Example, Output]]) -> Scored:
        scored = defaultdict(list)
        for example, output in seen:
            parts = predicted(output)
            photo, mask = square_photo(example.photo, self.size.side), square_mask(parts, self.size.side)
            drawn = self.generator.draw(mask[None])[0]
            maps = {row: comparer.compare(photo, drawn) for row, comparer in self.comparers.items()}
            maps["discriminator"] = dissimilarity.fake_log_odds(
                self.critic, self.generator.classes, photo, mask
            )
            for row, scores in maps.items():
                scored[row].append(task(example, parts, scores.cpu().numpy()))
            scored["softmax entropy"].append(task(example, parts, output.measured[1]["entropy"]))
        return scored


def run(folder: Path, fitted: model.ClaimsModel) -> None:
    """`fitted` has the part segmenter that `training.fit` makes of car-parts/train with SEED."""
    segmenter, train = fitted.layers["parts"].segmenter, data.parts(folder, "train")

    def output(example: Example, fold: int | None = None) -> Output:
        found = fitted.output(segmenter, example.photo, fold)
        assert found
        return found

    def score(task: Task, examples: Iterable[Example]) -> Scored:
        return rows.score(task, ((each, output(each)) for each in examples))

    folds = fitted.layers["parts"].folds
    samples = [
        TrainingSample(
            each.photo,
            each.parts,
            None,
            folds[each.claim],
            functools.partial(output, each, folds[each.claim]),
        )
        for each in train
        if each.parts
    ]
    train_set, unseen = method.split(samples, SEED)
    rows = Rows.fit(train_set)
    first, second = tasks.damage_halves(folder)
    held = ((e, sample.output()) for e, sample in zip(train, samples, strict=True) if sample.fold in unseen)
    table("Choosing: damage, first half", score(tasks.damage, first))
    table("Choosing: misclassified, unseen fold", rows.score(tasks.errors, held))
    for title, task, examples in (
        ("Damage, second half", tasks.damage, second),
        ("Misclassified, car-parts/test", tasks.errors, data.parts(folder, "test")),
    ):
        scored = score(task, examples)
        table(title, scored)
        weighting(title, scored)
        relit = {name: score(task, (lit(each, gain) for each in examples)) for name, gain in LIGHT.items()}
        lighting(title, {"as taken": scored, **relit})


def lit(example: Example, gain: float) -> Example:
    photo = example.photo
    load = functools.cache(lambda: (photo.load() * np.float32(gain)).clip(0, 255).astype(np.uint8))
    return replace(example, photo=Photo(f"{photo.key} times {gain}", load, size=photo.size))


def table(title: str, scored: Scored) -> None:
    positive = np.concatenate([each.positive for each in scored[TABLE[0]]])
    title += f" ({len(scored[TABLE[0]])} photos, {positive.mean():.1%} of pixels)"
    cells = {row: [report.interval(each) for each in tasks.measure(scored[row]).values()] for row in TABLE}
    _print(title, ["AUROC", "AP", "FPR at 95% TPR"], cells)


def weighting(title: str, scored: Scored) -> None:
    cells = {}
    for weight, row in STUDY.items():
        counts = _confusion(scored[row])
        (_, false), (missed, true) = counts.sum(axis=0)
        f1 = bootstrap.interval(functools.partial(_f1, counts), range(len(counts)))
        cells[f"λ = {weight:g}"] = [
            report.interval(f1),
            f"{true / max(true + false, 1):.3f}",
            f"{true / (true + missed):.3f}",
        ]
    _print(f"{title}: fully connected", ["F1", "Precision", "Recall"], cells)


def lighting(title: str, by_light: Mapping[str, Scored]) -> None:
    """The segmenter sees the changed photo too. Entropy has no point at which it says "dissimilar"."""
    cells = defaultdict(list)
    for scored in by_light.values():
        for row in TABLE:
            right, false = _confusion(scored[row]).sum(axis=0)[0]
            alarms = "" if row == "softmax entropy" else f"; {false / (right + false):.0%}"
            cells[row].append(
                f"{tasks.figures(tasks.histograms(scored[row]).sum(axis=0))['AUROC']:.3f}{alarms}"
            )
    _print(f"{title}: AUROC; sound pixels called dissimilar", list(by_light), cells)


def _confusion(photos: Sequence[tasks.Pixels]) -> NDArray[Any]:
    """(photos, positive, called dissimilar) counts of pixels, at even odds."""
    counts = [np.bincount(2 * each.positive + (each.scores > 0), minlength=4) for each in photos]
    return np.reshape(counts, (-1, 2, 2))


def _f1(counts: NDArray[Any], drawn: NDArray[Any]) -> float:
    (_, false), (missed, true) = np.tensordot(drawn, counts, 1)
    return 2 * true / (2 * true + false + missed)


def _print(title: str, columns: Sequence[str], cells: Mapping[str, Sequence[str]]) -> None:
    print_table([title, *columns], ([row, *each] for row, each in cells.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder that keeps backbone features for the next run")
    parser.add_argument("--model", type=Path, help=f"a model trained on car-parts/train with seed {SEED}")
    options = parser.parse_args()
    weights = os.environ.get("WALKAROUND_WEIGHTS") or platformdirs.user_cache_path("walkaround") / "weights"
    with tempfile.TemporaryDirectory() as scratch:
        cache = FeatureCache(options.keep or Path(scratch), 10**10)
        if options.model:
            fitted = model.load(options.model, cache=cache, weights=Path(weights))
        else:
            train, names = data.parts(options.data, "train"), data.part_names(options.data)
            fitted = training.fit(train, names=names, cache=cache, weights=Path(weights), seed=SEED)
        run(options.data, fitted)


if __name__ == "__main__":
    main()
