"""Chooses images for a second opinion, and keeps each SecondReview in step with the item's label.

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


def sample(item: Item, first: Decision, share: int) -> None:
    """Ask for a second opinion on `share` percent of first labels, chosen by a hash of the path."""
    project, source = item.project, first.source
    if heldout.stable_random(project, "second opinion", item.path, str(first.revision)) * 100 >= share:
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


def follow(project: Project, item_id: int, revision: int, current_id: int | None) -> None:
    """Update an image's second review after its current decision has changed or been undone."""
    review = SecondReview.objects.select_for_update().get(item=item_id, revision=revision)
    if review.state == SecondReviewState.SETTLED and current_id != review.first_id:
        return
    current = Decision.objects.get(pk=current_id) if current_id else None
    if current is None:
        review.first = None
    elif person := current.reviewer_id:
        # Anyone else has overruled the first opinion, and that does not change what it was.
        if review.first_id is None or person == review.author_id:
            review.first, review.author_id = current, person
        if person not in review.barred:
            review.barred.append(person)
        if review.holder_id == person:
            review.holder = None
        if review.second and review.second.reviewer_id == review.author_id:
            review.second = None
    compare(project, review, current_id)


def compare(project: Project, review: SecondReview, current_id: int | None) -> None:
    """Compare the two opinions, and save the review with the state that follows."""
    first, second = review.first, review.second
    if first and second:
        review.agrees = project.workflow.agree(first, second.as_decision())
        review.checker_id, review.labels = second.reviewer_id, [first.label, second.label]
        review.compared_at = review.compared_at or timezone.now()
    else:
        review.agrees, review.checker_id, review.labels, review.compared_at = None, None, [], None
    if first is None or first.pk != current_id or review.agrees:
        review.state = SecondReviewState.CLOSED
    else:
        review.state = SecondReviewState.DISPUTED if second else SecondReviewState.WAITING
    review.save()
