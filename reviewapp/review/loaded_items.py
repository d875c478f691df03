"""Loads items with all that their cards show, in one prepared statement.

Every request for the next item runs it, and so does every decision on a claim's photo. With `select_related`,
writing and planning this join would take longer than leasing the item does.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from reviewapp.base import rows
from reviewapp.images.models import Image
from reviewapp.projects.models import Group, Item, Scope
from reviewapp.review.models import Prediction

_ITEM, _SCOPE = rows.Columns(Item, "i"), rows.Columns(Scope, "s")
_GROUP, _IMAGE = rows.Columns(Group, "g"), rows.Columns(Image, "m")
_PREDICTION = rows.Columns(Prediction, "p", deferred={"heat", "signature"})
# By its relation, since `training` lies in a layer above this one.
_VERSION: rows.Columns[Any] = rows.Columns(
    Prediction.version.field.related_model, "v", deferred={"metrics", "settings"}
)

_QUERY = f"""SELECT {_ITEM}, {_SCOPE}, {_GROUP}, {_IMAGE}, {_PREDICTION}, {_VERSION} FROM projects_item i
    JOIN projects_scope s ON s.id = i.scope_id JOIN projects_group g ON g.id = i.group_id
    JOIN images_image m ON m.id = i.image_id LEFT JOIN training_prediction p ON p.item_id = i.id
    LEFT JOIN training_modelversion v ON v.id = p.version_id"""
_IDS = rows.array("ids")


def by_id(item_ids: Sequence[int]) -> dict[int, Item]:
    return {item.pk: item for item in _read(f"{_QUERY} WHERE i.id = ANY({_IDS})", item_ids)}


def of_groups(group_ids: Sequence[int]) -> list[Item]:
    return list(_read(f"{_QUERY} WHERE i.group_id = ANY({_IDS}) ORDER BY i.path", group_ids))


def _read(query: str, ids: Sequence[int]) -> Iterator[Item]:
    for row in map(iter, rows.fetch(query, {"ids": list(ids)})):
        item = _ITEM.read(row)
        item.scope, item.group, item.image = _SCOPE.read(row), _GROUP.read(row), _IMAGE.read(row)
        prediction = _PREDICTION.read(row)
        prediction.version = _VERSION.read(row)
        # As `select_related` does, so that a missing prediction costs no second query.
        item._state.fields_cache["prediction"] = prediction if prediction.pk else None
        yield item
