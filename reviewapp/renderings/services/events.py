"""What a renderings project tells webhooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypedDict

from django.db.models import F
from django.urls import reverse

from reviewapp.projects.models import Scope
from reviewapp.renderings.models import ClusterMember, DefectCluster, Fault
from reviewapp.webhooks import outbox
from reviewapp.webhooks.events import Event

FOUND = Event("defect_group.found", "A new pile of like defects appears in the inbox")
CONFIRMED = Event("defect_group.confirmed", "A person confirms a new fault")
EVENTS = [FOUND, CONFIRMED]


class AnnouncedGroup(TypedDict):
    """A defect that has been seen before. It is remembered across rebuilds, so that it is announced once."""

    box: list[float]
    # The revision in which each item was last in its cluster, by the item's id.
    members: dict[str, int]


def clusters_rebuilt(scope: Scope) -> None:
    """Announce new clusters. Call it in the transaction that rebuilds them, while the scope is locked."""
    outbox.announce(scope.project, FOUND, _new_clusters(scope))


def fault_confirmed(fault: Fault, count: int) -> None:
    url = reverse("renderings:fault", args=[fault.project.slug, fault.pk])
    data = {"id": fault.pk, "name": fault.name, "model": fault.family, "count": count, "url": url}
    outbox.announce(fault.project, CONFIRMED, [outbox.Notice(data)])


def _new_clusters(scope: Scope) -> Iterator[outbox.Notice]:
    by_cluster: defaultdict[int, dict[str, int]] = defaultdict(dict)
    members = ClusterMember.objects.filter(pile__scope=scope).order_by("odd", "-likeness")
    for cluster_id, item_id, revision in members.values_list("pile", "item", "revision"):
        by_cluster[cluster_id][str(item_id)] = revision
    memo = outbox.memo(scope.project, f"piles {scope.pk}")
    known = _still_there(scope, memo.said, {item for members in by_cluster.values() for item in members})
    new = []
    # The cluster of outliers has no box, and is not announced.
    for cluster in scope.piles.filter(box__isnull=False).select_related("resembles").order_by("pk"):
        assert cluster.box is not None
        own = by_cluster[cluster.pk]
        if group := _same_group(known, cluster.box, own):
            group["box"] = cluster.box
            group["members"].update(own)
            continue
        new.append(AnnouncedGroup(box=cluster.box, members=own))
        if not (cluster.resembles and cluster.resembles.state == Fault.State.OPEN):
            yield _notice(scope, cluster, [int(item) for item in own])
    memo.said = known + new
    memo.save()


def _still_there(scope: Scope, known: Sequence[AnnouncedGroup], forwarded: set[str]) -> list[AnnouncedGroup]:
    """Drop the members whose new render came out well, so that a fault that returns is announced again."""
    well = scope.items.filter(
        revision__gt=1, prediction__revision=F("revision"), prediction__unfamiliar=False
    )
    fixed = {str(pk): now for pk, now in well.values_list("pk", "revision") if str(pk) not in forwarded}
    for group in known:
        group["members"] = {item: was for item, was in group["members"].items() if fixed.get(item, 0) <= was}
    return [group for group in known if group["members"]]


def _overlap(a: Sequence[float], b: Sequence[float]) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def _same_group(
    known: Sequence[AnnouncedGroup], box: Sequence[float], members: dict[str, int]
) -> AnnouncedGroup | None:
    """The known group that this cluster continues, though it may have grown, shrunk, split or merged."""
    shares = []
    for group in known:
        same_place = _overlap(box, group["box"])
        common = members.keys() & group["members"].keys()
        shared = {item for item in common if same_place or members[item] == group["members"][item]}
        shares.append((group, shared))
    mostly_seen = 2 * len({item for _, shared in shares for item in shared}) > len(members)
    candidates = [(g, shared) for g, shared in shares if mostly_seen or 2 * len(shared) > len(g["members"])]
    return max(candidates, key=lambda pair: len(pair[1]))[0] if candidates else None


def _notice(scope: Scope, cluster: DefectCluster, item_ids: Sequence[int]) -> outbox.Notice:
    data = {
        "model": scope.family,
        "view": scope.name,
        "count": len(item_ids),
        "box": cluster.box,
        "item": item_ids[0],
        "url": reverse("renderings:pile", args=[scope.project.slug, item_ids[0]]),
    }
    return outbox.Notice(data)
