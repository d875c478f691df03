"""Leaves out of an import the files that kill the worker that checks them."""

from collections.abc import Sequence
from functools import partial

from reviewapp.images import decoding
from reviewapp.imports import sources
from reviewapp.imports.sources import Entry
from reviewapp.training import screening
from reviewapp.training.attempts import Attempt


def set_aside(attempt: Attempt, entries: Sequence[Entry]) -> list[Entry]:
    culprits = screening.culprits(attempt, {entry.path: partial(_check, entry) for entry in entries})
    return [sources.refused(e.path, screening.REASON) if e.path in culprits else e for e in entries]


def _check(entry: Entry) -> None:
    decoding.inspect(entry.read())
