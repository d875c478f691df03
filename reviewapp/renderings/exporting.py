from collections.abc import Iterator
from typing import Any

from django.db.models import F, FloatField, QuerySet
from django.db.models.expressions import Combinable
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from reviewapp.projects.models import Item
from reviewapp.renderings.labels import AMBIGUOUS

_FIELDS: dict[str, Combinable] = {
    "file": F("path"),
    "view": F("scope__name"),
    "label": F("label"),
    "prediction": F("prediction__label"),
    "p_defective": F("prediction__score"),
    "uncertainty": F("prediction__uncertainty"),
    "model": F("scope__family"),
    "configuration": F("group__name"),
    "revision": F("revision"),
    "split": F("side"),
    "note": F("decision__note"),
    "labelled_by": F("decision__reviewer__username"),
    "labelled_at": F("decision__created_at"),
    "chosen_by": F("decision__source"),
    "version": F("prediction__version__number"),
    "threshold": Cast(KeyTextTransform("defective", "prediction__version__thresholds"), FloatField()),
}


COLUMNS = (*_FIELDS, AMBIGUOUS)


def rows(items: QuerySet[Item]) -> Iterator[tuple[Any, ...]]:
    for file, view, label, *rest in items.order_by("path").values_list(*_FIELDS.values()).iterator(2000):
        # Readers count on `label` being ok, defective or empty; an ambiguous image has no class.
        ambiguous = label == AMBIGUOUS
        yield (file, view, None if ambiguous else label or None, *rest, ambiguous)
