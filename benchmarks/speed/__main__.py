"""python -m benchmarks.speed [PHASE ...]"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.speed import (
    browsing,
    claims,
    first_clicks,
    pages,
    pictures,
    previewing,
    retraining,
    reviewing,
    server,
    slow_phones,
    space,
    transfers,
    vehicles,
    walkaround,
)
from benchmarks.speed.label_studio import LabelStudio
from benchmarks.speed.meter import Figure, Table
from benchmarks.speed.tool import REVIEWERS, Tool, WrongResult

# In the order that they run: reading before labelling, and whatever adds items last. The browser needs the
# head of the queue as it was filled, since only the first items have files.
DEFAULT = [
    "start",
    "space",
    "list",
    "export",
    "pages",
    "browser",
    "loop",
    "team",
    "phones",
    "rerank",
    "upload",
    "commands",
]
OWN_PROJECT = ["preview", "retrain", "clicks", "claims", "vehicles"]
PHASES = [*DEFAULT, "backup", *OWN_PROJECT]
SIZES = [1000, 100_000, 1_000_000]
# Label Studio would take half an hour to import a million, and several minutes to export 100,000.
PEER_SIZES, MOST_EXPORTED = [1000, 10_000, 100_000], 10_000
MOST_VEHICLES = 100_000
PICTURES = 300

Phase = Callable[[Table, Any, int], None]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.speed", description="See docs/methods/speed.md."
    )
    parser.add_argument("phases", nargs="*", metavar="PHASE", help=f"of: {' '.join(PHASES)}")
    parser.add_argument("--items", type=int, nargs="+", default=SIZES, metavar="N", help="sizes of projects")
    parser.add_argument("--one-view", action="store_true", help="one view a project, and not 20")
    parser.add_argument("--renderings", type=Path, metavar="FOLDER", help="data for the retrain phase")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for projects, JPEGs, weights, features")
    parser.add_argument("--label-studio", metavar="URL", help="a spare one, running on 127.0.0.1")
    parser.add_argument(
        "--label-studio-pids", type=int, nargs="+", default=[], help="its web server's and its database's"
    )
    options = parser.parse_args()
    options.phases, options.items = options.phases or DEFAULT, sorted(set(options.items))
    if unknown := set(options.phases) - set(PHASES):
        parser.error(f"no such phase: {', '.join(unknown)}")
    if options.items[0] < SIZES[0]:
        parser.error(f"a project has at least {SIZES[0]:,} items")
    if "retrain" in options.phases and not (options.renderings and (options.renderings / "pool").is_dir()):
        parser.error("the retrain phase needs --renderings FOLDER, with pool/ and labels.csv in it")
    if options.label_studio and urlsplit(options.label_studio).hostname != "127.0.0.1":
        parser.error("--label-studio must be on 127.0.0.1, so that both tools run on the same machine")
    return options


def _prepare(home: Path, keep: Path, sizes: Sequence[int], shape: tuple[int, int]) -> None:
    """A copy of the filled data folder, so that every run starts from the same rows."""
    filled, wanted = keep / "filled-{}x{}".format(*shape), {walkaround.slug(size): size for size in sizes}
    print(f"Filling or migrating {filled}", file=sys.stderr, flush=True)
    server.filling(filled, "fill", wanted, shape, REVIEWERS, str(keep / "pictures" / "fill"))
    # Unlike shutil, cp keeps the owner of PostgreSQL's files.
    subprocess.run(["cp", "-a", filled, home], check=True)
    # Or the copy would be written out during the first measurements.
    os.sync()


def _start(table: Table, tool: walkaround.Walkaround, size: int) -> None:
    with server.running(tool.server.home.with_name("empty")) as empty:
        table.add("First start of `serve` (empty)", tool, size, Figure(empty.start_seconds * 1000))


def _plan(
    options: argparse.Namespace, peer: list[int], keep: Path
) -> dict[str, tuple[Phase, list[int], list[int]]]:
    """Each phase, and the sizes at which Walkaround and Label Studio go through it."""
    sizes, folder = options.items, keep / "pictures"
    both = sorted({*sizes, *peer})
    # A smaller queue would run dry, and is re-ranked in an instant.
    large = sorted({*(size for size in sizes if size > SIZES[0]), *peer[1:][-1:]})
    return {
        "start": (_start, sizes[:1], []),
        "space": (space.by_table, sizes[:1], []),
        "list": (pages.sorted_list, both, peer),
        "export": (transfers.export, both, [size for size in peer if size <= MOST_EXPORTED]),
        "pages": (pages.everything, sizes, []),
        "browser": (browsing.keys, large, peer[1:][-1:]),
        "loop": (reviewing.alone, both, peer),
        "team": (reviewing.together, large, peer[1:][-1:]),
        "phones": (slow_phones.beside, sizes[-1:], []),
        "rerank": (reviewing.while_ranking, large, []),
        "upload": (partial(transfers.upload, folder=folder), sorted({*sizes, *peer[:1]}), peer[:1]),
        "commands": (partial(transfers.commands, folder=folder), sizes, []),
        "backup": (transfers.backup, sizes[-1:], []),
        "preview": (partial(previewing.preview, folder=folder), sizes[:1], []),
        "retrain": (partial(retraining.retrain, data=options.renderings), sizes[:1], []),
        "clicks": (first_clicks.first_clicks, sizes[:1], []),
        "claims": (claims.claims, sizes[:1], []),
        "vehicles": (vehicles.verifications, [size for size in sizes if size <= MOST_VEHICLES][-1:], []),
    }


def _measure(table: Table, options: argparse.Namespace, home: Path, keep: Path) -> None:
    stock = pictures.write(keep / "pictures" / "fill", PICTURES)
    peer = [size for size in PEER_SIZES if options.label_studio and size <= options.items[-1]]
    peers = []
    if set(options.phases) - {"start", *OWN_PROJECT}:
        _prepare(home, keep, sorted({*options.items, *peer}), (1, 1) if options.one_view else (5, 4))
        if peer:
            peers.append(LabelStudio(options.label_studio, options.label_studio_pids))
            for size in peer:
                peers[0].fill(size, stock)
    with server.running(home) as running:
        for name in ("weights", "cache"):
            (keep / name).mkdir(exist_ok=True)
            (home / name).symlink_to(keep / name)
        tools: list[Tool] = [walkaround.Walkaround(running), *peers]
        for name, (phase, *sizes_by_tool) in _plan(options, peer, keep).items():
            for tool, sizes in zip(tools, sizes_by_tool, strict=False):
                for size in sizes if name in options.phases else []:
                    with table.trying(f"{name}, {tool.name}, {size:,}"):
                        phase(table, tool, size)
                    tool.settle()


def main() -> None:
    options, load, start = _options(), os.getloadavg()[0], time.monotonic()
    table = Table(options.items, walkaround.Walkaround.name)
    with tempfile.TemporaryDirectory(prefix="walkaround-speed-") as scratch:
        try:
            _measure(table, options, Path(scratch, "home"), (options.keep or Path(scratch, "keep")).resolve())
        except WrongResult as error:
            table.failures.append(f"The run ended early: {error}")
        finally:
            minutes = (time.monotonic() - start) / 60
            print(f"{table}\n\n{os.cpu_count()} cores; load average {load:.1f} at first; {minutes:.0f} min.")
    sys.exit(bool(table.failures))


main()
