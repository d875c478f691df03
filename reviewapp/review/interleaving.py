"""Puts an audit item at every tenth place of a ranking."""

from collections import deque
from collections.abc import Sequence

from reviewapp.projects.models import Item
from reviewapp.review.models import Source
from reviewapp.review.ranking import Ranking

AUDIT_EVERY = 10
# Labels given in bulk say little about how far a scope's queue has come.
_ONE_BY_ONE = {Source.ACQUISITION, Source.AUDIT, Source.DRIFT, Source.IMPORTED}


def merge(items: Sequence[Item], asked: Sequence[tuple[int, Source]], audited: Sequence[int]) -> Ranking:
    """Interleave two orders of indices into `items`, leaving out what is no longer open."""
    start = sum(item.decision is not None and item.decision.source in _ONE_BY_ONE for item in items)
    learning = deque((items[index].pk, source) for index, source in asked if is_open(items[index]))
    checking = deque((items[index].pk, Source.AUDIT) for index in audited if is_open(items[index]))
    entries: list[tuple[int, Source]] = []
    while learning or checking:
        audit_due = (start + len(entries) + 1) % AUDIT_EVERY == 0
        entries.append((checking if (checking and audit_due) or not learning else learning).popleft())
    return Ranking(entries, start)


def is_open(item: Item) -> bool:
    return not item.label and not item.skipped
