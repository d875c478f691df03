"""Chooses images for a second opinion, and keeps each draw in line with the label that stands.

Everything here runs under the item's lock.
"""

from django.db import transaction
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags
from reviewapp.projects import heldout
from reviewapp.projects.models import Item, Project
from reviewapp.review.models import Decision, SecondReview, SecondReviewPolicy, SecondReviewState, Source


def share_of(project: Project) -> int:
    return SecondReviewPolicy.objects.filter(project=project).values_list("share", flat=True).first() or 0


@transaction.atomic
def set_share(*, project: Project, share: int, by: User | None = None, etag: str = "") -> None:
    policy, _ = SecondReviewPolicy.objects.select_for_update().get_or_create(
        project=project, defaults={"share": 0}
    )
    if share != policy.share:
        etags.check(etag, etags.of(policy.share), f"The share has been set to {policy.share}%.")
        detail = f"Second opinions: {share}%, from {policy.share}%"
        entries.record(AuditAction.SETTINGS, detail, by=by, project=project)
        policy.share = share
        policy.save()


def by_lot(item: Item, first: Decision, share: int) -> None:
    project, source = item.project, first.source
    if heldout.lot(project, "second opinion", item.path, str(first.revision)) * 100 >= share:
        return
    if source == Source.CHOSEN:
        # No queue gives that as its reason.
        source = Source.ACQUISITION if project.workflow.queues_arrivals else Source.FORWARDED
    assert first.reviewer_id is not None
    SecondReview.objects.create(
        project=project,
        scope_id=item.scope_id,
        item=item,
        revision=first.revision,
        source=source,
        first=first,
        author_id=first.reviewer_id,
        barred=[first.reviewer_id],
    )


def follow(project: Project, item_id: int, revision: int, standing_id: int | None) -> None:
    """Another decision, or none, now stands on a drawn image."""
    draw = SecondReview.objects.select_for_update().get(item=item_id, revision=revision)
    if draw.state == SecondReviewState.SETTLED and standing_id != draw.first_id:
        return
    standing = Decision.objects.get(pk=standing_id) if standing_id else None
    if standing is None:
        draw.first = None
    elif person := standing.reviewer_id:
        # Anyone else has overruled the first opinion, and that does not change what it was.
        if draw.first_id is None or person == draw.author_id:
            draw.first, draw.author_id = standing, person
        if person not in draw.barred:
            draw.barred.append(person)
        if draw.holder_id == person:
            draw.holder = None
        if draw.second and draw.second.reviewer_id == draw.author_id:
            draw.second = None
    compare(project, draw, standing_id)


def compare(project: Project, draw: SecondReview, standing_id: int | None) -> None:
    """Save the draw, with all that follows from its two opinions."""
    first, second = draw.first, draw.second
    if first and second:
        draw.agrees = project.workflow.agree(first, second.as_decision())
        draw.checker_id, draw.labels = second.reviewer_id, [first.label, second.label]
        draw.compared_at = draw.compared_at or timezone.now()
    else:
        draw.agrees, draw.checker_id, draw.labels, draw.compared_at = None, None, [], None
    if first is None or first.pk != standing_id or draw.agrees:
        draw.state = SecondReviewState.CLOSED
    else:
        draw.state = SecondReviewState.DISPUTED if second else SecondReviewState.WAITING
    draw.save()
