"""Confirming a fault, changing what is said about it, and taking renderings out of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.base import etags, locks, rows
from reviewapp.base.arrays import among
from reviewapp.base.refusals import Refused
from reviewapp.projects.models import Project
from reviewapp.renderings.labels import DEFECTIVE
from reviewapp.renderings.models import Fault, Finding, InboxExit
from reviewapp.renderings.services import events, inbox
from reviewapp.renderings.services.grids import Ticked
from reviewapp.review import bulk, decisions
from reviewapp.review.models import Source


@contextmanager
def _one_at_a_time(project: Project) -> Iterator[None]:
    """Lock all of a project's faults. With row locks, two people could give two faults the same name."""
    with locks.held(f"faults of {project.pk}"), transaction.atomic():
        yield


def filed_etag(findings: Iterable[Finding] = ()) -> str:
    return etags.of(sorted(finding.pk for finding in findings))


def findings_on(item_ids: Iterable[int]) -> QuerySet[Finding]:
    """The findings on these renderings' newest revisions."""
    return Finding.objects.filter(among(item_ids, "item"), revision=F("item__revision"))


def _unless_filed(ticked: Ticked, findings: Sequence[Finding], overruling: str) -> Mapping[int, int]:
    """The ticked renderings to act on. Raises `Stale` if someone has since added any of them to a fault.

    An item's etag covers only its label, so its findings have an etag of their own.
    """
    if not (findings and ticked.filed):
        return ticked.revisions
    filed = {finding.item_id for finding in findings}
    rest = {item: revision for item, revision in ticked.revisions.items() if item not in filed}
    first, more = findings[0], f" and {len(filed) - 1:,} more" * (len(filed) > 1)
    message = f"Someone has confirmed {first.item.path}{more} as “{first.fault.name}”. {overruling}"
    if etags.overruled(ticked.filed, filed_etag(findings), message, field="filed", partial=bool(rest)):
        return ticked.revisions
    return rest


def _filed(project: Project, ticked: Ticked) -> QuerySet[Finding]:
    found = findings_on(ticked.revisions).filter(fault__project=project)
    return found.select_related("item", "fault").order_by("item__path", "pk")


def relabel(
    *, project: Project, reviewer: User, ticked: Ticked, label: str, source: Source, note: str = ""
) -> bulk.Outcome:
    with _one_at_a_time(project):
        ending = [] if label == DEFECTIVE else _filed(project, ticked)
        # Where the label has changed too, `record_many` raises the conflict instead.
        unseen = [f for f in ending if ticked.etags.get(f.item_id) == decisions.etag_of(f.item.decision_id)]
        return bulk.record_many(
            project=project,
            reviewer=reviewer,
            revisions=_unless_filed(ticked, unseen, "Overruling takes that back."),
            label=label,
            source=source,
            note=note,
            seen=ticked.etags,
            overrule=ticked.overrule,
        )


def confirm(
    *, project: Project, reviewer: User, ticked: Ticked, name: str, note: str
) -> tuple[Fault, bulk.Outcome]:
    """Label renderings defective, and file them under the car model's fault of this name, new or known."""
    with _one_at_a_time(project):
        elsewhere = list(_filed(project, ticked).exclude(fault__name__iexact=name))
        outcome = bulk.record_many(
            project=project,
            reviewer=reviewer,
            revisions=_unless_filed(ticked, elsewhere, f"Overruling adds “{name}” as a second fault."),
            label=DEFECTIVE,
            source=Source.FORWARDED,
            seen=ticked.etags,
            overrule=ticked.overrule,
        )
        items = list(project.items.filter(pk__in=outcome.labelled).select_related("scope", "prediction"))
        families = {item.scope.family for item in items}
        if not items:
            raise Refused(
                "Nothing was confirmed: these renderings have been replaced, or labelled by someone else."
            )
        if len(families) > 1:
            raise Refused("A fault belongs to one car model.")
        fault = project.faults.filter(family__in=families, name__iexact=name).first()
        if fault is None:
            fault = project.faults.create(family=families.pop(), name=name, note=note, confirmed_by=reviewer)
            events.fault_confirmed(fault, len(items))
        else:
            notes = fault.note if note in fault.note else f"{fault.note}\n{note}".strip()
            _change(fault, reviewer, {"note": notes, "state": Fault.State.OPEN})
        findings = [
            Finding(fault=fault, item=i, revision=i.revision, image_id=i.image_id, box=inbox.box_of(i))
            for i in items
        ]
        Finding.objects.bulk_create(findings, ignore_conflicts=True)
        InboxExit.objects.bulk_create(InboxExit(item=item, scope_id=item.scope_id) for item in items)
    return fault, outcome


def retract(item_ids: Sequence[int]) -> None:
    """End the findings on those of these renderings' images that are not labelled defective any more."""
    # Prepared SQL, since every decision runs it.
    rows.fetch(
        f"""DELETE FROM renderings_finding f WHERE item_id = ANY({rows.array("ids")})
            AND (SELECT revision = f.revision AND label <> '{DEFECTIVE}'
                 FROM projects_item WHERE id = f.item_id)""",
        {"ids": list(item_ids)},
    )


def etag_of(fault: Fault) -> str:
    return etags.of(fault.name, fault.state, fault.note)


def edit(*, fault: Fault, by: User, changes: Mapping[str, str], etag: str = "") -> None:
    """`changes` holds only what the person changed, so that overruling keeps the rest of a colleague's."""
    with _one_at_a_time(fault.project):
        fault.refresh_from_db()
        if _differs(fault, changes):
            etags.check(etag, etag_of(fault), _last_change(fault))
        others = fault.project.faults.filter(family=fault.family).exclude(pk=fault.pk)
        if "name" in changes and others.filter(name__iexact=changes["name"]).exists():
            raise Refused(f"Another fault of this car model is named “{changes['name']}”.")
        _change(fault, by, changes)


def _differs(fault: Fault, changes: Mapping[str, str]) -> bool:
    return any(getattr(fault, field) != value for field, value in changes.items())


def _change(fault: Fault, by: User, changes: Mapping[str, str]) -> None:
    if _differs(fault, changes):
        Fault.objects.filter(pk=fault.pk).update(**changes, changed_by=by, changed_at=timezone.now())
        fault.refresh_from_db()


def _last_change(fault: Fault) -> str:
    who = fault.changed_by or fault.confirmed_by
    note = f"the note “{fault.note}”" if fault.note else "no note"
    return f"{who.username} has saved this fault as “{fault.name}”, {fault.state}, with {note}."
