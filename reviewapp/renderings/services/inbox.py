"""The inbox: clusters of probable defects that wait for a QA manager, and other renderings to look at."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import IsNull

from reviewapp.accounts.models import User
from reviewapp.base import rows
from reviewapp.base.arrays import among
from reviewapp.projects.models import Item, Permission, Project, Scope, Split
from reviewapp.renderings.labels import CLASSES, DEFECTIVE, OK
from reviewapp.renderings.models import ClusterMember, DefectCluster, Finding, HandFound, InboxExit
from reviewapp.review import predictions
from reviewapp.review.models import Prediction, Source

COVERS = 4
# A label is disputed when the model gives the other class at least this probability.
DISPUTED = 0.85
WHOLE_IMAGE = [0, 0, 1, 1]


@dataclass(frozen=True)
class ClusterSize:
    # The cluster's id, or the scope's if `by_hand`.
    pk: int
    count: int
    by_hand: bool


@dataclass(frozen=True)
class ClusterSummary:
    """A cluster as the inbox lists it, without the members that have been decided since it was built."""

    cluster: DefectCluster
    count: int
    # The `pk` and `sha256` of its first few renderings.
    covers: list[dict[str, Any]]
    # Labelled defective and not clustered yet. `cluster` is then an unsaved cluster of their view.
    by_hand: bool = False


def _exited(scopes: Sequence[Scope]) -> QuerySet[ClusterMember]:
    """Members of these views' clusters that have been confirmed, cleared or replaced."""
    confirmed = Finding.objects.filter(item=OuterRef("item"), revision=OuterRef("revision"))
    still_open = Q(item__revision=F("revision"), item__label__in=["", DEFECTIVE])
    noted = InboxExit.objects.filter(scope__in=scopes).values("item")
    return ClusterMember.objects.filter(among(noted, "item"), ~still_open | Exists(confirmed))


def waiting(scopes: Sequence[Scope]) -> QuerySet[ClusterMember]:
    """The undecided members of these views' clusters: the most typical first, and the odd ones last."""
    members = ClusterMember.objects.filter(pile__scope__in=scopes).exclude(
        pk__in=_exited(scopes).values("pk")
    )
    return members.order_by("odd", "-likeness", "item_id")


def _sizes(scopes: Sequence[Scope]) -> list[tuple[int, int, bool, int]]:
    """Rows of (cluster, scope, holds outliers, count). A cluster's counts add up to what waits in it."""
    totals = DefectCluster.objects.filter(scope__in=scopes).values_list(
        "pk", "scope", IsNull(F("box"), True), "size"
    )
    left = _exited(scopes).values_list("pile", "pile__scope", IsNull(F("pile__box"), True))
    # One statement, so that both halves see the same clusters even during a rebuild.
    return list(totals.union(left.annotate(gone=Count("pk") * -1), all=True))


def by_scope(scopes: Sequence[Scope]) -> Counter[int]:
    found = hand_found_by_scope(scopes)
    for _, scope, _, count in _sizes(scopes):
        found[scope] += count
    return found


def by_cluster(scopes: Sequence[Scope]) -> dict[int, int]:
    """How many wait in each cluster that has any: the largest first, and the clusters of outliers last."""
    found: Counter[tuple[bool, int]] = Counter()
    for cluster, _, outliers, count in _sizes(scopes):
        found[outliers, cluster] += count
    ordered = sorted((outliers, -count, cluster) for (outliers, cluster), count in found.items() if count)
    return {cluster: -negated for _, negated, cluster in ordered}


def sizes(scopes: Sequence[Scope]) -> list[ClusterSize]:
    """The size of each entry in the inbox: each view's defects that were found by hand, then the clusters."""
    by_hand = hand_found_by_scope(scopes)
    return [
        *(ClusterSize(scope.pk, by_hand[scope.pk], by_hand=True) for scope in scopes if by_hand[scope.pk]),
        *(ClusterSize(pk, count, by_hand=False) for pk, count in by_cluster(scopes).items()),
    ]


def summaries(scopes: Sequence[Scope], listed: Sequence[ClusterSize]) -> list[ClusterSummary]:
    """What the page shows of each entry in `listed`, which is a slice of `sizes`."""
    by_id = {scope.pk: scope for scope in scopes}
    first = waiting(scopes).filter(pile=OuterRef("pk")).values("item")[:COVERS]
    stored = DefectCluster.objects.select_related("scope", "resembles").annotate(first=ArraySubquery(first))
    clusters = stored.in_bulk([size.pk for size in listed if not size.by_hand])
    shown = Item.objects.filter(among(item for cluster in clusters.values() for item in cluster.first))
    covers = {cover["pk"]: cover for cover in _covers(shown)}
    found = []
    for size in listed:
        if size.by_hand:
            scope = by_id[size.pk]
            own = list(_covers(hand_found_items([scope]))[:COVERS])
            found.append(ClusterSummary(DefectCluster(scope=scope), size.count, own, by_hand=True))
        elif cluster := clusters.get(size.pk):
            found.append(
                ClusterSummary(cluster, size.count, [covers[i] for i in cluster.first if i in covers])
            )
    return found


def _covers(items: QuerySet[Item]) -> QuerySet[Item, Any]:
    return items.values("pk", sha256=F("image__sha256"))


def unfamiliar(scopes: Sequence[Scope], items: QuerySet[Item]) -> QuerySet[Item]:
    predicted = Prediction.objects.filter(scope__in=scopes, unfamiliar=True)
    return items.filter(among(predicted.values("item")), label="")


def drift(project: Project, scopes: Sequence[Scope]) -> list[tuple[Scope, int]]:
    """The views that hold open renderings unlike anything their model knows, with their number."""
    predicted = Prediction.objects.filter(scope__in=scopes, unfamiliar=True)
    found = Counter(dict(predicted.values_list("scope").annotate(count=Count("*"))))
    if found:
        # Subtracting the labelled ones reads fewer rows than counting the unlabelled.
        labelled = predicted.filter(among(predictions.disagreements(project).values("item"), "item")).exclude(
            item__label=""
        )
        found -= Counter(dict(labelled.values_list("scope").annotate(count=Count("*"))))
    return [(scope, found[scope.pk]) for scope in scopes if found[scope.pk]]


def disputed(project: Project, items: QuerySet[Item], user: User) -> QuerySet[Item]:
    """Labels that this person could change and that the model, judging without them, finds wrong.

    Never held-out ones: correcting only those that the model disputes would flatter its figures.
    """
    doubt = Q(label=OK, prediction__score__gte=DISPUTED, prediction__unfamiliar=False) | Q(
        label=DEFECTIVE, prediction__score__lte=1 - DISPUTED
    )
    paired = project.label_scores.filter(
        Q(label=OK, score__gte=DISPUTED)
        | Q(label=DEFECTIVE, score__lte=1 - DISPUTED)
        | Q(label__in=CLASSES, score=None)
    )
    doubted = items.filter(among(paired.values("item")), doubt, split=Split.TRAINING)
    found = doubted.exclude(decision__source=Source.SECOND_LOOK)
    if Permission.MANAGE in project.allowed:
        return found
    return found.filter(Q(decision__reviewer=user) | Q(decision__reviewer__isnull=True))


def box_of(item: Item) -> list[float]:
    prediction = predictions.of(item)
    return list(prediction.details["box"] if prediction else WHOLE_IMAGE)


def _unsorted(items: QuerySet[Item]) -> QuerySet[Item]:
    same_image = {"item": OuterRef("pk"), "revision": OuterRef("revision")}
    clustered, confirmed = ClusterMember.objects.filter(**same_image), Finding.objects.filter(**same_image)
    return items.filter(~Exists(clustered), ~Exists(confirmed), label=DEFECTIVE)


def hand_found_items(scopes: Sequence[Scope]) -> QuerySet[Item]:
    """Renderings that people have labelled defective, and that are in no cluster and no fault yet."""
    noted = HandFound.objects.filter(scope__in=scopes).values("item")
    return _unsorted(Item.objects.filter(among(noted))).order_by("path")


def hand_found_by_scope(scopes: Sequence[Scope]) -> Counter[int]:
    return Counter(dict(hand_found_items(scopes).order_by().values_list("scope").annotate(Count("pk"))))


def mark_hand_found(item_ids: Sequence[int]) -> None:
    # Prepared SQL, since every decision runs it. `|| ''` keeps the planner off the indexes of labels.
    rows.fetch(
        f"""INSERT INTO renderings_handfound (item_id, scope_id) SELECT id, scope_id FROM projects_item
            WHERE id = ANY({rows.array("ids")}) AND label || '' = '{DEFECTIVE}'""",
        {"ids": list(item_ids)},
    )


def refresh_hand_found(scope: Scope) -> None:
    """Call it after rebuilding the clusters. Deleting first keeps the row of a label given meanwhile."""
    HandFound.objects.filter(scope=scope).delete()
    mark_hand_found(list(_unsorted(scope.items.all()).values_list("pk", flat=True)))
