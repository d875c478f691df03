"""How often the audit's 95% intervals hold the truth: python -m benchmarks.coverage [--trials N]."""

import argparse
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from benchmarks.markdown import print_row, print_table
from ml.renderings import audit, cohorts

HELD_OUT = 0.15
FIGURES = ("recall", "precision", "f2", "missed")
THRESHOLD = 2
# What happens after the first spot checks.
NOTHING, MENDED, ADDED = CHANGES = ("nothing", "the misses found are mended", "a harder quarter is added")
# On the added renderings, defects stand out by this many standard deviations less.
HARDER_BY = 1.0
_ROW = np.dtype(
    [
        *((name, bool) for name in ("defective", "held_out", "checked", "replaced")),
        *(("score", float), ("lot", float), ("arrival", np.intp)),
    ]
)


def _arriving(
    rng: np.random.Generator, count: int, defect_rate: float, skill: float, arrival: int
) -> NDArray:
    """Defects score `skill` standard deviations above good images."""
    rows = np.zeros(count, _ROW)
    rows["defective"], rows["held_out"] = rng.random(count) < defect_rate, rng.random(count) < HELD_OUT
    rows["score"], rows["lot"] = rng.normal(size=count) + skill * rows["defective"], rng.random(count)
    rows["arrival"] = arrival
    return rows


@dataclass
class View:
    rows: NDArray
    cut: float

    def cells(self) -> list[cohorts.Cell]:
        """With members that are indices of the rows."""
        rows = self.rows
        strata = audit.stratify(rows["score"], rows["score"] > THRESHOLD, self.cut)
        held = np.flatnonzero(rows["held_out"])
        held, newest = held[rows["lot"][held].argsort()], ~rows["replaced"]
        frame = cohorts.HeldOut(
            stratum=strata[held],
            arrival=rows["arrival"][held],
            decided=rows["checked"][held],
            checked=rows["checked"][held],
            imported=np.zeros(len(held), bool),
            replaced=rows["replaced"][held],
        )
        found = cohorts.cells(cohorts.Renderings(strata[newest], rows["arrival"][newest]), frame)
        return [cohorts.Cell(cell.size, held[cell.members]) for cell in found]

    def check(self, count: int, rng: np.random.Generator) -> None:
        cells = self.cells()
        numbers = np.repeat(np.arange(len(cells)), [len(cell.members) for cell in cells])
        turns = audit.turns(numbers, cohorts.shares([c.size for c in cells]), seed=int(rng.integers(2**32)))
        queue = np.concatenate([cell.members for cell in cells])[turns]
        self.rows["checked"][queue[~self.rows["checked"][queue]][:count]] = True

    def strata(self) -> list[audit.Stratum]:
        found = []
        for cell in self.cells():
            own = self.rows[cell.members]
            sample = own[: audit.sample_length(own["checked"], own["checked"])]
            counts = (sample["defective"].sum(), (~own["checked"]).sum(), sample["replaced"].sum())
            found.append(audit.Stratum(cell.size, len(sample), *map(int, counts)))
        return found


def trial(
    rng: np.random.Generator,
    *,
    views: int,
    images: int,
    defect_rate: float,
    skill: float,
    checks: int,
    change: str = NOTHING,
) -> dict[str, tuple[bool, float]] | None:
    """Audit one simulated car model: for each figure, whether its interval holds, and how wide it is.

    A change is followed by a quarter as many checks again. None when the figures would leave anything out.
    """
    car = []
    for _ in range(views):
        rows = _arriving(rng, images, defect_rate, skill, 0)
        car.append(view := View(rows, audit.doubted_above(rows["score"], rows["score"] > THRESHOLD)))
        view.check(checks, rng)
        if change == MENDED:
            rows["replaced"] = rows["checked"] & rows["defective"] & (rows["score"] <= THRESHOLD)
            new = _arriving(rng, int(rows["replaced"].sum()), 0, skill, 1)
            new["held_out"], new["lot"] = True, rows["lot"][rows["replaced"]]
        elif change == ADDED:
            new = _arriving(rng, images // 4, defect_rate, skill - HARDER_BY, 1)
        else:
            continue
        view.rows = np.concatenate([rows, new])
        view.check(checks // 4, rng)
    coverage = cohorts.coverage([view.strata() for view in car])
    if coverage.left_out:
        return None
    estimate = audit.estimate(coverage.covered)
    newest = np.concatenate([view.rows[~view.rows["replaced"]] for view in car])
    says, defective = newest["score"] > THRESHOLD, newest["defective"]
    found, defects, forwarded = (says & defective).sum(), defective.sum(), says.sum()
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
    conditions = ["Defective", "Model's recall", "Checks a view", "Afterwards"]
    print_table([*conditions, "With figures", "Recall", "Precision", "F2", "Missed", "Width of F2"])
    skills = {0.8: 2.84, 0.95: 3.64}
    settings = [
        *product((0.37, 0.03), skills, (30, 100), [NOTHING]),
        *product((0.37, 0.03), [0.8], [60], [MENDED, ADDED]),
    ]
    for defect_rate, recall, checks, change in settings:
        setting = {"defect_rate": defect_rate, "skill": skills[recall], "checks": checks, "change": change}
        runs = [r for _ in range(trials) if (r := trial(rng, views=4, images=2000, **setting))]  # type: ignore[arg-type]
        held = Counter(name for run in runs for name in FIGURES if run[name][0])
        cells = [f"{held[name] / len(runs):.1%}" for name in FIGURES]
        width = np.median([run["f2"][1] for run in runs])
        values = f"{defect_rate:.0%}", f"{recall:.2f}", checks, change.capitalize()
        print_row(*values, f"{len(runs):,}", *cells, f"{width:.2f}")


if __name__ == "__main__":
    main()
