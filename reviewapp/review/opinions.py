"""Stores what a second reviewer says. The API takes and returns it as if it were an ordinary decision.

Everything here runs under the item's lock.
"""

import json
from collections.abc import Mapping
from copy import copy
from typing import Any

from django.db.models.expressions import RawSQL
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.base import rows
from reviewapp.base.refusals import Conflict
from reviewapp.projects.models import Item
from reviewapp.review import queue, second_reviews, throughput
from reviewapp.review.models import Action, Decision, Opinion, SecondReview, SecondReviewState

# Numbered along with decisions, so that a client never gets one id twice and the two can be put in order.
_NEXT_ID = "nextval(pg_get_serial_sequence('review_decision', 'id'))"


def _shown_to(item: Item, reviewer: User, revision: int | None = None) -> SecondReview | None:
    shown = item.second_reviews.select_for_update().filter(shown_to__contains=[reviewer.pk])
    return (shown.filter(revision=revision) if revision else shown).last()


def asked_for(item: Item, reviewer: User, *, named: int | None, newest: int) -> SecondReview | None:
    """The second review that a decision answers. `named` is its revision, and `newest` the item's."""
    review = _shown_to(item, reviewer, named)
    if review and not named and review.revision != newest and _latest(review, reviewer):
        return None
    return review


def to_undo(item: Item, reviewer: User) -> SecondReview | None:
    """The second review that an undo is about, unless the reviewer has made an ordinary decision since."""
    if review := _shown_to(item, reviewer):
        latest = _latest(review, reviewer)
        if not item.decisions.filter(reviewer=reviewer, pk__gt=latest.pk if latest else 0).exists():
            return review
    return None


def _latest(review: SecondReview, reviewer: User) -> Opinion | None:
    return Opinion.objects.filter(item=review.item_id, revision=review.revision, reviewer=reviewer).last()


def sent_before(item: Item, reviewer: User, key: str) -> Decision | None:
    earlier = item.opinions.filter(reviewer=reviewer, key=key).first()
    return earlier.as_decision() if earlier else None


def _store(review: SecondReview, reviewer: User, **fields: Any) -> Opinion:
    subject = {"item_id": review.item_id, "revision": review.revision, "source": review.source}
    return Opinion.objects.create(id=RawSQL(_NEXT_ID, []), reviewer=reviewer, **subject, **fields)


def give(
    review: SecondReview,
    item: Item,
    reviewer: User,
    current_id: int | None,
    more: Mapping[str, Any],
    **fields: Any,
) -> Decision:
    """`fields` are the label, note, duration and key. When two people answer, the earlier one counts."""
    project, earlier = item.project, review.second
    decision = Decision(project=project, item=item, revision=review.revision, reviewer=reviewer, **fields)
    # Told that the image has been replaced, the workflow reads what was sent but changes nothing.
    replaced = copy(item)
    replaced.revision = review.revision + 1
    content = project.workflow.decision_content(replaced, decision, more)
    own = earlier if earlier and earlier.reviewer_id == reviewer.pk else None
    if own and (own.label, own.note, own.content) == (decision.label, decision.note, content):
        return own.as_decision()
    sent = json.dumps({} if content is None else dict(more.items()), default=str)
    opinion = _store(review, reviewer, action=Action.LABEL, content=content, sent=sent, **fields)
    if earlier == own and review.state != SecondReviewState.SETTLED and reviewer.pk != review.author_id:
        review.second, review.holder = opinion, None
        second_reviews.compare(project, review, current_id)
    rows.fetch(throughput.COUNT, throughput.counted(project, [decision]))
    return opinion.as_decision()


def skip(review: SecondReview, reviewer: User, **fields: Any) -> Decision:
    """Leave the second review to other people."""
    review.barred.append(reviewer.pk)
    if review.holder_id == reviewer.pk:
        review.holder = None
    review.save()
    return _store(review, reviewer, action=Action.SKIP, **fields).as_decision()


def undo(review: SecondReview, item: Item, reviewer: User, current_id: int | None, key: str) -> Decision:
    undone = _latest(review, reviewer)
    if undone is None or undone.action == Action.UNDO:
        raise Conflict(f"There is nothing to undo on {item.path}.")
    if review.state == SecondReviewState.SETTLED:
        raise Conflict(f"An admin has decided on {item.path} since.")
    if undone.action == Action.SKIP:
        review.barred.remove(reviewer.pk)
    if review.second_id in (None, undone.pk):
        now = timezone.now()
        review.second, review.holder = None, reviewer
        review.taken_at, review.expires_at = now - queue.BACKDATE, now + queue.LEASE
    second_reviews.compare(item.project, review, current_id)
    return _store(review, reviewer, action=Action.UNDO, key=key).as_decision()
