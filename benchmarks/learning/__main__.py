"""python -m benchmarks.learning DATA_FOLDER COMMAND: see docs/methods/learner.md."""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

from benchmarks.learning import data, explanations, paper, report, runs, speed
from benchmarks.learning.conditions import CONDITIONS
from benchmarks.learning.simulation import ORDERS
from ml.cache import FeatureCache
from ml.renderings import learners
from ml.renderings.learner import Learner

CACHE_BYTES = 20 * 10**9


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning")
    parser.add_argument("data", type=Path, help="holds labels.csv, configurations.csv, pool/ and test/")
    parser.add_argument(
        "--work", type=Path, default=Path("build/learning"), help="for runs, cache and weights"
    )
    parser.add_argument("--view", action="append", dest="views", help="may be repeated; default: all")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("curves", help="DEAL and random order").add_argument("--seeds", type=int, default=3)
    commands.add_parser("robustness", help="DEAL order in harder conditions").add_argument(
        "--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS)
    )
    commands.add_parser("report", help="the figures of all finished runs").add_argument("--plot", type=Path)
    commands.add_parser("outliers", help="what comes first with no labels, at 3%% defective")
    commands.add_parser("drift", help="an option that is new").add_argument("option", metavar="OPTION=VALUE")
    comparison = commands.add_parser("paper", help="either learner on random labels")
    comparison.add_argument("--labels", type=int, nargs="+", default=[300, 2000])
    comparison.add_argument("--learner", choices=["paper", "position"], default="paper")
    commands.add_parser("speed", help="retraining and scoring")
    commands.add_parser("memory", help="retraining on 20,000 images")
    return parser.parse_args()


def create(name: str, cache: Path, work: Path) -> Learner:
    return learners.create(name, cache=FeatureCache(cache, CACHE_BYTES), weights=work / "weights")


def measure(args: argparse.Namespace, learner: Learner, view: str) -> object:
    pool, test = data.load(args.data, view, "pool"), data.load(args.data, view, "test")
    match args.command:
        case "outliers":
            thinned, _ = CONDITIONS["rare"](pool, test, 0)
            found = thinned.defective[learner.first_order(thinned.renderings, seed=0)].cumsum().tolist()
            return {"defects": found[-1], "in the first 50": found[49], "in the first 100": found[99]}
        case "drift":
            return explanations.new_option(learner, pool, test, *args.option.split("=", 1))
        case "paper":
            return {labels: paper.run(learner, pool, test, labels) for labels in args.labels}
        case "memory":
            return speed.memory(learner, pool)
        case _:
            with tempfile.TemporaryDirectory() as empty:
                return speed.timings(create("position", Path(empty), args.work), pool, test)


def main() -> None:
    args = arguments()
    out = args.work / "runs"
    out.mkdir(parents=True, exist_ok=True)
    views = args.views or data.views(args.data)
    learner = create(getattr(args, "learner", "position"), args.work / "cache", args.work)
    if args.command == "curves":
        for seed, view, order in itertools.product(range(args.seeds), views, ORDERS):
            runs.simulate(learner, args.data, out, runs.PLAIN, order, view, seed)
    elif args.command == "robustness":
        for condition, view in itertools.product(args.conditions, views):
            runs.simulate(learner, args.data, out, condition, "deal", view, seed=0)
    elif args.command == "report":
        report.show([run for run in runs.load(out) if run.view in views], args.plot)
    else:
        for view in views:
            print(view, json.dumps(measure(args, learner, view)), flush=True)


if __name__ == "__main__":
    main()
