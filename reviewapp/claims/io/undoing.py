"""Undoing an import of claims: which claims stay, and what the others go back to."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager

from django.db.models import Exists, OuterRef, Q

from reviewapp.base.arrays import among
from reviewapp.claims.io import undoing_classes, undoing_unreadable
from reviewapp.claims.models import Claim, Closing, Dismissal, Outcome
from reviewapp.claims.services import routing
from reviewapp.imports.models import Import
from reviewapp.imports.plan import Plan
from reviewapp.imports.undoer import ItemChange, Reason, Summary, Undoer, groups_decided_since
from reviewapp.projects.models import Group, Item, Revision

CLOSED = Reason("someone has closed or escalated the claim, or let it go on without a file")
# Half a claim would be settled on half the evidence.
IN_REVIEW = Reason("someone has reviewed another photo of the claim", keeps_label=False)


class ClaimsUndoer(Undoer):
    def begin(self, record: Import) -> None:
        undoing_classes.begin(record)

    def reading(self, record: Import, plan: Plan, paths: Collection[str]) -> AbstractContextManager[None]:
        return undoing_unreadable.recorded(record, plan, paths)

    def checkpoint(self, record: Import) -> None:
        undoing_classes.checkpoint(record)

    def reasons(self, record: Import, changes: Sequence[ItemChange], *, lock: bool) -> dict[int, Reason]:
        claims = {change.group_id for change in changes}
        if lock:
            # Closings and dismissals lock the group first.
            list(Group.objects.filter(among(claims)).select_for_update(no_key=True).order_by("pk").only("pk"))
        theirs = Q(among(claims, "claim"), created_at__gte=record.created_at)
        closed = [
            pk
            for model in (Closing, Dismissal)
            for pk in model.objects.filter(theirs).values_list("claim", flat=True)
        ]
        kept = dict.fromkeys(groups_decided_since(record, claims), IN_REVIEW) | dict.fromkeys(closed, CLOSED)
        return {change.item_id: kept[change.group_id] for change in changes if change.group_id in kept}

    def summary(self, record: Import, changes: Sequence[ItemChange]) -> Summary:
        classes = undoing_classes.Reversal(record, changes).summary()
        files = undoing_unreadable.added(record, changes)
        return Summary([*classes.taken, *undoing_unreadable.described(files)], classes.kept)

    def names(self, changes: Sequence[ItemChange]) -> Sequence[str]:
        going = [change for change in changes if change.takes_item]
        staying = Item.objects.filter(group=OuterRef("pk")).exclude(among(change.item_id for change in going))
        emptied = Claim.objects.filter(among({change.group_id for change in going}), ~Exists(staying))
        return [path for paths in emptied.values_list("unreadable", flat=True) for path in paths]

    def restored(self, record: Import, changes: Sequence[ItemChange]) -> None:
        project = record.project
        claims = project.claims.filter(among({change.group_id for change in changes if change.takes_image}))
        routing.reopen(project, claims)
        undoing_unreadable.wait_again(record, changes)
        for claim in claims:
            _close_again(claim)
        super().restored(record, changes)

    def finish(self, record: Import, kept: Sequence[ItemChange]) -> Summary:
        # Classes are locked before claims, as by a decision.
        classes = undoing_classes.undo(record, kept)
        files = undoing_unreadable.added(record, kept)
        undoing_unreadable.stop_waiting(record, files)
        return Summary([*classes.taken, *undoing_unreadable.described(files)], classes.kept)


def _close_again(claim: Claim) -> None:
    """A claim that has once more the photos with which it was closed gets that outcome back."""
    last = claim.closings.filter(undone_at=None).last()
    if last is None or Revision.objects.filter(item__group=claim.pk, created_at__gt=last.created_at).exists():
        return
    for rows in (claim.closings, claim.dismissals):
        rows.filter(round=last.round).update(round=claim.round)
    claim.outcome = last.outcome
    claim.settled_parts = last.parts if last.outcome == Outcome.ACCEPTED else None
    claim.save(update_fields=["outcome", "settled_parts"])
