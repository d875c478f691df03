"""The web server that `serve` and `web` run."""

import os
import sys

from django.conf import settings

from reviewapp.server import worker_processes
from reviewapp.server.address import Address
from reviewapp.server.connections import SILENT_SECONDS
from reviewapp.server.supervisor import GRACE_SECONDS, Child

FEWEST_WEB_PROCESSES, MOST_WEB_PROCESSES = 2, 6

# The most database connections that a web process can hold: its threads', and the broker's.
PER_WEB_PROCESS = settings.WEB_THREADS + 1
# Kept free for `backup`, `import` and the other commands, however busy the server is.
FOR_COMMANDS = 10
# By itself, glibc lets each thread keep up to 64 MB of the pixels that it has freed.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**20), "MALLOC_TRIM_THRESHOLD_": str(2**21)}


def web(address: Address, *, connections: int) -> Child:
    """`connections` is how many the database allows, of which it leaves enough for this machine's workers."""
    processes = web_processes(connections=connections)
    command = [
        *(sys.executable, "-m", "gunicorn", "reviewapp.asgi:application"),
        f"--bind={address.bind}",
        "--worker-class=reviewapp.server.connections.Worker",
        "--asgi-lifespan=off",
        f"--workers={processes}",
        f"--timeout={SILENT_SECONDS}",
        f"--keep-alive={SILENT_SECONDS}",
        "--config=python:reviewapp.server.gunicorn_config",
        "--preload",
        f"--graceful-timeout={GRACE_SECONDS - 1}",
        "--log-level=warning",
        "--no-control-socket",
    ]
    hosts = filter(None, [os.environ.get("WALKAROUND_HOSTS"), *address.host_names()])
    return Child(command, {"WALKAROUND_HOSTS": ",".join(hosts), **ALLOCATOR})


def web_processes(*, connections: int) -> int:
    """One for each core, or as many as the database has connections for beside the workers."""
    room = (connections - worker_processes.connections() - FOR_COMMANDS) // PER_WEB_PROCESS
    return max(min(os.cpu_count() or 1, room, MOST_WEB_PROCESSES), FEWEST_WEB_PROCESSES)
