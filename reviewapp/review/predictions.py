"""Stores predictions, and says what is known about them without reading them all."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db import connection
from django.db.models import QuerySet
from psycopg.types.json import Jsonb

from reviewapp.projects.models import Item, Project
from reviewapp.review.models import LabelScore, Prediction, PredictionCount

_OPINION = ["label", "score", "uncertainty", "margin", "unfamiliar", "signature", "heat"]
_COLUMNS = ["item_id", "revision", "version_id", "project_id", "scope_id", "details", *_OPINION]


def store(version_id: int, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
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
                subject = (item.pk, item.revision, version_id, item.project_id, item.scope_id)
                opinion = (getattr(prediction, name) for name in _OPINION)
                copy.write_row((*subject, Jsonb(prediction.details), *opinion))


def of(item: Item) -> Prediction | None:
    return getattr(item, "prediction", None)


def counts_by_scope(project: Project) -> defaultdict[int, Counter[str]]:
    """How many of each scope's predictions have each label."""
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for scope, label, count in PredictionCount.objects.filter(scope__project=project).values_list(
        "scope", "label", "count"
    ):
        counts[scope][label] += count
    return counts


def at_odds(project: Project) -> QuerySet[LabelScore]:
    """Among these is every labelled item whose prediction differs from its label, or is unfamiliar."""
    return project.pairings.filter(agrees=False)
