"""Turns checked files into images, groups and items, one batch a transaction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection, transaction

from reviewapp.images.decoding import Facts
from reviewapp.images.models import Image
from reviewapp.imports.models import Import
from reviewapp.imports.plan import Place
from reviewapp.imports.undoer import undoer_of
from reviewapp.projects import heldout, label_counts, lifecycle
from reviewapp.projects.models import Group, Item, Project, Revision, Scope
from reviewapp.review import ranking
from reviewapp.review.models import Prediction


@dataclass(frozen=True)
class IncomingFile:
    """A file that has been read. One with facts has been checked, and its bytes are in storage."""

    path: str
    place: Place
    stamp: str
    sha256: str
    facts: Facts | None


@transaction.atomic
def admit(project: Project, files: Sequence[IncomingFile], record: Import | None = None) -> None:
    lifecycle.lock(project)
    known = project.items.filter(path__in=[file.path for file in files])
    ranking.hold_generation(list(known.values_list("scope_id", flat=True).distinct()))
    locked = known.select_related("group", "image").select_for_update(of=["self"], no_key=True)
    items = {item.path: item for item in locked.order_by("pk")}
    # A file that was found unchanged may have been erased since.
    files = [file for file in files if file.facts or file.path in items]
    fresh = [file for file in files if file.path not in items]
    images = {image.sha256: image for image in project.images.filter(sha256__in={a.sha256 for a in files})}
    scopes, groups = _scopes(project, fresh), _groups(project, fresh, images)
    ranking.hold_generation([scope.pk for scope in scopes.values()])

    unknown = []
    for file in files:
        if file.sha256 not in images:
            item, place = items.get(file.path), file.place
            group = item.group if item else groups[place.family, place.group]
            images[file.sha256] = image = _image(project, file, held_out=group.held_out)
            unknown.append(image)
    Image.objects.bulk_create(unknown)

    new, replaced, restamped = [], [], []
    counts: Counter[tuple[int, str]] = Counter()
    for file in files:
        item, place = items.get(file.path), file.place
        if item is None:
            scope, group = scopes[place.family, place.scope], groups[place.family, place.group]
            item = Item(project=project, path=file.path, scope=scope, group=group)
            new.append(item)
        elif item.image.sha256 == file.sha256:
            item.stamp = file.stamp
            restamped.append(item)
            continue
        else:
            counts[item.scope_id, item.label] -= 1
            item.revision = max(item.revision, item.undone_revision) + 1
            item.decision, item.label, item.skipped = None, "", False
            replaced.append(item)
        item.image, item.stamp = images[file.sha256], file.stamp
        item.split = heldout.split(group_held_out=item.group.held_out, image_held_out=item.image.held_out)
        counts[item.scope_id, ""] += 1

    Item.objects.bulk_create(new)
    Item.objects.bulk_update(restamped, ["stamp"])
    Item.objects.bulk_update(
        replaced, ["image", "stamp", "split", "revision", "decision", "label", "skipped"]
    )
    Prediction.objects.filter(item__in=replaced).delete()
    origin = record.pk if record else None
    Revision.objects.bulk_create(
        Revision(item_id=i.pk, number=i.revision, image_id=i.image_id, origin_id=origin)
        for i in new + replaced
    )
    if record and replaced:
        undoer_of(project).replacing(record, replaced)
    project.workflow.admitted(project, new + replaced)
    if project.workflow.queues_arrivals:
        ranking.enqueue([item.pk for item in new + replaced])
    label_counts.shift(counts)
    if new and (new[0].pk - 1).bit_length() != new[-1].pk.bit_length():
        transaction.on_commit(_replan)


def _replan() -> None:
    """Refresh the statistics when the items have doubled, or prepared plans would suit a smaller table."""
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE (SKIP_LOCKED) projects_item, review_queueentry")


def _image(project: Project, file: IncomingFile, *, held_out: bool) -> Image:
    # Only a file whose image the project already has goes unchecked.
    assert file.facts is not None
    return Image(project_id=project.pk, sha256=file.sha256, held_out=held_out, **vars(file.facts))


def _scopes(project: Project, files: Sequence[IncomingFile]) -> dict[tuple[str, str], Scope]:
    wanted = sorted({(file.place.family, file.place.scope) for file in files})
    return {key: project.scopes.get_or_create(family=key[0], name=key[1])[0] for key in wanted}


def _groups(
    project: Project, files: Sequence[IncomingFile], images: dict[str, Image]
) -> dict[tuple[str, str], Group]:
    """A hash of its name decides if a new group is held out. If its first image is known, that decides."""
    places = [file.place for file in files]
    named = project.groups.filter(name__in={p.group for p in places}, family__in={p.family for p in places})
    stored = named.defer("details")
    groups = {(group.family, group.name): group for group in stored}
    splits = {sha256: image.held_out for sha256, image in images.items()}
    for file in files:
        key = family, name = file.place.family, file.place.group
        if key not in groups:
            held_out = splits.get(file.sha256, heldout.is_held_out(project, family, name))
            groups[key] = Group(project_id=project.pk, family=family, name=name, held_out=held_out)
        splits.setdefault(file.sha256, groups[key].held_out)
    Group.objects.bulk_create(group for group in groups.values() if group.pk is None)
    return groups
