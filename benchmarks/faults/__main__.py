"""python -m benchmarks.faults [--seed N] [--kills 50]: see benchmarks/results/faults.md."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.faults import disk, report
from benchmarks.faults.crowd import Crowd
from benchmarks.faults.installation import Installation, until
from benchmarks.faults.killer import Killer
from benchmarks.faults.ledger import Finding, Inspection, Ledger
from benchmarks.faults.server import Server
from benchmarks.speed.tool import WrongResult

KILLS_A_ROUND = 10
# Longer than a worker may be silent before its job is taken from it.
FULL_SECONDS = 25
SETTLING_SECONDS = 300
OPEN_JOBS = "SELECT count(*) FROM training_job WHERE state IN ('queued', 'running')"
FAILED_JOBS = "SELECT kind, error FROM training_job WHERE state = 'failed'"
RESTARTED_JOBS = "SELECT kind FROM training_job WHERE deaths > 0 AND state = 'done'"
UNCHECKED = "SELECT FROM vehicles_verification WHERE codes::text LIKE '%not_checked%'"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the kills and the pictures")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--port", type=int, default=8117)
    asked = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="walkaround-faults-"))
    print(f"The server's log and the ledgers are kept in {folder}", flush=True)
    try:
        with disk.mounted(folder / "disk") as small:
            held = _run(folder, small, **vars(asked))
    except WrongResult as error:
        sys.exit(str(error))
    sys.exit(0 if held else "A promise was broken.")


def _run(folder: Path, small: disk.Disk, *, seed: int, kills: int, port: int) -> bool:
    start = time.monotonic()
    # As on a machine with one disk, temporary files have no more room than the rest.
    live = Installation(small.path / "home", {"TMPDIR": str(small.path)})
    restored, backup = Installation(folder / "restored"), folder / "backup.zip"
    with closing(Server(live, port, folder / "serve.log")) as server:
        crowd, killer = Crowd(server, seed), Killer(server, seed)
        with crowd.working():
            _strike(killer, crowd, kills // 2)
            _say("Backing up")
            before_backup = crowd.ledger.model_copy(deep=True)
            live.command("backup", backup)
            _say("Filling the disk")
            small.keep_full(FULL_SECONDS)
            _strike(killer, crowd, kills - kills // 2)
        _say("Waiting for the jobs")
        _settle(server)
        restarted = crowd.restart_failed_imports()
        _settle(server)
        failed = Counter(f"{kind} ({error[:40]})" for kind, error in server.query(FAILED_JOBS) or [])
        statuses = crowd.answers.statuses()
        facts = {
            "Kills": report.counted(killer.kills),
            "Jobs hit while running": report.counted(killer.hits),
            "Jobs that outlived a worker": report.counted(
                Counter(k for (k,) in server.query(RESTARTED_JOBS) or [])
            ),
            "Jobs that failed": report.counted(failed),
            "Imports started again": restarted,
            "Photos that went to a person unchecked": len(server.query(UNCHECKED) or []),
            "Answers (0 is none)": report.counted(Counter({f"of {s}": n for s, n in statuses.items()})),
        }
        _say("Checking")
        original = _inspect(live, crowd.ledger, folder / "original", settled=True)
    restored.command("restore", backup)
    copy = _inspect(restored, before_backup, folder / "restored", settled=False)
    # A run in which nothing was hit would prove nothing.
    reached = {"a training hit": killer.hits["train"], "a 503": statuses[503], "a 507": statuses[507]}
    missed = [f"The run ended without {what}" for what, times in reached.items() if not times]
    felt = Finding(promise="The faults were felt", checked=len(reached), breaches=missed)
    findings = {
        "After the faults": [*original.findings, crowd.answers.finding(), felt],
        "In the restored backup": [
            *copy.findings,
            report.compared(copy.contents, original.contents, original.pruned),
        ],
    }
    report.show(facts | {"Seconds": round(time.monotonic() - start)}, findings)
    return not any(finding.breaches for group in findings.values() for finding in group)


def _say(text: str) -> None:
    print(time.strftime("%X"), text, flush=True)


def _strike(killer: Killer, crowd: Crowd, kills: int) -> None:
    """In rounds, with time for one training after each, or none would ever finish."""
    for done in range(0, kills, KILLS_A_ROUND):
        _await_version(crowd)
        for _ in range(min(KILLS_A_ROUND, kills - done)):
            killer.strike()
        _say(f"{killer.kills.total()} kills, {len(crowd.ledger.decisions)} decisions")
    # Returns once the web server and the database are back.
    crowd.admin("GET", "projects/")


def _await_version(crowd: Crowd) -> None:
    known = len(crowd.ledger.versions)

    def arrived() -> bool:
        crowd.raise_any_trouble()
        return len(crowd.ledger.versions) > known

    until("a new version", arrived)


def _settle(server: Server) -> None:
    """A job that is still open afterwards is a breach."""
    deadline = time.monotonic() + SETTLING_SECONDS
    while server.query(OPEN_JOBS) != [(0,)] and time.monotonic() < deadline:
        time.sleep(0.5)


def _inspect(installation: Installation, ledger: Ledger, stem: Path, *, settled: bool) -> Inspection:
    given, found = stem.with_suffix(".ledger.json"), stem.with_suffix(".findings.json")
    given.write_text(ledger.model_dump_json())
    code = f"from benchmarks.faults import checks; checks.write({str(given)!r}, {str(found)!r}, {settled})"
    installation.command("shell", "--no-imports", "--command", code)
    return Inspection.model_validate_json(found.read_text())


if __name__ == "__main__":
    main()
