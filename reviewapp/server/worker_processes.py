"""The workers that `serve` and `worker` run."""

import os
import sys
from collections.abc import Sequence

from reviewapp.jobs import registry
from reviewapp.jobs.registry import Lane
from reviewapp.server.supervisor import Child

# The most database connections that each can hold.
# In a worker: one each for the job, the heartbeat and the chores, and two for the broker.
PER_WORKER = 5
# In a `quick` worker: the thread that looks for deliveries, and those that send them.
FOR_WEBHOOKS = 9


def workers(lanes: Sequence[str] = ()) -> dict[str, Child]:
    """One for each lane named, or else all that this machine should have. By the name that messages give."""
    known = registry.lanes().values()
    lanes = lanes or [lane.name for lane in known for _ in range(lane_workers(lane))]
    named = {}
    for index, lane in enumerate(lanes):
        before = lanes[:index].count(lane)
        named[f"{f'Worker {before + 1}' if before else 'The worker'} for {lane} jobs"] = worker(lane)
    return named


def worker(queue: str) -> Child:
    command = [
        *(sys.executable, "-m", "celery", "--quiet", "--app=reviewapp.jobs.celery", "worker"),
        "--pool=solo",
        f"--queues={queue}",
        f"--hostname={queue}@%h",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]
    # Celery tells root to pass --uid, an option that `serve` does not have.
    variables = {"PYTHONWARNINGS": "ignore:You're running the worker with superuser privileges"}
    lane = registry.lanes()[queue]
    return Child(command, {**variables, **lane.environment}, lane.niceness)


def lane_workers(lane: Lane) -> int:
    return min(os.cpu_count() or 1, lane.max_workers)


def connections(workers: int) -> int:
    """The most database connections that so many workers of one machine hold."""
    return workers * PER_WORKER + FOR_WEBHOOKS
