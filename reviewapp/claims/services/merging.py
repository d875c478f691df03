"""Merging a class into another, and moving one to the other layer, which merges it into a new class there."""

import time
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from ml.segments.arrays import BACKGROUND
from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import REVIEWED, Category
from reviewapp.claims.services import annotations, class_changes, classes
from reviewapp.claims.services.class_names import plain
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Project
from reviewapp.review import schedule

COUNTING_SECONDS = 2


@dataclass(frozen=True)
class PhotoCount:
    photos: int
    # Out of this many whose masks were read, if that is not all that could have the class.
    sample: int | None = None


def count_photos(category: Category) -> PhotoCount:
    """The reviewed photos that show this class. Only their masks tell, so a large project's is estimated."""
    key, changes = (category.layer, category.value), class_changes.of(category.project_id)
    looked_for = Q()
    for layer, value in (key, *(old for old, new in changes.successors.items() if new == key)):
        looked_for |= Q(**{f"decision__content__{layer}__classes__contains": [value]})
    # In the order of their hashes, the first photos are a random sample.
    photos = category.project.items.filter(looked_for, label=REVIEWED).order_by("image__sha256")
    decision_ids = list(photos.values_list("decision", flat=True))
    deadline, showing = time.monotonic() + COUNTING_SECONDS, 0
    for read, decision_id in enumerate(decision_ids, 1):
        for content in category.project.decisions.filter(pk=decision_id).values_list("content", flat=True):
            mask = annotations.mask(annotations.current(content, changes), category.layer)
            showing += mask is not None and category.value in mask
        if time.monotonic() > deadline and read < len(decision_ids):
            return PhotoCount(round(showing * len(decision_ids) / read), read)
    return PhotoCount(showing)


def namesake(category: Category, known: list[Category]) -> Category | None:
    """The other layer's class of the same name, which a move merges it into."""
    return next(
        (c for c in known if c.layer != category.layer and plain(c.name) == plain(category.name)), None
    )


def etag(category: Category, into: Category | None) -> str:
    return etags.of(category.etag, into and into.etag)


def check(category: Category, into: Category | None) -> None:
    for each in (category, into) if into else (category,):
        classes.check_current(each)
        if each.value == BACKGROUND:
            raise Refused("The background is no class, and cannot be merged or moved.")
    if into == category:
        raise Refused("Choose another class to merge it into.")
    if into and into.retired:
        raise Refused(f"“{into.name}” is retired. Bring it back before you merge a class into it.")


@transaction.atomic
def merge(
    *, category: Category, into: Category | None, by: User | None = None, seen: str | None = None
) -> None:
    """With no class to merge it `into`, it moves to the other layer. `seen` is the page's `etag`."""
    project = category.project
    known = classes.locked(project)
    category.refresh_from_db()
    if into:
        into.refresh_from_db()
    if category.became and category.became == (into or namesake(category, known)):
        return  # The form was sent twice.
    check(category, into)
    changed = f"“{category.name}”" + (f" or “{into.name}”" if into else "")
    etags.check(seen, etag(category, into), f"Someone has changed {changed} since you opened the page.")

    successor = into or _in_other_layer(category, known)
    _hand_over_names(category, successor, known)
    successor.placeholder = False
    successor.save()
    category.became, category.retired, category.placeholder = successor, True, False
    category.change_number = project.categories.filter(became__isnull=False).count() + 1
    category.save()
    classes.bring_back_defaults(project)

    done = f"merged into “{into.name}” of {into.layer}" if into else f"moved to {successor.layer}"
    detail = f"{classes.subject(category)}“{category.name}” {done}"
    entries.record(AuditAction.CLASSES, detail, by=by, project=project)
    _update_model(project)


def _in_other_layer(category: Category, known: list[Category]) -> Category:
    layer = class_changes.other(category.layer)
    moved = namesake(category, known) or classes.new(category.project, known, layer, category.name)
    if moved.pk is None or moved.placeholder:
        for field in ("name", "number", "supercategory", "retired", "colour"):
            setattr(moved, field, getattr(category, field))
    moved.retired &= category.retired
    return moved


def _hand_over_names(category: Category, successor: Category, known: list[Category]) -> None:
    """So that label files and segmenters can go on using them."""
    names = {plain(category.name), *category.former_names}
    for each in known:
        if each not in (category, successor) and plain(category.name) in each.former_names:
            each.former_names.remove(plain(category.name))
            each.save()
    successor.former_names = sorted({*successor.former_names, *names} - {plain(successor.name)})


def _update_model(project: Project) -> None:
    trained = list(project.scopes.filter(active_version__isnull=False))
    # Scoring works out the evidence and the routes again.
    schedule.refresh(trained)
    if trained and project.retrain_every:
        job_queue.request(project=project, kind=Job.Kind.TRAIN, arguments={"automatic": True})
