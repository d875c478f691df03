"""Filtered, sorted pages of items. Pages are found by key, so the thousandth costs what the first does."""

from dataclasses import dataclass

from django.core import signing
from django.db.models import F, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.fields.tuple_lookups import TupleGreaterThan, TupleLessThan

from reviewapp.projects.models import Item, Project
from reviewapp.refusals import Refused

NONE = "none"
# The fields that make each order, and whether it descends. Orders by prediction list scored items only.
ORDERS = {
    "file": (("path",), False),
    "-score": (("prediction__score", "prediction__item"), True),
    "score": (("prediction__score", "prediction__item"), False),
    "-uncertainty": (("prediction__uncertainty", "prediction__item"), True),
}
# Found first and sorted afterwards. They are rare, but the planner would expect to meet a page of them
# early in the order, and walk the whole project.
_DISAGREEING = """SELECT unnest(ARRAY(
    SELECT id FROM projects_item i WHERE project_id = %s AND label = %s AND label <> ''
    AND (SELECT label FROM training_prediction WHERE item_id = i.id) = %s))"""


@dataclass(frozen=True)
class Page:
    items: list[Item]
    # Pass it as `after` to get the next page.
    next: str | None


def with_relations(items: QuerySet[Item]) -> QuerySet[Item]:
    related = items.select_related("scope", "group", "image", "decision", "prediction__version")
    return related.defer(
        "prediction__heat", "prediction__signature", "prediction__version__metrics", "decision__content"
    )


def filtered(
    project: Project,
    *,
    model: str | None = None,
    view: str | None = None,
    label: str = "",
    prediction: str = "",
) -> QuerySet[Item]:
    items = project.items.all()
    wanted = {field: value for field, value in (("family", model), ("name", view)) if value is not None}
    if wanted:
        items = items.filter(scope__in=list(project.scopes.filter(**wanted).values_list("pk", flat=True)))
    if label:
        items = items.filter(label="" if label == NONE else label)
    if prediction == NONE:
        items = items.filter(prediction__isnull=True)
    elif prediction and label not in ("", NONE, prediction):
        items = items.filter(pk__in=RawSQL(_DISAGREEING, [project.pk, label, prediction]))
    elif prediction:
        items = items.filter(prediction__label=prediction)
    return items


def page(project: Project, items: QuerySet[Item], *, order: str, after: str, size: int) -> Page:
    fields, descends = ORDERS[order]
    if order != "file":
        items = items.filter(prediction__project=project)
    if after:
        try:
            last = signing.loads(after, salt=order)
        except signing.BadSignature as error:
            raise Refused("That page does not belong to this list. Start again from the first.") from error
        beyond = TupleLessThan if descends else TupleGreaterThan
        items = items.filter(beyond(tuple(map(F, fields)), tuple(last)))
    keys = {f"key{n}": F(field) for n, field in enumerate(fields)}
    ordering = [f"-{key}" if descends else key for key in keys]
    found = list(with_relations(items).annotate(**keys).order_by(*ordering)[: size + 1])
    if len(found) <= size:
        return Page(found, None)
    return Page(found[:size], signing.dumps([getattr(found[size - 1], key) for key in keys], salt=order))
