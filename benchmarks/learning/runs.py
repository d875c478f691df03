"""Simulated labelling runs, each kept in a JSON file so that a long benchmark can be resumed."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from sklearn.metrics import roc_auc_score

from benchmarks.learning import data, explanations
from benchmarks.learning.conditions import CONDITIONS
from benchmarks.learning.simulation import ORDERS
from ml.renderings.learner import Learner

BUDGETS = (50, 100, 150, 200, 250, 300)
PLAIN = "plain"


@dataclass(frozen=True)
class Run:
    condition: str
    order: str
    view: str
    seed: int
    defective: list[bool]  # Of each test image.
    changed_pixels: list[int]
    forwarded: list[list[bool]]  # For each of BUDGETS.
    auc: list[float]
    explanations: dict[str, float]  # Of the last model.


def simulate(
    learner: Learner, folder: Path, out: Path, condition: str, order: str, view: str, seed: int
) -> None:
    path = out / f"{condition}.{order}.{view}.{seed}.json"
    if path.exists():
        return
    print(f"Running {path.stem}", flush=True)
    pool, test = data.load(folder, view, "pool"), data.load(folder, view, "test")
    if condition != PLAIN:
        pool, test = CONDITIONS[condition](pool, test, seed)
    forwarded, auc = [], []
    for model in ORDERS[order](learner, pool, BUDGETS, seed):
        scores = model.score(test.renderings)
        forwarded.append((scores.p_defective >= model.threshold).tolist())
        auc.append(float(roc_auc_score(test.defective, scores.p_defective)))
    changed = [int(row["changed_pixels"]) for row in test.rows]
    explained = explanations.evaluate(test, scores) if condition == PLAIN else {}
    run = Run(condition, order, view, seed, test.defective.tolist(), changed, forwarded, auc, explained)
    path.write_text(json.dumps(asdict(run)))


def load(out: Path) -> list[Run]:
    return [Run(**json.loads(path.read_text())) for path in sorted(out.glob("*.json"))]
