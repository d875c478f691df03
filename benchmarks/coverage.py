"""How often the audit's 95% intervals hold the truth: python -m benchmarks.coverage [--trials N]."""

import argparse
from collections import Counter

import numpy as np

from ml.renderings import audit

HELD_OUT = 0.15
FIGURES = ("recall", "precision", "f2", "missed")


def trial(
    rng: np.random.Generator, *, views: int, images: int, defect_rate: float, skill: float, checks: int
) -> dict[str, tuple[bool, float]] | None:
    """Audit one simulated car model: for each figure, whether its interval holds, and how wide it is.

    Defects score `skill` standard deviations above good images. None when there is too little evidence.
    """
    samples, found, defects, forwarded = [], 0, 0, 0
    for _ in range(views):
        defective = rng.random(images) < defect_rate
        score = rng.normal(size=images) + skill * defective
        says = score > 2
        strata = audit.stratify(score, says)
        held_out = np.flatnonzero(rng.random(images) < HELD_OUT)
        checked = held_out[audit.turns(strata[held_out])[:checks]]
        size, frame, sampled, bad = (
            np.bincount(strata[which], minlength=len(audit.STRATA))
            for which in (slice(None), held_out, checked, checked[defective[checked]])
        )
        samples.append(
            [audit.Stratum(*counts) for counts in zip(size, sampled, bad, frame - sampled, strict=True)]
        )
        found, defects, forwarded = (
            found + (says & defective).sum(),
            defects + defective.sum(),
            forwarded + says.sum(),
        )
    if audit.labels_missing(samples) > 0:
        return None
    estimate = audit.estimate(samples)
    truths = (found / defects, found / forwarded, 5 * found / (4 * defects + forwarded), defects - found)
    intervals = [getattr(estimate, name) for name in FIGURES]
    return {
        name: (interval.low <= truth <= interval.high, interval.high - interval.low)
        for name, interval, truth in zip(FIGURES, intervals, truths, strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, rng = parser.parse_args().trials, np.random.default_rng(0)
    print("| Defective | Model's recall | Checks a view | Recall | Precision | F2 | Missed | Width of F2 |")
    print("|---" * 8 + "|")
    for defect_rate in (0.37, 0.03):
        for skill, recall in ((2.84, 0.8), (3.64, 0.95)):
            for checks in (30, 100):
                setting = {"defect_rate": defect_rate, "skill": skill, "checks": checks}
                runs = [r for _ in range(trials) if (r := trial(rng, views=4, images=2000, **setting))]  # type: ignore[arg-type]
                held = Counter(name for run in runs for name in FIGURES if run[name][0])
                cells = " | ".join(f"{held[name] / len(runs):.1%}" for name in FIGURES)
                width = np.median([run["f2"][1] for run in runs])
                print(f"| {defect_rate:.0%} | {recall:.2f} | {checks} | {cells} | {width:.2f} |")


if __name__ == "__main__":
    main()
