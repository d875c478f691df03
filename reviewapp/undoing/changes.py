"""Finds what an import changed, and which of that has to stay because of what has happened since."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from reviewapp.base.arrays import among
from reviewapp.imports import recording
from reviewapp.imports.models import Change, Import
from reviewapp.imports.undoer import DECIDED, LATER_IMPORT, WORK, ItemChange, Reason, undoer_of
from reviewapp.projects.models import Item, Revision
from reviewapp.review.models import Decision, Opinion


def of_items(record: Import, item_ids: Collection[int] | None = None) -> list[ItemChange]:
    """In the order of their groups. Only the undo gives `item_ids`: those of whole groups, locked."""
    which = Q() if item_ids is None else Q(among(item_ids, "item"))
    revisions = Revision.objects.filter(which, origin=record).order_by("-number")
    first = dict(revisions.values_list("item", "number"))
    labels: dict[int, list[tuple[int, int]]] = {}
    decisions = Decision.objects.filter(which, origin=record).order_by("pk")
    for item_id, decision_id, revision in decisions.values_list("item", "pk", "revision"):
        labels.setdefault(item_id, []).append((decision_id, revision))

    items = Item.objects.filter(among(first.keys() | labels.keys())).order_by("group", "pk")
    changes = {
        pk: ItemChange(pk, scope, group, path, first.get(pk), [label for label, _ in labels.get(pk, [])])
        for pk, scope, group, path in items.values_list("pk", "scope", "group", "path")
    }
    # The oldest revision of each item that the import touched.
    touched = {item_id: given[0][1] for item_id, given in labels.items()} | first
    for item_id, reason in _since(record, changes, touched).items():
        changes[item_id].kept = reason
    found = list(changes.values())
    for item_id, reason in undoer_of(record.project).reasons(record, found, lock=bool(item_ids)).items():
        if changes[item_id].kept is None:
            changes[item_id].kept = reason
    # An item that stays only for the sake of its image, and got none from this import, is simply undone.
    for change in found:
        if change.kept and not change.kept.keeps_label and change.revision is None:
            change.kept = None
    return found


def _since(record: Import, changes: dict[int, ItemChange], touched: dict[int, int]) -> dict[int, Reason]:
    """The items to which something has happened since. People's work is the reason where there are two."""
    theirs, reasons = among(changes, "item"), dict[int, Reason]()
    newer = Revision.objects.filter(theirs, number__gt=1).exclude(origin=record)
    for item_id, number in newer.values_list("item", "number"):
        if number > touched[item_id]:
            reasons[item_id] = LATER_IMPORT
    decided = Decision.objects.filter(WORK, theirs).exclude(origin=record)
    for item_id, pk, revision, reviewer in decided.values_list("item", "pk", "revision", "reviewer"):
        change = changes[item_id]
        is_later = revision >= change.revision if change.revision else pk > change.decision_ids[0]
        if is_later and reasons.get(item_id) != DECIDED:
            reasons[item_id] = DECIDED if reviewer else LATER_IMPORT
    opinions = Opinion.objects.filter(WORK, theirs, created_at__gte=record.created_at)
    for item_id, revision in opinions.values_list("item", "revision"):
        if revision >= touched[item_id]:
            reasons[item_id] = DECIDED
    return reasons


def of_options(record: Import) -> tuple[QuerySet[Change], QuerySet[Change]]:
    """Its changes to groups' options: those that can be taken back, and those that were built on."""
    later = Change.objects.filter(kind=recording.DETAILS, group=OuterRef("group"), pk__gt=OuterRef("pk"))
    own, overwritten = record.changes.filter(kind=recording.DETAILS), Exists(later.exclude(record=record))
    return own.filter(~overwritten), own.filter(overwritten)
