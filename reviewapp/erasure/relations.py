"""Deleting along Django's relation graph, so that a table that is added later cannot be forgotten."""

from collections import defaultdict
from typing import Any

from django.db import models
from django.db.models import ForeignObjectRel, Model, QuerySet


def _referring(model: type[Model]) -> list[ForeignObjectRel]:
    fields = model._meta.get_fields(include_hidden=True)
    return [field for field in fields if isinstance(field, ForeignObjectRel)]


def _rows(relation: ForeignObjectRel, ids: list[int]) -> QuerySet[Any]:
    model: Any = relation.related_model
    return model._base_manager.filter(**{f"{relation.field.name}__in": ids})


def locked(rows: QuerySet[Any]) -> list[int]:
    """Lock these rows and return their ids. Until the transaction ends, no new row can refer to them."""
    return list(rows.select_for_update(of=["self"]).order_by("pk").values_list("pk", flat=True))


def delete(rows: QuerySet[Any]) -> None:
    """Delete these rows and all that refer to them, also where Django would do nothing about it."""
    _delete(rows, defaultdict(set))


def _delete(rows: QuerySet[Any], seen: defaultdict[type[Model], set[int]]) -> None:
    following = [relation for relation in _referring(rows.model) if relation.on_delete is not models.SET_NULL]
    if not following:
        rows.delete()
    # An item names its decision, and the decision its item.
    elif ids := [pk for pk in locked(rows) if pk not in seen[rows.model]]:
        seen[rows.model].update(ids)
        for relation in following:
            _delete(_rows(relation, ids), seen)
        rows.model._base_manager.filter(pk__in=ids).only("pk").delete()


def unused(rows: QuerySet[Any], *, users: list[type[Model]]) -> QuerySet[Any]:
    """Those of these rows that no row of the `users` models refers to."""
    ids = set(locked(rows))
    for relation in _referring(rows.model):
        if relation.related_model in users:
            ids -= set(_rows(relation, list(ids)).values_list(relation.field.name, flat=True).distinct())
    return rows.filter(pk__in=ids)
