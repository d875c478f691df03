"""Admitting and closing claims."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from reviewapp.accounts.models import User
from reviewapp.claims import announcements, findings, routing
from reviewapp.claims.models import UNUSABLE, Claim, Closing, Outcome, Reason, Route
from reviewapp.projects import listing
from reviewapp.projects.access import May
from reviewapp.projects.models import Item, Project
from reviewapp.refusals import Conflict, NotAllowed
from reviewapp.review.models import Decision

MAX_PHOTOS = 100
# Parts of the claims list, by what has become of a claim.
STATUSES: dict[str, dict[str, str]] = {
    "open": {"route": Route.PERSON, "outcome": ""},
    "automatic": {"route": Route.AUTOMATIC, "outcome": ""},
    **{outcome: {"outcome": outcome} for outcome in Outcome.values},
}


def status(claim: Claim) -> str:
    return claim.outcome or ("automatic" if claim.route == Route.AUTOMATIC else "open")


def photos(claim: Claim) -> list[Item]:
    return list(listing.with_relations(claim.group.items.all()).order_by("path"))


def parts(claim: Claim, its_photos: Sequence[Item]) -> list[dict[str, Any]]:
    if claim.settled_parts is not None:
        return list(claim.settled_parts)
    return findings.damaged_parts(claim.project, its_photos)


def admit(project: Project, items: Sequence[Item]) -> None:
    groups = sorted({item.group_id for item in items})
    Claim.objects.bulk_create(
        [Claim(project=project, group_id=g, round=0) for g in groups], ignore_conflicts=True
    )
    routing.reopen(project, project.claims.filter(group__in=groups))


def reconsider(item: Item, decision: Decision) -> None:
    """A claim stays automatic only while no person contradicts it. The decision is about to stand."""
    automatic = item.project.claims.filter(pk=item.group_id, **STATUSES["automatic"])
    if (claim := automatic.first()) is None:
        return
    its_photos = photos(claim)
    for photo in its_photos:
        if photo.pk == item.pk:
            photo.label, photo.decision = decision.label, decision
    before, after = (
        {(row["part"], *row["damage"]) for row in rows}
        for rows in (parts(claim, its_photos), findings.damaged_parts(item.project, its_photos))
    )
    if decision.label == UNUSABLE or before != after:
        reason = Reason.UNUSABLE if decision.label == UNUSABLE else Reason.IN_HAND
        with transaction.atomic():
            if automatic.update(route=Route.PERSON, reason=reason, settled_parts=None, routed_by=None):
                claim.refresh_from_db()
                announcements.routed(item.project, [claim])


@transaction.atomic
def close(
    *, project: Project, claim_id: int, reviewer: User, outcome: str, note: str, round: int | None
) -> Claim:
    """`round` is the one that the person saw, so that nobody closes a claim on photos they have not seen."""
    # The group before the claim, as erasure takes them.
    if not project.groups.select_for_update(no_key=True).filter(pk=claim_id):
        raise Conflict("This claim has just been erased.")
    claim = project.claims.select_for_update(no_key=True).get(pk=claim_id)
    if round not in (None, claim.round):
        raise Conflict("New photos have arrived for this claim. Look at them before you close it.")
    last = claim.closings.filter(round=claim.round).last()
    if (
        last
        and last.reviewer != reviewer
        and last.outcome == Outcome.ACCEPTED
        and May.MANAGE not in project.allowed
    ):
        raise NotAllowed(f"{last.reviewer} has accepted this claim; only an admin can change that.")
    # Whoever accepts an automatic claim has seen its frozen list, not what a newer model makes of it.
    frozen = claim.settled_parts if status(claim) == "automatic" else None
    found = findings.damaged_parts(project, photos(claim)) if frozen is None else frozen
    if not last or (last.reviewer, last.outcome, last.note, last.parts) != (reviewer, outcome, note, found):
        Closing.objects.create(
            claim=claim, round=claim.round, reviewer=reviewer, outcome=outcome, note=note, parts=found
        )
    # Only acceptance is final; an escalated claim's list follows the corrections that are still to come.
    claim.outcome, claim.settled_parts = outcome, found if outcome == Outcome.ACCEPTED else None
    if claim.route == Route.AUTOMATIC and outcome != Outcome.ACCEPTED:
        claim.route, claim.reason, claim.routed_by = Route.PERSON, Reason.IN_HAND, None
        announcements.routed(project, [claim])
    claim.save(update_fields=["outcome", "settled_parts", "route", "reason", "routed_by"])
    return claim
