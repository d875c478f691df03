"""Reads any number of items a page at a time.

Outside a transaction, PostgreSQL works out all of a cursor's rows before it sends the first. Inside
one, a slow download would keep it from clearing the queue's dead rows.
"""

from collections.abc import Callable, Iterator
from operator import attrgetter, itemgetter
from typing import Any

from django.db.models import QuerySet

from reviewapp.projects.models import Item

ROWS = 2500
# Fewer whole items than rows, because a decision's content can be large.
ITEMS = 100


def rows(items: QuerySet[Item], *columns: Any) -> Iterator[tuple[Any, ...]]:
    """Each item's path and these columns, by path."""
    return _by_path(items.values_list("path", *columns), itemgetter(0), ROWS)


def items(items: QuerySet[Item]) -> Iterator[Item]:
    return _by_path(items, attrgetter("path"), ITEMS)


def _by_path(found: QuerySet[Item, Any], path_of: Callable[[Any], str], size: int) -> Iterator[Any]:
    last = ""
    while True:
        page = list(found.filter(path__gt=last).order_by("path")[:size])
        yield from page
        if len(page) < size:
            return
        last = path_of(page[-1])
