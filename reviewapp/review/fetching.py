"""Leased items with all that their cards show.

The ORM takes several times longer to write this join than PostgreSQL takes to run it, at every next item.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import Field, JSONField, Model

from reviewapp.images.models import Image
from reviewapp.projects.models import Group, Item, Scope
from reviewapp.training.models import ModelVersion, Prediction

_TABLES: dict[str, type[Model]] = {
    "i": Item,
    "s": Scope,
    "g": Group,
    "m": Image,
    "p": Prediction,
    "v": ModelVersion,
}
_DEFERRED = {"heat", "signature", "metrics", "settings"}


@cache
def _fields(model: type[Model]) -> list[Field]:
    return [field for field in model._meta.concrete_fields if field.name not in _DEFERRED]


@cache
def _query() -> str:
    columns = ", ".join(f"{alias}.{f.column}" for alias, model in _TABLES.items() for f in _fields(model))
    return f"""SELECT {columns} FROM projects_item i
        JOIN projects_scope s ON s.id = i.scope_id JOIN projects_group g ON g.id = i.group_id
        JOIN images_image m ON m.id = i.image_id LEFT JOIN training_prediction p ON p.item_id = i.id
        LEFT JOIN training_modelversion v ON v.id = p.version_id WHERE i.id = ANY(%s)"""


def _instance(model: type[Model], row: Iterator[Any]) -> Any:
    """The next columns of the row as an instance, or None where an outer join found nothing."""
    fields = _fields(model)
    values = [next(row) for _ in fields]
    if values[0] is None:
        return None
    read = [json.loads(v) if isinstance(f, JSONField) else v for f, v in zip(fields, values, strict=True)]
    return model.from_db(connection.alias, [field.attname for field in fields], read)


def by_id(item_ids: Sequence[int]) -> dict[int, Item]:
    found = {}
    with connection.cursor() as cursor:
        cursor.execute(_query(), [list(item_ids)])
        for row in map(iter, cursor.fetchall()):
            item, scope, group, image, prediction, version = (_instance(m, row) for m in _TABLES.values())
            item.scope, item.group, item.image = scope, group, image
            if prediction:
                prediction.version = version
            item._state.fields_cache["prediction"] = prediction
            found[item.pk] = item
    return found
