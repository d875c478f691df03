"""Where a checked verification goes, and what follows when a person decides it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import CharField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Cast
from django.utils import timezone

from ml.vehicles import reasons
from ml.vehicles.plates import text
from ml.vehicles.reasons import APPROVED, REJECTED, RETAKE, REVIEW
from reviewapp.api.protocol import validated
from reviewapp.projects import heldout
from reviewapp.projects.models import Item, Project
from reviewapp.refusals import Conflict, Refused
from reviewapp.review import decisions, ranking
from reviewapp.review.models import Decision, Source
from reviewapp.training.models import OPEN, Job
from reviewapp.vehicles import announcements, register
from reviewapp.vehicles.fields import RulingSerializer
from reviewapp.vehicles.models import VERDICTS, Registration, Verification
from reviewapp.webhooks import outbox

RETAKES_IN_A_ROW = 3
# The queue is in order of arrival, with the riskiest counted as this much older. So whatever has
# waited longer than this comes before anything new.
HEAD_START = timedelta(hours=4)
# Nobody waits for an audit, and a skipped photo has had its turn.
SET_BACK = timedelta(hours=1)

GROUNDS = {
    RETAKE: ("poor_photo", *reasons.MENDABLE),
    REJECTED: ("not_accepted", *reasons.MISMATCHES, *reasons.DECEIT),
}


def conclude(verification: Verification) -> bool:
    """In a transaction: answer a verification whose advice and codes are set, unless it has its answer."""
    project, item = verification.project, verification.item
    ranking.hold_generation([item.scope_id])
    standings = decisions.lock(project, [item.pk])
    unanswered = Verification.objects.filter(
        pk=item.pk, item__revision=item.revision, checked_at=None
    ).exists()
    if unanswered:
        verification.plate_key = text.key(verification.plate or verification.declared)
        if vehicle := verification.vehicle:
            verification.history["on_file"] = {"driver": vehicle.driver, "plate": vehicle.plate}
        _route(verification, label=standings[0].label if standings[0].label in VERDICTS else "")
    return unanswered


@transaction.atomic
def give_up(verification: Verification, trouble: str) -> None:
    verification.advice, verification.codes = REVIEW, ["not_checked"]
    verification.history = {"trouble": trouble}
    conclude(verification)


def rescue() -> None:
    """Give people the photos whose job ended without an answer, as when they kept killing its worker."""
    its_jobs = Job.objects.filter(kind="verify", subject=Cast(OuterRef("pk"), CharField()))
    pending = Verification.objects.filter(checked_at=None, imported=False)
    for verification in pending.exclude(Exists(its_jobs.filter(state__in=OPEN))):
        job = verification.project.jobs.filter(kind="verify", subject=str(verification.pk)).last()
        give_up(verification, (job and job.error) or "Its job was cancelled.")


def _route(verification: Verification, *, label: str) -> None:
    project, answer = verification.project, verification.advice
    if answer == RETAKE and not verification.imported and _retakes_before(verification):
        answer, verification.codes = REVIEW, [*verification.codes, "repeated_retakes"]
    if answer != REVIEW and project.option("shadow"):
        answer, verification.codes = REVIEW, [*verification.codes, "shadow_mode"]
    verification.answer, verification.verdict = answer, label or answer
    share = project.option("audit_share") / 100
    if label:
        verification.weight = 1
    elif answer == REVIEW:
        verification.weight = 1
        _queue(verification, verification.created_at - HEAD_START * reasons.risk(verification.codes))
    elif heldout.lot(project, "audit", str(verification.pk)) < share:
        verification.weight = 1 / share
        _queue(verification, verification.created_at + SET_BACK)
    verification.checked_at = timezone.now()
    if label:
        verification.refresh_from_db(fields=["change"])
    else:
        _number(project, [verification])
        notice = announcements.verdict(verification, verification.codes, by_person=False)
        outbox.announce(project, announcements.VERDICT, [notice])
    verification.save()


def is_audit(verification: Verification) -> bool:
    return verification.weight > 0 and verification.answer in (APPROVED, RETAKE)


def _queue(verification: Verification, as_of: datetime) -> None:
    source = Source.AUDIT if is_audit(verification) else Source.FORWARDED
    ranking.put(verification.pk, position=int(as_of.timestamp() * 1000), source=source)


def same_car(verification: Verification) -> Q:
    """By its vehicle where it has one, since an index lists those in order."""
    if verification.vehicle_id:
        return Q(vehicle=verification.vehicle_id)
    return Q(item__group=verification.item.group_id)


def same_sender(verification: Verification) -> Q:
    """The driver's verifications, or without a driver the same car's."""
    return Q(driver=verification.driver) if verification.driver else same_car(verification)


def _retakes_before(verification: Verification) -> bool:
    earlier = verification.project.verifications.filter(same_sender(verification), pk__lt=verification.pk)
    last = earlier.order_by("-pk").values_list("verdict", flat=True)[: RETAKES_IN_A_ROW - 1]
    return list(last) == [RETAKE] * (RETAKES_IN_A_ROW - 1)


def _number(project: Project, changed: Sequence[Verification]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO vehicles_feed AS feed (project_id, last) VALUES (%s, %s)
               ON CONFLICT (project_id) DO UPDATE SET last = feed.last + excluded.last RETURNING last""",
            [project.pk, len(changed)],
        )
        for number, verification in enumerate(changed, cursor.fetchone()[0] - len(changed) + 1):
            verification.change = number


def is_first(verification: Verification) -> bool:
    """Whether its vehicle has no reference but this photo, which approving again must not take away."""
    return bool(verification.vehicle and verification.vehicle.reference_id in (None, verification.pk))


def likely_plate(verification: Verification) -> str:
    """What an approval puts on file unless it is corrected. A reading never replaces a typed plate."""
    on_file = verification.vehicle.plate if verification.vehicle else ""
    of_reference = verification.checks.get("plate", {}).get("evidence", {}).get("reference")
    return verification.declared or on_file or of_reference or verification.plate


def ruling(item: Item, decision: Decision, sent: Mapping[str, Any]) -> dict[str, Any]:
    """What is kept with a person's verdict: its reason, a corrected plate, and a new reference."""
    verification = Verification.objects.filter(pk=item.pk).select_related("vehicle").first()
    if verification is None or decision.label not in VERDICTS:
        raise Refused(f"Only a verification can be decided, with one of: {', '.join(VERDICTS)}.")
    if not verification.checked_at:
        raise Conflict("This photo is still being checked.")
    given = validated(RulingSerializer, sent)
    if decision.label == APPROVED:
        first = is_first(verification)
        given |= {"reason": "", "reference": first if given["reference"] is None else given["reference"]}
    else:
        grounds = GROUNDS[decision.label]
        suggested = next((code for code in verification.codes if code in grounds), grounds[0])
        given |= {"reason": given["reason"] or suggested, "reference": False}
        if given["reason"] not in grounds:
            raise Refused(f"The reason for “{decision.label}” is one of: {', '.join(grounds)}.")
    return given


def follow(project: Project, item_ids: Sequence[int]) -> None:
    """Bring verdicts, the feed and the vehicles on file into line with these items' labels."""
    found = list(project.verifications.filter(pk__in=item_ids).select_related("item__decision", "vehicle"))
    if len(found) < len(item_ids) and project.items.filter(pk__in=item_ids, label="", verification=None):
        raise Refused("A photo on file has no verdict to skip or take back.")
    changed, approvals = [], []
    before = {verification.pk: verification.verdict for verification in found}
    for verification in found:
        item = verification.item
        if item.skipped:
            _queue(verification, timezone.now() + SET_BACK)
            continue
        verification.verdict = item.label if item.label in VERDICTS else verification.answer
        changed.append(verification)
        if item.label == APPROVED and verification.vehicle and item.decision and item.decision.reviewer_id:
            approvals.append(_registration(verification, item.decision.content or {}))
    register.amend(approvals, withdrawn=item_ids)
    if changed:
        _number(project, changed)
        Verification.objects.bulk_update(changed, ["verdict", "change"])
    # An audit that agrees is no news, and neither are the verdicts that an import brings with its photos.
    if news := [v for v in changed if v.checked_at and v.verdict != before[v.pk]]:
        notices = (
            announcements.verdict(v, standing_codes(v), by_person=v.item.label in VERDICTS) for v in news
        )
        outbox.announce(project, announcements.VERDICT, notices)


def _registration(verification: Verification, content: Mapping[str, Any]) -> Registration:
    """Only what was news at the time, so that a late approval undoes no change of driver or plate."""
    vehicle, plate = verification.vehicle, likely_plate(verification)
    assert vehicle is not None
    known = verification.history.get("on_file", {})
    repeated = text.normalise(plate) == text.normalise(known.get("plate", ""))
    return Registration(
        vehicle=vehicle,
        approved=verification.item,
        driver="" if verification.driver == known.get("driver") else verification.driver,
        plate=content["plate"] or ("" if repeated else plate),
        reference=verification.item if content["reference"] else None,
    )


def standing_codes(verification: Verification) -> list[str]:
    """A person's reason replaces those of the checks."""
    item = verification.item
    if item.label not in VERDICTS or item.decision is None:
        return list(verification.codes)
    reason = (item.decision.content or {}).get("reason")
    return [] if item.label == APPROVED else [reason or GROUNDS[item.label][0]]


def listed(project: Project) -> QuerySet[Verification]:
    return project.verifications.select_related("item__image", "item__decision", "vehicle").defer("history")


def search(project: Project, *, search: str = "", verdict: str = "") -> QuerySet[Verification]:
    """Newest first."""
    found = listed(project).order_by("-pk")
    if search:
        vehicles = list(project.vehicles.filter(external_id=search))
        found = found.filter(
            Q(vehicle__in=vehicles) | Q(driver=search) | Q(plate_key=text.key(search) or search)
        )
    return found.filter(verdict=verdict) if verdict else found
