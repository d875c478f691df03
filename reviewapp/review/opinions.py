"""What a second reviewer says. It arrives as an ordinary decision, and is answered like one.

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


def _handed(item: Item, reviewer: User, revision: int | None = None) -> SecondReview | None:
    shown = item.draws.select_for_update().filter(shown_to__contains=[reviewer.pk])
    return (shown.filter(revision=revision) if revision else shown).last()


def asked_for(item: Item, reviewer: User, *, named: int | None, newest: int) -> SecondReview | None:
    """The draw that a decision answers, given the revision that it names and the item's newest."""
    draw = _handed(item, reviewer, named)
    if draw and not named and draw.revision != newest and _latest(draw, reviewer):
        return None
    return draw


def to_undo(item: Item, reviewer: User) -> SecondReview | None:
    """The draw that an undo is about, unless the reviewer has since made a decision of the usual kind."""
    if draw := _handed(item, reviewer):
        latest = _latest(draw, reviewer)
        if not item.decisions.filter(reviewer=reviewer, pk__gt=latest.pk if latest else 0).exists():
            return draw
    return None


def _latest(draw: SecondReview, reviewer: User) -> Opinion | None:
    return Opinion.objects.filter(item=draw.item_id, revision=draw.revision, reviewer=reviewer).last()


def sent_before(item: Item, reviewer: User, key: str) -> Decision | None:
    earlier = item.opinions.filter(reviewer=reviewer, key=key).first()
    return earlier.as_decision() if earlier else None


def _store(draw: SecondReview, reviewer: User, **fields: Any) -> Opinion:
    subject = {"item_id": draw.item_id, "revision": draw.revision, "source": draw.source}
    return Opinion.objects.create(id=RawSQL(_NEXT_ID, []), reviewer=reviewer, **subject, **fields)


def give(
    draw: SecondReview,
    item: Item,
    reviewer: User,
    standing_id: int | None,
    more: Mapping[str, Any],
    **said: Any,
) -> Decision:
    """`said` is the label, note, duration and key. When two people answer, the earlier one counts."""
    project, earlier = item.project, draw.second
    decision = Decision(project=project, item=item, revision=draw.revision, reviewer=reviewer, **said)
    # As for an image that has been replaced since: the workflow reads what was sent, and acts on nothing.
    overtaken = copy(item)
    overtaken.revision = draw.revision + 1
    content = project.workflow.decision_content(overtaken, decision, more)
    own = earlier if earlier and earlier.reviewer_id == reviewer.pk else None
    if own and (own.label, own.note, own.content) == (decision.label, decision.note, content):
        return own.as_decision()
    sent = json.dumps({} if content is None else dict(more.items()), default=str)
    opinion = _store(draw, reviewer, action=Action.LABEL, content=content, sent=sent, **said)
    if earlier == own and draw.state != SecondReviewState.SETTLED and reviewer.pk != draw.author_id:
        draw.second, draw.holder = opinion, None
        second_reviews.compare(project, draw, standing_id)
    rows.fetch(throughput.COUNT, throughput.counted(project, [decision]))
    return opinion.as_decision()


def skip(draw: SecondReview, reviewer: User, **said: Any) -> Decision:
    """It is left to other people."""
    draw.barred.append(reviewer.pk)
    if draw.holder_id == reviewer.pk:
        draw.holder = None
    draw.save()
    return _store(draw, reviewer, action=Action.SKIP, **said).as_decision()


def undo(draw: SecondReview, item: Item, reviewer: User, standing_id: int | None, key: str) -> Decision:
    undone = _latest(draw, reviewer)
    if undone is None or undone.action == Action.UNDO:
        raise Conflict(f"There is nothing to undo on {item.path}.")
    if draw.state == SecondReviewState.SETTLED:
        raise Conflict(f"An admin has decided on {item.path} since.")
    if undone.action == Action.SKIP:
        draw.barred.remove(reviewer.pk)
    if draw.second_id in (None, undone.pk):
        now = timezone.now()
        draw.second, draw.holder = None, reviewer
        draw.taken_at, draw.expires_at = now - queue.FIRST_IN_HAND, now + queue.LEASE
    second_reviews.compare(item.project, draw, standing_id)
    return _store(draw, reviewer, action=Action.UNDO, key=key).as_decision()
