"""The programs that `serve` runs."""

import os
import sys

from reviewapp.server import home
from reviewapp.server.address import Address
from reviewapp.server.supervisor import GRACE_SECONDS, Child

# Every thread keeps a database connection: 72 at most, of PostgreSQL's 100.
MOST_WEB_PROCESSES = 6
THREADS = 12
# People come first: a page never waits for a job, nor a short job for training.
NICENESS = {"click": 0, "verify": 1, "quick": 3, "long": 10}


def web(address: Address) -> Child:
    processes = min(max(os.cpu_count() or 1, 2), MOST_WEB_PROCESSES)
    command = [
        *(sys.executable, "-m", "gunicorn", "reviewapp.wsgi:application"),
        f"--bind={address.bind}",
        "--worker-class=gthread",
        f"--workers={processes}",
        f"--threads={THREADS}",
        "--preload",
        f"--graceful-timeout={GRACE_SECONDS - 1}",
        "--log-level=warning",
        "--no-control-socket",
    ]
    hosts = filter(None, [os.environ.get("WALKAROUND_HOSTS"), *address.host_names()])
    return _child(command, 0, WALKAROUND_HOSTS=",".join(hosts))


def worker(queue: str) -> Child:
    command = [
        *(sys.executable, "-m", "celery", "--quiet", "--app=reviewapp.celery", "worker"),
        "--pool=solo",
        f"--queues={queue}",
        f"--hostname={queue}@%h",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]
    # Celery tells root to pass --uid, an option that `serve` does not have.
    return _child(
        command, NICENESS[queue], PYTHONWARNINGS="ignore:You're running the worker with superuser privileges"
    )


def _child(command: list[str], niceness: int, **variables: str) -> Child:
    # Children start in another folder, where a relative WALKAROUND_HOME would mean something else.
    return Child(command, variables | {"WALKAROUND_HOME": str(home.location())}, niceness)
