"""Confirmed faults, and whether new renders still show them. The database does the counting."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import (
    Case,
    CharField,
    Exists,
    F,
    Func,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Value,
    When,
)
from django.db.models.fields.json import KeyTransform
from django.db.models.functions import Coalesce, JSONObject

from reviewapp.base.arrays import among
from reviewapp.base.batching import batched
from reviewapp.projects.models import Group, Scope
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.renderings.models import Fault, Finding
from reviewapp.renderings.services import root_cause
from reviewapp.review.models import Prediction

EXPORT_BATCH = 2000
COVERS = 4


class Status(StrEnum):
    PRESENT = "not rendered again"
    STILL_THERE = "still there"
    UNKNOWN = "rendered again, not judged yet"
    ELSEWHERE = "gone, but defective elsewhere"
    PROBABLY_GONE = "probably gone"
    GONE = "gone"


_RENDERED_AGAIN = Q(item__revision__gt=F("revision"))


def _latest_findings() -> QuerySet[Finding]:
    # A fault confirmed again in a newer render is followed from there.
    newer = Finding.objects.filter(
        fault=OuterRef("fault"), item=OuterRef("item"), revision__gt=OuterRef("revision")
    )
    return Finding.objects.filter(Case(When(_RENDERED_AGAIN, then=~Exists(newer)), default=True))


def _status() -> Case:
    def edge(index: int) -> KeyTransform:
        return KeyTransform(str(index), OuterRef("box"))

    same_place = Q(
        details__box__0__lte=edge(2),
        details__box__2__gte=edge(0),
        details__box__1__lte=edge(3),
        details__box__3__gte=edge(1),
    )
    # After a rollback, another version's predictions remain until the view is scored again.
    active = Prediction.objects.filter(version=F("scope__active_version"))
    by_prediction = active.filter(item=OuterRef("item"), unfamiliar=False).values(
        status=Case(
            When(same_place, label=DEFECTIVE, then=Value(Status.STILL_THERE.value)),
            When(label=DEFECTIVE, then=Value(Status.ELSEWHERE.value)),
            When(label=OK, item__label="", then=Value(Status.PROBABLY_GONE.value)),
        )
    )
    by_label = Case(
        When(item__label=DEFECTIVE, then=Value(Status.STILL_THERE.value)), default=Value(Status.UNKNOWN.value)
    )
    return Case(
        When(~_RENDERED_AGAIN, then=Value(Status.PRESENT.value)),
        When(item__label=OK, then=Value(Status.GONE.value)),
        default=Coalesce(Subquery(by_prediction), by_label),
    )


@dataclass
class FaultReport:
    fault: Fault
    # The `sha256` and `box` of a few of its findings.
    covers: list[dict[str, Any]]
    found: Counter[Status] = field(default_factory=Counter)
    views: list[str] = field(default_factory=list)
    group_ids: set[int] = field(default_factory=set)

    @property
    def counts(self) -> list[tuple[Status, int]]:
        return [(status, self.found[status]) for status in Status if self.found[status]]

    @property
    def gone(self) -> bool:
        unresolved = {Status.PRESENT, Status.STILL_THERE, Status.UNKNOWN}
        return bool(self.found) and unresolved.isdisjoint(self.found)

    @property
    def back(self) -> bool:
        return Status.STILL_THERE in self.found

    @property
    def configurations(self) -> int:
        return len(self.group_ids)


def findings(*fault_ids: int) -> QuerySet[Finding]:
    # Naming the items keeps the planner from reading all of a project's to join some thousands.
    items = Finding.objects.filter(fault__in=fault_ids).values("item")
    return _latest_findings().filter(among(items, "item"), fault__in=fault_ids)


def of(faults: QuerySet[Fault]) -> list[FaultReport]:
    """A report for each fault: open faults first, and then by their number of renderings."""
    covers = _latest_findings().filter(fault=OuterRef("pk")).order_by("item")
    pictured = faults.select_related("confirmed_by", "changed_by").annotate(
        covers=ArraySubquery(covers.values(cover=JSONObject(sha256="image__sha256", box="box"))[:COVERS])
    )
    reports = {fault.pk: FaultReport(fault, fault.covers) for fault in pictured}
    rows = findings(*reports).annotate(status=_status())
    counted = list(rows.values_list("fault", "item__scope", "status").annotate(ids=ArrayAgg("item__group")))
    names = dict(Scope.objects.filter(pk__in={row[1] for row in counted}).values_list("pk", "name"))
    for fault, scope, status, group_ids in counted:
        report = reports[fault]
        report.found[Status(status)] += len(group_ids)
        report.group_ids.update(group_ids)
        report.views = sorted({*report.views, names[scope]})
    return sorted(reports.values(), key=lambda r: (r.fault.state != Fault.State.OPEN, -r.found.total()))


def findings_page(fault: Fault, start: int, stop: int) -> list[Finding]:
    """A slice of its findings, each with a `status`. Those that were rendered again come first."""
    order = [*(status for status in Status if status != Status.PRESENT), Status.PRESENT]
    place = Func(
        Value([status.value for status in order]),
        _status(),
        function="array_position",
        output_field=CharField(),
    )
    ids = list(findings(fault.pk).order_by(place, "item__path").values_list("pk", flat=True)[start:stop])
    page = Finding.objects.filter(among(ids)).select_related("image", "item__image")
    return sorted(page.annotate(status=_status()), key=lambda finding: ids.index(finding.pk))


def suspects(fault: Fault) -> root_cause.Suspects:
    return root_cause.suspects(list(findings(fault.pk).values_list("item", flat=True)))


def table(fault: Fault) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """Columns and rows for an export: one row a rendering, with its configuration's options."""
    columns = ["fault", "state", "fault_note", "model", "configuration", "view", "file", "revision", "status"]
    configurations = Group.objects.filter(pk__in=findings(fault.pk).values("item__group"))
    names = Func("details", function="jsonb_object_keys", output_field=CharField())
    options = sorted(configurations.values_list(names, flat=True).distinct())
    place = ("item__group__name", "item__scope__name", "item__path", "revision")
    # Not `iterator`: the web server's threads take turns at an export, and a cursor belongs to one of them.
    ids = findings(fault.pk).order_by("item__path").values_list("pk", flat=True)
    found = Finding.objects.order_by("item__path").values_list(*place, _status(), "item__group__details")
    rows = (
        (fault.name, fault.state, fault.note, fault.family, *where, *map(details.get, options))
        for batch in batched(ids, EXPORT_BATCH)
        for *where, details in found.filter(among(batch))
    )
    return columns + [f"option {o}" if o in columns else o for o in options], rows
