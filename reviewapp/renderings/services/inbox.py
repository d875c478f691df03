"""The inbox: clusters of probable defects that wait for a QA manager, and other renderings to look at."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import IsNull

from reviewapp.accounts.models import User
from reviewapp.base import rows
from reviewapp.base.idlists import among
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

    pile: DefectCluster
    count: int
    # The `pk` and `sha256` of its first few renderings.
    covers: list[dict[str, Any]]
    # Labelled defective and not clustered yet. `pile` is then an unsaved cluster of their view.
    by_hand: bool = False


def _exited(scopes: Sequence[Scope]) -> QuerySet[ClusterMember]:
    """Members of these views' piles that have been confirmed, cleared or replaced."""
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
    for pile, _, one_offs, count in _sizes(scopes):
        found[one_offs, pile] += count
    ordered = sorted((one_offs, -count, pile) for (one_offs, pile), count in found.items() if count)
    return {pile: -negated for _, negated, pile in ordered}


def _cluster_summaries(scopes: Sequence[Scope], sizes: Mapping[int, int]) -> list[ClusterSummary]:
    first = waiting(scopes).filter(pile=OuterRef("pk")).values("item")[:COVERS]
    listed = DefectCluster.objects.filter(pk__in=sizes).select_related("scope", "resembles")
    piles = {pile.pk: pile for pile in listed.annotate(first=ArraySubquery(first))}
    shown = Item.objects.filter(among(item for pile in piles.values() for item in pile.first))
    covers = {cover["pk"]: dict(cover) for cover in shown.values("pk", sha256=F("image__sha256"))}
    return [
        ClusterSummary(piles[pk], count, [covers[item] for item in piles[pk].first if item in covers])
        for pk, count in sizes.items()
        if pk in piles
    ]


def sizes(scopes: Sequence[Scope]) -> list[ClusterSize]:
    """The size of each entry in the inbox: each view's defects that were found by hand, then the clusters."""
    by_hand = hand_found_by_scope(scopes)
    return [
        *(ClusterSize(scope.pk, by_hand[scope.pk], by_hand=True) for scope in scopes if by_hand[scope.pk]),
        *(ClusterSize(pile, count, by_hand=False) for pile, count in by_cluster(scopes).items()),
    ]


def summaries(scopes: Sequence[Scope], listed: Sequence[ClusterSize]) -> list[ClusterSummary]:
    """What the page shows of each entry in `listed`, which is a slice of `sizes`."""
    return [
        *_hand_found_summaries(scopes, {size.pk: size.count for size in listed if size.by_hand}),
        *_cluster_summaries(scopes, {size.pk: size.count for size in listed if not size.by_hand}),
    ]


def _hand_found_summaries(scopes: Sequence[Scope], sizes: Mapping[int, int]) -> list[ClusterSummary]:

    def covers(scope: Scope) -> list[dict[str, Any]]:
        return list(map(dict, hand_found_items([scope]).values("pk", sha256=F("image__sha256"))[:COVERS]))

    return [
        ClusterSummary(DefectCluster(scope=s), sizes[s.pk], covers(s), by_hand=True)
        for s in scopes
        if s.pk in sizes
    ]


def unfamiliar(scopes: Sequence[Scope], items: QuerySet[Item]) -> QuerySet[Item]:
    strange = Prediction.objects.filter(scope__in=scopes, unfamiliar=True)
    return items.filter(among(strange.values("item")), label="")


def drift(project: Project, scopes: Sequence[Scope]) -> list[tuple[Scope, int]]:
    """The views that hold open renderings unlike anything their model knows, with their number."""
    strange = Prediction.objects.filter(scope__in=scopes, unfamiliar=True)
    found = Counter(dict(strange.values_list("scope").annotate(count=Count("*"))))
    if found:
        # Subtracting the labelled ones reads fewer rows than counting the unlabelled.
        labelled = strange.filter(among(predictions.disagreements(project).values("item"), "item")).exclude(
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
    piled, confirmed = ClusterMember.objects.filter(**same_image), Finding.objects.filter(**same_image)
    return items.filter(~Exists(piled), ~Exists(confirmed), label=DEFECTIVE)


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
