"""Where a checked verification goes, and what follows when a person decides it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import CharField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Cast
from django.utils import timezone

from ml.vehicles import reasons
from ml.vehicles.plates import text
from ml.vehicles.reasons import APPROVED, RETAKE, REVIEW
from reviewapp.base.refusals import Refused
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import heldout
from reviewapp.projects.models import Project
from reviewapp.review import decisions, ranking
from reviewapp.review.models import Source
from reviewapp.vehicles.models import VERDICTS, Verification
from reviewapp.vehicles.services import events, links, loaded_verifications, registry, verdict_details
from reviewapp.vehicles.services.verdict_details import REASONS_BY_VERDICT
from reviewapp.webhooks import outbox

RETAKES_IN_A_ROW = 3
# The queue is in order of arrival, with the riskiest counted as this much older. So whatever has
# waited longer than this comes before anything new.
HEAD_START = timedelta(hours=4)
# Spot checks and skipped photos count as this much newer, since they are less urgent.
SET_BACK = timedelta(hours=1)


def conclude(verification: Verification) -> bool:
    """Answer and route a checked verification, inside a transaction. Returns False if it has an answer."""
    project, item = verification.project, verification.item
    ranking.hold_generation([item.scope_id])
    locked = decisions.lock(project, [item.pk])
    if not Verification.objects.filter(pk=item.pk, item__revision=item.revision, checked_at=None).exists():
        return False
    verification.plate_key = text.key(verification.plate or verification.declared)
    _route(verification, label=locked[0].label if locked[0].label in VERDICTS else "")
    return True


@transaction.atomic
def give_up(verification: Verification, trouble: str) -> None:
    verification.advice, verification.codes = REVIEW, ["not_checked"]
    verification.history = {"trouble": trouble}
    conclude(verification)


def flag_abandoned() -> None:
    """Flag for people the photos whose job ended without an answer, as when they keep crashing workers."""
    its_jobs = Job.objects.filter(kind="verify", subject=Cast(OuterRef("pk"), CharField()))
    pending = Verification.objects.filter(checked_at=None, imported=False)
    for verification in pending.exclude(Exists(its_jobs.filter(state__in=OPEN))):
        job = verification.project.jobs.filter(kind="verify", subject=str(verification.pk)).last()
        give_up(verification, (job and job.error) or "Its job was cancelled.")


def _route(verification: Verification, *, label: str) -> None:
    project, answer = verification.project, verification.advice
    if answer == RETAKE and not verification.imported and _retakes_before(verification):
        answer, verification.codes = REVIEW, [*verification.codes, "repeated_retakes"]
    verification.shadow = project.option("shadow")
    if answer != REVIEW and verification.shadow:
        answer, verification.codes = REVIEW, [*verification.codes, "shadow_mode"]
    verification.answer, verification.verdict = answer, label or answer
    share = project.option("audit_share") / 100
    if label:
        verification.weight = 1
    elif answer == REVIEW:
        verification.weight = 1
        # In shadow mode, a photo's place in the queue must not tell what the checks said.
        risk = 0 if verification.shadow else reasons.risk(verification.codes)
        _queue(verification, verification.created_at - HEAD_START * risk)
    elif heldout.stable_random(project, "audit", str(verification.pk)) < share:
        verification.weight = 1 / share
        _queue(verification, verification.created_at + SET_BACK)
    verification.checked_at = timezone.now()
    if label:
        verification.refresh_from_db(fields=["change", "corrected_plate", "corrected_key"])
    else:
        _assign_change_numbers(project, [verification])
        notice = events.verdict(verification, verification.codes, by_person=False)
        outbox.announce(project, events.VERDICT, [notice])
    verification.save()


def _queue(verification: Verification, as_of: datetime) -> None:
    source = Source.FORWARDED if verification.answer == REVIEW else Source.AUDIT
    ranking.put(verification.pk, position=int(as_of.timestamp() * 1000), source=source)


def same_car(verification: Verification) -> Q:
    """Filters for the same car's verifications: by vehicle if it has one, since that has an ordered index."""
    if verification.vehicle_id:
        return Q(vehicle=verification.vehicle_id)
    return Q(item__group=verification.item.group_id)


def same_sender(verification: Verification) -> Q:
    """The driver's verifications, or without a driver the same car's."""
    return Q(driver=verification.driver) if verification.driver else same_car(verification)


def with_plate(keys: Collection[str]) -> Q:
    """Filters for these plates, as they were read or as a moderator corrected them."""
    return Q(plate_key__in=keys) | Q(corrected_key__in=keys)


def _retakes_before(verification: Verification) -> bool:
    earlier = verification.project.verifications.filter(same_sender(verification), pk__lt=verification.pk)
    last = earlier.order_by("-pk").values_list("verdict", flat=True)[: RETAKES_IN_A_ROW - 1]
    return list(last) == [RETAKE] * (RETAKES_IN_A_ROW - 1)


def _assign_change_numbers(project: Project, changed: Sequence[Verification]) -> None:
    # SQL, because the ORM has no upsert that adds to a column and returns the sum.
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO vehicles_feed AS feed (project_id, last) VALUES (%s, %s)
               ON CONFLICT (project_id) DO UPDATE SET last = feed.last + excluded.last RETURNING last""",
            [project.pk, len(changed)],
        )
        for number, verification in enumerate(changed, cursor.fetchone()[0] - len(changed) + 1):
            verification.change = number


def follow(project: Project, item_ids: Sequence[int]) -> None:
    """Bring verdicts, the feed and the vehicles on file into line with these items' labels."""
    found = loaded_verifications.by_id(item_ids)
    if len(found) < len(item_ids) and project.items.filter(pk__in=item_ids, label="", verification=None):
        raise Refused("A photo on file has no verdict to skip or take back.")
    changed, approvals = [], {}
    before = {v.pk: (v.verdict, v.corrected_plate) for v in found}
    for verification in found:
        item = verification.item
        if item.skipped:
            _queue(verification, timezone.now() + SET_BACK)
            continue
        verification.verdict = item.label if item.label in VERDICTS else verification.answer
        verification.corrected_plate = verdict_details.corrected_plate(item.decision)
        verification.corrected_key = text.key(verification.corrected_plate)
        changed.append(verification)
        approvals[verification] = verdict_details.changes_of(verification, item.decision) or {}
    registry.follow(item_ids, approvals)
    if changed:
        _assign_change_numbers(project, changed)
        loaded_verifications.save_verdicts(changed)
    # An audit that agrees is no news, and neither are the verdicts that an import brings with its photos.
    if news := [v for v in changed if v.checked_at and (v.verdict, v.corrected_plate) != before[v.pk]]:
        links.prolong([v for v in news if v.verdict != before[v.pk][0]])
        notices = (events.verdict(v, current_codes(v), by_person=v.item.label in VERDICTS) for v in news)
        outbox.announce(project, events.VERDICT, notices)


def current_codes(verification: Verification) -> list[str]:
    """A person's reason replaces those of the checks."""
    item = verification.item
    if item.label not in VERDICTS or item.decision is None:
        return list(verification.codes)
    reason = (item.decision.content or {}).get("reason")
    return [] if item.label == APPROVED else [reason or REASONS_BY_VERDICT[item.label][0]]


def listed(project: Project) -> QuerySet[Verification]:
    return project.verifications.select_related("item__image", "item__decision", "vehicle").defer("history")


def search(project: Project, *, search: str = "", verdict: str = "") -> QuerySet[Verification]:
    """The verifications of a vehicle, a driver or a plate, newest first."""
    found = listed(project).order_by("-pk")
    if search:
        plate = text.key(search) or search
        vehicles = list(project.vehicles.filter(Q(external_id=search) | Q(plate_key=plate)))
        found = found.filter(Q(vehicle__in=vehicles) | Q(driver=search) | with_plate([plate]))
    return found.filter(verdict=verdict) if verdict else found
