"""Finds the image that keeps killing a job's worker, by trying the images one at a time.

Each image's name is saved in the job's row before it is tried, so the next attempt knows which one crashed.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from reviewapp.base.refusals import Refused
from reviewapp.jobs.attempts import Attempt

# One death is more often a restart of the machine than a bad image, and the search is slow.
AFTER_CRASHES = 2
# An image is blamed only after this many crashes, since one can be a coincidence.
STRIKES = 2
# If the first this many images all crash the worker, the fault is the machine's or the model's.
IN_A_ROW = 5
REASON = "it crashed the worker twice"


def due(attempt: Attempt) -> bool:
    return attempt.job.crash_count >= AFTER_CRASHES and not attempt.job.quarantine.get("cleared")


def culprits(
    attempt: Attempt, trials: Mapping[str, Callable[[], object]], *, needs_survivor: bool = False
) -> set[str]:
    """The names of the trials that kill the worker. They are run only if the job has died repeatedly."""
    state = attempt.job.quarantine
    found: list[str] = state.get("culprits", [])
    if not due(attempt):
        return set(found)
    names, more = sorted(trials), state.get("more", False)
    for done, name in enumerate(names):
        if name < state.get("at", "") or name in found:
            continue
        attempt.progress("Looking for an image that crashes the worker", done, len(names))
        strikes = state.get("strikes", 0) + ("in_hand" in state) if name == state.get("at") else 0
        if strikes == STRIKES:
            found, more = [*found, name], True
            if needs_survivor and len(found) > 1 and found == names[:IN_A_ROW]:
                raise Refused("Its worker died on every image. The machine may have run out of memory.")
            continue
        place: dict[str, Any] = {"culprits": found, "more": more, "at": name, "strikes": strikes}
        attempt.keep(quarantine=place | {"in_hand": True})
        # The job proper meets the same error, and reports it.
        with suppress(Exception):
            trials[name]()
        attempt.keep(quarantine=place)
    # Those deaths are explained. With none explained, the job has one last attempt.
    attempt.keep(
        quarantine={"culprits": found, "cleared": not more},
        crash_count=1 if more else attempt.job.crash_count,
    )
    return set(found)
