"""Confirmed faults: whether new renders still show them, and which options go with them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.functions import MD5

from ml.renderings import causes, groups
from reviewapp.projects.models import Group, Item
from reviewapp.renderings import ordering
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.renderings.models import Fault, Finding
from reviewapp.training import predictions
from reviewapp.training.models import Prediction

# Enough unaffected configurations to know how common each option is.
MOST_COMPARED = 3000
# A little under the cosine at which two faults share a pile.
NEARLY_SAME = 0.6


class Status(StrEnum):
    PRESENT = "not rendered again"
    STILL_THERE = "still there"
    UNKNOWN = "rendered again, not judged yet"
    ELSEWHERE = "gone, but defective elsewhere"
    PROBABLY_GONE = "probably gone"
    GONE = "gone"


@dataclass(frozen=True)
class Sighting:
    finding: Finding
    status: Status

    @property
    def rendered_again(self) -> bool:
        return self.status != Status.PRESENT


@dataclass(frozen=True)
class Dossier:
    fault: Fault
    sightings: list[Sighting]

    @property
    def counts(self) -> list[tuple[Status, int]]:
        found = Counter(sighting.status for sighting in self.sightings)
        return [(status, found[status]) for status in Status if found[status]]

    @property
    def gone(self) -> bool:
        left = {Status.PRESENT, Status.STILL_THERE, Status.UNKNOWN}
        return bool(self.sightings) and not any(sighting.status in left for sighting in self.sightings)

    @property
    def back(self) -> bool:
        return any(sighting.status == Status.STILL_THERE for sighting in self.sightings)

    @property
    def views(self) -> list[str]:
        return sorted({sighting.finding.item.scope.name for sighting in self.sightings})

    @property
    def configurations(self) -> int:
        return len({sighting.finding.item.group_id for sighting in self.sightings})


def dossiers(faults: QuerySet[Fault]) -> list[Dossier]:
    found = {fault.pk: Dossier(fault, []) for fault in faults.select_related("confirmed_by")}
    # A finding lapses when its image is relabelled as anything but defective.
    standing = Finding.objects.filter(
        Q(item__label=DEFECTIVE) | Q(item__revision__gt=F("revision")), fault__in=found
    )
    related = standing.select_related("image", "item__image", "item__scope", "item__prediction")
    lean = related.defer("item__prediction__heat", "item__prediction__signature")
    # A fault confirmed again in a newer render is followed from there.
    newest = {(f.fault_id, f.item_id): f for f in lean.order_by("item__path", "revision")}
    for finding in newest.values():
        found[finding.fault_id].sightings.append(Sighting(finding, _status(finding)))
    return sorted(found.values(), key=lambda d: (d.fault.state != Fault.State.OPEN, -len(d.sightings)))


def _status(finding: Finding) -> Status:
    item, prediction = finding.item, predictions.of(finding.item)
    if item.revision == finding.revision:
        return Status.PRESENT
    if item.label == OK:
        return Status.GONE
    if prediction and prediction.unfamiliar:
        prediction = None
    if prediction and prediction.label == DEFECTIVE:
        return Status.STILL_THERE if overlap(prediction.details["box"], finding.box) else Status.ELSEWHERE
    if item.label == DEFECTIVE:
        return Status.STILL_THERE
    return (
        Status.PROBABLY_GONE if prediction and prediction.label == OK and not item.label else Status.UNKNOWN
    )


def overlap(a: Sequence[float], b: Sequence[float]) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def suspects(items: Sequence[Item]) -> list[causes.Cause] | None:
    """Options that set these renderings apart from the rest of their views; None without options."""
    inside, scopes = {item.group_id for item in items}, {item.scope_id for item in items}
    found = _over_represented(inside, scopes)
    if not found:
        return found
    # Piles follow looks, and one fault looks different under another light. So a cause has to hold
    # with the defects that nearly resemble these counted in, or it only explains how they were piled.
    wider = _over_represented(inside | _lookalikes(items), scopes) or []
    return [
        cause for cause in found if any((c.option, c.value) == (cause.option, cause.value) for c in wider)
    ]


def _lookalikes(items: Sequence[Item]) -> set[int]:
    """The configurations of predicted defects that look nearly like these renderings."""
    configurations: set[int] = set()
    for scope in {item.scope_id for item in items}:
        scored = Prediction.objects.filter(scope=scope)
        own = list(scored.filter(item__in=[item.pk for item in items[:MOST_COMPARED]]).only("signature"))
        forwarded = scored.filter(label=DEFECTIVE).annotate(configuration=F("item__group"))
        defects = list(forwarded.only("signature")[:MOST_COMPARED])
        # Signatures differ in length while a scope is being scored by another learner.
        if own and defects and len({len(p.signature) for p in own + defects}) == 1:
            alike = ordering.signatures(defects) @ groups.centre(ordering.signatures(own)) >= NEARLY_SAME
            configurations.update(p.configuration for p, near in zip(defects, alike, strict=True) if near)
    return configurations


def _over_represented(inside: set[int], scopes: set[int]) -> list[causes.Cause] | None:
    described = Group.objects.exclude(details={})
    affected = list(described.filter(pk__in=inside).values_list("details", flat=True))
    if not affected:
        return None
    peers = Item.objects.filter(scope__in=scopes).values("group")
    # Ordered by a hash, because orders of import and of names often follow the options.
    others = described.filter(pk__in=peers).exclude(pk__in=inside).order_by(MD5("name"))[:MOST_COMPARED]
    return causes.over_represented(affected, list(others.values_list("details", flat=True)))


def table(dossier: Dossier) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """Columns and rows for an export: one row a rendering, with its configuration's options."""
    fault = dossier.fault
    configurations = Group.objects.in_bulk({sighting.finding.item.group_id for sighting in dossier.sightings})
    columns = ["fault", "state", "fault_note", "model", "configuration", "view", "file", "revision", "status"]
    options = sorted({name for group in configurations.values() for name in group.details})

    def row(sighting: Sighting) -> tuple[Any, ...]:
        item = sighting.finding.item
        group = configurations[item.group_id]
        where = (group.name, item.scope.name, item.path, sighting.finding.revision, sighting.status.value)
        return (fault.name, fault.state, fault.note, fault.family, *where, *map(group.details.get, options))

    return columns + [f"option {o}" if o in columns else o for o in options], map(row, dossier.sightings)
