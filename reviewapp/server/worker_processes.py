"""The workers that `serve` and `worker` run: how many, and the process that they are forked from."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reviewapp.jobs import registry
from reviewapp.jobs.registry import Lane
from reviewapp.server.supervisor import Child

# The most database connections that each can hold.
# In a spare worker: one each for the job, the heartbeat, the chores and sending to the broker.
PER_SPARE = 4
# A regular worker also listens to the broker.
PER_WORKER = 5
# In a `quick` worker: the thread that looks for deliveries, and those that send them.
FOR_WEBHOOKS = 9
FOR_POOL = 1

ENVIRONMENT = {
    # Celery tells root to pass --uid, an option that `serve` does not have.
    "PYTHONWARNINGS": "ignore:You're running the worker with superuser privileges",
    # Django's checks would import every view, which costs each worker 100 MB.
    "CELERY_SKIP_CHECKS": "1",
    # glibc keeps up to eight heaps for each core, and what is free in one is of no use to the others.
    "MALLOC_ARENA_MAX": "2",
}


@dataclass(frozen=True)
class Staffing:
    lane: Lane
    # These always run.
    regular: int
    # These are started while jobs wait, and end when none do.
    spare: int


def staffing(names: Sequence[str] = ()) -> list[Staffing]:
    """A regular worker for each name. With none: one for each lane, and spare ones for the other cores."""
    counts, cores = Counter(names or list(registry.lanes())), 1 if names else os.cpu_count() or 1
    return [
        Staffing(lane, regular, lane.mixed + min(cores, lane.max_workers) - 1)
        for lane in registry.lanes().values()
        if (regular := counts[lane.name] or int(lane.comes_with in counts))
    ]


def pool(names: Sequence[str] = ()) -> Child:
    command = [sys.executable, "-m", "django", "celeryworkers", "--settings=reviewapp.settings", *names]
    return Child(command, ENVIRONMENT)


def connections() -> int:
    """The most database connections that one machine's workers hold."""
    held = sum(lane.regular * PER_WORKER + lane.spare * PER_SPARE for lane in staffing())
    return held + FOR_WEBHOOKS + FOR_POOL
