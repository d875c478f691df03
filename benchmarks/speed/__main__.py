"""python -m benchmarks.speed [PHASE ...]"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.speed import (
    browsing,
    claims,
    pages,
    pictures,
    retraining,
    reviewing,
    server,
    transfers,
    vehicles,
    walkaround,
)
from benchmarks.speed.label_studio import LabelStudio
from benchmarks.speed.meter import Figure, Table
from benchmarks.speed.tool import Tool, WrongResult

# In the order that they run: reading before labelling, and whatever adds items last.
PHASES = ["start", "list", "export", "pages", "loop", "browser", "team", "upload", "commands"]
OWN_PROJECT = ["retrain", "claims", "vehicles"]
PHASES += OWN_PROJECT
SMALL = 1000
PICTURES = 300


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="See docs/speed.md.")
    parser.add_argument("phases", nargs="*", metavar="PHASE", help=f"default: {' '.join(PHASES)}")
    parser.add_argument("--items", type=int, default=100_000, help="size of the large project")
    parser.add_argument("--renderings", type=Path, metavar="FOLDER", help="data for the retrain phase")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for JPEGs, weights and features")
    parser.add_argument("--label-studio", metavar="URL", help="a spare one, running on 127.0.0.1")
    parser.add_argument(
        "--label-studio-pids", type=int, nargs="+", default=[], help="its web server's and its database's"
    )
    options = parser.parse_args()
    options.phases = options.phases or PHASES
    if unknown := set(options.phases) - set(PHASES):
        parser.error(f"no such phase: {', '.join(unknown)}")
    if options.items <= SMALL:
        parser.error(f"--items must be more than {SMALL}")
    if "retrain" in options.phases and not (options.renderings and (options.renderings / "pool").is_dir()):
        parser.error("the retrain phase needs --renderings FOLDER, with pool/ and labels.csv in it")
    if options.label_studio and urlsplit(options.label_studio).hostname != "127.0.0.1":
        parser.error("--label-studio must be on 127.0.0.1, so that both tools run on the same machine")
    return options


def _measure(options: argparse.Namespace, running: server.Server, keep: Path) -> Table:
    sizes, large = [SMALL, options.items], [options.items]
    stock = pictures.write(keep / "pictures" / "fill", PICTURES)
    filled = sizes if set(options.phases) - {"start", *OWN_PROJECT} else []
    for size in filled:
        running.filling("fill", walkaround.slug(size), size, str(stock[0].parent))
    ours, peers = walkaround.Walkaround(running), []
    if options.label_studio:
        peers.append(LabelStudio(options.label_studio, options.label_studio_pids))
        for size in filled:
            peers[0].fill(size, stock)

    def start(table: Table, tool: Tool, size: int) -> None:
        table.add("First start of `serve` (empty)", tool, size, Figure(running.start_seconds * 1000))

    # Each phase, and the sizes at which Walkaround and Label Studio go through it.
    plan: dict[str, tuple[Callable[[Table, Any, int], None], Sequence[int], Sequence[int]]] = {
        "start": (start, [SMALL], []),
        "list": (pages.sorted_list, sizes, sizes),
        "export": (transfers.export, sizes, [SMALL]),
        "pages": (pages.everything, sizes, []),
        "loop": (reviewing.alone, sizes, sizes),
        "browser": (browsing.keys, large, large),
        "team": (reviewing.together, large, large),
        "upload": (partial(transfers.upload, folder=keep / "pictures"), sizes, [SMALL]),
        "commands": (partial(transfers.commands, folder=keep / "pictures"), sizes, []),
        "retrain": (partial(retraining.retrain, data=options.renderings), [SMALL], []),
        "claims": (claims.claims, [SMALL], []),
        "vehicles": (vehicles.verifications, large, []),
    }
    tools: list[Tool] = [ours, *peers]
    table = Table(sizes, [tool.name for tool in tools])
    for phase, *sizes_by_tool in (plan[name] for name in PHASES if name in options.phases):
        for tool, its_sizes in zip(tools, sizes_by_tool, strict=False):
            for size in its_sizes:
                tool.settle()
                phase(table, tool, size)
                tool.settle()
    return table


def main() -> None:
    options, load = _options(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="walkaround-speed-") as scratch:
        home, keep = Path(scratch) / "home", (options.keep or Path(scratch) / "keep").resolve()
        try:
            with server.running(home) as running:
                for name in ("weights", "cache"):
                    (keep / name).mkdir(parents=True, exist_ok=True)
                    (home / name).symlink_to(keep / name)
                print(_measure(options, running, keep).markdown())
        except WrongResult as error:
            sys.exit(f"No figures: {error}")
    print(f"\n{os.cpu_count()} cores; load average {load:.1f} before the run.")


main()
