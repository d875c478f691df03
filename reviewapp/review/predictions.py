"""Stores predictions, and says what is known about them without reading them all."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db import connection
from django.db.models import QuerySet
from psycopg.types.json import Jsonb

from reviewapp.base.arrays import among
from reviewapp.projects.models import Item, Project
from reviewapp.review.models import LabelScore, Prediction, PredictionCount

_OUTPUTS = ["label", "score", "uncertainty", "margin", "unfamiliar", "signature", "heat"]
_COLUMNS = ["item_id", "revision", "version_id", "project_id", "scope_id", "details", *_OUTPUTS]


def store(version_id: int, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
    """Replace these items' predictions. Call it in a transaction that has locked the scope."""
    # No image changes while the scope is locked, but one may have been replaced or erased before.
    newest = dict(Item.objects.filter(among(item.pk for item in items)).values_list("pk", "revision"))
    current = [(i, p) for i, p in zip(items, predictions, strict=True) if newest.get(i.pk) == i.revision]
    Prediction.objects.filter(among(item.pk for item, _ in current)).delete()
    # COPY, since a scoring writes the predictions of a whole scope, heat maps included.
    statement = f"COPY training_prediction ({', '.join(_COLUMNS)}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        for item, prediction in current:
            subject = (item.pk, item.revision, version_id, item.project_id, item.scope_id)
            outputs = (getattr(prediction, name) for name in _OUTPUTS)
            copy.write_row((*subject, Jsonb(prediction.details), *outputs))


def of(item: Item) -> Prediction | None:
    return getattr(item, "prediction", None)


def counts_by_scope(project: Project) -> defaultdict[int, Counter[str]]:
    """How many of each scope's predictions have each label."""
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in PredictionCount.objects.filter(scope__project=project):
        counts[row.scope_id][row.label] += row.count
    return counts


def disagreements(project: Project) -> QuerySet[LabelScore]:
    """Among these is every labelled item whose prediction differs from its label, or is unfamiliar."""
    return project.label_scores.filter(agrees=False)
