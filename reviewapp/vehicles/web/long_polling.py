"""`?wait=`: holding a request until its verification is checked."""

import threading
import time

from django.conf import settings

from reviewapp.vehicles.models import Verification

MAX_SECONDS = 60
POLL_SECONDS = 0.03

# A third of a web process's threads never wait, so pages stay quick however many clients do.
_slots = threading.Semaphore(settings.WEB_THREADS * 2 // 3)


def until_checked(verification_id: int, seconds: float) -> None:
    """Returns at once if too many requests are waiting already."""
    if not _slots.acquire(blocking=False):
        return
    try:
        deadline = time.monotonic() + min(seconds, MAX_SECONDS)
        pending = Verification.objects.filter(pk=verification_id, verdict="")
        while time.monotonic() < deadline and pending.exists():
            time.sleep(POLL_SECONDS)
    finally:
        _slots.release()
