"""One learner on one view with randomly chosen labels, to set the paper's recipe beside the default."""

import time

from benchmarks.learning import metrics, simulation
from benchmarks.learning.data import Split
from ml.renderings.learner import Learner


def run(learner: Learner, pool: Split, test: Split, labels: int) -> dict[str, float]:
    started = time.process_time()
    [model] = simulation.random_order(learner, pool, [labels], seed=0)
    seconds = time.process_time() - started
    forwarded = model.score(test.renderings).p_defective >= model.threshold
    low, high = metrics.f2_interval([test.defective], [forwarded[None]])
    return {
        "f2": float(metrics.f2(test.defective, forwarded)),
        "low": low,
        "high": high,
        "cpu_seconds": seconds,
    }
