"""python -m benchmarks.apart: see docs/operations/deployment.md."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.apart import servers, workflows
from benchmarks.apart.workflows import Project
from benchmarks.faults.installation import Installation, until
from benchmarks.markdown import print_row, print_table
from benchmarks.speed.tool import Client, WrongResult, expect
from reviewapp.base.errors import SetupError

WORKERS = ("first-worker", "second-worker")


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.apart", description=__doc__).parse_args()
    folder, start = Path(tempfile.mkdtemp(prefix="walkaround-apart-")), time.monotonic()
    try:
        _run(folder)
    except (WrongResult, SetupError) as error:
        sys.exit(f"{error}\nThe logs are in {folder}")
    shutil.rmtree(folder)
    print_row("Seconds", f"{time.monotonic() - start:.0f}")


def _run(folder: Path) -> None:
    with ExitStack() as stack:
        running = stack.enter_context(servers.running(folder))
        shared, ports = running.environment(), running.ports

        def machine(name: str, *command: str) -> psutil.Process:
            process = Installation(folder / name, shared).start(*command, log=folder / f"{name}.jsonl")
            return psutil.Process(stack.enter_context(servers.stopping(process)).pid)

        # All at once, on a database that none of them has migrated yet.
        web = machine("web", "web", f"--port={ports.web}")
        workers = [machine(name, "worker") for name in WORKERS]
        client = stack.enter_context(Client(f"http://{servers.HOST}:{ports.web}"))
        until("the web server", lambda: workflows.is_healthy(client))
        expect("/readyz without a bucket", client.get("/readyz").status_code, 503)
        running.make_bucket()
        client.call("GET", "/readyz")
        terminal = Installation(folder / "terminal", shared)
        client.headers["Authorization"] = f"Bearer {terminal.token('admin', 'admin')}"

        print_table(["Step", "Seen"], [("/readyz", "503 without the bucket, 200 with it")])
        print_row("Renderings", workflows.renderings(Project(client, "renderings")))
        print_row("Claims", workflows.claims(claims := Project(client, "claims"), terminal))
        print_row("Bulk scoring", workflows.bulk_scoring(claims))
        print_row("Vehicles", workflows.verifications(Project(client, "vehicles")))
        print_row("/metrics", _metrics(client))
        print_row("Logs", _logs(folder, [web, *workers]))
        kept = sorted({path.name for name in ("web", *WORKERS) for path in (folder / name).iterdir()})
        expect("Data on a machine's own disk", {"files", "postgres"} & set(kept), set())
        print_row("Data folders", f"hold only {' and '.join(kept)}")


def _metrics(client: Client) -> str:
    families = text_string_to_metric_families(client.call("GET", "/metrics").text)
    found = {family.name.removeprefix("walkaround_"): family.samples for family in families}
    wanted = ("jobs", "oldest_job_seconds", "review_queue", "request_seconds")
    expect("Missing metrics", [name for name in wanted if not found.get(name)], [])
    waiting = {sample.labels["project"]: sample.value for sample in found["review_queue"]}
    unlabelled = client.call("GET", "/api/v1/projects/renderings/").json()["counts"]["unlabelled"]
    expect("The renderings' queue", waiting["renderings"], unlabelled)
    return f"{len(found)} metrics; the queue's depth is right"


def _logs(folder: Path, machines: list[psutil.Process]) -> str:
    """A healthy run logs little, so each machine is given a death to report."""
    for machine in machines:
        next(child for child in machine.children() if "python" in child.cmdline()[0]).kill()
    logs = sorted(folder.glob("*.jsonl"))
    until(
        "the deaths to be logged",
        lambda: all("SIGKILL" in t or "stopped" in t for t in map(Path.read_text, logs)),
    )
    lines = [line for log in logs for line in log.read_text().splitlines()]
    try:
        entries = [json.loads(line) for line in lines]
    except json.JSONDecodeError as error:
        raise WrongResult(f"A log line is not JSON: {error.doc}") from error
    expect("Tracebacks", [entry["message"] for entry in entries if "exc_info" in entry], [])
    return f"{len(lines)} lines, all JSON, with no traceback"


if __name__ == "__main__":
    main()
