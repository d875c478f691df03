"""Undoing an import of claims: which claims stay, and what the others go back to."""

from collections.abc import Collection, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from reviewapp.base import arrays
from reviewapp.base.arrays import among
from reviewapp.claims.io import undoing_classes
from reviewapp.claims.models import Claim, Closing, Dismissal, Outcome
from reviewapp.claims.services import routing
from reviewapp.erasure.erasing import counted
from reviewapp.imports.models import Change, Import
from reviewapp.imports.plan import Plan
from reviewapp.imports.undoer import ItemChange, Reason, Summary, Undoer, groups_decided_since
from reviewapp.projects.models import Group, Item, Revision

# The kind of `Change` that holds the files for which a claim was waiting.
UNREADABLE = "unreadable"
CLOSED = Reason("someone has closed or escalated the claim, or let it go on without a file")
# Half a claim would be settled on half the evidence.
IN_REVIEW = Reason("someone has reviewed another photo of the claim", keeps_label=False)


class ClaimsUndoer(Undoer):
    def begin(self, record: Import, plan: Plan) -> None:
        undoing_classes.begin(record)
        names = arrays.texts({place.group for place in plan.places.values()})
        named = Claim.objects.filter(group__project=record.project, group__name__in=names)
        Change.objects.bulk_create(
            Change(record=record, kind=UNREADABLE, group_id=pk, before=paths)
            for pk, paths in named.exclude(unreadable=[]).values_list("pk", "unreadable")
        )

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
        classes = undoing_classes.Reversal(record, changes).summary
        return Summary([*classes.taken, *_missing_line(_not_missing(record, changes))], classes.kept)

    def restored(self, record: Import, changes: Sequence[ItemChange]) -> None:
        project = record.project
        claims = project.claims.filter(among({change.group_id for change in changes if change.takes_image}))
        routing.reopen(project, claims)
        waited = dict(_waited_for(record).filter(group__claim__in=claims).values_list("group", "before"))
        for claim in claims:
            # It misses again the files that the import had mended.
            present = Item.objects.filter(group=claim.pk).values_list("path", flat=True)
            if claim.pk in waited:
                claim.unreadable = sorted({*claim.unreadable, *waited[claim.pk]}.difference(present))
                claim.save(update_fields=["unreadable"])
            _close_again(claim)
        super().restored(record, changes)

    def finish(self, record: Import, kept: Sequence[ItemChange]) -> Summary:
        strangers = _not_missing(record, kept)
        for claim in Claim.objects.filter(among(strangers)).select_for_update(no_key=True).order_by("pk"):
            claim.unreadable = [path for path in claim.unreadable if path not in strangers[claim.pk]]
            claim.save(update_fields=["unreadable"])
        classes = undoing_classes.undo(record, kept)
        return Summary([*classes.taken, *_missing_line(strangers)], classes.kept)


def _waited_for(record: Import) -> QuerySet[Change]:
    return record.changes.filter(kind=UNREADABLE)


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


def _refused(problems: Sequence[dict[str, str]] | None) -> set[str]:
    return {problem["file"] for problem in problems or []}


def _not_missing(record: Import, changes: Sequence[ItemChange]) -> dict[int, set[str]]:
    """By claim, the unreadable files that only this import told it of, unless its photos stay or it goes."""
    refused = _refused(record.report.get("problems"))
    later = record.project.imports.filter(pk__gt=record.pk, undone_at=None)
    for problems in later.values_list("report__problems", flat=True).iterator(10) if refused else []:
        refused -= _refused(problems)
    if not refused:
        return {}
    waited = dict(_waited_for(record).values_list("group", "before"))
    stay = Item.objects.filter(group=OuterRef("pk")).exclude(
        among(c.item_id for c in changes if c.takes_item)
    )
    claims = record.project.claims.filter(Exists(stay), unreadable__has_any_keys=sorted(refused))
    others = claims.exclude(among({change.group_id for change in changes if change.kept}))
    found = {
        pk: refused.intersection(paths).difference(waited.get(pk, []))
        for pk, paths in others.values_list("pk", "unreadable")
    }
    return {pk: paths for pk, paths in found.items() if paths}


def _missing_line(claims: Collection[int]) -> list[str]:
    return [f"The unreadable files that it added to {counted(len(claims), 'claim')}."] * bool(claims)
