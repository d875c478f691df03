"""An admin's ruling between two opinions."""

import json
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from reviewapp.accounts.models import User
from reviewapp.base.refusals import Conflict
from reviewapp.projects.models import Item, Project
from reviewapp.review import decisions, ranking
from reviewapp.review.models import Decision, SecondReview, SecondReviewState, Source


def disputes(project: Project) -> QuerySet[SecondReview]:
    found = project.second_reviews.filter(state=SecondReviewState.DISPUTED).order_by("pk")
    return found.select_related("item__image", "first__reviewer", "second__reviewer").defer("second__sent")


@transaction.atomic
def settle(*, item: Item, admin: User, opinion: int) -> Decision:
    """Rule in favour of the opinion with this id, which proves that it is the one that the admin saw."""
    project, locked = item.project, decisions.lock_one(item)
    review = item.second_reviews.select_for_update().filter(state=SecondReviewState.DISPUTED).first()
    if review is None:
        raise Conflict("That disagreement has been settled or withdrawn in the meantime.")
    first, second = review.first, review.second
    assert first is not None
    assert second is not None
    if opinion not in (first.pk, second.pk):
        raise Conflict(f"An opinion on {locked.path} has changed in the meantime. Look at it again.")
    # Settle first, so that an admin who gave the first opinion is not taken to be changing it.
    review.state = SecondReviewState.SETTLED
    review.save()
    if opinion == second.pk:
        # Drop the etags of the second reviewer's page, because the admin rules on the current state.
        more = {name: value for name, value in json.loads(second.sent).items() if not name.endswith("etag")}
        said: dict[str, Any] = {"label": second.label, "note": second.note, "more": more}
        return decisions.record(item=item, reviewer=admin, revision=review.revision, overrule=True, **said)
    # In the admin's name, so that only an admin can change it again.
    said = {"label": first.label, "note": first.note, "content": first.content}
    upheld = locked.new(project, admin, revision=review.revision, source=Source.SECOND_LOOK, **said)
    decisions.apply(project, [(locked, upheld)])
    return upheld


@transaction.atomic
def unsettle(*, item: Item, admin: User) -> None:
    """Undo a ruling, and nothing else: a second click must not take back the first opinion as well."""
    ranking.hold_generation([item.scope_id])
    decisions.lock_one(item)
    settled = item.second_reviews.filter(state=SecondReviewState.SETTLED)
    if not settled.filter(item__decision__replaces=F("first")).exists():
        raise Conflict(f"There is no ruling to undo on {item.path}.")
    decisions.undo(item=item, reviewer=admin)
