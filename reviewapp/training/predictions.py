from collections.abc import Sequence

from django.db import connection
from psycopg.types.json import Jsonb

from reviewapp.projects.models import Item
from reviewapp.training.models import ModelVersion, Prediction

_OPINION = ["label", "score", "uncertainty", "margin", "unfamiliar", "signature", "heat"]
_COLUMNS = ["item_id", "revision", "version_id", "project_id", "scope_id", "details", *_OPINION]


def store(version: ModelVersion, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
    """Replace these items' predictions. Call it in a transaction that has locked the scope."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        # No image changes while the scope is locked, but one may have been replaced or erased before.
        ids = [item.pk for item in items]
        cursor.execute("SELECT id, revision FROM projects_item WHERE id = ANY(%s)", [ids])
        newest = dict(cursor.fetchall())
        current = [(i, p) for i, p in zip(items, predictions, strict=True) if newest.get(i.pk) == i.revision]
        cursor.execute(
            "DELETE FROM training_prediction WHERE item_id = ANY(%s)", [[i.pk for i, _ in current]]
        )
        with cursor.copy(f"COPY training_prediction ({', '.join(_COLUMNS)}) FROM STDIN") as copy:
            for item, prediction in current:
                subject = (item.pk, item.revision, version.pk, item.project_id, item.scope_id)
                opinion = (getattr(prediction, name) for name in _OPINION)
                copy.write_row((*subject, Jsonb(prediction.details), *opinion))


def of(item: Item) -> Prediction | None:
    return getattr(item, "prediction", None)
