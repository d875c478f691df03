"""Renderings that people have labelled defective, and that lie in no pile and belong to no fault yet."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Count, Exists, OuterRef, QuerySet

from reviewapp.base import rows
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


def note(item_ids: Sequence[int]) -> None:
    # Prepared SQL, since every decision runs it. `|| ''` keeps the planner off the indexes of labels.
    rows.fetch(
        f"""INSERT INTO renderings_handfound (item_id, scope_id) SELECT id, scope_id FROM projects_item
            WHERE id = ANY({rows.array("ids")}) AND label || '' = '{DEFECTIVE}'""",
        {"ids": list(item_ids)},
    )


def renew(scope: Scope) -> None:
    """Call it after rebuilding the clusters. Deleting first keeps the row of a label given meanwhile."""
    HandFound.objects.filter(scope=scope).delete()
    note(list(_unsorted(scope.items.all()).values_list("pk", flat=True)))
