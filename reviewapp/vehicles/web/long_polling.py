"""`?wait=`: holding a request until its verification is checked."""

import threading
import time

from django.conf import settings

from reviewapp.base import rows

MAX_SECONDS = 60
POLL_SECONDS = 0.03
# Prepared, since each waiting request asks thirty times a second.
_PENDING = "SELECT FROM vehicles_verification WHERE item_id = %s AND verdict = ''"

# A third of a web process's threads never wait here, so pages stay quick however many clients do.
MOST_WAITING = settings.WEB_THREADS * 2 // 3
_slots = threading.Semaphore(MOST_WAITING)


def until_checked(verification_id: int, seconds: float) -> None:
    """Returns at once if too many requests are waiting already."""
    if not _slots.acquire(blocking=False):
        return
    try:
        deadline = time.monotonic() + min(seconds, MAX_SECONDS)
        while time.monotonic() < deadline and rows.fetch(_PENDING, [verification_id]):
            time.sleep(POLL_SECONDS)
    finally:
        _slots.release()
