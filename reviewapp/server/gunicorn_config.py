"""What gunicorn does as it starts, and as it makes each of its processes."""

import logging
from typing import Any

from reviewapp.server import latency, spool


def on_starting(arbiter: Any) -> None:
    # Its own messages, such as that of a killed process, then take the same form as all others.
    log = logging.getLogger("gunicorn.error")
    log.handlers, log.propagate = [], True


def pre_fork(arbiter: Any, worker: Any) -> None:
    taken = {other.slot for other in arbiter.WORKERS.values()}
    worker.slot = min(set(range(latency.SLOTS)) - taken, default=0)


def post_fork(arbiter: Any, worker: Any) -> None:
    latency.histogram().slot = worker.slot
    spool.use()
