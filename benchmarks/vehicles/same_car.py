"""Finding the car, its facing, and telling it from others: python -m benchmarks.vehicles.same_car DATA"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np
import platformdirs
import torch

from benchmarks.markdown import print_row, print_table
from benchmarks.segments.report import interval, line
from benchmarks.vehicles import car_data, turntable
from benchmarks.vehicles.car_data import FRAMES, CarPhoto
from ml.progress import silent
from ml.vehicles.car import arcface, cutout, encoder, matching, similarities
from ml.vehicles.car.features import CarFeatures
from ml.vehicles.car.matching import Example, Matcher

Pair = tuple[CarPhoto, CarPhoto]
Score = Callable[[CarFeatures, CarFeatures], float]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--weights", type=Path, default=platformdirs.user_cache_path("walkaround") / "weights"
    )
    data, weights = vars(parser.parse_args()).values()
    start = time.process_time()
    cars = car_data.turntable(data, 1, weights)
    line("CPU a photo to find and describe the car", f"{(time.process_time() - start) / len(cars):.2f} s")
    relit, streets = car_data.turntable(data, 1, weights, relit=True), car_data.streets(data, 1, weights)
    for name, seen in (("turntable", cars), ("street", streets)):
        line(f"Car found, {name}", f"{sum(s.look is not None for s in seen)} of {len(seen)}")
    _facing(cars)

    untrained, near = Matcher(weights), _turned(cars, cars, (1, 2))
    other_day = _turned(relit, cars, (-1, 1, 2))
    twins = [(a, b) for a, b in combinations(car_data.models(data, 1, weights), 2) if a.name == b.name]
    strangers = [(a, b) for a, b in combinations(streets, 2) if a.name != b.name]
    kinds = {
        "Same car, 22.5° apart": _own(_turned(cars, cars, (1,))),
        "Same car, 45° apart": _own(_turned(cars, cars, (2,))),
        "Same car, 22.5° or 45°, a plate in view": [
            (a, b) for a, b in _own(near) if {a.frame + 1, b.frame + 1} <= turntable.FRAMES.keys()
        ],
        "Same car, 22.5° or 45°, other light": _own(other_day),
        "Other car, 0° to 45° apart": [(a, b) for a, b in _turned(cars, cars, (0, 1, 2)) if a.name != b.name],
        "Other car, street photos": strangers,
        "Other car of the same model": twins,
        "Other car of the same model and colour": [
            (a, b) for a, b in twins if a.look and b.look and a.look.colour == b.look.colour
        ],
    }
    print_table([f"Untrained, at the threshold of {untrained.threshold}", "Pairs", "Accepted"])
    for name, pairs in kinds.items():
        accepted = _scores(_similarity(untrained), pairs) >= untrained.threshold
        print_row(name, len(pairs), f"{accepted.sum()} ({accepted.mean():.1%})")

    print_table(["TPR at 1% FPR, 22.5° or 45° apart", "All negatives", "Same colour"])
    _row("Untrained", _similarity(untrained), near)
    _row("Untrained, other light", _similarity(untrained), other_day)
    _row("EfficientNet-B2 alone, ArcFace on make and model", _article(data, weights), near)
    training_sets = {
        "identities": [
            Example(partial(_look, s), s.name, "") for s in car_data.turntable(data, 0, weights) if s.look
        ],
        "make and model": [Example(partial(_look, s), "", s.name) for s in car_data.models(data, 0, weights)],
    }
    for name, examples in training_sets.items():
        start = time.process_time()
        matcher = matching.fit(examples, weights=weights, seed=0, progress=silent)
        cost = f"{len(examples)} photos, {time.process_time() - start:.0f} s of CPU"
        kept = f"encoder weight {matcher.encoder_weight}, {len(matcher.nuisances)} directions damped"
        _row(f"Retrained on {name} ({cost}; {kept})", _similarity(matcher), near)


def _look(photo: CarPhoto) -> CarFeatures:
    assert photo.look
    return photo.look


def _turned(first: Sequence[CarPhoto], second: Sequence[CarPhoto], steps: Sequence[int]) -> list[Pair]:
    return [
        (a, b)
        for a, b in product(first, second)
        if a.name <= b.name and (b.frame - a.frame + 8) % FRAMES - 8 in steps
    ]


def _own(pairs: Sequence[Pair]) -> list[Pair]:
    return [(a, b) for a, b in pairs if a.name == b.name]


def _similarity(matcher: Matcher) -> Score:
    """Views that the product will not judge count as refused."""
    return lambda a, b: 0 if (comparison := matcher.compare(a, b)).too_far else comparison.similarity


def _scores(score: Score, pairs: Sequence[Pair]) -> np.ndarray:
    return np.array([score(a.look, b.look) if a.look and b.look else -1 for a, b in pairs])


def _article(data: Path, weights: Path) -> Score:
    """The inDrive article's method, on the 98 models of the first half."""
    files, size = car_data.model_files(data, 0, step=2), (cutout.SIDE, cutout.SIDE)
    squares = (np.asarray(cv2.resize(car_data.model_pixels(path), size), np.uint8) for path in files)
    trunks = [encoder.trunk(square, weights=weights) for square in squares]
    top, known = encoder.top(weights), {}
    arcface.train(top, torch.stack(trunks), [[path.parent.name for path in files]], seed=0, progress=silent)

    def embedding(look: CarFeatures) -> torch.Tensor:
        if id(look) not in known:
            known[id(look)] = arcface.embed(top, encoder.trunks([look.arrays]))[0]
        return known[id(look)]

    return lambda a, b: float(embedding(a) @ embedding(b))


def _row(name: str, score: Score, pairs: Sequence[Pair]) -> None:
    """A car's colour is the word that most of its photos got."""
    scores = _scores(score, pairs)
    names, cars = np.unique([(a.name, b.name) for a, b in pairs], return_inverse=True)
    words = np.array(
        [statistics.mode(b.look.colour for _, b in pairs if b.name == n and b.look) for n in names]
    )
    alike = words[cars[:, 0]] == words[cars[:, 1]]
    print_row(name, _tpr(scores, cars), _tpr(scores[alike], cars[alike]))


def _tpr(scores: np.ndarray, cars: np.ndarray) -> str:
    """With a 95% interval from resampling cars. cars: (pairs, 2) numbers."""
    same, count = cars[:, 0] == cars[:, 1], cars.max() + 1

    def at(times: np.ndarray) -> float:
        weights = times[cars[~same]].prod(axis=1)
        limit = np.quantile(scores[~same], 0.99, weights=weights, method="inverted_cdf")
        return float(np.average(scores[same] > limit, weights=times[cars[same, 0]]))

    draws = np.random.default_rng(0).multinomial(count, np.ones(count) / count, 1000)
    return interval([at(np.ones(count)), *np.quantile([at(times) for times in draws], [0.025, 0.975])])


def _facing(cars: Sequence[CarPhoto]) -> None:
    found = [s for s in cars if s.look]
    turns = np.array([_look(s).arrays["turn"].item() for s in found])
    errors = abs((turns - [s.frame * 360 / FRAMES for s in found] + 180) % 360 - 180)
    line("Facing", f"mean error {errors.mean():.1f}°, {(errors <= 22.5).mean():.1%} within 22.5°")
    print_table(["Degrees apart, on the same side", "Asked for a retake"])
    for step in range(1, 6):
        pairs = [(a, b) for a, b in _own(_turned(found, found, (step,))) if a.frame % 8 + step <= 8]
        print_row(f"{step * 360 / FRAMES:g}", f"{_scores(similarities.too_far, pairs).mean():.1%}")


if __name__ == "__main__":
    main()
