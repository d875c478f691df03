"""Optimistic locking. A page is given the etag of what it shows, and sends it back with each write."""

import hashlib
import json

from reviewapp.base.refusals import Stale

OVERRULE_NOTHING = "nothing"


def of(*shown: object) -> str:
    """A short text that changes whenever one of these values does."""
    return hashlib.sha256(json.dumps(shown, sort_keys=True, default=str).encode()).hexdigest()[:16]


def check(sent: str | None, current: str, message: str, *, field: str = "etag") -> None:
    """Call this with the row locked. A caller that sent no etag has asked for no check.

    `message` says what stands now, and `field` is the request's field that holds the etag.
    """
    if sent and sent != current:
        raise Stale(message, overrule_with={field: current})


def overruled(sent: str, current: str, message: str, *, field: str, partial: bool) -> bool:
    """The answer to "Keep or overrule?" about changed rows. If `sent` is no answer, `Stale` asks for one.

    `partial` says that the request also covers unchanged rows, which keeping will save.
    """
    if sent not in (current, OVERRULE_NOTHING):
        keep = {field: OVERRULE_NOTHING} if partial else None
        raise Stale(message, overrule_with={field: current}, keep_with=keep)
    return sent == current
