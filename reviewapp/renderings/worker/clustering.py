"""Rebuilds the inbox's clusters from a view's predicted and labelled defects, after each scoring."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.renderings import groups
from ml.renderings.acquisition import SAME_FAULT
from reviewapp.projects.models import Item, Scope
from reviewapp.renderings.labels import DEFECTIVE
from reviewapp.renderings.models import ClusterMember, DefectCluster, Finding
from reviewapp.renderings.services import events, inbox, wording
from reviewapp.renderings.worker import ordering
from reviewapp.review.models import Prediction

# A member is odd if its similarity to its cluster is this far below the members' median.
ODD_BY = 0.15


def rebuild(scope: Scope, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
    signatures = ordering.signatures(predictions)
    index_of = {(item.pk, item.revision): index for index, item in enumerate(items)}
    confirmed = defaultdict(list)
    findings = Finding.objects.filter(item__scope=scope)
    for fault, item_id, revision in findings.values_list("fault", "item", "revision"):
        index = index_of.get((item_id, revision))
        if index is not None and items[index].label == DEFECTIVE:
            confirmed[fault].append(index)
    placed = {index for indices in confirmed.values() for index in indices}
    known = {fault: groups.centre(signatures[indices]) for fault, indices in confirmed.items()}

    defects = [i for i, item in enumerate(items) if _belongs_in_inbox(item, predictions[i])]
    arrived = np.array([i for i in defects if i not in placed], int)
    numbers, likeness = groups.cluster(signatures[arrived])
    scope.piles.all().delete()
    members = []
    for number in np.unique(numbers):
        indices, alike = arrived[numbers == number], likeness[numbers == number]
        cluster = DefectCluster(scope=scope)
        if number != groups.UNCLUSTERED:
            boxes = [predictions[i].details["box"] for i in indices]
            cluster.box = np.median(boxes, axis=0).round(4).tolist()
            cluster.resembles_id = _nearest(groups.centre(signatures[indices]), known)
        cluster.save()
        typical = np.median(alike)
        for index, cosine in zip(indices, alike, strict=True):
            item = items[index]
            unsure = not item.label and predictions[index].score < wording.SURE
            odd = cluster.box is None or unsure or cosine < typical - ODD_BY
            members.append(
                ClusterMember(item=item, revision=item.revision, pile=cluster, likeness=cosine, odd=odd)
            )
    ClusterMember.objects.bulk_create(members, batch_size=5000)
    inbox.refresh_hand_found(scope)
    events.clusters_rebuilt(scope)


def _belongs_in_inbox(item: Item, prediction: Prediction) -> bool:
    """Unfamiliar renderings go to the queue instead: a batch in a new paint would all look defective."""
    if item.label:
        return item.label == DEFECTIVE
    return prediction.label == DEFECTIVE and not prediction.unfamiliar


def _nearest(centre: NDArray[np.float32], known: dict[int, NDArray[np.float32]]) -> int | None:
    cosine, fault = max(((float(centre @ other), fault) for fault, other in known.items()), default=(0, None))
    return fault if cosine >= SAME_FAULT else None
