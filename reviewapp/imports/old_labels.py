"""Keeps a labels file that was written for earlier images from labelling the images that replaced them."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Q

from ml.progress import Progress
from reviewapp.base import arrays
from reviewapp.base.batching import batched
from reviewapp.images.models import Image
from reviewapp.imports.plan import Label, Plan, Report
from reviewapp.projects.models import Item, Project, Revision
from reviewapp.review.models import Action, Decision, Source

# Each item may bring two decisions' masks along.
BATCH = 200
HELD_BACK = "Labels held back because they are those of the image that was replaced"
ADVICE = (
    "If these labels describe the new images too, import them again with “Repeat labels” ticked, "
    "with --repeat-labels, or with repeat_labels=true."
)


def hold_back(
    project: Project, plan: Plan, replacements: Mapping[str, str], report: Report, progress: Progress
) -> None:
    """`replacements` holds the hash of each image that this import puts in another's place, by path."""
    judged = [path for path, label in plan.labels.items() if label.judges_image]
    if not project.pk or not judged:
        return
    # A dry run has not made the new revisions.
    unstored = replacements if report.dry_run else {}
    revised = Q(revision__gt=1) | Q(path__in=arrays.texts(unstored))
    items = project.items.filter(revised, path__in=arrays.texts(judged))
    ids, held = list(items.order_by("path").values_list("pk", flat=True)), list[str]()
    for number, batch in enumerate(batched(ids, BATCH)):
        progress("Comparing labels with those of earlier images", number * BATCH, len(ids))
        with transaction.atomic():
            held += _old(project, batch, plan.labels, unstored)
            # Drawing a file's masks adopts its classes.
            transaction.set_rollback(report.dry_run)
    plan.withhold(held)
    report.held_back = len(held)
    if held:
        report.note(HELD_BACK, held)
        report.notes.append(ADVICE)


def _old(
    project: Project, ids: Sequence[int], labels: Mapping[str, Label], unstored: Mapping[str, str]
) -> list[str]:
    """The paths of those of these items whose label is an earlier image's."""
    items = project.items.select_related("image", "decision").in_bulk(ids)
    for item in items.values():
        if item.path in unstored:
            item.revision, item.decision = item.revision + 1, None
            item.image = Image(sha256=unstored[item.path])
    imported = Decision.objects.filter(item__in=ids, source=Source.IMPORTED, action=Action.LABEL)
    newest = {
        item_id: decision_id
        for decision_id, item_id, revision in imported.order_by("pk").values_list("pk", "item", "revision")
        if item_id in items and revision < items[item_id].revision
    }
    earlier = {decision.item_id: decision for decision in imported.filter(pk__in=newest.values())}
    revisions = Revision.objects.filter(item__in=ids).select_related("image")
    images = {(revision.item_id, revision.number): revision.image for revision in revisions}
    return sorted(
        item.path for item in items.values() if _is_old(labels[item.path], item, earlier.get(item.pk), images)
    )


def _is_old(
    label: Label, item: Item, earlier: Decision | None, images: Mapping[tuple[int, int], Image]
) -> bool:
    """`earlier` is the last label that was imported for an earlier revision."""
    # Such a label changes nothing anyway.
    if item.decision and (item.decision.reviewer_id or _repeats(label, item.decision, item.image)):
        return False

    def replaced(revision: int | None) -> Image | None:
        """That revision's image, unless it is the one that stands, or has come back."""
        image = images.get((item.pk, revision or 0))
        return image if image and image.sha256 != item.image.sha256 else None

    if replaced(label.revision):
        return True
    image = earlier and replaced(earlier.revision)
    return bool(earlier and image and _repeats(label, earlier, image))


def _repeats(label: Label, decision: Decision, image: Image) -> bool:
    return label.label == decision.label and (label.matches is None or label.matches(image, decision.content))
