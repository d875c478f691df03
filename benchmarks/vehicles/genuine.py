"""The quality, spoof and copy checks: python -m benchmarks.vehicles.genuine DATA_FOLDER [--half 0]."""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import platformdirs
import torch
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from benchmarks.markdown import print_table
from benchmarks.vehicles import augmentations as alter
from benchmarks.vehicles import plate_data, spoof_data
from benchmarks.vehicles.duplicates import near_duplicates
from benchmarks.vehicles.spoof_data import Original
from ml.vehicles import quality
from ml.vehicles.car.cutout import cut_out
from ml.vehicles.car.detection import find
from ml.vehicles.photo import Box, Photo, Pixels
from ml.vehicles.spoof import copies, detector, traces

WEIGHTS = platformdirs.user_cache_path("walkaround") / "weights"
ALTERED = 20  # Photos that each alteration is tried on.
Boxes = Mapping[Original, Box | None]


def box_of(pixels: Pixels) -> Box | None:
    car = find(Photo(pixels), weights=WEIGHTS)
    return car.box if car else None


def share(outcomes: Sequence[bool]) -> str:
    return plate_data.share(int(sum(outcomes)), len(outcomes))


def spread(cars: Iterable[Original]) -> list[Original]:
    """ALTERED photos, equally from each set."""
    rng, pool = np.random.default_rng(0), list(cars)
    sets = [[car for car in pool if car.source == source] for source in {c.source: 0 for c in pool}]
    return [each[n] for each in sets for n in rng.permutation(len(each))[: ALTERED // len(sets)]]


def faults(pixels: Pixels, box: Box | None) -> tuple[str, ...]:
    photo = Photo(pixels)
    return quality.assess(photo, box, box and cut_out(photo, box, None, weights=WEIGHTS).mask).faults


def report_quality(cars: list[Original], boxes: Boxes) -> None:
    # Close-ups of damage are not meant to show a whole car.
    real = {car: faults(car.load(), boxes[car]) for car in cars if car.source != "car-damage"}
    found, rng = defaultdict(list), np.random.default_rng(0)
    for car, its in real.items():
        found[car.source].append(its)
    for car in spread(car for car, its in real.items() if boxes[car] and not its):
        pixels, box = car.load(), boxes[car]
        assert box
        length, gone = max(pixels.shape), 0.35 * (box.right - box.left)
        edits = {
            "cheap phone": alter.cheap(pixels, rng),
            "dusk (x0.45)": alter.exposed(pixels, 0.45),
            "defocus, sigma 1/300 of the photo": cv2.GaussianBlur(pixels, (0, 0), length / 300),
            "defocus, sigma 1/160": cv2.GaussianBlur(pixels, (0, 0), length / 160),
            "shake over 1/40": alter.shaken(pixels, length / 40, rng),
            "dark (x0.2)": alter.exposed(pixels, 0.2),
            "bright (x4)": alter.exposed(pixels, 4),
            "greyscale": alter.saturated(pixels, 0),
            "saturation x5": alter.saturated(pixels, 5),
            "160 pixels long": alter.resized(pixels, 160 / length),
            "35% of the car cut off": Box(box.left + gone, 0, 1, 1).cut(pixels),
        }
        for name, edit in edits.items():
            sent = alter.jpeg(np.asarray(edit))
            found[name].append(faults(sent, box_of(sent) if "cut off" in name else box))
    counts = {name: Counter(fault for its in each for fault in its) for name, each in found.items()}
    print_table(
        ["Photos", "Pass", "Faults"],
        (
            (name, share([not its for its in each]), ", ".join(f"{f} {n}" for f, n in counts[name].items()))
            for name, each in found.items()
        ),
    )


def traced(pixels: Pixels) -> traces.Traces:
    return traces.measure(Photo(pixels), weights=WEIGHTS)


def report_spoofs(cars: list[Original], household: list[Original], half: int) -> None:
    known = {each: traced(each.load()) for each in household + cars}
    train_set, scored = ([each for each in household if each.half == h] for h in (0, half))
    labels = [each.source != "real" for each in train_set]
    trained = detector.fit(
        [known[each] for each in train_set], labels, [each.group for each in train_set], seed=0
    )
    found, rng = defaultdict(list), np.random.default_rng(0)
    for each in scored + cars:
        found[each.source].append(known[each])
    found["all real cars"] = [known[car] for car in cars]
    for each in (each for each in scored if each.source.startswith("screen-")):
        found["all recaptures"].append(known[each])
        found["recaptures, halved"].append(traced(alter.jpeg(alter.resized(each.load(), 0.5))))
        found["recaptures, quality 50"].append(traced(alter.jpeg(each.load(), 50)))
    for pixels in (car.load() for car in spread(cars)):
        for name, edit in {
            "real cars, enlarged to 1600": alter.jpeg(alter.resized(pixels, 1600 / max(pixels.shape))),
            "real cars, cheap phone, dull day": alter.cheap(alter.exposed(pixels, 0.85), rng),
            "real cars, shaken": alter.jpeg(alter.shaken(pixels, max(pixels.shape) / 40, rng)),
            "simulated screenshot": alter.jpeg(alter.resized(alter.screenshot(pixels, rng), 0.7), 70),
            "simulated screen": alter.on_screen(pixels, rng, bezel=False),
            "simulated screen with bezel": alter.on_screen(pixels, rng, bezel=True),
        }.items():
            found[name].append(traced(edit))
    both = detector.Detector(), trained
    rows = [
        [name, *(share([d.predict(t).flagged for t in its]) for d in both)] for name, its in found.items()
    ]
    rows.append(
        ["AUROC on spoofs/", *(auroc(scored, [d.predict(known[e]).score for e in scored]) for d in both)]
    )
    print_table(["Flagged", "Untrained", "Trained on half 0 of spoofs/"], rows)


def auroc(scored: list[Original], scores: list[float]) -> str:
    """With an interval from resampling scenes."""
    spoofed = np.array([each.source != "real" for each in scored])
    names, scene = np.unique([each.group for each in scored], return_inverse=True)

    def area(drawn: Sequence[int]) -> float:
        return roc_auc_score(spoofed, scores, sample_weight=np.bincount(drawn, minlength=len(names))[scene])

    every = list(range(len(names)))
    low, high = bootstrap([every], area, n_resamples=1000, method="percentile", rng=0).confidence_interval
    return f"{area(every):.3f} ({low:.3f} to {high:.3f})"


def report_copies(cars: list[Original], household: list[Original], boxes: Boxes) -> None:
    stored = {car: copies.fingerprint(Photo(car.load()), box) for car, box in boxes.items()}
    every, vectors = list(stored), np.array([each.vector for each in stored.values()], np.float32)

    def nearest(sent: copies.Fingerprint) -> list[Original]:
        return [every[row] for row in np.argsort(-vectors @ sent.vector)[:5]]

    caught, near, rng = defaultdict(list), defaultdict(list), np.random.default_rng(0)
    for car in spread(car for car in cars if boxes[car]):
        for name, pixels in near_duplicates(car.load(), boxes[car] or quality.WHOLE, rng):
            sent = copies.fingerprint(Photo(pixels), box_of(pixels))
            for row in (name, "all"):
                caught[row].append(copies.is_copy(sent, stored[car]))
                near[row].append(car in nearest(sent))
    rows = ((name, share(caught[name]), share(near[name])) for name in caught)
    print_table(["Sent again", "A copy", f"Among the 5 nearest of {len(every):,}"], rows)

    pairs = defaultdict(list)
    for a, b in combinations((car for car in cars if car.source.endswith("same-car")), 2):
        first, second = int(a.path.stem[-2:]), int(b.path.stem[-2:])
        if a.group == b.group and second - first == 1:
            pairs["one car, 22.5° apart"].append((a, b))
        elif a.group == b.group and first + second == 18:
            pairs["one car, mirror-image angles"].append((a, b))
        elif first == second == 3:
            pairs["two cars, one studio and angle"].append((a, b))
    plates = [car for car in cars if car.source.startswith("plates")]
    pairs["plates/, nearest photos"] = [(a, b) for a in plates for b in nearest(stored[a]) if a != b]
    stored |= {
        each: copies.fingerprint(Photo(each.load()), None) for each in household if each.source == "real"
    }
    retaken = combinations((each for each in household if each.source == "real"), 2)
    pairs["one household scene, taken twice"] = [(a, b) for a, b in retaken if a.group == b.group]
    print_table(
        ["Different photos", "Called a copy"],
        (
            (name, share([copies.is_copy(stored[a], stored[b]) for a, b in its]))
            for name, its in pairs.items()
        ),
    )


def report_speed(car: Original, box: Box | None) -> None:
    rows = []
    for size in (1600, 1200), (4000, 3000):
        pixels, start = np.asarray(cv2.resize(car.load(), size), np.uint8), time.process_time()
        for photo in (Photo(pixels) for _ in range(10)):
            quality.assess(photo, box)
            traces.measure(photo, weights=WEIGHTS)
            copies.fingerprint(photo, box)
        rows.append((f"{size[0]} x {size[1]}", f"{(time.process_time() - start) * 100:.0f} ms"))
    print_table(["Photo", "CPU for quality, traces and fingerprint"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), default=1, help="0 to choose, 1 to report")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    every, household = spoof_data.cars(options.data), spoof_data.household(options.data)
    cars = [car for car in every if car.half == options.half]
    report_spoofs(cars, household, options.half)
    boxes = {car: box_of(car.load()) for car in every}
    report_quality(cars, boxes)
    report_copies(cars, [each for each in household if each.half == options.half], boxes)
    report_speed(cars[0], boxes[cars[0]])


if __name__ == "__main__":
    main()
