"""Renderings that people have labelled defective, and that lie in no pile and belong to no fault yet."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Count, Exists, OuterRef, QuerySet

from reviewapp.base.idlists import among
from reviewapp.projects.models import Item, Scope
from reviewapp.renderings.labels import DEFECTIVE
from reviewapp.renderings.models import ClusterMember, Finding, HandFound


def _unsorted(items: QuerySet[Item]) -> QuerySet[Item]:
    same_image = {"item": OuterRef("pk"), "revision": OuterRef("revision")}
    piled, confirmed = ClusterMember.objects.filter(**same_image), Finding.objects.filter(**same_image)
    return items.filter(~Exists(piled), ~Exists(confirmed), label=DEFECTIVE)


def waiting(scopes: Sequence[Scope]) -> QuerySet[Item]:
    """Renderings that people have labelled defective, and that are in no cluster and no fault yet."""
    noted = HandFound.objects.filter(scope__in=scopes).values("item")
    return _unsorted(Item.objects.filter(among(noted))).order_by("path")


def by_scope(scopes: Sequence[Scope]) -> Counter[int]:
    return Counter(dict(waiting(scopes).order_by().values_list("scope").annotate(Count("pk"))))


def note(items: QuerySet[Item]) -> None:
    defective = items.filter(label=DEFECTIVE).values_list("pk", "scope")
    HandFound.objects.bulk_create(HandFound(item_id=item, scope_id=scope) for item, scope in defective)


def renew(scope: Scope) -> None:
    """Call it after rebuilding the clusters. Deleting first keeps the row of a label given meanwhile."""
    HandFound.objects.filter(scope=scope).delete()
    note(_unsorted(scope.items.all()))
