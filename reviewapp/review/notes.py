"""What people have written about items, whether they decided, skipped or were overruled."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import TypedDict

from reviewapp.projects.models import Item
from reviewapp.review.models import Decision, Opinion

_COLUMNS = ("item", "reviewer__username", "created_at", "note")


class Note(TypedDict):
    # Nobody, for a note that came with an import.
    author: str | None
    at: datetime
    text: str


def by_item(items: Sequence[Item]) -> defaultdict[int, list[Note]]:
    """Each item's notes by its id, the oldest first."""
    rows = list(Decision.objects.filter(item__in=items).exclude(note="").values_list(*_COLUMNS))
    # A second opinion must not sway someone who has yet to give the first.
    if labelled := [item for item in items if item.label]:
        rows += Opinion.objects.filter(item__in=labelled).exclude(note="").values_list(*_COLUMNS)
    notes: defaultdict[int, list[Note]] = defaultdict(list)
    seen = set()
    for item_id, author, at, text in sorted(rows, key=lambda row: row[2]):
        # Undoing a decision and deciding again sends its note a second time.
        if (item_id, author, text) not in seen:
            seen.add((item_id, author, text))
            notes[item_id].append(Note(author=author, at=at, text=text))
    return notes
