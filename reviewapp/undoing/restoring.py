"""Undoes an import's changes to items: it removes those that it added, and restores the others."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Case, F, When

from reviewapp.base.arrays import among
from reviewapp.erasure import erasing, mentions
from reviewapp.imports.models import Import
from reviewapp.imports.undoer import ItemChange, undoer_of
from reviewapp.projects import heldout, label_counts
from reviewapp.projects.models import Item, Project, Revision
from reviewapp.review import ranking, second_reviews
from reviewapp.review.models import Action, Decision, Prediction, SecondReview
from reviewapp.watching import seen_files


def take_back(record: Import, changes: Sequence[ItemChange]) -> None:
    """The caller has locked the project, its scopes and these items."""
    project, undoer = record.project, undoer_of(record.project)
    items = Item.objects.filter(among(change.item_id for change in changes)).select_related("group").in_bulk()
    counts = Counter[tuple[int, str]]()
    counts.subtract((item.scope_id, item.label) for item in items.values())
    going = [items.pop(change.item_id) for change in changes if change.takes_item]
    replaced = {c.item_id: c.revision for c in changes if c.takes_image and c.revision and c.item_id in items}
    revisions = _restore_images(items, replaced)
    decisions = _restore_labels(record, items)
    counts.update((item.scope_id, item.label) for item in items.values())
    label_counts.shift(counts)

    names = undoer.names(changes)
    images = [*undoer.release(record, changes), *(revision.image_id for revision in revisions)]
    fields = ["revision", "undone_revision", "image", "stamp", "split", "decision", "label", "skipped"]
    Item.objects.bulk_update(items.values(), fields)
    # Deleted and not overruled, so that no training, count or later import can tell that they were there.
    Decision.objects.filter(among(decisions)).only("pk").delete()
    Revision.objects.filter(among(revision.pk for revision in revisions)).delete()
    Prediction.objects.filter(among(replaced)).delete()
    mentions.drop_ephemeral_jobs(project, list(replaced))
    deleted = erasing.delete_items(project, going, images=images)
    if deleted.hashes:
        project.pending_deletions.create(hashes=deleted.hashes, uploads=[])
    if project.workflow.erasure.erasables:
        # Nothing will be left by which an erasure could find these names.
        mentions.strike_out(project, [*names, *deleted.group_names, *(item.path for item in going)])
    seen_files.mark_undone(project, [change.path for change in changes if change.takes_image])
    _requeue(project, items)
    undoer.restored(record, changes)


def _restore_images(items: dict[int, Item], replaced: dict[int, int]) -> list[Revision]:
    """Give each of these objects the image before its revision in `replaced`. Returns the later revisions."""
    later = []
    for revision in (
        Revision.objects.filter(among(replaced, "item")).select_related("image").order_by("number")
    ):
        item = items[revision.item_id]
        if revision.number >= replaced[item.pk]:
            later.append(revision)
            item.undone_revision = max(item.undone_revision, revision.number)
        else:
            # Without a stamp, the next import reads the file.
            item.revision, item.image, item.stamp = revision.number, revision.image, ""
            item.split = heldout.split(group_held_out=item.group.held_out, image_held_out=item.image.held_out)
    return later


def _restore_labels(record: Import, items: dict[int, Item]) -> list[int]:
    """Give each of these objects its label without the import. Returns the decisions to delete."""
    # An undo stands for the decision that it brought back.
    standing = Case(When(action=Action.UNDO, then="replaces__replaces"), default=F("pk"))
    history = Decision.objects.filter(among(items, "item")).annotate(standing=standing).order_by("pk")
    for item in items.values():
        item.decision_id, item.label, item.skipped = None, "", False
    going = []
    for row in history.values("pk", "item", "revision", "origin", "action", "label", "standing"):
        item = items[row["item"]]
        if row["origin"] == record.pk or row["revision"] > item.revision:
            going.append(row["pk"])
        elif row["revision"] == item.revision and row["action"] != Action.SKIP:
            item.decision_id, item.label = row["standing"], row["label"]
    return going


def _requeue(project: Project, items: dict[int, Item]) -> None:
    ranking.withdraw(list(items))
    if project.workflow.queues_arrivals:
        ranking.enqueue(list(items))
    reviews = SecondReview.objects.filter(among(items, "item"), revision=F("item__revision"))
    for item_id, revision in reviews.values_list("item", "revision"):
        second_reviews.follow(project, item_id, revision, items[item_id].decision_id)
