"""Closing a claim, and taking that back."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.base import etags
from reviewapp.base.refusals import Conflict, NotAllowed
from reviewapp.claims.models import Claim, Closing, Outcome, Route
from reviewapp.claims.services import annotations, claim_state, class_changes, findings
from reviewapp.projects.models import Item, Permission, Project
from reviewapp.review import predictions


def current(claim: Claim) -> Closing | None:
    """The closing that is in force: the last one not undone, if it is of this round or an escalation."""
    last = claim.closings.filter(undone_at=None).select_related("reviewer").last()
    return last if last and (last.round == claim.round or last.outcome == Outcome.ESCALATED) else None


def etag(claim: Claim, photos: Sequence[Item], parts: Sequence[dict[str, Any]]) -> str:
    """Covers all that a person sees when closing the claim, so that a stale page is noticed."""
    closing, decisions = current(claim), [photo.decision_id for photo in photos]
    return etags.of(claim.round, closing and closing.pk, decisions, findings.summary(parts), claim.unreadable)


def unchecked(claim: Claim, photos: Sequence[Item]) -> list[Item]:
    """The photos that the model has yet to look at, and of which no person has said what is damaged."""
    if claim.settled_parts is not None or not claim.project.scopes.exclude(active_version=None).exists():
        return []
    unscored = (photo for photo in photos if not (predictions.of(photo) or photo.image.set_aside))
    changes = class_changes.of(claim.project_id)
    return [photo for photo in unscored if not annotations.is_complete(photo, changes)]


def hidden(claim: Claim, photos: Sequence[Item]) -> list[Item]:
    """The photos whose predicted damage the claim's pages keep back for the audit."""
    return [] if claim.settled_parts is not None else list(filter(findings.hidden_for_audit, photos))


@transaction.atomic
def close(
    *,
    project: Project,
    claim_id: int,
    reviewer: User,
    outcome: str,
    note: str,
    round: int | None,
    etag: str | None = None,
    blind: bool = False,
) -> Claim:
    """`round` and `etag` name what the person saw. `blind` says that the `hidden` photos were left out."""
    claim = claim_state.lock(project, claim_id)
    if round not in (None, claim.round):
        raise Conflict("New photos have arrived for this claim. Look at them before you close it.")
    last = current(claim)
    if last and (last.reviewer, last.outcome, last.note) == (reviewer, outcome, note):
        return claim
    if last and last.outcome == Outcome.ACCEPTED and not may_undo(project, last, reviewer):
        raise NotAllowed(f"{last.reviewer} has accepted this claim; only an admin can change that.")
    photos = claim_state.photos(claim)
    # For an automatic or accepted claim, people see the frozen list and not a newer model's.
    parts, withheld = claim_state.parts(claim, photos), blind and bool(hidden(claim, photos))
    if outcome == Outcome.ACCEPTED and unchecked(claim, photos):
        raise Conflict("The model has not looked at all of this claim's photos yet. Wait, or review them.")
    if outcome == Outcome.ACCEPTED and withheld:
        raise Conflict("This claim is in the random audit. Review its photos before you accept it.")
    _check_seen(etag, claim, photos, parts, withheld=withheld)

    claim.closings.create(round=claim.round, reviewer=reviewer, outcome=outcome, note=note, parts=parts)
    if claim.route == Route.AUTOMATIC and outcome != Outcome.ACCEPTED:
        claim_state.take_over(claim)
    _apply_current(claim)
    return claim


def _check_seen(
    sent: str | None, claim: Claim, photos: Sequence[Item], parts: Sequence[dict[str, Any]], *, withheld: bool
) -> None:
    lines = []
    if last := current(claim):
        note = f": “{last.note}”" if last.note else "."
        lines.append(f"{last.get_outcome_display()} by {last.reviewer}{note}")
    if people := {str(p.decision.reviewer) for p in photos if p.decision and p.decision.reviewer_id}:
        lines.append(f"Photos were reviewed by {', '.join(sorted(people))}.")
    if not withheld:
        lines.append(f"The damaged parts are: {'; '.join(findings.summary(parts)) or 'none'}.")
    lines += [f"{path} could not be read." for path in claim.unreadable]
    etags.check(sent, etag(claim, photos, parts), "\n".join(lines))


def may_undo(project: Project, closing: Closing, reviewer: User) -> bool:
    return closing.reviewer == reviewer or Permission.MANAGE in project.allowed


@transaction.atomic
def undo(*, project: Project, claim_id: int, reviewer: User, closing: int) -> Claim:
    """Undo a closing, which puts the previous one back in force. The claim stays with people."""
    claim = claim_state.lock(project, claim_id)
    if claim.closings.filter(pk=closing, undone_by=reviewer).exists():
        return claim
    last = current(claim)
    if last is None or last.pk != closing:
        raise Conflict("That closing no longer stands. The claim's history shows what has happened since.")
    if not may_undo(project, last, reviewer):
        raise NotAllowed(f"{last.reviewer} has closed this claim; only an admin can take that back.")
    last.undone_by, last.undone_at = reviewer, timezone.now()
    last.save(update_fields=["undone_by", "undone_at"])
    if claim.route == Route.AUTOMATIC:
        claim_state.take_over(claim)
    _apply_current(claim)
    return claim


def _apply_current(claim: Claim) -> None:
    last = current(claim)
    claim.outcome = last.outcome if last else ""
    # Only acceptance is final; an escalated claim's list follows the corrections that are still to come.
    claim.settled_parts = last.parts if last and last.outcome == Outcome.ACCEPTED else None
    claim.save(update_fields=["outcome", "settled_parts"])
