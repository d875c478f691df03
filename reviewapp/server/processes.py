"""The programs that `serve` runs."""

import os
import sys
from collections.abc import Sequence

from django.conf import settings

from reviewapp.base import home
from reviewapp.jobs import registry
from reviewapp.jobs.registry import Lane
from reviewapp.server.address import Address
from reviewapp.server.supervisor import GRACE_SECONDS, Child

FEWEST_WEB_PROCESSES, MOST_WEB_PROCESSES = 2, 6

# The most database connections that each can hold. In a web process: its threads', and the broker's.
PER_WEB_PROCESS = settings.WEB_THREADS + 1
# In a worker: one each for the job, the heartbeat and the chores, and two for the broker.
PER_WORKER = 5
# In a `quick` worker: the thread that looks for deliveries, and those that send them.
FOR_WEBHOOKS = 9
# Kept free for `backup`, `import` and the other commands, however busy the server is.
FOR_COMMANDS = 10


def web(address: Address, *, connections: int) -> Child:
    """`connections` is how many the database allows, of which it leaves enough for this machine's workers."""
    processes = web_processes(connections=connections, workers=len(workers()))
    command = [
        *(sys.executable, "-m", "gunicorn", "reviewapp.wsgi:application"),
        f"--bind={address.bind}",
        "--worker-class=gthread",
        f"--workers={processes}",
        f"--threads={settings.WEB_THREADS}",
        "--config=python:reviewapp.server.gunicorn_config",
        "--preload",
        f"--graceful-timeout={GRACE_SECONDS - 1}",
        "--log-level=warning",
        "--no-control-socket",
    ]
    hosts = filter(None, [os.environ.get("WALKAROUND_HOSTS"), *address.host_names()])
    return _child(command, 0, WALKAROUND_HOSTS=",".join(hosts))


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
    return _child(command, lane.niceness, **variables, **lane.environment)


def _child(command: list[str], niceness: int, **variables: str) -> Child:
    # Children start in another folder, where a relative WALKAROUND_HOME would mean something else.
    return Child(command, variables | {"WALKAROUND_HOME": str(home.location())}, niceness)


def lane_workers(lane: Lane) -> int:
    return min(os.cpu_count() or 1, lane.max_workers)


def web_processes(*, connections: int, workers: int) -> int:
    """One for each core, or as many as the database has connections for beside these workers."""
    room = (connections - workers * PER_WORKER - FOR_WEBHOOKS - FOR_COMMANDS) // PER_WEB_PROCESS
    return max(min(os.cpu_count() or 1, room, MOST_WEB_PROCESSES), FEWEST_WEB_PROCESSES)
