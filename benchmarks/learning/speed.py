"""Time and memory of the learner alone."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.learning import conditions, simulation
from benchmarks.learning.data import Split
from ml.renderings.learner import Learner

LARGE_POOL = 20_000


def timings(learner: Learner, pool: Split, test: Split) -> dict[str, float]:
    """The learner's cache must start empty, so that the test images are new to it."""
    learner.first_order(pool.renderings, seed=0)
    retrains = []
    for seed in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        [model] = simulation.random_order(learner, pool, [300], seed)
        model.score(pool.renderings)
        retrains.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = time.perf_counter(), time.process_time()
    model.score(test.renderings)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
    return {
        "fit and score, seconds": float(np.median(retrains, axis=0)[0]),
        "fit and score, CPU seconds": float(np.median(retrains, axis=0)[1]),
        "new images a second": len(test.rows) / wall,
        "new images a CPU second": len(test.rows) / cpu,
        "model, MB": size / 1e6,
    }


def memory(learner: Learner, pool: Split) -> dict[str, float]:
    """Retrain on a large view, made of copies of the pool with different noise."""

    def noisy(image: conditions.Image, random: np.random.Generator) -> conditions.Image:
        return image ^ random.integers(2, size=image.shape, dtype=np.uint8)

    copies = [conditions.changed(pool, noisy, f"copy {n}") for n in range(LARGE_POOL // len(pool.rows))]
    large = Split([r for copy in copies for r in copy.renderings], pool.rows * len(copies))
    [model] = simulation.random_order(learner, large, [300], seed=0)
    model.score(large.renderings)
    return {
        "images": len(large.rows),
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }
