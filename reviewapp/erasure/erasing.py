"""Deletes an erasable's rows in one transaction. A job deletes their files afterwards: see `purging`."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db import transaction
from django.db.models import Max, Model, QuerySet
from django.http import Http404

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base import etags
from reviewapp.base.refusals import Conflict
from reviewapp.erasure import mentions, pending_deletions, relations
from reviewapp.erasure.subjects import Erasable, Traces
from reviewapp.images.models import Image
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import label_counts, lifecycle
from reviewapp.projects.models import Group, Item, Project, Revision
from reviewapp.review import ranking
from reviewapp.review.models import Decision

# A query has at most 65,535 parameters, and one erasable can have any number of photos.
ITEMS_AT_ONCE = 1000


def kind_of(project: Project, noun: str) -> Erasable:
    for kind in project.workflow.erasure.erasables:
        if kind.wording.noun == noun:
            return kind
    raise Http404(f"A {project.kind} project has no {noun} to erase.")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@transaction.atomic
def erase(
    *,
    project: Project,
    kind: Erasable,
    id: int | None = None,
    name: str = "",
    by: User | None = None,
    etag: str | None = None,
) -> Job:
    """Erase the one that has this `id` or `name`, and return the job that deletes its files."""
    lifecycle.lock(project)
    lookup = {kind.name_field: unicodedata.normalize("NFC", name)} if name else {"pk": id or 0}
    ids = list(kind.rows(project).filter(**lookup).values_list("pk", flat=True))
    if not ids:
        raise Http404(f"There is no such {kind.wording.noun}. It may have been erased already.")
    items = kind.items(project, ids)
    _refuse_while_arriving(project, items)
    if etag:
        etags.check(etag, etag_of(items), _latest_change(kind, items))
    photos = remove(project, kind, kind.rows(project).filter(pk__in=ids), aged=False)[1]
    detail = _logged_as(kind, ids[0]) + counted(photos, "photo")
    entries.record(AuditAction.DELETION, detail, by=by, project=project)
    return pending_deletions.request_purge(project, by=by)


def _logged_as(kind: Erasable, id: int) -> str:
    """The start of the audit entry. It gives only the id, because the log outlives the erased data."""
    return f"Erased {kind.wording.noun} number {id}, with "


def was_erased(project: Project, kind: Erasable, id: int) -> bool:
    logged = AuditEntry.objects.filter(project=project, action=AuditAction.DELETION)
    return logged.filter(detail__startswith=_logged_as(kind, id)).exists()


def etag_of(items: QuerySet[Item]) -> str:
    """Changes with every photo that comes, goes or is replaced, and with every decision on one."""
    return etags.of(*items.order_by("pk").values_list("pk", "revision", "decision"))


def _latest_change(kind: Erasable, items: QuerySet[Item]) -> str:
    arrived = Revision.objects.filter(item__in=items).aggregate(at=Max("created_at"))["at"]
    decided = Decision.objects.filter(item__in=items, reviewer__isnull=False).order_by("pk").last()
    holds = f"The {kind.wording.noun} has {counted(items.count(), 'photo')}"
    if decided and decided.reviewer and decided.created_at > arrived:
        return f"{holds}, and {decided.reviewer.username} decided on one {naturaltime(decided.created_at)}."
    return f"{holds}, of which the newest came {naturaltime(arrived)}." if arrived else f"{holds}."


def _refuse_while_arriving(project: Project, items: QuerySet[Item]) -> None:
    """Refuse during an import that brought some of the photos: the rest would bring the name back."""
    newest = Revision.objects.filter(item__in=items).aggregate(at=Max("created_at"))["at"]
    bringing = project.jobs.filter(kind__in=[Job.Kind.IMPORT, "watch"], state__in=OPEN)
    # By `created_at`, because `started_at` is that of the latest attempt.
    if newest and bringing.filter(started_at__isnull=False, created_at__lte=newest).exists():
        raise Conflict(
            "Nothing was erased: an import that may bring it back is running. Wait, or cancel that."
        )


def remove(project: Project, kind: Erasable, rows: QuerySet[Any], *, aged: bool) -> tuple[int, int]:
    """Erase these rows, and return how many rows and photos went. The caller has locked the project."""
    # Lock scopes and then items, as imports, scoring and decisions do, to avoid deadlocks.
    ranking.hold_generation(list(project.scopes.values_list("pk", flat=True)))
    relations.locked(kind.items(project, _ids(rows)))
    # Asked again, because someone may have decided one of them while we waited.
    if not (ids := _ids(rows)):
        return 0, 0
    items = list(kind.items(project, ids))
    label_counts.shift({key: -count for key, count in Counter((i.scope_id, i.label) for i in items).items()})
    for start in range(0, len(items) or 1, ITEMS_AT_ONCE):
        some = items[start : start + ITEMS_AT_ONCE]
        _remove_items(project, some, kind.release(project, ids, [item.pk for item in some], aged=aged))
    relations.delete(kind.rows(project).filter(pk__in=ids))
    return len(ids), len(items)


def _remove_items(project: Project, items: Sequence[Item], traces: Traces) -> None:
    deleted = delete_items(project, items, images=traces.images)
    mentions.strike_out(project, [*traces.words, *deleted.group_names, *(item.path for item in items)])
    project.pending_deletions.create(hashes=deleted.hashes, uploads=mentions.drop_uploads(project, items))


class Deleted(NamedTuple):
    group_names: list[str]
    # Of the images whose files the caller has to have deleted.
    hashes: list[str]


def delete_items(project: Project, items: Sequence[Item], *, images: Sequence[int]) -> Deleted:
    """Delete these items, and those of their groups, their images and these `images` that are left unused."""
    item_ids = [item.pk for item in items]
    used = [*images, *Revision.objects.filter(item__in=item_ids).values_list("image", flat=True)]
    relations.delete(Item.objects.filter(pk__in=item_ids))

    groups = relations.unused(Group.objects.filter(pk__in={item.group_id for item in items}), users=[Item])
    names = list(groups.values_list("name", flat=True))
    relations.delete(groups)

    users: list[type[Model]] = [Revision, *project.workflow.erasure.image_users]
    unused = relations.unused(Image.objects.filter(pk__in=used), users=users)
    hashes = list(unused.values_list("sha256", flat=True))
    relations.delete(unused)

    mentions.drop_ephemeral_jobs(project, item_ids)
    return Deleted(names, hashes)


def _ids(rows: QuerySet[Any]) -> Sequence[int]:
    return list(rows.values_list("pk", flat=True))
