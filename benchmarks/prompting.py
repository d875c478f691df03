"""Masks from a box or a click, against car-parts/train: python -m benchmarks.prompting DATA_FOLDER."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import platformdirs
import torch
from numpy.typing import NDArray
from PIL import Image

from benchmarks.markdown import print_row, print_table
from ml.cache import FeatureCache
from ml.segments import prompting
from ml.segments.arrays import Photo
from ml.segments.formats import reading
from ml.segments.formats.labels import Labelled

SMALLEST_PART = 0.001


def parts(labelled: Labelled, size: tuple[int, int]) -> Iterator[NDArray[np.bool_]]:
    """Each connected piece of each class that covers at least 0.1% of the photo."""
    values = {name: value for value, name in enumerate(sorted(labelled.counts), 1)}
    mask = labelled.on(size).draw(values)
    for value in values.values():
        count, pieces = cv2.connectedComponents((mask == value).astype(np.uint8))
        yield from (part for n in range(1, count) if (part := pieces == n).mean() >= SMALLEST_PART)


def prompts(part: NDArray[np.bool_]) -> dict[str, tuple[list[prompting.Point], prompting.Box | None]]:
    """The tight box, and a click on the pixel furthest from the part's edge."""
    height, width = part.shape
    left, top, across, down = cv2.boundingRect(part.astype(np.uint8))
    depth = cv2.distanceTransform(np.pad(part, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    y, x = divmod(int(depth.argmax()), width)
    return {
        "box": ([], (left / width, top / height, (left + across) / width, (top + down) / height)),
        "click": ([((x + 0.5) / width, (y + 0.5) / height, True)], None),
    }


def measure(labelled: Labelled, folder: Path, cache: FeatureCache, weights: Path) -> dict[str, list[float]]:
    image = Image.open(folder / "JPEGImages" / labelled.file).convert("RGB")
    photo, start = Photo(labelled.file, partial(np.asarray, image)), time.process_time()
    prompting.prepare(photo, cache=cache, weights=weights)
    figures = {"prepare": [time.process_time() - start], "prompt": [], "box": [], "click": []}
    for part in parts(labelled, image.size):
        for kind, (points, box) in prompts(part).items():
            start = time.process_time()
            mask = prompting.outline(
                photo, points=points, box=box, size=image.size, cache=cache, weights=weights
            )
            figures["prompt"].append(time.process_time() - start)
            figures[kind].append((mask & part).sum() / (mask | part).sum())
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=8)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    weights = Path(
        os.environ.get("WALKAROUND_WEIGHTS") or platformdirs.user_cache_path("walkaround") / "weights"
    )
    folder = options.data / "car-parts" / "train"
    photos = reading.find({"annotations.json": (folder / "annotations.json").read_bytes}).sets[0].photos
    with tempfile.TemporaryDirectory() as scratch:
        cache = FeatureCache(Path(scratch), 10**9)
        runs = [
            measure(photos[n], folder, cache, weights) for n in rng.permutation(len(photos))[: options.photos]
        ]
    print_table(["Prompt", "Parts", "Mean IoU", "95% interval, resampling photos"])
    for kind in ("box", "click"):
        sums, counts = np.array([(sum(run[kind]), len(run[kind])) for run in runs]).T
        draws = rng.integers(len(runs), size=(2000, len(runs)))
        low, high = np.quantile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [0.025, 0.975])
        print_row(kind, f"{counts.sum():.0f}", f"{sums.sum() / counts.sum():.2f}", f"{low:.2f} to {high:.2f}")
    prepare, prompt = (np.median([s for run in runs for s in run[step]]) for step in ("prepare", "prompt"))
    print(f"\nMedian CPU time: {prepare:.1f} s a photo, {prompt:.3f} s a prompt.")
    print(f"Threads: {torch.get_num_threads()}.")


if __name__ == "__main__":
    main()
