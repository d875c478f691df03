"""Filters on lists of any length, each sent as one query parameter."""

from collections.abc import Iterable
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import BooleanField, F, Func, QuerySet
from django.db.models.expressions import RawSQL


def texts(values: Iterable[str]) -> RawSQL:
    """For `__in`, as one parameter, since a query has at most 65,535. No stored text holds a NUL."""
    return RawSQL("SELECT unnest(%s::text[])", [[text for text in values if "\0" not in text]])


def among(ids: QuerySet[Any, Any] | Iterable[int], field: str = "pk") -> Func:
    """Like `__in`, but the ids are found first.

    With `IN`, the planner may expect to meet a page of them early in some order, and walk a whole project.
    """
    array: ArraySubquery | RawSQL
    if isinstance(ids, QuerySet):
        array = ArraySubquery(ids)
    else:
        # One text parameter: the ORM and the planner would each go through the ids one by one.
        array = RawSQL("ARRAY(SELECT unnest(string_to_array(%s, ','))::bigint)", [",".join(map(str, ids))])
    return Func(
        F(field), array, template="%(expressions)s)", arg_joiner=" = ANY(", output_field=BooleanField()
    )
