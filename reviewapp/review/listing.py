"""Filtered, sorted pages of items. Pages are found by key, so the thousandth costs what the first does."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from django.contrib.postgres.expressions import ArraySubquery
from django.core import signing
from django.db.models import F, Func, OuterRef, QuerySet
from django.db.models.fields.tuple_lookups import TupleGreaterThan, TupleLessThan

from reviewapp.base.arrays import among
from reviewapp.base.refusals import Refused
from reviewapp.projects import label_counts
from reviewapp.projects.models import Item, Project, Scope
from reviewapp.review import predictions
from reviewapp.review.models import Prediction

NONE = "none"
# The fields that make each order, and whether it descends. Orders by prediction list scored items only.
ORDERS = {
    "file": (("path",), False),
    "-score": (("prediction__score", "prediction__item"), True),
    "score": (("prediction__score", "prediction__item"), False),
    "-uncertainty": (("prediction__uncertainty", "prediction__item"), True),
}
# Up to this many matches are all found and then sorted. Among more, a walk in order soon fills a page.
FEW = 4000


class Filters(NamedTuple):
    family: str | None = None
    name: str | None = None
    label: str = ""
    prediction: str = ""

    @classmethod
    def from_request(cls, sent: Mapping[str, Any]) -> Self:
        return cls(sent.get("model"), sent.get("view"), sent.get("label", ""), sent.get("prediction", ""))

    @property
    def disagree(self) -> bool:
        return self.label != self.prediction and not {self.label, self.prediction} & {"", NONE}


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


def scopes_of(project: Project, family: str | None = None, name: str | None = None) -> list[Scope]:
    wanted = {field: value for field, value in (("family", family), ("name", name)) if value is not None}
    return list(project.scopes.filter(**wanted))


def filtered(project: Project, filters: Filters) -> QuerySet[Item]:
    items, (family, name, label, prediction) = project.items.all(), filters
    if family is not None or name is not None:
        items = items.filter(scope__in=scopes_of(project, family, name))
    if label:
        items = items.filter(label="" if label == NONE else label)
    if prediction == NONE:
        items = items.filter(prediction__isnull=True)
    elif prediction:
        items = items.filter(prediction__label=prediction)
    if filters.disagree:
        items = items.filter(among(predictions.disagreements(project).filter(label=label).values("item")))
    return items


@dataclass(frozen=True)
class _Order:
    name: str
    # The keys of the last item on the page before, if any.
    last: list[Any]
    limit: int

    def head(self, rows: QuerySet[Any], prefix: str = "prediction__") -> QuerySet[Any]:
        """The first of these rows, whose score and uncertainty are behind `prefix`, with their keys."""
        fields, descends = ORDERS[self.name]
        keys = {f"key{n}": F(field.replace("prediction__", prefix)) for n, field in enumerate(fields)}
        rows = rows.annotate(**keys)
        if self.last:
            beyond = TupleLessThan if descends else TupleGreaterThan
            rows = rows.filter(beyond(tuple(map(F, keys)), tuple(self.last)))
        return rows.order_by(*(f"-{key}" if descends else key for key in keys))[: self.limit]


def page(
    project: Project, items: QuerySet[Item], filters: Filters, *, order: str, after: str, size: int
) -> Page:
    """`filters` are those that `items` were `filtered` by. They decide which index is used."""
    try:
        wanted = _Order(order, signing.loads(after, salt=order) if after else [], size + 1)
    except signing.BadSignature as error:
        raise Refused("That page does not belong to this list. Start again from the first.") from error
    if any(filters):
        items = _shortlisted(project, items, wanted, filters)
    # Added last. Beside a filter on scopes it is redundant, and makes the planner expect too few rows.
    if order != "file":
        items = items.filter(prediction__project=project)
    keys = [f"key{n}" for n in range(len(ORDERS[order][0]))]
    # Sort on the keys alone, and join the related rows for the one page afterwards.
    found = list(wanted.head(items).values_list("pk", *keys))
    whole = {item.pk: item for item in with_relations(Item.objects.filter(among(row[0] for row in found)))}
    following = signing.dumps(found[size - 1][1:], salt=order) if len(found) > size else None
    return Page([whole[row[0]] for row in found[:size] if row[0] in whole], following)


def _shortlisted(project: Project, items: QuerySet[Item], order: _Order, filters: Filters) -> QuerySet[Item]:
    """Those of the items that can be on the page, found by the index that suits the filters."""
    family, name, label, prediction = filters
    one_index_serves = not (family or name or prediction) and (order.name == "file" or label == NONE)
    if one_index_serves or filters.disagree:
        return items
    labels, predicted = label_counts.by_scope(project), predictions.counts_by_scope(project)

    def with_label(scope: int) -> int:
        return labels[scope]["" if label == NONE else label] if label else labels[scope].total()

    def with_prediction(scope: int) -> int:
        if prediction == NONE:
            return labels[scope].total() - predicted[scope].total() if order.name == "file" else 0
        if prediction or order.name != "file":
            return predicted[scope][prediction] if prediction else predicted[scope].total()
        return labels[scope].total()

    scopes = [s.pk for s in scopes_of(project, family, name) if with_label(s.pk) and with_prediction(s.pk)]
    labelled, in_scopes = label not in ("", NONE), Scope.objects.filter(pk__in=scopes).order_by()
    if not scopes:
        return items.none()
    if labelled and sum(map(with_label, scopes)) <= FEW:
        return items.filter(among(Item.objects.filter(scope__in=scopes, label=label).values("pk")))
    if prediction and (expected := sum(map(with_prediction, scopes))) <= FEW:
        if prediction == NONE:
            # Most often the newest, so the search soon has them all.
            unscored = project.items.filter(scope__in=scopes, prediction__isnull=True)
            return items.filter(among(unscored.order_by("-pk").values("pk")[:expected]))
        return items.filter(
            among(Prediction.objects.filter(scope__in=scopes, label=prediction).values("item"))
        )
    if order.name == "file":
        return items.filter(among(_of_each(in_scopes, order.head(items.filter(scope=OuterRef("pk"))))))
    if labelled:
        return items.filter(among(_by_label_scores(project, items, order, label)))
    if order.name == "-uncertainty":
        return items.filter(prediction__scope__in=scopes)
    own = items.filter(prediction__scope=OuterRef("pk"))
    return items.filter(among(_of_each(in_scopes, order.head(own))))


def _of_each(scopes: QuerySet[Scope], head: QuerySet[Item]) -> QuerySet[Any, Any]:
    """The ids at the head of every scope. One walk through all scopes would pass a million others."""
    return scopes.values(item=Func(ArraySubquery(head.values("pk")), function="unnest"))


def _by_label_scores(
    project: Project, items: QuerySet[Item], order: _Order, label: str
) -> QuerySet[Any, Any]:
    """Labels and scores go together, so a walk by score would pass most predictions before any match."""
    paired = items.filter(
        label_scores__project=project, label_scores__label=label, label_scores__score__isnull=False
    )
    unpaired = predictions.disagreements(project).filter(label=label, score=None)
    return order.head(paired, "label_scores__").values("pk").union(unpaired.values("item"), all=True)
