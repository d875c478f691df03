"""Lists that run from the newest row back. A page starts below the id in `?before=`."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

PAGE = 50


def newest_first(request: HttpRequest, found: QuerySet[Any]) -> dict[str, Any]:
    """The `rows` and `next` that parts/older.html goes with."""
    if (before := request.GET.get("before", "")).isdecimal():
        found = found.filter(pk__lt=int(before[:18]))
    rows = list(found.order_by("-pk")[: PAGE + 1])
    return {"rows": rows[:PAGE], "next": rows[PAGE - 1].pk if len(rows) > PAGE else None}
