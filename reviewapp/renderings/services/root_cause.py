"""Which options go with a cluster or a fault. Large groups are sampled, so that the cost has a bound."""

import random
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, OuterRef
from django.db.models.functions import MD5

from ml.renderings import causes, groups
from reviewapp.base.arrays import among
from reviewapp.projects.models import Group, Item, Scope
from reviewapp.renderings.labels import DEFECTIVE
from reviewapp.review.models import Prediction

# Enough renderings of a fault, and enough other configurations, to know how common each option is in both.
MOST_COMPARED = 1000
# A little under the cosine at which two faults share a cluster.
NEARLY_SAME = 0.6

Options = Mapping[str, str]


@dataclass(frozen=True)
class Suspects:
    # None when the configurations have no options.
    causes: list[causes.Cause] | None
    # Whether the counts are of a random sample of the renderings.
    sampled: bool


def suspects(item_ids: Collection[int]) -> Suspects:
    """Options that set these renderings, all of one car model, apart from the rest of their views."""
    sampled = len(item_ids) > MOST_COMPARED
    own = random.Random(0).sample(sorted(item_ids), MOST_COMPARED) if sampled else item_ids
    affected = _options(own)
    if not affected:
        return Suspects(None, sampled)
    scopes = list(Scope.objects.filter(among(Item.objects.filter(among(own)).values("scope").distinct())))
    peers = _peers(scopes)

    def compare(inside: dict[int, Options], renderings: set[int]) -> list[causes.Cause]:
        others = [options for options, items in peers if renderings.isdisjoint(items)]
        return causes.over_represented(list(inside.values()), others)

    found = compare(affected, set(item_ids))
    if found:
        # Clusters follow appearance, and one fault looks different under another light. A cause must still
        # hold when similar defects are counted in, or it only explains how they were clustered.
        alike = {item for scope in scopes for item in _lookalikes(scope, own, MOST_COMPARED // len(scopes))}
        wider = compare(affected | _options(alike.difference(own)), alike.union(item_ids))
        holding = {(cause.option, cause.value) for cause in wider}
        found = [cause for cause in found if (cause.option, cause.value) in holding]
    return Suspects(found, sampled)


def _options(item_ids: Collection[int]) -> dict[int, Options]:
    """The options of these renderings' configurations, by group id."""
    described = Group.objects.filter(among(Item.objects.filter(among(item_ids)).values("group")))
    return dict(described.exclude(details={}).values_list("pk", "details"))


def _peers(scopes: list[Scope]) -> list[tuple[Options, list[int]]]:
    """A random sample of the configurations in these views: their options, and their renderings there."""
    shown = Item.objects.filter(group=OuterRef("pk"), scope__in=scopes)
    described = Group.objects.filter(Exists(shown), project=scopes[0].project_id, family=scopes[0].family)
    # Ordered by a hash, because orders of import and of names often follow the options.
    sample = described.exclude(details={}).order_by(MD5("name"))
    return list(sample.values_list("details", ArraySubquery(shown.values("pk")))[:MOST_COMPARED])


def _lookalikes(scope: Scope, item_ids: Collection[int], limit: int) -> list[int]:
    """Those of the view's likeliest defects that look nearly like these renderings."""
    scored = Prediction.objects.filter(scope=scope)
    own = list(scored.filter(among(item_ids, "item")).values_list("signature", flat=True))
    defects = dict(scored.filter(label=DEFECTIVE).order_by("-score").values_list("item", "signature")[:limit])
    # Signatures differ in length while a scope is being scored by another learner.
    if not own or not defects or len({*map(len, own), *map(len, defects.values())}) > 1:
        return []
    signatures = [*own, *defects.values()]
    vectors = np.frombuffer(b"".join(signatures), np.float16).reshape(len(signatures), -1)
    alike = vectors[len(own) :].astype(np.float32) @ groups.centre(vectors[: len(own)]) >= NEARLY_SAME
    return [item for item, near in zip(defects, alike, strict=True) if near]
