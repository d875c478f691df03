"""The programs that `serve` runs."""

import os
import sys
from collections.abc import Sequence

from django.conf import settings

from reviewapp.base import home
from reviewapp.jobs import registry
from reviewapp.server import sizing
from reviewapp.server.address import Address
from reviewapp.server.supervisor import GRACE_SECONDS, Child


def web(address: Address, *, connections: int) -> Child:
    """`connections` is how many the database allows, of which it leaves enough for this machine's workers."""
    processes = sizing.web_processes(connections=connections, workers=len(workers()))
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
    lanes = lanes or [lane.name for lane in known for _ in range(sizing.lane_workers(lane))]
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
